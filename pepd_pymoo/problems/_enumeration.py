"""The exact front, by scoring every subset once, as a neighbour of some base.

Terms score many neighbours of one mask far faster than as many masks, so few bases are best.

- By size: a base's neighbours add one member after its last. That suits a small `max_size`.
- By code: the bases are the masks in which the numbers of the members below 16 XOR to 0, as in
  Hamming's code. Any mask is one flip from exactly one base: the flip of the member that its own
  numbers XOR to. So each base has 16 neighbours to itself.
"""

from functools import partial
from itertools import accumulate
from math import comb
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

import numpy as np
from tqdm import tqdm

from pepd_pymoo._compile._jit import callback, inlined
from pepd_pymoo._compile._llvm import call, clear, copy
from pepd_pymoo._compile._structs import Floats2D, Ints, Masks, Packed, unpack
from pepd_pymoo._compile._threads import count_threads, in_threads
from pepd_pymoo.objectives import STEP_IN, Batch, Recall, Scorer, new_batch
from pepd_pymoo.problems._pacing import turns

if TYPE_CHECKING:
    from pepd_pymoo.problems._base import TermProblem

MAX_SUBSETS = 2**30
QUIET_SECONDS = 2  # before progress is shown
CODED, CHECK_BITS = 16, 4  # Members 1, 2, 4 and 8 are set so that the numbers XOR to 0.
BY_CODE = 0  # in place of a size
SPARE_ROWS = 256
FULL = 1

PLACE = np.dtype([("rank", np.int64), ("length", np.int64), ("n_subsets", np.int64)])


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


