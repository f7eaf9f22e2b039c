"""Hard votes counted row by row: the error where members have weights, and the margin."""

from typing import Annotated, Any, NamedTuple

import numpy as np

from pepd_pymoo._compile._jit import callback, inlined
from pepd_pymoo._compile._llvm import clear
from pepd_pymoo._compile._structs import Floats, Indices, Ints, shared, unpack
from pepd_pymoo.objectives._term import Query, Term
from pepd_pymoo.objectives._weights import divisible_weights

FULL_WEIGHT = 2**46

STANDING = np.dtype(
    [
        ("truth", np.int64),  # its votes
        ("first", np.int64),  # the votes of the strongest rival,
        ("second", np.int64),  # and of the next
    ]
)


class Ballots(NamedTuple):
    """A ballot box for each row's true class, and for each rival class that any member names."""

    choices: Annotated[np.ndarray, np.uint16, 2]  # (n_members, n_rows): 0 is the truth
    first_box: Indices  # (n_rows + 1,): a row's boxes are consecutive
    wrong_boxes: Indices  # the boxes of all wrong votes, member by member
    first_wrong: Ints  # (n_members + 1,): where a member's start
    member_weights: Ints
    boxes: Ints  # the truth's stay empty: it has all the votes that no rival has
    subset_weight: Ints  # (1,): the sum of its members' weights
    standings: Annotated[Any, STANDING, 1]  # scratch, (n_rows,)


@inlined
def _count(ballots: Ballots, query: Query) -> None:
    """Make the query's moves, and find each row's truth and two strongest rivals."""
    boxes = ballots.boxes
    if query.subset.restart:
        ballots.subset_weight[0] = 0
        clear(boxes)
    for side in range(2):
        for i in range(query.n_moves[side]):
            member = query.moves[side, i]
            votes = (1 - 2 * side) * ballots.member_weights[member]
            ballots.subset_weight[0] += votes
            start = ballots.first_wrong[member]
            stop = ballots.first_wrong[member + 1]
            for vote in range(np.uint64(start), np.uint64(stop)):
                boxes[ballots.wrong_boxes[vote]] += votes
    for row in range(ballots.standings.size):
        truth = ballots.subset_weight[0]
        first = 0
        second = 0
        first_rival = np.uint64(ballots.first_box[row] + 1)
        for box in range(first_rival, np.uint64(ballots.first_box[row + 1])):
            votes = boxes[box]
            truth -= votes
            second = max(second, min(first, votes))
            first = max(first, votes)
        standing = ballots.standings[row]
        standing.truth = truth
        standing.first = first
        standing.second = second


@inlined
def _lead_after(ballots: Ballots, row: int, member: int, votes: int) -> int:
    """Return the truth's lead over its strongest rival, once a member adds `votes`."""
    standing = ballots.standings[row]
    choice = ballots.choices[member, row]
    before = ballots.boxes[ballots.first_box[row] + choice]
    wrong = choice != 0
    others = standing.second if before == standing.first else standing.first
    return standing.truth + votes * (not wrong) - max(others, before + votes * wrong)


@inlined
def _count_tied(ballots: Ballots, row: int, member: int, votes: int, least: int) -> int:
    """Count the truth, and the rivals that reach `least` once a member adds `votes`.

    If the member is right, the truth gets them, so that the rivals need that many more.
    """
    start = np.int64(ballots.first_box[row])
    choice = ballots.choices[member, row]
    least += votes * (choice == 0)
    n_tied = 1
    for box in range(start + 1, np.int64(ballots.first_box[row + 1])):
        n_tied += ballots.boxes[box] + votes * (box == start + choice) >= least
    return n_tied


class WeightedVote(NamedTuple):
    ballots: Ballots
    slack: int  # totals this close tie, so that the rounding of weights decides no vote
    row_weights: Ints
    total_weight: float
    close: Indices  # scratch, (n_rows,)


