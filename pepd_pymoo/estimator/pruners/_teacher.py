"""The teacher that error="auto" imitates: the full model, reweighted as far as the labels justify.

A mean of members has the squared error w'Gw, where G is the Gram matrix of their residuals. So
everything here works on such matrices, whatever the number of rows.
"""

from collections import Counter
from collections.abc import Callable
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from pepd_pymoo._types import Floats
from pepd_pymoo.estimator import _constants as constants
from pepd_pymoo.objectives.terms._gram import centred_on, gram_of, residuals_of
from pepd_pymoo.pool import Pool
from pepd_pymoo.pool._pool import member_weights, row_weights

N_FOLDS = 5
MOST_STEPS = 200
PATIENCE = 8  # steps without a lower cross-validated error, after which reweighting stops


class Teacher:
    """A weighted mean of a pool's members. `note` tells the user how its `weights` came about.

    They are the members' own weights if a class is `scarce`, if the rows are `memorised`, or if the
    members were trained `alike`. Otherwise weight moves to better members, provided that the
    cross-validated error falls by `least_standard_errors` and by the share `least_gain` of itself.
    Rows with the same number in `groups` stay in one fold.
    """

    def __init__(
        self,
        pool: Pool,
        groups: np.ndarray,
        scarce: list[object],
        *,
        memorised: bool = False,
        alike: bool = False,
        least_standard_errors: float = 0,
        least_gain: float = 0,
    ) -> None:
        self._pool = pool
        self._groups = groups
        self._rows_mislead = memorised or bool(scarce)
        weights = row_weights(pool)
        self._cell_weights = (weights / weights.mean()).repeat(pool.n_outputs)
        factors = np.ones(1)
        if not pool.is_regression and not scarce:
            factors = _class_weights(pool, self._cell_weights)
            self._cell_weights *= factors[pool.truth]

        own = member_weights(pool)
        self.weights: Floats = own / own.sum()
        if scarce:
            note = f"The labels were not used, because too few rows are of class {scarce[0]!r}."
        elif memorised:
            note = "A member has memorised these rows, so their labels did not weigh the members."
        elif alike:
            note = "The members were trained alike, so the labels did not weigh them."
        else:
            moved = self._move_weight(least_standard_errors, least_gain)
            note = f"The labels moved {moved:.0%} of the full model's weight to better members."
        if factors.max() >= 2:
            favoured = pool.classes.tolist()[factors.argmax()]
            times = factors.max()
            note += f" The model favours class {favoured!r} {times:.0f} times, and that is kept."
        self.note = note

    def gram(self) -> Floats:
        """Return the Gram matrix of the members' differences from the teacher."""
        gram = centred_on(self._fold_grams.sum(axis=0), self.weights)
        if self._rows_mislead:
            # Members' faults may cancel out on these rows alone, so each one's own counts twice.
            gram += np.diag(gram.diagonal())
        return gram

    def _move_weight(self, least_standard_errors: float, least_gain: float) -> float:
        """Adopt better weights if their gain is large enough. Return the share that moved."""
        better, errors, gains = _reweight(self._fold_grams, self.weights)
        standard_error = gains.std(ddof=1) / np.sqrt(N_FOLDS)
        needed = max(least_standard_errors * standard_error, least_gain * errors.mean())
        if not gains.mean() >= needed:
            return 0.0
        moved = np.abs(better - self.weights).sum() / 2
        self.weights = better
        return moved

    @cached_property
    def _fold_grams(self) -> Floats:
        """Each fold's part of the Gram matrix of the residuals. A plain forest never needs it."""
        folds = (self._groups % N_FOLDS).repeat(self._pool.n_outputs)
        cells = [np.flatnonzero(folds == fold) for fold in range(N_FOLDS)]
        return np.array([_gram(self._pool, of_fold, self._cell_weights) for of_fold in cells])


