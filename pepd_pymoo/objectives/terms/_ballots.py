"""Hard votes counted row by row: the error where members have weights, and the margin."""

from typing import Annotated, Any, NamedTuple

import numpy as np

from pepd_pymoo._compile._jit import callback, inlined
from pepd_pymoo._compile._llvm import clear
from pepd_pymoo._compile._structs import Floats, Indices, Ints, shared, unpack
from pepd_pymoo.objectives._term import Query, Term
from pepd_pymoo.objectives._weights import row_stakes

FULL_POWER = 2**46

STANDING = np.dtype(
    [
        ("truth", np.int64),  # its votes
        ("first", np.int64),  # the votes of the strongest rival,
        ("second", np.int64),  # and of the next
    ]
)


class Ballots(NamedTuple):
    """A box of votes for each row's truth, and for each rival that is ever named on it."""

    choices: Annotated[np.ndarray, np.uint16, 2]  # (n_members, n_rows): 0 is the truth
    first_box: Indices  # (n_rows + 1,): a row's boxes are consecutive
    wrong_boxes: Indices  # the boxes of all wrong votes, member by member
    first_wrong: Ints  # (n_members + 1,): where a member's start
    power: Ints  # (n_members,)
    boxes: Ints  # the truth's stay empty: it has all the votes that no rival has
    cast: Ints  # (1,): the power of the subset
    standings: Annotated[Any, STANDING, 1]  # scratch, (n_rows,)


@inlined
def _count(ballots: Ballots, query: Query) -> None:
    boxes = ballots.boxes
    if query.subset.restart:
        ballots.cast[0] = 0
        clear(boxes)
    for side in range(2):
        for i in range(query.n_moves[side]):
            member = query.moves[side, i]
            power = (1 - 2 * side) * ballots.power[member]
            ballots.cast[0] += power
            start, stop = ballots.first_wrong[member], ballots.first_wrong[member + 1]
            for vote in range(np.uint64(start), np.uint64(stop)):
                boxes[ballots.wrong_boxes[vote]] += power
    for row in range(ballots.standings.size):
        truth, first, second = ballots.cast[0], 0, 0
        for box in range(
            np.uint64(ballots.first_box[row] + 1), np.uint64(ballots.first_box[row + 1])
        ):
            votes = boxes[box]
            truth, first, second = truth - votes, max(first, votes), max(second, min(first, votes))
        standing = ballots.standings[row]
        standing.truth, standing.first, standing.second = truth, first, second


@inlined
def _lead_after(ballots: Ballots, row: int, member: int, power: int) -> int:
    """Return the truth's lead over its strongest rival, once a member has cast `power` more."""
    standing, choice = ballots.standings[row], ballots.choices[member, row]
    votes, wrong = ballots.boxes[ballots.first_box[row] + choice], choice != 0
    others = standing.second if votes == standing.first else standing.first
    return standing.truth + power * (not wrong) - max(others, votes + power * wrong)


class WeightedVote(NamedTuple):
    ballots: Ballots
    slack: int  # totals this close tie, so that the rounding of weights decides no vote
    stakes: Ints  # (n_rows,)
    total_stake: float
    close: Indices  # scratch, (n_rows,)


@callback
def _vote_error(term_address: int, query_address: int) -> int:
    term, query = unpack(term_address, WeightedVote), unpack(query_address, Query)
    ballots, slack, reach, settled, n_close = term.ballots, term.slack, 0, 0, 0
    _count(ballots, query)
    for side in range(2):
        for i in range(query.n_flips[side]):
            reach = max(reach, ballots.power[query.flips[side, i]] + slack)
    for row in range(term.stakes.size):
        lead = ballots.standings[row].truth - ballots.standings[row].first
        settled += term.stakes[row] * (lead < -reach)
        term.close[n_close] = row
        n_close += abs(lead) <= reach

    for side in range(2):
        for i in range(query.n_flips[side]):
            member, loss = query.flips[side, i], settled
            power = (1 - 2 * side) * ballots.power[member]
            for j in range(n_close):
                row = term.close[j]
                lead, stake = _lead_after(ballots, row, member, power), term.stakes[row]
                loss += stake * (lead < -slack)
                if abs(lead) <= slack:
                    start, choice = np.int64(ballots.first_box[row]), ballots.choices[member, row]
                    top = ballots.standings[row].truth + power * (choice == 0) + max(-lead, 0)
                    n_tied = 1
                    for box in range(start + 1, np.int64(ballots.first_box[row + 1])):
                        n_tied += (
                            ballots.boxes[box] + power * (box == start + choice) >= top - slack
                        )
                    loss += stake - stake // n_tied
            query.scores[member] = loss / term.total_stake if ballots.cast[0] + power else 1.0
    return 0


class Margin(NamedTuple):
    ballots: Ballots
    weights: Floats  # (n_rows,)
    total_weight: float
    worst: float


@callback
def _margin_ratio(term_address: int, query_address: int) -> int:
    term, query = unpack(term_address, Margin), unpack(query_address, Query)
    _count(term.ballots, query)
    for side in range(2):
        for i in range(query.n_flips[side]):
            member, leads, squares = query.flips[side, i], 0.0, 0.0
            for row in range(term.weights.size):
                lead = float(_lead_after(term.ballots, row, member, 1 - 2 * side))
                leads += term.weights[row] * lead
                squares += term.weights[row] * lead * lead
            ratio = np.sqrt(max(term.total_weight * squares - leads * leads, 0.0)) / leads
            query.scores[member] = min(ratio, term.worst) if leads > 0 else term.worst
    return 0


def weighted_vote_error(choices: np.ndarray, power: np.ndarray, weights: np.ndarray) -> Term:
    """Return the error of a hard vote, given the pool's `number_choices`."""
    stakes = row_stakes(weights)
    ballots, cells = _ballots(choices, np.rint(power * FULL_POWER), every_row=False)
    close = np.zeros(cells.size, np.uint32)
    state = WeightedVote(ballots, len(power), shared(stakes[cells]), float(stakes.sum()), close)
    return Term(_vote_error, state, work=ballots.boxes.size / 20)


def margin_ratio(choices: np.ndarray, weights: np.ndarray, worst: float) -> Term:
    """Return the margins' standard deviation over their mean, given the `number_choices`."""
    ballots, cells = _ballots(choices, np.ones(len(choices)), every_row=True)
    state = Margin(ballots, shared(weights[cells].astype(float)), float(weights.sum()), worst)
    return Term(_margin_ratio, state, worst, work=cells.size)


def _ballots(choices: np.ndarray, power: np.ndarray, every_row: bool) -> tuple[Ballots, np.ndarray]:
    n_rivals = choices.max(axis=0).astype(np.int64)
    # Rows with as many rivals lie together, which makes the loops over them predictable.
    cells = np.argsort(-n_rivals, kind="stable")[
        : None if every_row else np.count_nonzero(n_rivals)
    ]
    choices = choices.take(cells, axis=1).astype(np.uint16, copy=False)
    first_box = np.append(0, np.cumsum(n_rivals[cells] + 1)).astype(np.uint32)
    wrong_boxes = [(first_box[:-1] + each)[each > 0] for each in choices]
    ballots = Ballots(
        choices=shared(choices),
        first_box=shared(first_box),
        wrong_boxes=shared(np.concatenate(wrong_boxes)),
        first_wrong=shared(np.cumsum([0, *map(len, wrong_boxes)])),
        power=shared(power.astype(np.int64)),
        boxes=np.zeros(first_box[-1], np.int64),
        cast=np.zeros(1, np.int64),
        standings=np.zeros(cells.size, STANDING),
    )
    return ballots, cells
