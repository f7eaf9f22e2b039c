"""POSSPlus: short tabu walks from the archive, over flips that have earned a try."""

import math
from typing import Annotated, Any, NamedTuple

import numpy as np
from pymoo.core.problem import Problem
from pymoo.core.termination import Termination
from pymoo.termination.max_eval import MaximumFunctionCallTermination

from pepd_pymoo._compile._jit import callback, inlined
from pepd_pymoo._compile._llvm import clear, copy, uniform
from pepd_pymoo._compile._structs import Floats, Ints, unpack
from pepd_pymoo._compile._threads import count_threads
from pepd_pymoo.algorithms._archive import offer
from pepd_pymoo.algorithms._general import General, GeneralTuning, new_general
from pepd_pymoo.algorithms._merits import Merits, learn, new_merits, shortlist
from pepd_pymoo.algorithms._sieve import is_no_worse
from pepd_pymoo.algorithms._state import (
    SearchState,
    ask_next_mask,
    count_members,
    draw_direction,
    height,
    new_search,
)
from pepd_pymoo.algorithms.running._driver import ArchiveAlgorithm
from pepd_pymoo.algorithms.running._protocol import as_subsets, is_heavy, known_work

EVALUATIONS_PER_MEMBER = 25_000
MOST_EVALUATIONS = 2_500_000
MOST_WORK = 4e9  # about the nanoseconds of a default run, if neighbours are slow to score
FEWEST_EVALUATIONS_PER_MEMBER = 50
SLOW_EVALUATIONS_PER_BIT = 200
SMALL_POOL = (18, 12)  # the most members whose masks are all scored: usually, and on heavy problems
N_STREAMS = 8


class Tuning(NamedTuple):
    """The constants of the search. benchmarks/ablation.py takes them away one by one."""

    focus: float = 0.7  # the share of walks that start at the lowest g
    size_spread: float = 2.0  # the median distance of a walk's target size from its start
    patience: int = 25  # the most steps that a walk goes on without improving
    first_patience: int = 4  # that of the first walk. It grows by one in every two walks.
    n_tried: int = 16  # the mean number of flips tried in a step
    tabu: int = 4  # the most steps for which a dropped member stays out; one added stays for one
    learning_rate: float = 0.15
    curiosity: float = 1.5  # the priority that a member gains in n_var steps of waiting
    weighs_costs: int = True
    restarts: float = 0.25  # the share of later walks that start afresh, from one random member
    first_restart: int = 100  # the walks before those
    restart_size: int = 8  # their largest target
    restart_tried: int = 40  # their `n_tried`


WALK = np.dtype(
    [
        ("step", np.int64),  # counted over all walks
        ("size", np.int64),  # of the mask
        ("sign", np.int64),  # 1 if this step adds a member, -1 if it drops one
        ("target", np.int64),  # the size around which the walk swings
        ("n_tried", np.int64),  # the mean length of its shortlists
        ("price", np.float64),  # what a unit of cost is worth in g
        ("record", np.float64),  # the lowest g so far at the target
        ("idle", np.int64),  # the steps since then
    ]
)


class Plus(NamedTuple):
    """Each walk swings around one size, so two of its steps swap a member for another.

    With more objectives than the paper's, g stands for the walk's weighted sum of them.
    """

    search: SearchState
    tuning: Tuning
    max_size: int
    n_masks: int  # 2 ** n_var, or 0 if that is too many to go through
    n_swept: Ints  # (1,)
    merits: Merits
    walk: Annotated[Any, WALK, 0]
    values: Floats  # scratch, (n_var,)

    def advance(self) -> callback:
        return _advance


