"""What our problems share: each objective is a weighted sum of compiled terms."""

import math
from abc import abstractmethod
from collections.abc import Callable, Hashable, Sequence
from typing import TYPE_CHECKING, Any, Self, TypeVar

import moocore
import numpy as np
from numpy.typing import ArrayLike
from pymoo.core.meta import Meta
from pymoo.core.problem import Problem

from pepd_pymoo._blocks import blocks
from pepd_pymoo._checks import check_count, check_masks
from pepd_pymoo._compile._threads import count_threads
from pepd_pymoo._inputs._alignment import align_members
from pepd_pymoo.objectives._scorer import CachePolicy, Parts, Scorer, TermSum, column_of
from pepd_pymoo.objectives._term import Term
from pepd_pymoo.pool import Pool
from pepd_pymoo.problems._enumeration import exact_front
from pepd_pymoo.problems._front import Front
from pepd_pymoo.problems._reference import highest_unpenalised

if TYPE_CHECKING:
    import pandas as pd

Value = TypeVar("Value")
THREADED_WORK = 10**5  # nanoseconds of scoring, from which on threads pay
BLOCK_BYTES = 2**22  # of neighbours' masks, that a subclass is given at a time

# What the empty mask scores under a user's function, which has no known bound. pymoo's algorithms
# overflow on much larger numbers.
EMPTY_UNDER_FUNCTION = 1e100


class Cache(dict[Hashable, Any]):
    """Terms and scorers, built on first use. Copies share it, and a pickle leaves it out."""

    def get_or_build(self, key: Hashable, make: Callable[[], Value]) -> Value:
        if key not in self:
            self[key] = make()
        return self[key]

    def __deepcopy__(self, memo: dict[int, object]) -> Self:
        return self

    def __reduce__(self) -> tuple[type[Self], tuple[()]]:
        return type(self), ()


