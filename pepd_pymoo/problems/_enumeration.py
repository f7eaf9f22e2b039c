"""The exact front, by scoring every subset once, as a neighbour of some base.

Terms score many neighbours of one mask far faster than as many masks, so few bases are best.

- By size: a base's neighbours add one member after its last. That suits a small `max_size`.
- By code: the bases are the masks in which the numbers of the members below 16 XOR to 0, as in
  Hamming's code. Any mask is one flip from exactly one base: the flip of the member that its own
  numbers XOR to. So each base has 16 neighbours to itself.
"""

import time
from collections.abc import Iterator
from itertools import accumulate, pairwise
from math import comb
from typing import Annotated, Any, NamedTuple, Protocol

import moocore
import numpy as np
from tqdm import tqdm

from pepd_pymoo._compile._jit import callback, inlined, kernel
from pepd_pymoo._compile._llvm import call, clear, copy, popcount
from pepd_pymoo._compile._structs import Floats2D, Ints, Masks, Packed, unpack
from pepd_pymoo._compile._threads import Job, count_threads, work_a_while
from pepd_pymoo.objectives._batch import STEP_IN, Batch, new_batch, size_of
from pepd_pymoo.objectives._scorer import CachePolicy, Scorer

MAX_SUBSETS = 2**30
MOST_REMEMBERED = 2**16  # subsets. Keeping more answers would slow a fast function severalfold.
MOST_BASES = 2**17  # that a thread visits before the threads' fronts are merged
MOST_UNSCORED = 2**16  # subsets, that a subclass is given at a time
QUIET_SECONDS = 2  # before progress is shown
CODED = 16  # the members that take part in Hamming's code
CHECK_BITS = 4  # Members 1, 2, 4 and 8 are set so that the numbers XOR to 0.
BY_CODE = 0  # in place of a size
SPARE_ROWS = 256
FULL = 1  # what `_sweep` returns when it has no room for more subsets

PLACE = np.dtype(
    [
        ("rank", np.int64),  # of the current base
        ("n_scored", np.int64),  # of its neighbours
        ("length", np.int64),
        ("n_subsets", np.int64),  # that have been visited
    ]
)

Scored = tuple[np.ndarray, np.ndarray]  # masks, and their objectives


class Enumerable(Protocol):
    """What the enumeration needs to know of a problem."""

    n_var: int
    n_obj: int

    @property
    def size_limit(self) -> int: ...
    @property
    def n_jobs(self) -> int | None: ...
    @property
    def _overrides_evaluation(self) -> bool: ...
    @property
    def _has_user_function(self) -> bool: ...
    def _new_scorer(self, *, cache_policy: CachePolicy) -> Scorer: ...
    def _best_of(self, masks: np.ndarray) -> Scored: ...


class Sweep(NamedTuple):
    """A run of bases, and the subsets that none before them has beaten."""

    size: int  # of the subsets, or `BY_CODE`
    max_size: int
    stop: int  # the rank of the first base not to visit
    place: Annotated[Any, PLACE, 0]
    members: Ints  # by size: those of the base. By code: those that the rank's bits stand for.
    masks: Masks  # in the first `place.length` rows
    F: Floats2D
    sizes: Ints
    last_winner: Ints  # for each size: the row that beat a subset last, and is tried first