@callback
def _advance(address: int) -> int:
    plus = unpack(address, Plus)
    _take_step(plus)
    progress, tuning = plus.search.progress, plus.tuning
    if 2 * progress.n_eval >= plus.n_masks and ask_next_mask(
        plus.search, plus.n_swept, plus.n_masks, plus.max_size
    ):
        plus.walk.idle = tuning.patience + 1
        return 1
    if plus.walk.idle > min(tuning.first_patience + progress.n_iterations // 2, tuning.patience):
        draw_direction(plus.search, address)
        _begin_walk(plus)
        if (
            progress.n_iterations > tuning.first_restart
            and uniform(plus.search.rng) < tuning.restarts
        ):
            _restart(plus)
    _ask_shortlist(plus)
    return 1


@inlined
def _begin_walk(plus: Plus) -> None:
    search, walk, direction, rng = plus.search, plus.walk, plus.search.direction, plus.search.rng
    F, length = search.archive.F, search.archive.held.length
    start, walk.price = int(uniform(rng) * length), 0.0
    if uniform(rng) < plus.tuning.focus:
        for row in range(length):
            start = row if height(direction, F, row) < height(direction, F, start) else start
    elif plus.tuning.weighs_costs and direction.spent >= 0:
        # The front's slopes, each in turn, say how to trade members of unequal cost.
        other = search.progress.n_iterations % length
        gain = height(direction, F, other) - height(direction, F, start)
        slope = gain / (F[start, direction.spent] - F[other, direction.spent])
        walk.price = slope if 0 < slope < math.inf else 0.0
    copy(search.batch.mask, search.archive.masks[start])
    clear(plus.merits.tabu_until)
    walk.size = count_members(search.batch.mask)

    # Cauchy's heavy tails reach every size now and then.
    jump = plus.tuning.size_spread * math.tan(math.pi * (uniform(rng) - 0.5))
    walk.target = min(max(np.rint(walk.size + jump), 2), plus.max_size)
    walk.record, walk.idle, walk.n_tried = math.inf, 0, plus.tuning.n_tried
    search.progress.n_iterations += 1


@inlined
def _restart(plus: Plus) -> None:
    """Start from one random member: the best small subset may lie far from all archived ones."""
    walk, mask, rng = plus.walk, plus.search.batch.mask, plus.search.rng
    clear(mask)
    mask[int(uniform(rng) * mask.size)] = True
    walk.size, walk.price, walk.n_tried = 1, 0.0, plus.tuning.restart_tried
    # Larger sizes have more subsets, so they get more walks.
    largest = min(plus.tuning.restart_size, plus.max_size)
    walk.target = math.ceil(largest * math.sqrt(1 - uniform(rng)))


@inlined
def _ask_shortlist(plus: Plus) -> None:
    walk, batch, rng, n_flips = plus.walk, plus.search.batch, plus.search.rng, 0
    grows = walk.size < walk.target or (walk.size == walk.target and uniform(rng) < 0.5)
    # The first step drops the first mask's only member, so the search starts from nothing.
    walk.sign = 1 if grows and walk.size < plus.max_size and walk.step else -1
    length = int(walk.n_tried * (0.5 + uniform(rng))) if walk.size else batch.mask.size
    while not n_flips:
        n_flips = shortlist(plus.merits, batch.mask, walk.sign, walk.step, length, batch.flips)
        if not n_flips:
            clear(plus.merits.tabu_until)
    plus.search.progress.n_flips = n_flips


@inlined
def _take_step(plus: Plus) -> None:
    """Make the best flip of the shortlist, even if it is for the worse."""
    search, walk, batch, n_flips = (
        plus.search,
        plus.walk,
        plus.search.batch,
        plus.search.progress.n_flips,
    )
    for i in range(n_flips):
        plus.values[i] = height(plus.search.direction, batch.F, i)
        if walk.price:
            spent = plus.search.direction.spent
            plus.values[i] += walk.price * (batch.F[i, spent] - batch.F[0, spent])
    learn(plus.merits, batch.flips, n_flips, walk.sign, walk.step, plus.values)
    best = _choose_flip(plus)

    # The flips not taken may belong to the front too. A batch may also be a mask alone.
    for i in range(max(n_flips, 1)):
        if (i == best) | (not is_no_worse(batch.F, best, batch.F, i)):
            batch.mask[batch.flips[i]] ^= n_flips > 0
            offer(search.archive, batch, i)
            batch.mask[batch.flips[i]] ^= n_flips > 0
    if not n_flips:
        return

    member, g = batch.flips[best], height(plus.search.direction, batch.F, best)
    batch.mask[member] ^= True
    walk.step, walk.size = walk.step + 1, walk.size + walk.sign
    longest = plus.tuning.tabu if walk.sign < 0 else min(plus.tuning.tabu, 1)
    plus.merits.tabu_until[member] = walk.step + math.ceil(uniform(search.rng) * longest)
    if abs(walk.size - walk.target) <= 1:
        walk.idle = 0 if g < walk.record else walk.idle + 1
        walk.record = min(walk.record, g)


@inlined
def _choose_flip(plus: Plus) -> int:
    """Return the flip of least violation, then of lowest value; a random one of equals."""
    values, violation, best, n_equal = plus.values, plus.search.batch.violation, 0, 1
    for i in range(1, plus.search.progress.n_flips):
        if violation[i] < violation[best] or (
            violation[i] == violation[best] and values[i] < values[best]
        ):
            best, n_equal = i, 1
        elif violation[i] == violation[best] and values[i] == values[best]:
            n_equal += 1
            best = i if uniform(plus.search.rng) * n_equal < 1 else best
    return best


def _checked(argument: str, given: Any, kind: Any) -> Any:
    """Return the constants, if compiled code can run with them."""
    if not isinstance(given := kind() if given is None else given, kind):
        raise TypeError(f"{argument} must be a {kind.__name__}; got {type(given).__name__}.")
    for name, value in given._asdict().items():
        least = {"n_tried": 2, "restart_tried": 2, "restart_size": 1, "price_step": 1}.get(name, 0)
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

    _own_keywords = ("n_jobs", "tuning", "general_tuning", "compiled")

    def __init__(
        self,
        *,
        n_jobs: int | None = None,
        tuning: Tuning | None = None,
        general_tuning: GeneralTuning | None = None,
        compiled: bool = True,
        **options: Any,
    ) -> None:
        super().__init__(compiled=compiled, **options)
        count_threads(n_jobs)
        self.n_jobs = n_jobs
        self.tuning = _checked("tuning", tuning, Tuning)
        self.general_tuning = _checked("general_tuning", general_tuning, GeneralTuning)

    def _budget(self, problem: Problem, requested: Termination | None) -> list[Termination]:
        if requested:
            return []
        work = known_work(problem)
        per_bit = SLOW_EVALUATIONS_PER_BIT if work is None else EVALUATIONS_PER_MEMBER
        if work:
            affordable = int(MOST_WORK / work / problem.n_var)
            per_bit = min(per_bit, max(affordable, FEWEST_EVALUATIONS_PER_MEMBER))
        return [MaximumFunctionCallTermination(min(per_bit * problem.n_var, MOST_EVALUATIONS))]

    def _count_streams(self) -> int:
        return N_STREAMS if is_heavy(self._work) else 1

    def _count_threads(self) -> int:
        return count_threads(self.n_jobs or self.problem.n_jobs)

    def _new_state(self, max_size: int) -> Plus | General:
        n, tuning, rng = self.problem.n_var, self.tuning, self.random_state
        # One member first, so that even a single evaluation leaves a front.
        search = new_search(self.problem, np.arange(n) == rng.integers(n), rng)
        n_masks = 2**n if n <= SMALL_POOL[self._count_streams() > 1] else 0
        if not as_subsets(self.problem):
            return new_general(search, self.general_tuning, n_masks)
        walk = np.zeros((), WALK)
        walk["size"], walk["target"], walk["record"] = 1, min(2, max_size), math.inf
        walk["n_tried"] = tuning.n_tried
        merits = new_merits(n, tuning.learning_rate, tuning.curiosity / n)
        return Plus(
            search, tuning, max_size, n_masks, np.zeros(1, np.int64), merits, walk, np.zeros(n)
        )
