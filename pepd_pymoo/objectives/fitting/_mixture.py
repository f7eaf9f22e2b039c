"""Terms that score a subset by its members' weighted mean, which they build anew each time.

Such a term is a list of steps. Each is a callback on a `Mixture`, and either improves its weights
or writes down their error.
"""

from typing import Annotated, Any, NamedTuple

import numpy as np

from pepd_pymoo._compile._jit import callback, inlined
from pepd_pymoo._compile._llvm import call, clear, copy
from pepd_pymoo._compile._structs import Floats, Floats2D, Indices, Indices2D, Ints, Packed, unpack
from pepd_pymoo.objectives._term import Query
from pepd_pymoo.objectives.fitting._simplex import descend, solve

TIE = 1e-12  # shares of a vote that differ by less are equal
RESULT = np.dtype([("error", np.float64)])


class Mixture(NamedTuple):
    """The members' answers, their weights and their weighted mean.

    A cell is one row of one output, and has `n_columns` entries in the mean, such as one for each
    class. Arrays that no step reads are left empty.
    """

    steps: Ints  # the addresses of the callbacks
    solver: int  # for `descend`
    start_weights: Floats  # (n_members,)
    worst: float
    gram: Floats2D  # (n_members, n_members)
    outputs: Floats2D  # (n_members, n_entries); empty for hard votes
    votes: Indices2D  # (n_members, n_cells): the entry that each hard vote is for
    n_columns: int
    truth: Floats  # (n_cells,): a class's number, or a value
    cell_weights: Floats  # how much each cell counts
    weights: Floats  # (n_members,)
    members: Indices  # scratch, (n_members,)
    mean: Floats  # scratch, (n_entries,)
    result: Annotated[Any, RESULT, 0]


def new_mixture(n_members: int) -> Mixture:
    return Mixture(
        steps=np.zeros(0, np.int64),
        solver=0,
        start_weights=np.ones(n_members),
        worst=np.inf,
        gram=np.zeros((0, 0)),
        outputs=np.zeros((n_members, 0)),
        votes=np.zeros((n_members, 0), np.uint32),
        n_columns=1,
        truth=np.zeros(0),
        cell_weights=np.zeros(0),
        weights=np.zeros(n_members),
        members=np.zeros(n_members, np.uint32),
        mean=np.zeros(0),
        result=np.zeros((), RESULT),
    )


