"""All that the searches know of a problem, beyond what pymoo's `Problem` tells."""

from typing import Protocol

from pymoo.core.problem import Problem

from pepd_pymoo.objectives._scorer import CachePolicy, Scorer

HEAVY_WORK = 100  # From about this many nanoseconds per neighbour, scoring outweighs the search.


class SubsetProtocol(Protocol):
    """What our problems, which choose a subset that is not empty, offer to a search.

    The searches also solve binary problems that offer none of this.
    """

    names: tuple[str, ...]  # of the members
    objectives: tuple[str, ...]  # the names of the columns of F
    _size_and_cost: tuple[str, ...]  # "size" and, if the members have costs, "cost"
    size_limit: int  # the most members of a feasible subset
    _work_per_neighbour: float  # about the nanoseconds that scoring a neighbour takes
    _has_user_function: bool  # whether that calls a user's function, whose cost is unknown
    _overrides_evaluation: bool  # if so, a `Scorer` would not give the problem's scores
    n_jobs: int | None

    def _take_scorer(self, *, cache_policy: CachePolicy) -> Scorer: ...

    def _idle_scorers(self, *, cache_policy: CachePolicy) -> list[Scorer]: ...

    def _count_answers(self) -> int | None: ...


def as_subsets(problem: Problem) -> SubsetProtocol | None:
    """Return the problem if it meets the protocol, as one of ours in a pymoo wrapper also does."""
    return problem if hasattr(problem, "_size_and_cost") else None


def has_kernels(problem: Problem) -> bool:
    """Say whether compiled code can score masks in place of the problem's `evaluate`."""
    subsets = as_subsets(problem)
    return subsets is not None and not subsets._overrides_evaluation


def known_work(problem: Problem) -> float | None:
    """Return about how many nanoseconds a neighbour takes to score; None if a user's code runs."""
    subsets = as_subsets(problem)
    if subsets is None or subsets._has_user_function:
        return None
    return subsets._work_per_neighbour


def count_answers(problem: Problem) -> int | None:
    """Return how many values of a user's function the problem has cached, if it has a function."""
    subsets = as_subsets(problem)
    return None if subsets is None else subsets._count_answers()


def is_heavy(problem: Problem) -> bool:
    """Say whether scoring is known to outweigh the search itself."""
    return (known_work(problem) or 0) >= HEAVY_WORK


def size_range(problem: Problem, max_size: int | None = None) -> tuple[int, int]:
    """Return the fewest and the most bits that a mask may have set."""
    largest = min(problem.n_var, max_size or problem.n_var)
    if as_subsets(problem):
        return 1, min(largest, problem.size_limit)
    return 0, largest
