"""Reads the limits on evaluations, iterations and time out of a pymoo termination.

pymoo consults a termination only between generations. A search that knows the limits can end a
generation early, and so keep them exactly.
"""

import math
import sys
import time
from collections.abc import Iterator
from typing import NamedTuple, Self, TypeAlias

from pymoo.core.algorithm import Algorithm
from pymoo.core.termination import TerminateIfAll, Termination
from pymoo.termination.max_eval import MaximumFunctionCallTermination
from pymoo.termination.max_gen import MaximumGenerationTermination
from pymoo.termination.max_time import TimeBasedTermination
from pymoo.termination.xtol import DesignSpaceTermination
from pymoo.util.misc import termination_from_tuple

TerminationLike: TypeAlias = Termination | tuple[str, float | str] | None


class MaximumIterationTermination(Termination):
    """Stop after a number of the search's own iterations, of which a generation has many."""

    def __init__(self, n_max_iterations: int) -> None:
        super().__init__()
        self.n_max_iterations = n_max_iterations

    def _update(self, algorithm: Algorithm) -> float:
        return algorithm.n_iterations / self.n_max_iterations


class RunLimits(NamedTuple):
    """The points at which a generation must end, so that the termination is consulted."""

    n_eval: int
    n_iterations: int
    deadline: float  # as `time.time()` counts

    def are_reached(self, n_eval: int, n_iterations: int) -> bool:
        is_spent = n_eval >= self.n_eval or n_iterations >= self.n_iterations
        return is_spent or time.time() >= self.deadline

    def up_to(self, n_eval: int) -> Self:
        """Return these limits, with at most `n_eval` evaluations."""
        return type(self)(min(self.n_eval, n_eval), self.n_iterations, self.deadline)


def limits_ahead(
    termination: Termination, n_eval: int, n_iterations: int, start_time: float
) -> RunLimits:
    """Return the nearest limits that a run has not passed, however the criteria are combined."""
    evaluations = [sys.maxsize]
    iterations = [sys.maxsize]
    deadlines = [math.inf]
    for criterion in criteria(termination):
        if isinstance(criterion, MaximumFunctionCallTermination):
            n_max_evals = min(criterion.n_max_evals or math.inf, sys.maxsize)
            evaluations.append(math.ceil(n_max_evals))
        elif isinstance(criterion, MaximumIterationTermination):
            iterations.append(min(criterion.n_max_iterations, sys.maxsize))
        elif isinstance(criterion, TimeBasedTermination) and not criterion.has_terminated():
            deadlines.append(start_time + criterion.max_time)
    return RunLimits(
        min(limit for limit in evaluations if limit > n_eval),
        min(limit for limit in iterations if limit > n_iterations),
        min(deadlines),
    )


def counts_generations(termination: Termination) -> bool:
    return any(isinstance(each, MaximumGenerationTermination) for each in criteria(termination))


def checked_termination(given: object) -> Termination | None:
    """Return a user's termination as an object. Refuse a limit of 0, by which pymoo divides."""
    if not isinstance(given, Termination | tuple | list | str | None):
        raise TypeError(
            'termination must be a pymoo Termination or a pair such as ("n_eval", 1000); '
            f"got {given!r}."
        )
    termination = termination_from_tuple(given)
    if termination is None:
        return None
    for criterion in criteria(termination):
        for name in ("n_max_evals", "n_max_gen", "max_time"):
            limit = getattr(criterion, name, None)
            if limit is not None and not limit > 0:
                raise ValueError(f"termination needs a positive limit; got {name}={limit}.")
    return termination


def check_can_end(termination: Termination) -> None:
    """Refuse a termination that ends a run only once the masks of its front stop changing."""
    if _needs_still_masks(termination):
        raise ValueError(
            "termination waits for the front's masks to stop changing (xtol), but this search "
            "keeps replacing masks by others with equal scores, so it may never end. Wait for the "
            'scores with MultiObjectiveSpaceTermination (ftol), or add a limit such as "n_eval".'
        )


def _needs_still_masks(termination: Termination) -> bool:
    parts = _parts(termination)
    if not parts:
        return isinstance(termination, DesignSpaceTermination)
    combine = any if isinstance(termination, TerminateIfAll) else all
    return combine(map(_needs_still_masks, parts))


def criteria(termination: Termination) -> Iterator[Termination]:
    """Yield a termination and all those nested in it."""
    yield termination
    for part in _parts(termination):
        yield from criteria(part)


def _parts(termination: Termination) -> list[Termination]:
    parts = []
    for value in vars(termination).values():
        if isinstance(value, Termination):
            parts.append(value)
        elif isinstance(value, (list, tuple)):
            parts += [each for each in value if isinstance(each, Termination)]
    return parts