def least_weights(gram: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """Return the weights w of the members in `mask`, summing to 1, at which w'Gw is least."""
    state = new_mixture(len(gram))._replace(
        solver=solve.address, gram=np.ascontiguousarray(gram), weights=1.0 * mask
    )
    packed = Packed(state)
    fit_gram(packed.address)
    return state.weights / state.weights.sum()


@callback
def score_neighbours(address: int, query_address: int) -> int:
    """Run the mixture's steps for each neighbour in the query."""
    mixture = unpack(address, Mixture)
    query = unpack(query_address, Query)
    weights = mixture.weights
    for side in range(2):
        for i in range(query.n_flips[side]):
            flipped = query.flips[side, i]
            size = 0
            for member in range(weights.size):
                count = query.counts[member] + (member == flipped) * (1 - 2 * side)
                weights[member] = count * mixture.start_weights[member]
                size += weights[member] > 0
            mixture.result.error = mixture.worst
            # If a fit leaves members out, fit the rest alone, so that both subsets score the same.
            while size:
                for step in range(mixture.steps.size):
                    call(mixture.steps[step], address)
                n_kept = 0
                for member in range(weights.size):
                    n_kept += weights[member] > 0
                    weights[member] = mixture.start_weights[member] * (weights[member] > 0)
                size = n_kept if n_kept < size else 0
            query.scores[flipped] = min(mixture.result.error, mixture.worst)
    return 0


class Trials(NamedTuple):
    weights: Floats2D  # (n_trials, n_members)
    errors: Floats  # (n_trials,)


@callback
def score_trials(address: int, trials_address: int) -> int:
    """Run the mixture's steps for each row of weights."""
    mixture = unpack(address, Mixture)
    trials = unpack(trials_address, Trials)
    for trial in range(trials.errors.size):
        copy(mixture.weights, trials.weights[trial])
        for step in range(mixture.steps.size):
            call(mixture.steps[step], address)
        trials.errors[trial] = mixture.result.error
    return 0


@inlined
def list_members(weights: np.ndarray, members: np.ndarray) -> int:
    """Put those that have weight in `members`, and count them."""
    size = 0
    for member in range(weights.size):
        members[size] = member
        size += weights[member] > 0
    return size


@callback
def fit_gram(address: int) -> int:
    """Give the members the weights at which their Gram matrix is least."""
    mixture = unpack(address, Mixture)
    gram = mixture.gram
    members = mixture.members
    weights = mixture.weights
    size = list_members(weights, members)
    best = members[0]
    for i in range(size):
        weights[members[i]] = 0.0
        best = members[i] if gram[members[i], members[i]] < gram[best, best] else best
    weights[best] = 1.0
    mixture.result.error = descend(mixture.solver, gram, members, weights, size)
    return 0


@callback
def average(address: int) -> int:
    """Fill in the mean. It is rounded as `Pool.predict_proba` rounds it, so that ties agree."""
    mixture = unpack(address, Mixture)
    mean = mixture.mean
    size = list_members(mixture.weights, mixture.members)
    clear(mean)
    for first in range(0, size, 4):
        _add_four(mixture, first, size)
    total = 0.0
    for place in range(size):
        member = mixture.members[place]
        weight = mixture.weights[member]
        total += weight
        for cell in range(mixture.votes.shape[1]):
            mean[mixture.votes[member, cell]] += weight
    if total != 1:
        for entry in range(mean.size):
            mean[entry] /= total
    return 0


@inlined
def _add_four(mixture: Mixture, first: int, size: int) -> None:
    """Add up to four members' outputs in their order, with one pass over the mean."""
    a, a_weight = _member_at(mixture, first, size)
    b, b_weight = _member_at(mixture, first + 1, size)
    c, c_weight = _member_at(mixture, first + 2, size)
    d, d_weight = _member_at(mixture, first + 3, size)
    outputs = mixture.outputs
    for entry in range(outputs.shape[1]):
        half = mixture.mean[entry] + a_weight * outputs[a, entry] + b_weight * outputs[b, entry]
        mixture.mean[entry] = half + c_weight * outputs[c, entry] + d_weight * outputs[d, entry]


@inlined
def _member_at(mixture: Mixture, place: int, size: int) -> tuple[int, float]:
    """Return a listed member and its weight. Past the list's end, that is the last one and 0."""
    member = mixture.members[min(place, size - 1)]
    return member, mixture.weights[member] * (place < size)


@callback
def evaluate_vote(address: int) -> int:
    """Count the cells on which the truth loses, and (t - 1) / t where t classes tie for first."""
    mixture = unpack(address, Mixture)
    error = 0.0
    mean = mixture.mean
    n_classes = mixture.n_columns
    for cell in range(mixture.truth.size):
        truth = int(mixture.truth[cell])
        lost = False
        n_tied = 0
        if n_classes == 1:  # the second of two
            lead = (2 * mean[cell] - 1) * (2 * truth - 1)
            lost = lead < -TIE
            n_tied = 1 + (lead <= TIE)
        else:
            for rival in range(n_classes):
                lead = mean[cell * n_classes + truth] - mean[cell * n_classes + rival]
                lost = lost | (lead < -TIE)
                n_tied = n_tied + (lead <= TIE)
        error += mixture.cell_weights[cell] * (1.0 if lost else 1 - 1 / n_tied)
    mixture.result.error = error
    return 0
