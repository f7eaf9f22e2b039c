"""The weighted mean or vote of members' predictions for new rows."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from pepd_pymoo._inputs._alignment import align_members, align_rows
from pepd_pymoo._inputs._labels import as_array
from pepd_pymoo.blending._sense import check_scales, quantiles_of
from pepd_pymoo.pool import Pool

if TYPE_CHECKING:
    import pandas as pd


class Outputs(NamedTuple):
    """The kind of predictions that a pool's members give. A blend keeps this, and not the rows."""

    names: tuple[str, ...]
    classes: np.ndarray | None  # None for regressors
    are_probabilities: bool
    row_shape: tuple[int, ...]  # the shape of one row of y
    quantiles: np.ndarray | None = None  # of each regressor's values, if its scale is checked

    @classmethod
    def of(cls, pool: Pool, check: bool) -> Self:
        classes = None if pool.is_regression else pool.classes
        quantiles = quantiles_of(pool.values) if check and pool.values is not None else None
        return cls(pool.names, classes, pool.kind == "probabilities", pool.y.shape[1:], quantiles)


def apply(outputs: Outputs, weights: np.ndarray, predictions: object, check: bool) -> np.ndarray:
    """Check and combine the predictions as a pool does. The result is shaped like one member's."""
    used = [name for name, weight in zip(outputs.names, weights, strict=True) if weight]
    given = _by_name(predictions, outputs.names)
    if absent := [name for name in used if name not in given]:
        raise ValueError(f"predictions has nothing for member {absent[0]!r}, which the blend uses.")
    given = dict(zip(given, align_rows(**given), strict=True))
    answers = {name: given[name] for name in used}
    shape = _check_shapes(answers)

    # A pool needs labels, but they play no part in a prediction.
    classes = outputs.classes
    y = np.full(shape[:1] + outputs.row_shape, 0.0 if classes is None else classes[0])
    weights = weights[weights > 0]
    if classes is None:
        mean = Pool.from_values(answers, y, member_weights=weights).predict()
        if check and outputs.quantiles is not None:
            check_scales(given, dict(zip(outputs.names, outputs.quantiles, strict=True)), used)
        return mean
    if not outputs.are_probabilities:
        _check_are_labels(answers, y.ndim)
        return Pool(answers, y, classes=classes, member_weights=weights).predict()
    pool = Pool.from_probabilities(answers, y, classes=classes, member_weights=weights)
    mean = pool.predict_proba()
    return mean if mean.ndim == len(shape) else mean[:, -1]


def _check_shapes(answers: Mapping[str, ArrayLike]) -> tuple[int, ...]:
    """Return the shape of the first member's predictions, if all members have its rows."""
    first = next(iter(answers))
    shape = np.shape(answers[first])
    if not shape or not shape[0]:
        raise ValueError(f"predictions needs a row or more for each member; got shape {shape}.")
    for name, answer in answers.items():
        if np.shape(answer)[:1] != shape[:1]:
            raise ValueError(
                "Every member of predictions must answer for the same rows; "
                f"{name!r} has shape {np.shape(answer)}, and {first!r} has {shape}."
            )
    return shape


def _check_are_labels(answers: Mapping[str, ArrayLike], ndim: int) -> None:
    """Refuse probabilities, for which weights that were fitted to votes can be far from right."""
    for name, answer in answers.items():
        array = np.asarray(answer)
        has_fractions = array.dtype.kind == "f" and (array > np.floor(array)).any()
        if has_fractions or as_array(array).ndim > ndim:
            raise ValueError(
                f"The weights were fitted to votes, but {name!r} gives probabilities. Give labels, "
                'or blend a pool of probabilities: Pool.from_estimator(..., voting="soft") or '
                "Pool.from_probabilities."
            )


def _by_name(predictions: Any, names: tuple[str, ...]) -> dict[str, ArrayLike]:
    """Return each member's predictions, from any of the forms that `Blend.apply` takes."""
    if hasattr(predictions, "columns"):
        predictions = _split_frame(predictions, names)
    if isinstance(predictions, Mapping):
        return {str(name): answer for name, answer in predictions.items() if str(name) in names}
    if isinstance(predictions, str) or not hasattr(predictions, "__len__"):
        raise TypeError(
            "predictions must be an array, list or dict with one entry per member; "
            f"got {type(predictions).__name__}."
        )
    if len(predictions) != len(names):
        raise ValueError(
            f"predictions needs one entry for each of the pool's {len(names)} members, on its "
            f"first axis; got {len(predictions)}. A dict by name needs only those in the blend."
        )
    return dict(zip(names, predictions, strict=True))


def _split_frame(frame: "pd.DataFrame", names: tuple[str, ...]) -> dict | np.ndarray:
    """Return a frame's members, by name if the headings have names and otherwise in order."""
    headings = frame.columns
    if headings.astype(str).isin(names).any():
        if not headings.is_unique:
            raise ValueError("predictions repeats a heading; give each member one column.")
        return dict(frame.items())
    if headings.dtype.kind in "iu" or frame.index.astype(str).isin(names).any():
        return align_members("predictions", frame.T, names).to_numpy().T
    raise ValueError(
        f"No column of predictions is named after a member, such as {names[0]!r}. "
        "Rename them, or use .to_numpy().T to match by position."
    )