class TermProblem(Problem):
    """The base of `EnsemblePruningProblem` and `SubsetProblem`.

    A subclass may override `_evaluate`. Searches, tables, plots and exact fronts then all use that.
    """

    def __init__(
        self,
        names: tuple[str, ...],
        objectives: tuple[str, ...],
        max_size: int | None,
        n_jobs: int | None,
    ) -> None:
        self._names = names
        self._objectives = objectives
        self._cache = Cache()
        self._max_size = None if max_size is None else check_count("max_size", max_size)
        self._n_jobs = n_jobs
        count_threads(n_jobs)  # which refuses a wrong number
        n_constraints = int(max_size is not None)
        super().__init__(len(names), len(objectives), n_constraints, xl=0, xu=1, vtype=bool)

    @abstractmethod
    def _parts(self, name: str) -> Parts:
        """Return the terms of a score other than the size, with their weights."""

    @abstractmethod
    def label(self, name: str) -> str:
        """Return what plots and reports call a score."""

    # Read-only, because the cached terms are built from them.
    names = property(lambda self: self._names)
    max_size = property(lambda self: self._max_size)
    n_jobs = property(lambda self: self._n_jobs)

    @property
    def objectives(self) -> tuple[str, ...]:
        """The names of the columns of `F`. Any that a subclass has added are f3, f4 and so on."""
        known = self._objectives
        if isinstance(self, Meta) and self.n_obj != len(known):  # pymoo's wrappers move columns.
            known = ()
        added = [f"f{place + 1}" for place in range(len(known), self.n_obj)]
        return (*known, *added)[: self.n_obj]

    @property
    def score_names(self) -> tuple[str, ...]:
        """The names of the `scores`."""
        return tuple(dict.fromkeys(["size", *self._objectives, *self.objectives]))

    @property
    def _size_and_cost(self) -> tuple[str, ...]:
        """The names of the scores that say how much a subset takes, and not how good it is."""
        return ("size",)

    @property
    def size_limit(self) -> int:
        """The size of the largest subset allowed."""
        return int(min(self.max_size or self.n_var, self.n_var))

    @property
    def reference_point(self) -> np.ndarray:
        """A hypervolume reference that depends on the problem alone.

        For a function of your own, it is the worst score of a single member, leaving out infinity
        and huge penalties. With other objectives than that and the size, one subset of the largest
        allowed size counts too. The reference is infinite if nothing gives it a finite value.
        """
        if self._overrides_evaluation:
            point = self._observed_worst(self.objectives) + np.equal(self.objectives, "size")
        else:
            point = np.array([self._reference(name) for name in self.objectives])
        return np.where(np.isfinite(point), point, math.inf)

    def _prepare(self) -> None:
        """Build and compile now, so that no algorithm's time budget pays for it."""
        self._idle_scorers().append(self._new_scorer())

    # What the searches need

    @property
    def _overrides_evaluation(self) -> bool:
        """Whether a subclass or a wrapper may change the scores that the terms give."""
        return any(
            getattr(getattr(self, name), "__func__", None) is not getattr(TermProblem, name)
            for name in ("evaluate", "do", "_evaluate")
        )

    @property
    def _work_per_neighbour(self) -> float:
        """About the nanoseconds that a neighbour's rows take. It is the same on every machine."""
        return sum(term.work for term in self._terms(self._objectives))

    @property
    def _has_user_function(self) -> bool:
        """Whether an objective calls a user's function for each subset."""
        return self._calls_functions(self._objectives)

    def _count_answers(self) -> int | None:
        """Return how many subsets a user's function has answered, or None if there is none."""
        terms = self._terms(self._objectives)
        return max((term.count_answers() for term in terms if term.count_answers), default=None)

    def _new_scorer(
        self, names: Sequence[str] | None = None, cache_policy: CachePolicy = CachePolicy.MASKS
    ) -> Scorer:
        """Return a scorer of the caller's own, by default for the objectives."""
        names = names or self._objectives
        columns = [self._column(name) for name in names]
        return Scorer(columns, self.n_var, self.size_limit, cache_policy)

    def _take_scorer(
        self, names: Sequence[str] | None = None, cache_policy: CachePolicy = CachePolicy.MASKS
    ) -> Scorer:
        """Return one of the `_idle_scorers` for the caller's sole use, or else a new one."""
        try:
            return self._idle_scorers(names, cache_policy).pop()
        except IndexError:
            return self._new_scorer(names, cache_policy)

    def _idle_scorers(
        self, names: Sequence[str] | None = None, cache_policy: CachePolicy = CachePolicy.MASKS
    ) -> list[Scorer]:
        """Return the list to which a caller adds a scorer that it has finished with."""
        key = "scorers", tuple(names or self._objectives), cache_policy
        return self._cache.setdefault(key, [])

    # What users ask

    def evaluate(self, X: ArrayLike, *args: Any, **kwargs: Any) -> Any:
        """Score one mask or a mask per row, as `pymoo.core.problem.Problem.evaluate` does."""
        masks = np.asarray(align_members("X", X, self.names))
        try:
            masks = check_masks("X", masks, self.n_var, ndim=1 if masks.ndim == 1 else 2)
        except ValueError as error:
            raise ValueError(
                f"{error} pymoo's default operators make real numbers: use nsga2() or spea2() "
                "from pepd_pymoo.algorithms, or give your algorithm **binary_operators()."
            ) from None
        return super().evaluate(masks, *args, **kwargs)

    def neighbours(self, mask: ArrayLike) -> np.ndarray:
        """Return the objectives of each mask one flip away: row i has member i added or dropped.

        They are what `evaluate` gives, also above `max_size`, for far less time.
        """
        checked = check_masks("mask", align_members("mask", mask, self.names), self.n_var, ndim=1)
        if not self._overrides_evaluation:
            return self._score_flips(checked, self._objectives)
        members = np.arange(self.n_var)
        scores = []
        for block in blocks(self.n_var, self.n_var, BLOCK_BYTES):
            flips = members[block, None] == members
            scores.append(self._evaluated(checked ^ flips)[0])
        return np.vstack(scores)

    def scores(self, masks: ArrayLike, pool: Pool | None = None) -> dict[str, np.ndarray]:
        """Return each of the `score_names` for each mask.

        With `pool`, the same members' predictions on other rows, the masks are scored on those
        rows. Weights are never fitted to them.
        """
        if pool is not None:
            return self.on(pool).scores(masks)
        checked = self._checked(masks)
        found = self._scores_of(checked, self.score_names)
        sizes = checked.sum(axis=1)
        if np.array_equal(found["size"][sizes > 0], sizes[sizes > 0]):  # A subclass may change it.
            found["size"] = sizes
        return found

    def on(self, pool: Pool) -> Self:
        """Return this problem on other rows."""
        raise TypeError(f"A {type(self).__name__} has no pool, so it cannot score other rows.")

    def front(self, masks: ArrayLike, held_out: Pool | None = None) -> Front:
        """Return the masks with their `scores`, and with `held_out` those on other rows too."""
        checked = self._checked(masks)
        scores = self.scores(checked)
        if held_out is not None:
            unseen = self.scores(checked, held_out).items()
            scores |= {
                f"held_out_{name}": own for name, own in unseen if name not in self._size_and_cost
            }
        return Front(checked, scores, self.names)

    def describe(self, masks: ArrayLike, pool: Pool | None = None) -> "pd.DataFrame":
        """Return the `scores` of each mask, and the names of its members, as a table."""
        return (self if pool is None else self.on(pool)).front(masks).table()

    def _best_of(self, masks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the allowed masks that no other dominates, one for each point, and the points.

        A mask with an infinite objective is not allowed.
        """
        sizes = masks.sum(axis=1)
        masks = masks[(sizes > 0) & (sizes <= self.size_limit)]
        if not len(masks):
            return masks, np.zeros((0, self.n_obj))
        points, is_feasible = self._evaluated(masks)
        is_allowed = is_feasible & np.isfinite(points).all(axis=1)
        masks = masks[is_allowed]
        points = points[is_allowed]
        best = moocore.is_nondominated(points) if len(points) else slice(0)
        return masks[best], points[best]

    # What pymoo asks

    def _evaluate(self, X: np.ndarray, out: dict[str, Any], *args: Any, **kwargs: Any) -> None:
        masks = check_masks("X", X, self.n_var, ndim=2)
        out["F"] = self._score(masks, self._objectives)
        if self.max_size is not None:
            # Were the empty mask feasible, it would beat a population of oversized ones.
            sizes = np.where(masks.any(axis=1), masks.sum(axis=1), self.n_var + 1.0)
            out["G"] = sizes - self.max_size

    def _calc_pareto_set(self, *args: Any, **kwargs: Any) -> np.ndarray:
        return self._exact()[0]

    def _calc_pareto_front(self, *args: Any, **kwargs: Any) -> np.ndarray:
        return self._exact()[1]

    def _exact(self) -> tuple[np.ndarray, np.ndarray]:
        if self._overrides_evaluation:  # Copies share the cache, but may score otherwise.
            return exact_front(self)
        return self._cache.get_or_build("exact", lambda: exact_front(self))

    # From terms to scores

    def _scores_of(self, masks: np.ndarray, names: Sequence[str]) -> dict[str, np.ndarray]:
        """Return some of the `scores` for checked masks. Only their terms are built."""
        own = {}
        if self._overrides_evaluation:
            own = dict(zip(self.objectives, self._evaluated(masks)[0].T, strict=True))
        rest = [name for name in names if name not in own]
        found = own | dict(zip(rest, self._score(masks, rest).T, strict=True))
        return {name: found[name] for name in names}

    def _evaluated(self, masks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the objectives as a search sees them, and whether a subclass allows each mask."""
        if not self._overrides_evaluation:
            return self._score(masks, self._objectives), np.ones(len(masks), bool)
        out = self.evaluate(masks, return_values_of=["F", "G", "H"], return_as_dictionary=True)
        G, H = (out.get(key, np.zeros((len(masks), 0))) for key in "GH")
        return out["F"], (G <= 0).all(axis=1) & (np.abs(H) <= 1e-4).all(axis=1)  # pymoo's margin

    def _score(self, masks: np.ndarray, names: Sequence[str]) -> np.ndarray:
        """Return a column for each of `names`, for checked masks."""
        if not names:
            return np.zeros((len(masks), 0))
        work = len(masks) * sum(term.work for term in self._terms(names))
        is_large = work > THREADED_WORK and tuple(names) == self._objectives
        n_threads = count_threads(self.n_jobs) if is_large and not self._has_user_function else 1
        n_scorers = min(n_threads, len(masks)) or 1
        scorers = [self._take_scorer(names) for _ in range(n_scorers)]
        F = scorers[0].evaluate(masks, scorers[1:])
        self._idle_scorers(names).extend(scorers)
        return F

    def _score_flips(self, mask: np.ndarray, names: Sequence[str]) -> np.ndarray:
        """Return a column for each of `names`, and a row for each flip of a checked mask."""
        scorer = self._take_scorer(names)
        F = scorer.evaluate_flips(mask)
        self._idle_scorers(names).append(scorer)
        return F

    def _column(self, name: str) -> TermSum:
        def column() -> TermSum:
            if name == "size":
                return TermSum([], 0.0, empty=self.n_var + 1.0, per_member=1.0)
            return column_of(self._parts(name))._replace(empty=self._empty(name))

        return self._cache.get_or_build(("column", name), column)

    def _terms(self, names: Sequence[str]) -> list[Term]:
        parts = (part for name in names for part in self._column(name).terms)
        return list({id(term): term for _, term in parts}.values())

    def _calls_functions(self, names: Sequence[str]) -> bool:
        return any(term.new_caller for term in self._terms(names))

    def _bound(self, name: str) -> float:
        """Return a score that no subset exceeds, unless it comes from a user's function."""
        return sum(weight * term.worst for weight, term in self._parts(name))

    def _empty(self, name: str) -> float:
        """Return what the empty mask gets for a score other than the size."""
        if any(term.new_caller for _, term in self._parts(name)):
            return EMPTY_UNDER_FUNCTION
        if set(self._size_and_cost).isdisjoint([name, *self._objectives]):
            # Without a size or a cost, it must still lose to a subset that reaches every bound.
            return 2 * self._bound(name)
        return self._bound(name)

    # The reference point

    def _reference(self, name: str) -> float:
        if name == "size":
            return self.size_limit + 1.0
        if not self._calls_functions([name]):
            return self._bound(name)
        observed = self._cache.get_or_build(
            ("worst", name), lambda: self._observed_worst([name])[0]
        )
        return max(self._bound(name), observed)

    def _observed_worst(self, names: Sequence[str]) -> np.ndarray:
        """Return the worst scores, short of penalties, of the single members and a largest set."""
        largest = (np.arange(self.n_var) < self.size_limit)[None]
        if self._overrides_evaluation:
            alone = self.neighbours(np.zeros(self.n_var, bool))
            F = np.vstack([alone, self._evaluated(largest)[0]])
        elif self.n_obj == 2 and "size" in self.objectives:
            F = self._score_alone(names)  # They dominate any larger set that scores worse.
        else:
            F = np.vstack([self._score_alone(names), self._score(largest, names)])
        sizes = np.ones(len(F))
        sizes[self.n_var :] = self.size_limit
        return np.array([highest_unpenalised(column, sizes) for column in F.T])

    def _score_alone(self, names: Sequence[str]) -> np.ndarray:
        """Return a row of scores for each single member."""
        return self._score_flips(np.zeros(self.n_var, bool), names)

    def _checked(self, masks: ArrayLike) -> np.ndarray:
        aligned = np.atleast_2d(align_members("masks", masks, self.names))
        return check_masks("masks", aligned, self.n_var, ndim=2)