def exact_front(problem: Enumerable) -> Scored:
    """Return one mask for each Pareto-optimal point, and the points, by rising first objective."""
    n = problem.n_var
    sizes = range(1, problem.size_limit + 1)
    if any(total > MAX_SUBSETS for total in accumulate(comb(n, size) for size in sizes)):
        raise ValueError(
            f"The exact front is found by enumeration, of at most {MAX_SUBSETS:,} subsets (30 "
            f"members); there are more with up to {sizes[-1]} of {n} members. Use a smaller pool "
            "or max_size, or take the best known front as the reference."
        )
    n_bases = {size: comb(n - 1, size - 1) for size in sizes}
    if n >= CODED and 2**n // CODED < sum(n_bases.values()):
        n_bases = {BY_CODE: 2**n // CODED}
    total = sum(comb(n, size) for size in sizes)
    scorers = _scorers(problem, total)
    most_bases = MOST_BASES if scorers[0] else max(MOST_UNSCORED // n, 1)

    front = np.zeros((0, n), bool), np.zeros((0, problem.n_obj))
    bar = tqdm(None, "Exact front", total, unit="subset", unit_scale=True, delay=QUIET_SECONDS)
    with bar:
        for size, count in n_bases.items():
            for shares in _rounds(count, len(scorers), most_bases):
                sweepers = [
                    _Sweeper(scorer, front, size, sizes[-1], ranks)
                    for scorer, ranks in zip(scorers, shares, strict=False)
                ]
                _finish(sweepers, bar)
                found = [each for sweeper in sweepers for each in sweeper.found]
                if not scorers[0]:
                    found = [problem._best_of(np.vstack([masks for masks, _ in found]))]
                front = _best([front, *found])
    order = np.lexsort(front[1].T[::-1])
    return front[0][order], front[1][order]


def _scorers(problem: Enumerable, n_subsets: int) -> list[Scorer | None]:
    """Return one for each thread, or a single None if a subclass has a say in the scores."""
    if problem._overrides_evaluation:
        return [None]
    is_serial = problem._has_user_function or problem.n_var < CODED
    n_threads = 1 if is_serial else count_threads(problem.n_jobs)
    remembers = problem._has_user_function and n_subsets <= MOST_REMEMBERED
    cache_policy = CachePolicy.MASKS if remembers else CachePolicy.NOTHING
    return [problem._new_scorer(cache_policy=cache_policy) for _ in range(n_threads)]


def _rounds(n_bases: int, n_threads: int, most_bases: int) -> Iterator[list[range]]:
    """Yield all ranks in order, as a range for each thread.

    The first rounds are short, because a good front soon spares the threads most comparisons.
    """
    start = 0
    length = min(SPARE_ROWS, most_bases)
    while start < n_bases:
        count = min(length * n_threads, n_bases - start)
        cuts = sorted({start + count * thread // n_threads for thread in range(n_threads + 1)})
        yield [range(*ends) for ends in pairwise(cuts)]
        start += count
        length = min(4 * length, most_bases)


def _finish(sweepers: list["_Sweeper"], bar: tqdm) -> None:
    before = bar.n
    jobs: list[Job] = [sweeper.work for sweeper in sweepers]
    while jobs:
        jobs = work_a_while(jobs)
        bar.update(before + sum(sweeper.n_subsets for sweeper in sweepers) - bar.n)


def _best(parts: list[Scored]) -> Scored:
    """Return the front of finite points. Of equal subsets the smallest stays, then the first."""
    masks = np.vstack([masks for masks, _ in parts])
    F = np.vstack([F for _, F in parts])
    rows = np.argsort(masks.sum(axis=1), kind="stable")
    rows = rows[np.isfinite(F[rows]).all(axis=1)]
    if rows.size:
        rows = rows[moocore.is_nondominated(F[rows])]
    return masks[rows], F[rows]


class _Sweeper:
    """Finds those neighbours of some bases that may join a front. Without a scorer they all may."""

    def __init__(
        self, scorer: Scorer | None, front: Scored, size: int, max_size: int, ranks: range
    ) -> None:
        self.found: list[Scored] = []
        self._scorer = scorer
        self._n_known, n = front[0].shape
        base = np.zeros(n, bool)
        if size == BY_CODE:
            members = [member for member in reversed(range(n)) if member not in (1, 2, 4, 8)]
            bits = ranks.start ^ (ranks.start >> 1)  # Gray's code: one bit changes at a time.
            for at, member in enumerate(members):
                if (bits >> at) & 1:
                    _flip_in_code(base, member)
        else:
            members = _combination(n - 1, size - 1, ranks.start)
        masks, F = (np.pad(each, [(0, n + SPARE_ROWS), (0, 0)]) for each in front)
        state = Sweep(
            size=size,
            max_size=max_size,
            stop=ranks.stop,
            place=np.array((ranks.start, 0, self._n_known, 0), PLACE),
            members=np.array(members, np.int64),
            masks=masks,
            F=F,
            sizes=masks.sum(axis=1, dtype=np.int64),
            last_winner=np.zeros(n + 1, np.int64),
        )
        self._sweep = Packed(state)
        self._batch = Packed(new_batch(base, F.shape[1]))

    @property
    def n_subsets(self) -> int:
        return int(self._sweep.state.place["n_subsets"])

    def work(self, deadline: float) -> bool:
        """Go on until the deadline, and say whether all the bases have been visited."""
        sweep = self._sweep.state
        addresses = self._batch.address, self._sweep.address
        while time.time() < deadline:
            if self._scorer:
                status = self._scorer.run(
                    _sweep, *self._scorer.addresses, *addresses, deadline=deadline
                )
            else:
                status = _sweep(0, 0, *addresses)
            if status == STEP_IN:
                break
            rows = slice(self._n_known, int(sweep.place["length"]))
            self.found.append((sweep.masks[rows].copy(), sweep.F[rows].copy()))
            sweep.place["length"] = self._n_known
            if status != FULL:
                return True
        return False


def _combination(n: int, size: int, rank: int) -> list[int]:
    """Return the item at `rank` of `itertools.combinations(range(n), size)`."""
    members = []
    member = 0
    for left in reversed(range(size)):
        while rank >= (n_with := comb(n - member - 1, left)):
            rank = rank - n_with
            member = member + 1
        members.append(member)
        member += 1
    return members


@callback
def _sweep(score: int, scorer: int, batch_address: int, address: int) -> int:
    """Visit bases until the last, or until rows run short. After `STEP_IN` it can go on."""
    sweep = unpack(address, Sweep)
    batch = unpack(batch_address, Batch)
    place = sweep.place
    mask = batch.mask
    while place.rank < sweep.stop:
        if place.length + mask.size > len(sweep.masks):
            return FULL
        if sweep.size == BY_CODE:
            size, n_flips = _ask_by_code(sweep, batch)
        else:
            size, n_flips = _ask_by_size(sweep, batch)
        if score and n_flips:
            place.n_scored = call(score, scorer, batch_address, place.n_scored, n_flips)
            if place.n_scored < n_flips:
                return STEP_IN
        for i in range(n_flips):
            after = size + 1 - 2 * mask[batch.flips[i]]
            if not score or not _is_beaten(sweep, batch.F, i, after):
                copy(sweep.masks[place.length], mask)
                copy(sweep.F[place.length], batch.F[i])
                sweep.masks[place.length, batch.flips[i]] ^= True
                sweep.sizes[place.length] = after
                place.length += 1
        place.rank += 1
        place.n_scored = 0
        place.n_subsets += n_flips
        if sweep.size != BY_CODE:
            _next_combination(sweep.members, mask.size - 1)
        elif place.rank < sweep.stop:
            # The mask stays as it is, but for the member at the place of the rank's lowest set bit.
            at = popcount((place.rank - 1) & ~place.rank)
            _flip_in_code(mask, sweep.members[at])
    return 0


@kernel
def _flip_in_code(base: np.ndarray, member: int) -> None:
    """Flip a member, and those of 1, 2, 4 and 8 that make the numbers XOR to 0 again."""
    base[member] ^= True
    if member < CODED:
        for at in range(CHECK_BITS):
            base[1 << at] ^= (member >> at) & 1


@inlined
def _ask_by_code(sweep: Sweep, batch: Batch) -> tuple[int, int]:
    """Write the base's flips into the batch. Return the base's size, and their count."""
    mask = batch.mask
    size = size_of(mask)
    n_flips = 0
    for member in range(CODED):
        batch.flips[np.uint64(n_flips)] = member
        after = size + 1 - 2 * mask[member]
        n_flips += (after > 0) & (after <= sweep.max_size)
    return size, n_flips


@inlined
def _ask_by_size(sweep: Sweep, batch: Batch) -> tuple[int, int]:
    """Write the current combination and its flips into the batch, and return both counts."""
    clear(batch.mask)
    first = 0
    for at in range(sweep.members.size):
        batch.mask[sweep.members[at]] = True
        first = sweep.members[at] + 1
    for i in range(batch.mask.size - first):
        batch.flips[i] = first + i
    return sweep.members.size, batch.mask.size - first


@inlined
def _next_combination(members: np.ndarray, n: int) -> None:
    at = members.size - 1
    while at > 0 and members[at] == n - members.size + at:
        at -= 1
    if at >= 0:
        members[at] += 1
        for later in range(at + 1, members.size):
            members[later] = members[later - 1] + 1


@inlined
def _is_beaten(sweep: Sweep, F: np.ndarray, i: int, size: int) -> bool:
    """Say whether a row dominates the scores `i`, or equals them with no more members."""
    row = sweep.last_winner[np.uint64(size)]
    left = sweep.place.length
    row = row if row < left else left - 1
    while row >= 0:  # Try the last winner first, and then every row from the newest.
        no_worse = True
        better = sweep.sizes[row] <= size
        for objective in range(F.shape[1]):
            no_worse &= sweep.F[row, objective] <= F[i, objective]
            better |= sweep.F[row, objective] < F[i, objective]
        if no_worse & better:
            sweep.last_winner[np.uint64(size)] = row
            return True
        left -= 1
        row = left
    return False