def scarce_classes(
    y: np.ndarray, classes: np.ndarray, probabilities: Callable[[], Floats]
) -> list[object]:
    """Return the classes that have very few rows, and far fewer than the model expects."""
    if y.ndim > 1:
        return []
    seen = Counter(y.tolist())
    counts = np.array([seen[label] for label in classes.tolist()])
    if counts.min() >= constants.SCARCE_ROWS:
        return []
    # Where three rows are expected, chance gives none one time in twenty.
    missed = probabilities().sum(axis=0) >= 2 * counts + 3
    if len(seen) == 1:  # Labels of a single class say nothing about the others.
        missed |= counts == 0
    return classes[missed & (counts < constants.SCARCE_ROWS)].tolist()


def _gram(pool: Pool, cells: NDArray[np.intp], weights: Floats) -> Floats:
    """Return these cells' part of the Gram matrix of the residuals."""
    width = 1 if pool.is_regression else pool.n_classes
    shares = weights[cells] / weights.sum()
    return gram_of(
        lambda at: residuals_of(pool, cells[at]), pool.n_members, cells.size, width, shares
    )


def _class_weights(pool: Pool, weights: Floats) -> Floats:
    """Return what each class's row weights must be multiplied by to keep the model's balance.

    A model fitted with class weights gives as much weighted probability away from each class as it
    draws from the others. That is a linear system for those weights.
    """
    answers = pool.predict_proba()
    if pool.n_outputs > 1:
        answers = np.column_stack([1 - answers.ravel(), answers.ravel()])
    present, truth = np.unique(pool.truth, return_inverse=True)
    answers = answers[:, present]
    factors = np.ones(pool.n_classes)
    excess = answers - np.eye(len(present))[truth]
    chance = constants.FAVOURED * np.linalg.norm(excess, axis=0)
    if (np.abs(excess.sum(axis=0)) <= chance).all():
        return factors
    # flows[i, j] is the probability that rows of class i give to class j. It starts above zero, so
    # that the system has a single solution.
    flows = np.full((len(present), len(present)), 1 / len(present))
    np.add.at(flows, truth, answers)
    system = np.vstack([flows.T - np.diag(flows.sum(axis=1)), np.ones(len(present))])
    implied = np.linalg.lstsq(system, np.eye(len(present) + 1)[-1])[0]
    given = np.bincount(truth, weights) / np.bincount(truth)
    factors[present] = np.maximum(implied / implied.min() / (given / given.min()), 1)
    return factors


def _reweight(grams: Floats, own: Floats) -> tuple[Floats, Floats, Floats]:
    """Shift weight to better members, for as long as that lowers the cross-validated error.

    Return the weights, each fold's error before, and what each fold gains.
    """

    def evaluate(shares: Floats) -> tuple[Floats, float, Floats]:
        """Return the training gradients, the training error, and each fold's held-out error."""
        held_out = np.matmul(grams, shares[..., None])[..., 0]
        gradients = shares @ whole - held_out
        return gradients, np.vdot(gradients, shares), (held_out * shares).sum(axis=1)

    whole = grams.sum(axis=0)
    shares = np.tile(own, (len(grams), 1))  # Each fold's shares are fitted on the other folds.
    gradients, fitted, before = evaluate(shares)
    spread = gradients.std(axis=1).max()
    if not spread > 1e-12 * np.abs(gradients).max():
        return own, before, np.zeros(len(grams))
    best = own
    least = before
    step = 0.05 / spread
    idle = 0
    for _ in range(MOST_STEPS):
        # An exponentiated gradient step keeps the shares positive.
        lowest = np.where(shares > 0, gradients, np.inf).min(axis=1, keepdims=True)
        trial = shares * np.exp(-step * (gradients - lowest).clip(0))
        trial /= trial.sum(axis=1, keepdims=True)
        trial_gradients, trial_fitted, errors = evaluate(trial)
        if not trial_fitted < fitted:
            step /= 3
            continue
        shares = trial
        gradients = trial_gradients
        fitted = trial_fitted
        step *= 1.3
        idle += 1
        if errors.sum() < least.sum():
            best = shares.mean(axis=0)
            least = errors
            idle = 0
        elif idle > PATIENCE:
            break
    return best, before, before - least
