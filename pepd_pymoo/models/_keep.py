"""A plain model with only some of its members."""

import copy
from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, clone
from sklearn.ensemble import VotingClassifier, VotingRegressor
from sklearn.pipeline import Pipeline

from pepd_pymoo._checks import check_masks
from pepd_pymoo._inputs._alignment import align_members
from pepd_pymoo._inputs._arguments import check_member_values
from pepd_pymoo.models._adapters import Adapter, LibraryAdapter, Model
from pepd_pymoo.models._library import as_ensemble, member_names
from pepd_pymoo.models._wrappers import unwrap


def keep_members(
    model: Model,
    mask: ArrayLike,
    *,
    weights: ArrayLike | Mapping[str, float] | None = None,
    voting: str = "auto",
) -> BaseEstimator:
    """Return a copy of a fitted ensemble that holds only the members that `mask` marks.

    Parameters
    ----------
    model : fitted ensemble, or list or dict of fitted classifiers or regressors
        As for `prune`, but not calibrated. It is left untouched, and shares nothing with the
        result.
    mask : array-like of shape (n_members,)
        True for each member to keep, such as a row of `front_masks`.
    weights : array-like of shape (n_members,), or dict by name, optional
        New weights for the members of a list, dict or Voting model; those not kept are ignored.
    voting : {"auto", "hard", "soft"}
        How a list or dict of classifiers votes. "auto" is soft with `weights`, and otherwise if
        all members have probabilities for the same classes and no threshold of their own.

    Returns
    -------
    A plain model of the same class. A list or dict gives a VotingClassifier or VotingRegressor.

    Examples
    --------
    >>> from sklearn.ensemble import RandomForestClassifier
    >>> forest = RandomForestClassifier(3).fit([[0], [1]], ["no", "yes"])
    >>> keep_members(forest, [True, False, True])
    RandomForestClassifier(n_estimators=2)
    """
    unwrapped = unwrap(model)
    if unwrapped.calibrator is not None:
        raise TypeError(
            "model is calibrated, and its calibration would not fit fewer members. Use prune, "
            "which calibrates again."
        )
    if weights is not None and voting == "auto" and isinstance(unwrapped.adapter, LibraryAdapter):
        voting = "soft"
    adapter = unwrap(as_ensemble(model, voting)).adapter
    mask = read_masks("mask", mask, adapter, ndim=1)
    if not mask.any():
        raise ValueError("mask selects no member; mark at least one.")
    kept = adapter.keep(np.flatnonzero(mask).tolist())
    if weights is None:
        vote_weights = adapter.weights()
    elif isinstance(kept, VotingClassifier | VotingRegressor):
        vote_weights = check_member_values("weights", weights, member_names(adapter))
        kept.weights = vote_weights[mask]
    else:
        raise ValueError(
            f"weights are for a list, dict or Voting model; a {type(kept).__name__} takes none."
        )
    if vote_weights is not None and not np.asarray(vote_weights)[mask].any():
        raise ValueError("mask selects only members of weight zero; mark one whose vote counts.")
    return independent_copy(unwrapped.wrap(kept))


def read_masks(argument: str, masks: object, adapter: Adapter, ndim: int) -> NDArray[np.bool_]:
    """Check a mask of the members, or a table of masks. Labelled entries are matched by name."""
    names = member_names(adapter)
    return check_masks(argument, align_members(argument, masks, names), len(names), ndim=ndim)


def independent_copy(model: BaseEstimator, keep: object = None) -> BaseEstimator:
    """Return a copy that shares only `keep` with `model`, and remembers no training rows."""
    parts: dict[int, object] = {id(keep): keep}  # deepcopy adds every part that it copies
    small = copy.deepcopy(model, parts)
    for part in parts.values():
        # Samplers act only while fitting, and remember training rows.
        if isinstance(part, BaseEstimator) and _is_sampler(part):
            part.__dict__ = vars(clone(part))
    return small


def _is_sampler(part: BaseEstimator) -> bool:
    return hasattr(part, "fit_resample") and not isinstance(part, Pipeline)