@callback
def _vote_error(term_address: int, query_address: int) -> int:
    term = unpack(term_address, WeightedVote)
    query = unpack(query_address, Query)
    ballots = term.ballots
    slack = term.slack
    reach = 0
    settled = 0
    n_close = 0
    _count(ballots, query)
    for side in range(2):
        for i in range(query.n_flips[side]):
            reach = max(reach, ballots.member_weights[query.flips[side, i]] + slack)
    # Only a row whose lead is within one member's reach can change its outcome.
    for row in range(term.row_weights.size):
        lead = ballots.standings[row].truth - ballots.standings[row].first
        settled += term.row_weights[row] * (lead < -reach)
        term.close[n_close] = row
        n_close += abs(lead) <= reach

    for side in range(2):
        for i in range(query.n_flips[side]):
            member = query.flips[side, i]
            loss = settled
            votes = (1 - 2 * side) * ballots.member_weights[member]
            for j in range(n_close):
                row = term.close[j]
                lead = _lead_after(ballots, row, member, votes)
                weight = term.row_weights[row]
                loss += weight * (lead < -slack)
                if abs(lead) <= slack:
                    top = ballots.standings[row].truth + max(-lead, 0)
                    loss += weight - weight // _count_tied(ballots, row, member, votes, top - slack)
            query.scores[member] = (
                loss / term.total_weight if ballots.subset_weight[0] + votes else 1.0
            )
    return 0


class Margin(NamedTuple):
    ballots: Ballots
    weights: Floats  # (n_rows,)
    total_weight: float
    worst: float


@callback
def _margin_ratio(term_address: int, query_address: int) -> int:
    term = unpack(term_address, Margin)
    query = unpack(query_address, Query)
    _count(term.ballots, query)
    for side in range(2):
        for i in range(query.n_flips[side]):
            member = query.flips[side, i]
            leads = 0.0
            squares = 0.0
            for row in range(term.weights.size):
                lead = float(_lead_after(term.ballots, row, member, 1 - 2 * side))
                leads += term.weights[row] * lead
                squares += term.weights[row] * lead * lead
            ratio = np.sqrt(max(term.total_weight * squares - leads * leads, 0.0)) / leads
            query.scores[member] = min(ratio, term.worst) if leads > 0 else term.worst
    return 0


def weighted_vote_error(
    choices: np.ndarray, member_weights: np.ndarray, weights: np.ndarray
) -> Term:
    """Return the error of a hard vote, given the pool's `number_choices`."""
    scaled = divisible_weights(weights)
    ballots, cells = _ballots(choices, np.rint(member_weights * FULL_WEIGHT), every_row=False)
    close = np.zeros(cells.size, np.uint32)
    state = WeightedVote(
        ballots, len(member_weights), shared(scaled[cells]), float(scaled.sum()), close
    )
    return Term(_vote_error, state, work=ballots.boxes.size / 20)


def margin_ratio(choices: np.ndarray, weights: np.ndarray, worst: float) -> Term:
    """Return the margins' standard deviation over their mean, given the `number_choices`."""
    ballots, cells = _ballots(choices, np.ones(len(choices)), every_row=True)
    state = Margin(ballots, shared(weights[cells].astype(float)), float(weights.sum()), worst)
    return Term(_margin_ratio, state, worst, work=cells.size)


def _ballots(
    choices: np.ndarray, member_weights: np.ndarray, every_row: bool
) -> tuple[Ballots, np.ndarray]:
    n_rivals = choices.max(axis=0).astype(np.int64)
    # Rows with as many rivals lie together, which makes the loops over them predictable.
    cells = np.argsort(-n_rivals, kind="stable")
    if not every_row:
        cells = cells[: np.count_nonzero(n_rivals)]
    choices = choices.take(cells, axis=1).astype(np.uint16, copy=False)
    first_box = np.append(0, np.cumsum(n_rivals[cells] + 1)).astype(np.uint32)
    wrong_boxes = [(first_box[:-1] + each)[each > 0] for each in choices]
    ballots = Ballots(
        choices=shared(choices),
        first_box=shared(first_box),
        wrong_boxes=shared(np.concatenate(wrong_boxes)),
        first_wrong=shared(np.cumsum([0, *map(len, wrong_boxes)])),
        member_weights=shared(member_weights.astype(np.int64)),
        boxes=np.zeros(first_box[-1], np.int64),
        subset_weight=np.zeros(1, np.int64),
        standings=np.zeros(cells.size, STANDING),
    )
    return ballots, cells
