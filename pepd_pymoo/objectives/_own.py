"""The forms in which users give a measure of their own. Each becomes a `Measure` like ours."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from pepd_pymoo._compile._calls import name_of
from pepd_pymoo._compile._structs import shared
from pepd_pymoo.objectives._measure import AtWeights, Fitting, Measure
from pepd_pymoo.objectives._term import Term
from pepd_pymoo.objectives._weights import smallest_positive
from pepd_pymoo.objectives.terms._function import (
    Input,
    Members,
    OwnFunction,
    function_term,
    mask_term,
)
from pepd_pymoo.objectives.terms._gram import LARGEST, brier_matrix, gram_error, squared_matrix
from pepd_pymoo.objectives.terms._mean import Means
from pepd_pymoo.objectives.terms._quadratic import pair_mean
from pepd_pymoo.pool import Pool


@dataclass(frozen=True)
class _OwnFunction:
    function: Callable[..., Any]

    def __post_init__(self) -> None:
        if not callable(self.function):
            kind = type(self).__name__
            raise TypeError(f"{kind} takes a function; got {type(self.function).__name__}.")

    def _measure(
        self, term: Callable[[Pool], Term], at_weights: Callable[[Pool], AtWeights], reads: str
    ) -> Measure:
        name = name_of(self.function)
        # Nothing is known of the function's shape, so a smooth error proposes the weights.
        fitting = Fitting(_smooth_matrix, function=at_weights)
        label = "custom error" if name == "<lambda>" else name
        return Measure(name, label, lambda pool, _: term(pool), None, fitting, reads)


class Pairwise(_OwnFunction):
    """A measure of your own that is the mean of a matrix over a subset's distinct pairs.

    Lower is better, and a single member scores 1. It is scored as fast as ours.

    Parameters
    ----------
    function
        Takes a `Pool`, and returns an array of shape (n_members, n_members). It is called once for
        each pool. The diagonal is ignored, and a pair counts with the mean of its two entries.

    Examples
    --------
    >>> from pepd_pymoo import diversity_penalty
    >>> def agreement(pool):
    ...     return (pool.votes[:, None] == pool.votes).mean(axis=2)
    >>> pool = Pool([[0, 1, 1, 0], [0, 1, 0, 0]], [0, 1, 1, 0])
    >>> diversity_penalty(pool, measure=Pairwise(agreement))
    0.75
    """

    def as_measure(self) -> Measure:
        return self._measure(self._term, self._at_weights, "pairs")

    def _term(self, pool: Pool) -> Term:
        matrix = self._matrix(pool)
        worst = max(float(matrix.max()), 1.0)
        smallest = smallest_positive(np.abs(matrix))
        return pair_mean(matrix, offset=0.0, slope=1.0, worst=worst, smallest=smallest)

    def _at_weights(self, pool: Pool) -> AtWeights:
        matrix = self._matrix(pool)

        def mean(weights: np.ndarray) -> float:
            used = np.flatnonzero(weights)
            n_pairs = used.size * (used.size - 1)
            return float(matrix[used][:, used].sum() / n_pairs) if n_pairs else 1.0

        return mean

    def _matrix(self, pool: Pool) -> np.ndarray:
        name = name_of(self.function)
        n = pool.n_members
        try:
            matrix = np.array(self.function(pool), dtype=float)
        except Exception as failure:
            failure.add_note(
                f"Pairwise calls {name}(pool), which is to return a matrix of numbers."
            )
            raise
        if matrix.shape != (n, n):
            raise ValueError(
                f"{name} must return a row and a column for each member, shape ({n}, {n}); "
                f"got shape {matrix.shape}."
            )
        np.fill_diagonal(matrix, 0)
        _check_finite(f"The matrix of {name}", matrix)
        return matrix


class Metric(_OwnFunction):
    """An error of your own, as a function `f(y, p)` of the truth and a subset's mean answer.

    Lower is better. If numba has compiled the function, it runs inside the compiled search.

    Parameters
    ----------
    function
        For classifiers, `y` holds indices into `pool.classes` as int64, and `p` is the subset's
        `predict_proba`, of shape (n_rows, n_classes). If multi-label, both have a column per label.
        For regressors, they are the values and the predictions. If the pool's rows have weights,
        the function needs a parameter `sample_weight`, as scikit-learn's metrics have. Each call
        gets fresh arrays, which it may change.

    Examples
    --------
    >>> from sklearn.metrics import max_error
    >>> from pepd_pymoo import subset_error
    >>> subset_error(Pool.from_values([[1, 5], [3, 3]], [2, 1]), error=Metric(max_error))
    3.0
    """

    def as_measure(self) -> Measure:
        return self._measure(self._term, self._at_weights, "probabilities")

    @property
    def takes_weights(self) -> bool:
        """Whether the function has a parameter `sample_weight`."""
        return "sample_weight" in self._parameters

    def _of_predictions(self, pool: Pool) -> Callable[[np.ndarray, Members], float]:
        """Return the metric as a function of predictions and of the members to name if it fails."""
        y = _truth(pool)
        after, keywords = self._passing(self._row_weights(pool))

        def score(p: np.ndarray, members: Members) -> float:
            arguments = y.copy(), np.ascontiguousarray(p), *(each.copy() for each in after)
            named = {name: each.copy() for name, each in keywords}
            return self._checked(members, *arguments, **named)

        return score

    def _term(self, pool: Pool) -> Term:
        means = Means(pool)
        y = _truth(pool)
        row_weights = self._row_weights(pool)

        def new_input() -> Input:
            scratch = np.append(y.view(np.uint64), row_weights.view(np.uint64))
            own_y = scratch[: y.size].view(y.dtype).reshape(y.shape)
            after, keywords = self._passing(scratch[y.size :].view(float))
            return means.new_input()._replace(
                before=(own_y,), after=after, keywords=keywords, scratch=scratch
            )

        return function_term(self._checked, new_input)

    def _at_weights(self, pool: Pool) -> AtWeights:
        of_predictions = self._of_predictions(pool)

        def score(weights: np.ndarray) -> float:
            weighted = pool.with_member_weights(weights)
            predict = weighted.predict if pool.is_regression else weighted.predict_proba
            used = weights > 0
            return of_predictions(predict(used), used.copy)

        return score

    @property
    def _checked(self) -> OwnFunction:
        form = (
            "Metric calls it as f(y, p). For classifiers, y holds the classes' indices, and p has "
            "a column of probabilities for each class."
        )
        return OwnFunction(self.function, form)

    @property
    def _parameters(self) -> dict[str, inspect.Parameter]:
        try:
            return dict(inspect.signature(self.function).parameters)
        except ValueError:  # as for NumPy's own functions
            return {}

    def _row_weights(self, pool: Pool) -> np.ndarray:
        """Return the `sample_weight` to pass, which is empty if none is to be."""
        parameter = self._parameters.get("sample_weight")
        if parameter is None and pool.sample_weight is not None:
            raise ValueError(
                f"The rows have weights, which {name_of(self.function)} would ignore. Give it a "
                "third parameter sample_weight, or leave the weights out."
            )
        if parameter is None or (
            pool.sample_weight is None and parameter.default is not parameter.empty
        ):
            return np.zeros(0)
        return np.ones(pool.n_samples) * (1 if pool.sample_weight is None else pool.sample_weight)

    def _passing(
        self, row_weights: np.ndarray
    ) -> tuple[tuple[np.ndarray, ...], tuple[tuple[str, np.ndarray], ...]]:
        """Return the arguments after `p`, and the keywords, that carry the rows' weights."""
        if not row_weights.size:
            return (), ()
        parameter = self._parameters["sample_weight"]
        is_third = list(self._parameters).index("sample_weight") == 2
        if is_third and parameter.kind != parameter.KEYWORD_ONLY:
            return (row_weights,), ()
        return (), (("sample_weight", row_weights),)


