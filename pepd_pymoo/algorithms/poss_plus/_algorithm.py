"""POSSPlus as a pymoo algorithm: its settings, its default budget, and when it uses streams."""

from typing import Any, TypeVar

import numpy as np
from pymoo.core.problem import Problem
from pymoo.core.termination import Termination
from pymoo.termination.max_eval import MaximumFunctionCallTermination

from pepd_pymoo._compile._threads import count_threads
from pepd_pymoo.algorithms._state import new_search
from pepd_pymoo.algorithms.poss_plus._general_walks import GeneralTuning, new_general_walks
from pepd_pymoo.algorithms.poss_plus._streams import N_STREAMS, Streams
from pepd_pymoo.algorithms.poss_plus._subset_walks import Tuning, new_subset_walks
from pepd_pymoo.algorithms.running._driver import ArchiveAlgorithm, Generation
from pepd_pymoo.algorithms.running._protocol import as_subsets, is_heavy, known_work, size_range
from pepd_pymoo.algorithms.running._search import CompiledSearch
from pepd_pymoo.algorithms.running._starts import (
    SamplingLike,
    check_sampling,
    single_member,
    starting_masks,
)

# The default budget
EVALUATIONS_PER_MEMBER = 25_000
MOST_EVALUATIONS = 2_500_000
MOST_WORK = 4e9  # about the nanoseconds of a default run, if neighbours are slow to score
FEWEST_EVALUATIONS_PER_MEMBER = 50
SLOW_EVALUATIONS_PER_BIT = 200  # where a user's code does the scoring

SMALL_POOL = 18  # Up to this many members, every mask is scored, so the front is exact.
SMALL_HEAVY_POOL = 12  # likewise, where scoring is slow

# Streams begin after this many evaluations. Earlier, each walk gains too much from the one before.
SPLIT_AFTER = 50_000

LEAST_TUNING = {"n_tried": 2, "restart_tried": 2, "restart_size": 1, "price_step": 1}  # or else 0

Constants = TypeVar("Constants", Tuning, GeneralTuning)


def _check_tuning(argument: str, given: Constants | None, kind: type[Constants]) -> Constants:
    """Return the constants or their defaults. Refuse any with which compiled code cannot run."""
    if given is None:
        return kind()
    if not isinstance(given, kind):
        raise TypeError(f"{argument} must be a {kind.__name__}; got {type(given).__name__}.")
    for name, value in given._asdict().items():
        least = LEAST_TUNING.get(name, 0)
        if not least <= value <= 10**9:
            raise ValueError(f"{argument}.{name} must lie between {least} and 1e9; got {value}.")
    return given


class POSSPlus(ArchiveAlgorithm):
    """The recommended search: POSS's archive, fed by tabu walks that learn which members help.

    It builds up from the empty mask, never scores a mask above `max_size`, and has a usable front
    whenever it is stopped. It also solves any other binary pymoo problem with two objectives or
    more, in any order and under constraints, by walks that learn each flip's effects.

    Without a termination it spends 25,000 evaluations per member, and 2.5 million at most. Where
    that would take more than a few seconds it spends fewer, but at least 50 per member. On a
    problem of another kind, or with a function of your own for each subset, it spends 200 per
    variable.

    Parameters
    ----------
    sampling
        Masks that enter the archive before the search begins, such as an earlier `result.X`. It
        takes the same forms as in `POSS`.
    n_jobs
        The most threads for long runs on large pools; by default as the problem allows. A seed
        gives the same front with any number.
    tuning, general_tuning
        A `Tuning` with other constants for our problems, and a `GeneralTuning` for any other.
    compiled
        False sends every evaluation through pymoo's evaluator, even where kernels could do it.
    **options
        Options of pymoo's `Algorithm`, such as `termination`, `seed` or `callback`.

    Examples
    --------
    >>> from pymoo.optimize import minimize
    >>> from pepd_pymoo import EnsemblePruningProblem, Pool
    >>> pool = Pool([[0, 1, 1, 1], [0, 1, 0, 0], [1, 1, 1, 0]], [0, 1, 1, 0])
    >>> minimize(EnsemblePruningProblem(pool, mu=1), POSSPlus(), seed=1).F.tolist()
    [[0.25, 1.0], [0.0, 3.0]]
    """

    _own_keywords = ("sampling", "n_jobs", "tuning", "general_tuning", "compiled")

    def __init__(
        self,
        *,
        sampling: SamplingLike | None = None,
        n_jobs: int | None = None,
        tuning: Tuning | None = None,
        general_tuning: GeneralTuning | None = None,
        compiled: bool = True,
        **options: Any,
    ) -> None:
        super().__init__(compiled=compiled, **options)
        self.sampling = check_sampling(sampling)
        count_threads(n_jobs)  # This refuses a wrong value now, and not in the middle of a run.
        self.n_jobs = n_jobs
        self.tuning = _check_tuning("tuning", tuning, Tuning)
        self.general_tuning = _check_tuning("general_tuning", general_tuning, GeneralTuning)

    def _budget(self, problem: Problem, requested: Termination | None) -> list[Termination]:
        if requested:
            return []
        work = known_work(problem)
        per_bit = SLOW_EVALUATIONS_PER_BIT if work is None else EVALUATIONS_PER_MEMBER
        if work:
            affordable = int(MOST_WORK / work / problem.n_var)
            per_bit = min(per_bit, max(affordable, FEWEST_EVALUATIONS_PER_MEMBER))
        return [MaximumFunctionCallTermination(min(per_bit * problem.n_var, MOST_EVALUATIONS))]

    def _new_search(self) -> CompiledSearch:
        problem = self.problem
        search = new_search(problem, self._starting_masks(), self.random_state)
        self._is_heavy = is_heavy(problem)
        is_small = problem.n_var <= (SMALL_HEAVY_POOL if self._is_heavy else SMALL_POOL)
        n_masks = 2**problem.n_var if is_small else 0
        if as_subsets(problem):
            _, max_size = size_range(problem)
            return CompiledSearch(new_subset_walks(search, self.tuning, max_size, n_masks))
        return CompiledSearch(new_general_walks(search, self.general_tuning, n_masks))

    def _starting_masks(self) -> np.ndarray:
        if self.sampling is None:
            return single_member(self.problem.n_var, self.random_state)
        masks = starting_masks(self.sampling, self)
        if not as_subsets(self.problem):
            return masks
        # The first walk builds up from a single member, and so learns what each member is worth.
        first = single_member(self.problem.n_var, self.random_state)
        return np.vstack([masks[masks.any(axis=1)], first])

    def _next_generation(self) -> Generation:
        search, end = self._generation
        if end < SPLIT_AFTER or not self._is_heavy:
            return super()._next_generation()
        if isinstance(search, CompiledSearch):
            search = Streams.split(search, self.n_jobs or self.problem.n_jobs)
        assert isinstance(search, Streams)
        length = N_STREAMS * self._generation_length(end // N_STREAMS)
        return Generation(search.merged(), end + length)
