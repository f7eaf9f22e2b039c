"""A pool as plain arrays, and back. Classes become numbers, since no score depends on labels."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from pepd_pymoo.pool import Pool


def pool_arrays(pool: Pool) -> dict[str, Any]:
    """Return the pool's content. Answers have the members on axis 0 and the rows on axis 1."""
    arrays: dict[str, Any] = {"names": np.array(pool.names)}
    if pool.is_regression:
        arrays |= {"values": pool.values, "y": pool.y}
    else:
        shape = pool.n_members, *pool.y.shape
        arrays |= {"y": pool.truth.reshape(pool.y.shape), "classes": np.arange(pool.n_classes)}
        if not pool.is_soft:
            arrays["votes"] = pool.votes.reshape(shape)
        elif pool.y.ndim > 1 and pool.positive is not None:
            arrays["probabilities"] = pool.positive.reshape(shape)
        else:
            arrays["probabilities"] = pool.probabilities
    weights = {"member_weights": pool.member_weights, "sample_weight": pool.sample_weight}
    return arrays | {name: array for name, array in weights.items() if array is not None}


def pool_from(arrays: Mapping[str, Any]) -> Pool:
    """Return the pool of `pool_arrays`."""
    options = dict(arrays, names=arrays["names"].tolist())
    if "votes" in options:
        return Pool(options.pop("votes"), **options)
    if "values" in options:
        return Pool.from_values(options.pop("values"), **options)
    return Pool.from_probabilities(options.pop("probabilities"), **options)