class OfMask(_OwnFunction):
    """A plain function `f(pool, mask)`. It finds any weights in `pool.member_weights`."""

    def as_measure(self) -> Measure:
        return self._measure(self._term, self._at_weights, "labels")

    def _term(self, pool: Pool) -> Term:
        return mask_term(self._checked, pool.n_members, before=(pool,))

    def _at_weights(self, pool: Pool) -> AtWeights:
        def score(weights: np.ndarray) -> float:
            return self._checked(weights.copy, pool.with_member_weights(weights), weights > 0)

        return score

    @property
    def _checked(self) -> OwnFunction:
        form = (
            "A plain function is called as error(pool, mask). For a metric of the truth and the "
            "predictions, pass Metric(f); for a matrix of pairs, pass Pairwise(f)."
        )
        return OwnFunction(self.function, form)


@dataclass(frozen=True, eq=False, repr=False)
class GramError:
    """An error of your own that runs compiled: the mean of `matrix` over the subset's block.

    The matrix is symmetric, on any scale. Members count with their weights. With
    `brier_matrix(pool)` this is `error="brier"`.
    """

    matrix: np.ndarray

    def __post_init__(self) -> None:
        matrix = np.array(self.matrix, dtype=float)
        if matrix.ndim != 2 or matrix.shape != matrix.T.shape:
            raise ValueError(f"matrix must have shape (n_members, n_members); got {matrix.shape}.")
        _check_finite("matrix", matrix)
        if np.abs(matrix - matrix.T).max(initial=0) > 1e-5 * np.abs(matrix).max(initial=0):
            raise ValueError("matrix must be symmetric; take (matrix + matrix.T) / 2.")
        object.__setattr__(self, "matrix", shared(matrix))

    def __repr__(self) -> str:
        return f"GramError({len(self.matrix)} members)"

    def as_measure(self) -> Measure:
        def term(pool: Pool, _: int) -> Term:
            return gram_error(pool, self._matrix(pool))

        return Measure("GramError", "custom error", term, None, Fitting(self._convex))

    def _matrix(self, pool: Pool) -> np.ndarray:
        if (n := len(self.matrix)) != pool.n_members:
            raise ValueError(f"error is for {n} members; the pool has {pool.n_members}.")
        return self.matrix

    def _convex(self, pool: Pool) -> np.ndarray:
        matrix = (self._matrix(pool) + self.matrix.T) / 2
        if np.linalg.eigvalsh(matrix)[0] < -1e-6 * np.abs(matrix).max():
            raise ValueError(
                "To fit weights, the matrix of a GramError must be positive semidefinite."
            )
        return matrix


def _smooth_matrix(pool: Pool) -> np.ndarray:
    return squared_matrix(pool) if pool.is_regression else brier_matrix(pool)


def _truth(pool: Pool) -> np.ndarray:
    if pool.is_regression:
        return np.ascontiguousarray(pool.y, float)
    return pool.truth.astype(np.int64).reshape(pool.y.shape)


def _check_finite(argument: str, matrix: np.ndarray) -> None:
    if (wild := np.argwhere(~(np.abs(matrix) < LARGEST))).size:
        place = tuple(wild[0].tolist())
        raise ValueError(
            f"{argument} must be finite, and below {LARGEST:g} in size; "
            f"got {matrix[place]} at {place}."
        )
