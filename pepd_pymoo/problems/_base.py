"""What our problems share: each objective is a weighted sum of compiled terms."""

from abc import abstractmethod
from collections.abc import Callable, Hashable, Sequence
from typing import TYPE_CHECKING, Any, Self, TypeVar

import moocore
import numpy as np
from numpy.typing import ArrayLike
from pymoo.core.meta import Meta
from pymoo.core.problem import Problem

from pepd_pymoo._checks import check_count, check_masks
from pepd_pymoo._compile._threads import count_threads, in_threads
from pepd_pymoo.objectives import NO_ANSWER, Parts, Recall, Scorer, Term, TermSum, column_of
from pepd_pymoo.pool import Pool, align_members
from pepd_pymoo.problems._enumeration import exact_front
from pepd_pymoo.problems._front import Front
from pepd_pymoo.problems._pacing import turns

if TYPE_CHECKING:
    import pandas as pd

Value = TypeVar("Value")
THREADED_WORK = 10**5  # nanoseconds of scoring, from which on threads pay
FIRST_WORK = 10**7  # nanoseconds of scoring, after which the clock says how much more fits a turn


class Tables(dict[Hashable, Any]):
    """What a problem has worked out. Copies share it, and a pickle leaves it out."""

    def remember(self, key: Hashable, make: Callable[[], Value]) -> Value:
        if key not in self:
            self[key] = make()
        return self[key]

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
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
        self._names, self._objectives, self._tables = names, objectives, Tables()
        self._max_size = None if max_size is None else check_count("max_size", max_size)
        self._n_jobs = n_jobs
        count_threads(n_jobs)
        n_constraints = int(max_size is not None)
        super().__init__(len(names), len(objectives), n_constraints, xl=0, xu=1, vtype=bool)

    @abstractmethod
    def _parts(self, name: str) -> Parts:
        """Return the terms of a score other than the size, with their weights."""

    @abstractmethod
    def label(self, name: str) -> str:
        """Return what plots and reports call a score."""

    # Read-only, because the tables are built from them.
    names = property(lambda self: self._names)
    max_size = property(lambda self: self._max_size)
    n_jobs = property(lambda self: self._n_jobs)

    @property
    def objectives(self) -> tuple[str, ...]:
        """The names of the columns of `F`. Any that a subclass has added are f3, f4 and so on."""
        known = self._objectives
        if isinstance(self, Meta) and self.n_obj != len(known):  # pymoo's wrappers move columns.
            known = ()
        return (*known, *(f"f{at + 1}" for at in range(len(known), self.n_obj)))[: self.n_obj]

    @property
    def score_names(self) -> tuple[str, ...]:
        """The names of the `scores`."""
        return tuple(dict.fromkeys(["size", *self._objectives, *self.objectives]))

    @property
    def amounts(self) -> tuple[str, ...]:
        """The names of the scores that say how much a subset takes, and not how good it is."""
        return ("size",)

    @property
    def size_limit(self) -> int:
        """The size of the largest subset allowed."""
        return int(min(self.max_size or self.n_var, self.n_var))

    @property
    def reference_point(self) -> np.ndarray:
        """A hypervolume reference that depends on the problem alone."""
        if self.overrides_evaluation:
            return self._evaluated(self._extremes)[0].max(axis=0) + np.equal(
                self.objectives, "size"
            )
        return np.array([self._reference(name) for name in self.objectives])

    # What the searches need

    @property
    def overrides_evaluation(self) -> bool:
        """Whether a subclass or a wrapper has a say in the scores, which terms then cannot give."""
        return any(
            getattr(getattr(self, name), "__func__", None) is not getattr(TermProblem, name)
            for name in ("evaluate", "do", "_evaluate")
        )

    @property
    def work(self) -> float:
        """About the nanoseconds that a neighbour's rows take. It is the same on every machine."""
        return sum(term.work for term in self._terms(self._objectives))

    @property
    def calls_functions(self) -> bool:
        """Whether an objective calls a user's function for each subset."""
        return any(term.new_caller for term in self._terms(self._objectives))

    def scorer(self, names: Sequence[str] | None = None, recall: Recall = Recall.MASKS) -> Scorer:
        """Return a scorer of the caller's own, by default for the objectives."""
        names = names or self._objectives
        columns = [self._column(name)._replace(empty=self._empty(name)) for name in names]
        return Scorer(columns, self.n_var, self.size_limit, recall)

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
        if self.overrides_evaluation:
            return self._evaluated(checked ^ np.eye(self.n_var, dtype=bool))[0]
        F = self._with_scorer(self._objectives, Scorer.evaluate_flips, checked)
        if np.count_nonzero(checked) == 1:
            F[checked] = [self._empty(name) for name in self._objectives]
        return F

    def scores(self, masks: ArrayLike, pool: Pool | None = None) -> dict[str, np.ndarray]:
        """Return each of the `score_names` for each mask.

        With `pool`, the same members' predictions on other rows, the masks are scored on those
        rows. Weights are never fitted to them.
        """
        if pool is not None:
            return self.on(pool).scores(masks)
        checked, own = self._checked(masks), {}
        if self.overrides_evaluation:
            own = dict(zip(self.objectives, self._evaluated(checked)[0].T, strict=True))
        rest = [name for name in self.score_names if name not in own]
        found = own | dict(zip(rest, self._score(checked, rest).T, strict=True))
        if np.array_equal(found["size"][used := checked.any(axis=1)], checked[used].sum(axis=1)):
            found["size"] = checked.sum(axis=1)
        return {name: found[name] for name in self.score_names}

    def on(self, pool: Pool) -> Self:
        """Return this problem on other rows."""
        raise TypeError(f"A {type(self).__name__} has no pool, so it cannot score other rows.")

    def front(self, masks: ArrayLike, held_out: Pool | None = None) -> Front:
        """Return the masks with their `scores`, and with `held_out` those on other rows too."""
        checked = self._checked(masks)
        scores = self.scores(checked)
        if held_out is not None:
            unseen = self.scores(checked, held_out).items()
            scores |= {f"held_out_{name}": own for name, own in unseen if name not in self.amounts}
        return Front(checked, scores, self.names)

    def describe(self, masks: ArrayLike, pool: Pool | None = None) -> "pd.DataFrame":
        """Return the `scores` of each mask, and the names of its members, as a table."""
        return (self if pool is None else self.on(pool)).front(masks).table()

    def best_of(self, masks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the allowed masks that no other dominates, one for each point, and the points."""
        sizes = masks.sum(axis=1)
        masks = masks[(sizes > 0) & (sizes <= self.size_limit)]
        if not len(masks):
            return masks, np.zeros((0, self.n_obj))
        points, is_feasible = self._evaluated(masks)
        masks, points = masks[is_feasible], points[is_feasible]
        best = moocore.is_nondominated(points) if len(points) else slice(0)
        return masks[best], points[best]

    # What pymoo asks

    def _evaluate(self, X: np.ndarray, out: dict[str, Any], *args: Any, **kwargs: Any) -> None:
        masks = check_masks("X", X, self.n_var, ndim=2)
        out["F"] = self._score(masks, self._objectives)
        if self.max_size is not None:
            # Were the empty mask feasible, it would beat a population of oversized ones.
            sizes = np.where(masks.any(axis=1), masks.sum(axis=1), self._empty("size"))
            out["G"] = sizes - self.max_size

    def _calc_pareto_set(self, *args: Any, **kwargs: Any) -> np.ndarray:
        return self._exact()[0]

    def _calc_pareto_front(self, *args: Any, **kwargs: Any) -> np.ndarray:
        return self._exact()[1]

    def _exact(self) -> tuple[np.ndarray, np.ndarray]:
        if self.overrides_evaluation:  # Copies share the tables, but may score otherwise.
            return exact_front(self)
        return self._tables.remember("exact", lambda: exact_front(self))

    # From terms to scores

    def _evaluated(self, masks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the objectives as a search sees them, and whether a subclass allows each mask."""
        if not self.overrides_evaluation:
            return self._score(masks, self._objectives), np.ones(len(masks), bool)
        out = self.evaluate(masks, return_values_of=["F", "G", "H"], return_as_dictionary=True)
        G, H = (out.get(key, np.zeros((len(masks), 0))) for key in "GH")
        return out["F"], (G <= 0).all(axis=1) & (np.abs(H) <= 1e-4).all(axis=1)  # pymoo's margin

    def _score(self, masks: np.ndarray, names: Sequence[str]) -> np.ndarray:
        """Return a column for each of `names`, for checked masks."""
        names, terms = tuple(names), self._terms(names)
        if not names:
            return np.zeros((len(masks), 0))
        calls = any(term.new_caller for term in terms)

        def score(part: slice) -> None:
            F[part] = self._with_scorer(names, Scorer.evaluate, masks[part])

        work = len(masks) * sum(term.work for term in terms)
        is_large = not calls and work > THREADED_WORK and names == self._objectives
        n_threads, F = (
            count_threads(self.n_jobs) if is_large else 1,
            np.empty((len(masks), len(names))),
        )
        # A mask may cost as much as n_var neighbours, and a user's function anything.
        first = 1 if calls else int(len(masks) * FIRST_WORK / (work * self.n_var + 1))
        for parts in turns(len(masks), n_threads, first):
            in_threads(score, parts, n_threads)
        if (is_empty := ~masks.any(axis=1)).any():
            F[is_empty] = [self._empty(name) for name in names]
        return F

    def _with_scorer(
        self,
        names: tuple[str, ...],
        ask: Callable[[Scorer, np.ndarray], np.ndarray],
        masks: np.ndarray,
    ) -> np.ndarray:
        """Ask a scorer that no other thread is using, and keep it for the next call."""
        idle = self._tables.setdefault(("scorers", names), [])
        try:
            scorer = idle.pop()
        except IndexError:
            calls = any(term.new_caller for term in self._terms(names))
            recall = Recall.NOTHING if calls else Recall.MASKS
            scorer = Scorer(list(map(self._column, names)), self.n_var, self.size_limit, recall)
        F = ask(scorer, masks)
        idle.append(scorer)
        return F

    def _column(self, name: str) -> TermSum:
        return TermSum([], 1.0, per_member=1.0) if name == "size" else column_of(self._parts(name))

    def _terms(self, names: Sequence[str]) -> list[Term]:
        parts = (part for name in names if name != "size" for part in self._parts(name))
        return list({id(term): term for _, term in parts}.values())

    def _empty(self, name: str) -> float:
        """The empty mask scores the worst values, or twice those if no amount sets it back."""
        if name == "size":
            return self.n_var + 1.0
        is_set_back = not set(self.amounts).isdisjoint([name, *self._objectives])
        return self._worst(name) * (1 if is_set_back else 2)

    def _reference(self, name: str) -> float:
        return self.size_limit + 1.0 if name == "size" else self._worst(name)

    def _worst(self, name: str) -> float:
        return sum(weight * self._worst_of(term) for weight, term in self._parts(name))

    def _worst_of(self, term: Term) -> float:
        """A user's function has no known bound. What it gives the extreme subsets stands in."""

        def measured() -> float:
            scorer = Scorer([column_of([(1.0, term)])], self.n_var, self.n_var, Recall.NOTHING)
            scores = scorer.evaluate(self._extremes)
            return float(scores.max(where=~np.isclose(scores, NO_ANSWER), initial=term.worst))

        return (
            self._tables.remember(("worst", id(term)), measured) if term.new_caller else term.worst
        )

    @property
    def _extremes(self) -> np.ndarray:
        """Each single member, and a subset of the largest size allowed."""
        return np.vstack([np.eye(self.n_var, dtype=bool), np.arange(self.n_var) < self.size_limit])

    def _checked(self, masks: ArrayLike) -> np.ndarray:
        aligned = np.atleast_2d(align_members("masks", masks, self.names))
        return check_masks("masks", aligned, self.n_var, ndim=2)