def exact_front(problem: "TermProblem") -> tuple[np.ndarray, np.ndarray]:
    """Return one mask for each Pareto-optimal point, and the points, by rising first objective."""
    n, sizes = problem.n_var, range(1, problem.size_limit + 1)
    if any(total > MAX_SUBSETS for total in accumulate(comb(n, size) for size in sizes)):
        raise ValueError(
            f"The exact front is found by enumeration, of at most {MAX_SUBSETS:,} subsets (30 "
            f"members); there are more with up to {sizes[-1]} of {n} members. Use a smaller pool "
            "or max_size, or take the best known front as the reference."
        )
    n_bases = {size: comb(n - 1, size - 1) for size in sizes}
    if n >= CODED and 2**n // CODED < sum(n_bases.values()):
        n_bases = {BY_CODE: 2**n // CODED}
    scorers: list[Scorer | None] = [None]
    if not problem.overrides_evaluation:
        n_threads = count_threads(problem.n_jobs) if n >= CODED else 1
        n_scorers = 1 if problem.calls_functions else n_threads
        scorers = [problem.scorer(recall=Recall.NOTHING) for _ in range(n_scorers)]

    front = np.zeros((0, n), bool), np.zeros((0, problem.n_obj))
    total = sum(comb(n, size) for size in sizes)
    with tqdm(
        None, "Exact front", total, unit="subset", unit_scale=True, delay=QUIET_SECONDS
    ) as bar:
        for size, count in n_bases.items():
            for parts in turns(count, len(scorers), first=1):
                sweep = partial(_unbeaten, front, size, sizes[-1])
                found = in_threads(sweep, zip(scorers, parts, strict=False), len(parts))
                masks = np.vstack([front[0], *(masks for masks, _ in found)])
                # Of equal subsets the smallest stays, and of those the first.
                if len(masks) > len(front[0]):
                    front = problem.best_of(masks[np.argsort(masks.sum(axis=1), kind="stable")])
                bar.update(sum(n_subsets for _, n_subsets in found))
    order = np.lexsort(front[1].T[::-1])
    return front[0][order], front[1][order]


def _unbeaten(
    front: tuple[np.ndarray, np.ndarray], size: int, max_size: int, job: tuple[Scorer | None, slice]
) -> tuple[np.ndarray, int]:
    """Return those neighbours of some bases that may join the front, and how many there were.

    Without a scorer they all may.
    """
    (masks, F), (scorer, ranks) = front, job
    known, n = masks.shape
    spare = [(0, n + SPARE_ROWS), (0, 0)]
    place, found = np.array((ranks.start, known, 0), PLACE), []
    free = [member for member in range(n) if member not in (1, 2, 4, 8)]
    members = free[::-1] if size == BY_CODE else _combination(n - 1, size - 1, ranks.start)
    masks, F = np.pad(masks, spare), np.pad(F, spare)
    state = Sweep(
        size=size,
        max_size=max_size,
        stop=ranks.stop,
        place=place,
        members=np.array(members, np.int64),
        masks=masks,
        F=F,
        sizes=masks.sum(axis=1, dtype=np.int64),
        last_winner=np.zeros(n + 1, np.int64),
    )
    sweep, batch = Packed(state), Packed(new_batch(np.zeros(n, bool), F.shape[1]))
    while place["rank"] < ranks.stop:
        if scorer:
            scorer.run(_sweep, *scorer.addresses, batch.address, sweep.address)
        else:
            _sweep(0, 0, batch.address, sweep.address)
        found.append(masks[known : place["length"]].copy())
        place["length"] = known
    return np.vstack(found), int(place["n_subsets"])


def _combination(n: int, size: int, rank: int) -> list[int]:
    """Return the item at `rank` of `itertools.combinations(range(n), size)`."""
    members, member = [], 0
    for left in reversed(range(size)):
        while rank >= (n_with := comb(n - member - 1, left)):
            rank, member = rank - n_with, member + 1
        members.append(member)
        member += 1
    return members


@callback
def _sweep(score: int, mixer_address: int, batch_address: int, address: int) -> int:
    """Visit bases until the last, or until rows run short. After `STEP_IN` it can go on."""
    sweep, batch = unpack(address, Sweep), unpack(batch_address, Batch)
    place, mask = sweep.place, batch.mask
    while place.rank < sweep.stop:
        if place.length + mask.size > len(sweep.masks):
            return FULL
        if sweep.size == BY_CODE:
            size, n_flips = _ask_by_code(sweep, batch)
        else:
            size, n_flips = _ask_by_size(sweep, batch)
        if score and n_flips and call(score, mixer_address, batch_address, 0, n_flips) < n_flips:
            return STEP_IN
        for i in range(n_flips):
            after = size + 1 - 2 * mask[batch.flips[i]]
            if not score or not _is_beaten(sweep, batch.F, i, after):
                copy(sweep.masks[place.length], mask)
                copy(sweep.F[place.length], batch.F[i])
                sweep.masks[place.length, batch.flips[i]] ^= True
                sweep.sizes[place.length] = after
                place.length += 1
        place.rank, place.n_subsets = place.rank + 1, place.n_subsets + n_flips
        if sweep.size != BY_CODE:
            _next_combination(sweep.members, mask.size - 1)
    return 0


@inlined
def _ask_by_code(sweep: Sweep, batch: Batch) -> tuple[int, int]:
    """Set the base and its flips. Return its size, and their number."""
    mask, rank = batch.mask, sweep.place.rank
    bits, size, check, n_flips = rank ^ (rank >> 1), 0, 0, 0  # Gray's code: one move at a time
    for at in range(sweep.members.size):
        member, bit = sweep.members[at], (bits >> at) & 1
        mask[np.uint64(member)] = bit
        size, check = size + bit, check ^ (member * bit * (member < CODED))
    for at in range(CHECK_BITS):
        mask[1 << at] = (check >> at) & 1
        size += mask[1 << at]
    for member in range(CODED):
        batch.flips[np.uint64(n_flips)], after = member, size + 1 - 2 * mask[member]
        n_flips += (after > 0) & (after <= sweep.max_size)
    return size, n_flips


@inlined
def _ask_by_size(sweep: Sweep, batch: Batch) -> tuple[int, int]:
    """Set the base and its flips. Return its size, and their number."""
    clear(batch.mask)
    first = 0
    for at in range(sweep.members.size):
        batch.mask[sweep.members[at]], first = True, sweep.members[at] + 1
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
    row, left = sweep.last_winner[np.uint64(size)], sweep.place.length
    row = row if row < left else left - 1
    while row >= 0:
        no_worse, better = True, sweep.sizes[row] <= size
        for objective in range(F.shape[1]):
            no_worse &= sweep.F[row, objective] <= F[i, objective]
            better |= sweep.F[row, objective] < F[i, objective]
        if no_worse & better:
            sweep.last_winner[np.uint64(size)] = row
            return True
        row = left = left - 1
    return False
