"""Ensemble pruning as a pymoo problem."""

import copy
import math
import sys
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from threadpoolctl import threadpool_limits

from pepd_pymoo._checks import check_keywords
from pepd_pymoo._compile._structs import shared
from pepd_pymoo._compile._threads import count_threads
from pepd_pymoo.objectives import OBJECTIVES, GramError, Metric, Pairwise
from pepd_pymoo.objectives._built_in import brier_mix
from pepd_pymoo.objectives._direction import check_is_error
from pepd_pymoo.objectives._measure import Measure
from pepd_pymoo.objectives._scorer import Parts
from pepd_pymoo.objectives._settings import (
    MeasureLike,
    check_settings,
    diversity_of,
    error_of,
    name_objectives,
    name_scores,
)
from pepd_pymoo.objectives._term import Term
from pepd_pymoo.objectives._weights import relative_weights
from pepd_pymoo.objectives.fitting._weighted import WeightedError
from pepd_pymoo.objectives.terms._costs import check_costs, cost_term
from pepd_pymoo.objectives.terms._function import OwnFunction, mask_term
from pepd_pymoo.pool import Pool
from pepd_pymoo.pool._pool import check_pool, check_same_members
from pepd_pymoo.problems._base import Cache, TermProblem
from pepd_pymoo.problems._front import Front

_SETTINGS = "pool mu diversity error max_size costs objectives extra_scores weights n_jobs"
LARGE_POOL = 10**7  # predictions, from which on building the tables is worth threads


