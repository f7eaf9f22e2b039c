"""The error of a pool's members at any weights, and the weights that suit an error best."""

import math
from functools import cached_property
from threading import Lock

import numpy as np

from pepd_pymoo._blocks import blocks
from pepd_pymoo._compile._jit import callback
from pepd_pymoo._compile._structs import Packed, fork, shared
from pepd_pymoo.objectives._measure import Fitting, Measure
from pepd_pymoo.objectives._term import HEADROOM, Term
from pepd_pymoo.objectives._weights import cell_weights, smallest_positive
from pepd_pymoo.objectives.fitting._auc import pair_weights
from pepd_pymoo.objectives.fitting._mixture import (
    Mixture,
    Trials,
    average,
    fit_gram,
    new_mixture,
    score_neighbours,
    score_trials,
)
from pepd_pymoo.objectives.fitting._simplex import solve
from pepd_pymoo.objectives.terms._gram import gram_error
from pepd_pymoo.objectives.terms._log_loss import true_class_probabilities
from pepd_pymoo.pool import Pool
from pepd_pymoo.pool._capacity import MAX_PROBABILITIES

MANY_ROWS = 2000  # from which `fit_many_rows` pays
ENTRIES_PER_CALL = 2**19  # of the mean. Python hears Ctrl-C between the calls.

# Limits for the descent on a user's function
MOST_STEPS = 30
LEAST_GAIN = 1e-8
LEAST_WEIGHT = 1e-6


class WeightedError:
    """Scores weights and fits them, under the error that `measure` describes."""

    def __init__(self, pool: Pool, measure: Measure) -> None:
        self.pool = pool
        self.measure = measure
        self._lock = Lock()
        fitting = measure.fitting or Fitting()
        self.fitting = fitting
        self._fit = fitting.fit or fit_gram
        self._function = fitting.function and fitting.function(pool)
        self._evaluation_steps = [average, fitting.evaluate] if fitting.evaluate else []
        self.rows = new_mixture(pool.n_members)
        if fitting.evaluate:
            self.rows = _with_rows(self.rows, pool, measure.name, fitting)

    @cached_property
    def gram(self) -> np.ndarray:
        """The matrix that decides the weights; empty if the error has a `fit` of its own."""
        return shared(self.fitting.gram(self.pool) if self.fitting.gram else np.zeros((0, 0)))

    def __call__(self, weights: np.ndarray) -> float:
        """Return the error at non-negative weights that sum to 1."""
        return float(self.errors_at(weights[None])[0])

    def errors_at(self, weights: np.ndarray) -> np.ndarray:
        """Return the error at each row of weights."""
        if self._function:
            return np.array([self._function(row) for row in weights])
        if not self._evaluation_steps:
            return np.array([row @ self.gram @ row for row in weights])
        # `reshape` refuses rows of another length, which the compiled code would not notice.
        weights = np.ascontiguousarray(weights, float).reshape(len(weights), self.pool.n_members)
        errors = np.empty(len(weights))
        for part in blocks(len(weights), self.rows.mean.size, ENTRIES_PER_CALL):
            trials = Packed(Trials(weights[part], errors[part]))
            with self._lock:
                score_trials(self._evaluator.address, trials.address)
        return errors

    def member_errors(self) -> np.ndarray:
        """Return each member's own error."""
        if not (self._evaluation_steps or self._function):
            return self.gram.diagonal()
        return self.errors_at(np.eye(self.pool.n_members))

    def fit(self, start: np.ndarray) -> np.ndarray:
        """Return the fitted weights of the members that `start`, a mask or weights, has."""
        if self.fitting.fit_many_rows and self.pool.n_samples > MANY_ROWS:
            return self.fitting.fit_many_rows(self.rows, start)
        weights = self._fitter.state.weights
        with self._lock:
            weights[:] = start
            self._fit(self._fitter.address)
            return weights / weights.sum()

    @property
    def calls_function(self) -> bool:
        """Whether the error is a user's function, for which `fit` only proposes weights."""
        return self._function is not None

    def improve(self, weights: np.ndarray) -> np.ndarray:
        """Descend from fitted weights on a user's function itself. No member joins."""
        used = np.flatnonzero(weights)
        if not self.calls_function or used.size < 2:
            return weights
        from scipy.optimize import LinearConstraint, minimize  # slow to load

        def spread(shares: np.ndarray) -> np.ndarray:
            kept = np.where(shares > LEAST_WEIGHT, shares, 0)
            return np.bincount(used, kept / kept.sum(), weights.size) if kept.any() else weights

        before = self(weights)
        found = minimize(
            lambda shares: self(spread(shares)) / (abs(before) or 1),
            weights[used],
            method="SLSQP",
            bounds=[(0, 1)] * used.size,
            constraints=LinearConstraint(np.ones(used.size), 1, 1),
            options={"maxiter": MOST_STEPS, "ftol": LEAST_GAIN, "eps": 2 * LEAST_WEIGHT},
        )
        return spread(found.x) if self(spread(found.x)) < before else weights

    def term(self, member_weights: np.ndarray | None = None) -> Term:
        """Return the term at these weights, or else at each subset's fitted ones."""
        state = self.rows
        steps = self._evaluation_steps
        n = self.pool.n_members
        size = min(n, 12)  # of a subset that a search is likely to score
        work = state.mean.size * (size / 8 + (16 if self.fitting.is_ranking else 1))
        if member_weights is None:
            state = self._fitter.state
            steps = [self._fit, *steps]
            passes = self.fitting.fit_passes
            work += 2 * size**3 + passes * state.mean.size * (2 + size**2 / 12)
        else:
            state = state._replace(start_weights=shared(member_weights))
        worst, unit = self._scale()
        state = fork(state._replace(steps=_addresses(steps), worst=worst))
        return Term(score_neighbours, state, worst, unit, work, is_slow=True)

    def _scale(self) -> tuple[float, float]:
        """Return the term's `worst` and `unit`: a bound on the error, and a good error."""
        if self.fitting.worst:
            return self.fitting.worst, 1.0
        if not self._evaluation_steps:
            unfitted = gram_error(self.pool, self.gram)
            return unfitted.worst, unfitted.unit
        alone = self.member_errors()
        # The error is convex, so no mean is worse than all its members.
        if self.pool.is_regression:
            return float(alone.max() or 1) * HEADROOM, smallest_positive(alone)
        # So is the log loss, but for the clipping of probabilities, which adds up to log 2.
        return float(alone.max()) + math.log(2), 1.0

    @cached_property
    def _evaluator(self) -> Packed[Mixture]:
        return Packed(self.rows._replace(steps=_addresses(self._evaluation_steps)))

    @cached_property
    def _fitter(self) -> Packed[Mixture]:
        return Packed(self.rows._replace(solver=solve.address, gram=self.gram))