class EnsemblePruningProblem(TermProblem):
    """Choose members of a pool so as to minimise both g = mu * f + lambda * d and their number.

    In the paper's symbols, c is a row of `X` (a mask), f is `error`, d is the penalty of
    `diversity`, lambda is 1 - `mu`, and ``(g, |c|)`` is a row of `F`. The empty mask scores worst
    in every objective, so real subsets dominate it.

    The defaults are the paper's. For classifiers we recommend ``error="brier"`` with
    ``diversity="fidelity"``, whose subsets do better on new rows.

    Parameters
    ----------
    pool
        The members' predictions on validation rows.
    mu
        The weight of the error, in [0, 1]. 0.5 is PEPD and 1 is PEP. For regressors, lambda is
        also multiplied by the best member's error, so that the target's unit does not matter.
    diversity
        "disagreement" (the default), "entropy", "q_statistic", "correlation", "double_fault",
        "kohavi_wolpert", "difficulty" or "mcc". For regressors, "ambiguity". For both,
        "fidelity", the distance from the whole pool's answers; or one of your own, as for `error`.
    error
        "zero_one" (the default), "brier", or their class-balanced forms "balanced" and
        "balanced_brier"; "log_loss"; or "roc_auc", which is one minus the area. For regressors,
        "squared" (the default) or "absolute". For both, also a `Metric`, a `Pairwise`, a
        `GramError`, or a function `error(pool, mask)` that returns a number.
    max_size
        The most members allowed. It becomes the pymoo constraint size - max_size <= 0.
    costs
        A non-negative cost for each member. By default their sum then replaces the size in `F`.
    objectives
        The columns of `F`: two to four of "g", "error", "diversity", "margin", "size" and "cost",
        or any errors and measures, yours included.
    extra_scores
        Errors or measures that tables and plots can show too, but that no search sees.
    weights
        With "fitted", a mask's error is that at its best non-negative weights that sum to 1, which
        replace the pool's. For "zero_one", "balanced", "roc_auc" and functions of your own, Brier's
        or the squared error chooses them.
    n_jobs
        The most threads that large work may use; by default one for each core. Results do not
        depend on it.

    References
    ----------
    Wei and Hang, "Pareto Ensemble Pruning With Diversity", 2018.

    Examples
    --------
    >>> pool = Pool([[0, 1, 1, 1], [0, 1, 0, 0], [1, 1, 1, 0]], [0, 1, 1, 0])
    >>> EnsemblePruningProblem(pool, mu=1).pareto_front().tolist()
    [[0.0, 3.0], [0.25, 1.0]]
    """

    def __init__(
        self,
        pool: Pool,
        mu: float = 0.5,
        diversity: MeasureLike | None = None,
        error: MeasureLike | None = None,
        max_size: int | None = None,
        costs: ArrayLike | None = None,
        *,
        objectives: Sequence[MeasureLike] | None = None,
        extra_scores: Sequence[MeasureLike] = (),
        weights: str | None = None,
        n_jobs: int | None = None,
        **unknown: object,
    ) -> None:
        check_keywords(type(self).__name__, unknown, _SETTINGS.split())
        check_pool("pool", pool)
        regression = pool.is_regression
        check_settings(mu, diversity, error, max_size, weights=weights, regression=regression)
        self._pool = pool
        self._mu = mu
        self._is_fitted = weights is not None
        self._error = error_of(None, regression).name if error is None else error
        self._diversity = diversity_of(None, regression).name if diversity is None else diversity
        self._costs = None if costs is None else shared(check_costs(costs, pool))
        if objectives is None:
            objectives = "g", "size" if costs is None else "cost"
        n_objectives = len(name_objectives(objectives, regression))
        name_scores("extra_scores", extra_scores, regression)  # which refuses wrong ones
        extras = [each for each in extra_scores if each not in objectives]
        self._given_scores = (*objectives, *extras)
        # Named together, because an extra score may take the name of a user's function.
        names = tuple(name_scores("objectives", self._given_scores, regression))
        if "cost" in names and costs is None:
            raise ValueError('The objective "cost" needs costs=..., a number for each member.')
        self._source: Self | None = None  # the problem that `on` made this one from
        self._given_weights: dict[bytes, np.ndarray] | None = None  # by mask
        super().__init__(pool.names, names[:n_objectives], max_size, n_jobs)
        check_is_error(error, pool)
        self._prepare()

    pool = property(lambda self: self._pool)
    mu = property(lambda self: self._mu)
    diversity = property(lambda self: self._diversity)
    error = property(lambda self: self._error)
    costs = property(lambda self: self._costs)

    @property
    def measures(self) -> dict[str, Measure]:
        """The error or measure behind each score, other than g, size and cost."""

        def find() -> dict[str, Measure]:
            regression = self.pool.is_regression
            found = {"error": error_of(self.error, regression)}
            found["diversity"] = diversity_of(self.diversity, regression)
            for role, given in ("error", self.error), ("diversity", self.diversity):
                is_reserved = found[role].name in (*OBJECTIVES, "members")
                if isinstance(given, Metric | Pairwise) and not is_reserved:
                    found.setdefault(found[role].name, found[role])
            named = name_scores("objectives", self._given_scores, regression)
            return found | {name: measure for name, measure in named.items() if measure}

        return self._cache.get_or_build("measures", find)

    @property
    def score_names(self) -> tuple[str, ...]:
        """Size, any cost, g, error, diversity (the penalty d), and any further measures."""
        return tuple(dict.fromkeys([*self._size_and_cost, "g", *self.measures, *self.objectives]))

    @property
    def _size_and_cost(self) -> tuple[str, ...]:
        return ("size",) if self.costs is None else ("size", "cost")

    def label(self, name: str) -> str:
        if name != "g":
            if name in self.measures:
                return self.measures[name].label
            return {"size": "members", "cost": "total cost"}.get(name, name)
        error = self.label("error")
        penalty = self.label("diversity")
        if self.mu in (0, 1):
            return error if self.mu else penalty
        return f"g = {self.mu:.3g} {error} + {1 - self.mu:.3g} {penalty}"

    def weights(self, mask: ArrayLike) -> np.ndarray:
        """Return the weight of each member when `mask` is scored. They sum to 1.

        Given a mask per row, return a row for each. Even a chosen member's fitted weight may be 0.
        """
        masks = self._checked(mask)
        if not masks.any(axis=1).all():
            raise ValueError("mask must choose at least one member; got all False.")
        weights = np.reshape([self._weigh(each) for each in masks], masks.shape)
        return weights[0] if np.ndim(mask) == 1 else weights

    def on(self, pool: Pool) -> Self:
        """Return this problem on other rows. Fitted weights stay as they were fitted here."""
        check_same_members("pool", pool, self.names)
        given = self.error, self.diversity, *self._given_scores
        if any(isinstance(each, GramError) for each in given):
            raise ValueError("A GramError has no rows, so it cannot score another pool.")
        return self._with(_pool=pool)

    def _on_rows(self, rows: ArrayLike) -> Self:
        """Return this problem as it would be if its pool had only these rows."""
        part = self.on(self.pool.take_rows(rows))
        part._source = None
        return part

    def front(
        self, masks: ArrayLike, held_out: Pool | None = None, weights: ArrayLike | None = None
    ) -> Front:
        """Return the masks with their `scores`, and with `held_out` those on other rows too.

        `weights` has a row for each mask. Errors are then those at these weights.
        """
        checked = self._checked(masks)
        if held_out is not None:
            check_same_members("held_out", held_out, self.names)
        if weights is not None:
            shares = np.reshape(weights, checked.shape) * checked
            shares = shares / shares.sum(axis=1, keepdims=True)
            by_mask = dict(zip(map(np.ndarray.tobytes, checked), shares, strict=True))
            for mask, own in zip(checked, shares, strict=True):
                if not np.array_equal(own, by_mask[mask.tobytes()], equal_nan=True):
                    raise ValueError("masks repeats a mask with other weights. Score them apart.")
            return self._with(_given_weights=by_mask, _is_fitted=True).front(checked, held_out)
        front = super().front(checked, held_out)
        is_weighted = self._is_fitted and checked.any(axis=1).all()
        return replace(front, weights=self.weights(checked)) if is_weighted else front

    def _weighted_error(self, name: str = "error") -> WeightedError:
        """Return what scores any weights of the members by one of the `measures`, and fits them."""
        return self._cache.get_or_build(
            ("weighted", name), lambda: WeightedError(self.pool, self.measures[name])
        )

    def _with(self, **changes: object) -> Self:
        """Return a copy with other attributes, which builds its own terms."""
        changed = copy.copy(self)
        changed.__dict__.pop("cache", None)  # pymoo's, of the exact front
        changed.__dict__.update(changes, _cache=Cache(), _source=self._source or self)
        return changed

    def _weigh(self, mask: np.ndarray) -> np.ndarray:
        """Return the members' weights in one subset: given, fitted or the pool's own."""
        if self._given_weights is not None:
            return self._given_weights[mask.tobytes()]
        if self._is_fitted:
            return (self._source or self)._weighted_error().fit(mask)
        weights = mask * relative_weights(self.pool)
        return weights / (weights.sum() or 1)

    def _parts(self, name: str) -> Parts:
        weights = {name: 1.0}
        if name == "g":
            weights = {"error": float(self.mu), "diversity": 1.0 - self.mu}
            if self.pool.is_regression and self.mu < 1:
                weights["diversity"] *= self._diversity_scale()
        weights = {part: weight for part, weight in weights.items() if weight}
        if len(weights) > 1 and not self._is_fitted:
            mixed = [(weight, self.measures[part]) for part, weight in weights.items()]
            if all(measure.from_brier for _, measure in mixed) and not self.pool.is_regression:
                mix = partial(brier_mix, mixed)
                return [(1.0, self._cache.get_or_build(("term", "g"), lambda: self._build(mix)))]
        return [(weight, self._term(part)) for part, weight in weights.items()]

    def _diversity_scale(self) -> float:
        """Return the best member's error, which brings d to the error's unit, on any rows alike."""
        scale = (self._source or self)._best_alone("error")
        if math.isinf(scale):
            raise ValueError(
                "For regressors, g scales the diversity by the best single member's error, but "
                "every member's error is infinite. Pass mu=1, or give single members a finite one."
            )
        return scale

    def _term(self, name: str) -> Term:
        if name == "cost":
            return self._cache.get_or_build("cost", lambda: cost_term(self.costs))
        # A measure that stands under two names has one term.
        name = next(first for first, each in self.measures.items() if each is self.measures[name])
        return self._cache.get_or_build(("term", name), lambda: self._new_term(name))

    def _new_term(self, name: str) -> Term:
        measure = self.measures[name]
        is_error = name == "error" or (name != "diversity" and measure.reads != "pairs")
        if self._is_fitted and is_error and measure.fitting:
            error = self._weighted_error(name)
            if name == "error" and self._source is None and not measure.fitting.function:
                return error.term()
            term = mask_term(OwnFunction(lambda mask: error(self._weigh(mask)), ""), self.n_var)
            # A unit of 0 keeps a user's values exact. A tiny one rounds ours to their own size.
            return term if measure.fitting.function else term._replace(unit=sys.float_info.min)
        return self._build(measure.term)

    def _build(self, new_term: Callable[[Pool, int], Term]) -> Term:
        """Build a term on the pool, with threads if that is large."""
        large = self.pool.n_members * self.pool.y.size >= LARGE_POOL
        n_threads = count_threads(self.n_jobs) if large else 1
        with threadpool_limits(n_threads) if large and self.n_jobs else nullcontext():
            return new_term(self.pool, n_threads)

    def _reference(self, name: str) -> float:
        """Return the worst score, unless that is so large that it would hide all differences."""
        if name == "cost":
            costs = np.sort(self.costs)
            return float(costs[-self.size_limit :].sum() + (costs[-1] or 1))
        if name == "margin":
            return 2 * self._best_alone("margin") or 1.0
        worst = super()._reference(name)
        if self.pool.is_regression and name not in ("size", "diversity"):  # A member may diverge.
            return min(worst, 10 * self._best_alone(name) or worst)
        return worst

    def _best_alone(self, name: str) -> float:
        """Return the score of a single member that is nearest to zero, without its sign."""
        return self._cache.get_or_build(
            ("best", name), lambda: float(np.abs(self._score_alone([name])).min())
        )


class BlendProblem(EnsemblePruningProblem):
    """The problem of `blend`, whose search needs no scorer and so does not wait for one."""

    def _prepare(self) -> None:
        _ = self._weighted_error().gram