def _addresses(steps: list[callback]) -> np.ndarray:
    return shared(np.array([step.address for step in steps]))


def _with_rows(mixture: Mixture, pool: Pool, error: str, fitting: Fitting) -> Mixture:
    """Give a mixture the pool's answers, in the form that takes the least copying."""
    n = pool.n_members
    n_columns = 1
    outputs: np.ndarray = np.zeros((n, 0))
    votes = np.zeros((n, 0), np.uint32)
    truth = pool.y if pool.is_regression else pool.truth
    if pool.is_regression:
        outputs = np.asarray(pool.values)
    elif pool.positive is not None and pool.positive.flags.c_contiguous:
        outputs = pool.positive
    elif fitting.reads_true_class:
        outputs = true_class_probabilities(pool)
        truth = np.ones(truth.size)
    elif pool.n_classes <= 2:
        outputs = pool.votes if pool.positive is None else pool.positive
    elif pool.is_soft:
        outputs = np.asarray(pool.probabilities).reshape(n, -1)
        n_columns = pool.n_classes
    else:
        n_columns = pool.n_classes
        if truth.size * n_columns > MAX_PROBABILITIES:
            raise ValueError(
                f"error={error!r} needs a share of the vote for each row and class, "
                f"{truth.size * n_columns:,} in all; the limit is {MAX_PROBABILITIES:,}."
            )
        votes = pool.votes + np.arange(truth.size, dtype=np.uint32) * np.uint32(n_columns)
    mean = np.zeros(truth.size * n_columns)
    if fitting.is_ranking:
        is_positive = truth[:, None] == (np.arange(n_columns) if n_columns > 1 else 1)
        n_columns *= pool.n_outputs
        weights = pair_weights(pool, is_positive.reshape(-1, n_columns)).ravel()
    else:
        weights = cell_weights(pool, fitting.is_balanced)
        weights = weights / weights.sum()
    return mixture._replace(
        outputs=shared(outputs.astype(float, copy=False)),
        votes=shared(votes),
        n_columns=n_columns,
        truth=shared(truth.astype(float)),
        cell_weights=shared(weights),
        mean=mean,
    )
