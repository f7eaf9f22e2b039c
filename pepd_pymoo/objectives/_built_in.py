"""The table of our errors and diversity measures. A new one needs only this file.

The diversity measures of votes follow Kuncheva and Whitaker, Machine Learning 51:181-207, 2003.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from pepd_pymoo.objectives._measure import Fitting, Measure
from pepd_pymoo.objectives._term import HEADROOM, Term
from pepd_pymoo.objectives._weights import cell_weights, relative_weights
from pepd_pymoo.objectives.fitting._auc import evaluate_auc
from pepd_pymoo.objectives.fitting._deviations import fit_absolute, refit_absolute
from pepd_pymoo.objectives.fitting._expansions import expand_absolute, expand_log_loss
from pepd_pymoo.objectives.fitting._losses import evaluate_absolute, evaluate_log_loss, fit_log_loss
from pepd_pymoo.objectives.fitting._mixture import evaluate_vote
from pepd_pymoo.objectives.fitting._weighted import WeightedError
from pepd_pymoo.objectives.terms._absolute import absolute_error
from pepd_pymoo.objectives.terms._ballots import margin_ratio, weighted_vote_error
from pepd_pymoo.objectives.terms._gram import brier_matrix, centred_on, gram_error, squared_matrix
from pepd_pymoo.objectives.terms._log_loss import log_loss
from pepd_pymoo.objectives.terms._misses import entropy_penalty, majority_error
from pepd_pymoo.objectives.terms._mistakes import number_choices
from pepd_pymoo.objectives.terms._pairs import outcomes, same_mistakes
from pepd_pymoo.objectives.terms._plurality import MOST_RIVALS, plurality_error
from pepd_pymoo.objectives.terms._quadratic import pair_mean, quadratic
from pepd_pymoo.objectives.terms._soft_vote import soft_vote_error
from pepd_pymoo.pool import Pool

# From the pool, its cells' weights and a number of threads: a matrix, and what to divide it by.
PairMatrix = Callable[[Pool, np.ndarray, int], tuple[np.ndarray, float]]


def _by_name(*measures: Measure) -> dict[str, Measure]:
    return {measure.name: measure for measure in measures}


def _of_votes(name: str, label: str, balanced: bool = False) -> Measure:
    """Return an error that counts wrong votes. Its term is the fastest for the pool."""

    def term(pool: Pool, n_threads: int) -> Term:
        weights = cell_weights(pool, balanced)
        equal = pool.member_weights is None
        if pool.is_soft and pool.n_classes > 1:
            return soft_vote_error(pool, weights)
        if equal and pool.n_classes <= 2:
            return majority_error(pool, weights, n_threads)
        choices = number_choices(pool, n_threads)
        if equal and choices.max() <= MOST_RIVALS:
            return plurality_error(pool, choices, weights, n_threads)
        return weighted_vote_error(choices, relative_weights(pool), weights)

    # It is flat almost everywhere and has many minima, so a smooth error proposes the weights.
    smooth = partial(brier_matrix, balanced=balanced)
    fitting = Fitting(smooth, evaluate_vote, worst=1.0, is_balanced=balanced)
    tie_breaker = "balanced_brier" if balanced else "brier"
    return Measure(name, label, term, fitting=fitting, tie_breaker=tie_breaker)


def _of_brier(name: str, label: str, balanced: bool = False) -> Measure:
    matrix = partial(brier_matrix, balanced=balanced)

    def term(pool: Pool, n_threads: int) -> Term:
        return gram_error(pool, matrix(pool, n_threads=n_threads), worst=1.0)

    return Measure(
        name,
        label,
        term,
        fitting=Fitting(matrix, worst=1.0),
        reads="probabilities",
        from_brier=None if balanced else lambda _, brier: brier,
    )


def _of_mean(name: str, label: str, fitting: Fitting) -> Measure:
    """Return an error that is worked out from a subset's mean probabilities."""

    def term(pool: Pool, n_threads: int) -> Term:
        # The weights as given, since rescaled ones would round, and so tie, differently.
        given = 1.0 if pool.member_weights is None else pool.member_weights
        return WeightedError(pool, measure).term(given * (relative_weights(pool) > 0))

    measure = Measure(name, label, term, fitting=fitting, reads="probabilities")
    return measure


def _of_values(name: str, term: Callable[[Pool], Term], fitting: Fitting) -> Measure:
    return Measure(name, f"{name} error", lambda pool, _: term(pool), True, fitting, "values")


_LOG_LOSS = Fitting(
    evaluate=evaluate_log_loss,
    fit=fit_log_loss,
    expansion=expand_log_loss,
    fit_passes=10,
    reads_true_class=True,
)
_ABSOLUTE = Fitting(
    evaluate=evaluate_absolute,
    fit=fit_absolute,
    expansion=expand_absolute,
    fit_many_rows=refit_absolute,
    fit_passes=80,
    is_piecewise_linear=True,
)

ERRORS = _by_name(
    _of_votes("zero_one", "error"),
    _of_brier("brier", "brier error"),
    _of_votes("balanced", "balanced error", balanced=True),
    _of_brier("balanced_brier", "balanced brier error", balanced=True),
    Measure(
        "log_loss", "log loss", lambda pool, _: log_loss(pool), False, _LOG_LOSS, "probabilities"
    ),
    _of_mean("roc_auc", "1 - AUC", Fitting(brier_matrix, evaluate_auc, worst=1.0, is_ranking=True)),
    _of_values(
        "squared", lambda pool: gram_error(pool, squared_matrix(pool)), Fitting(squared_matrix)
    ),
    _of_values("absolute", absolute_error, _ABSOLUTE),
)


def _of_pairs(
    name: str, pairs: PairMatrix, offset: float, slope: float, diagonal: bool = False
) -> Measure:
    """Return a measure M that is a mean over pairs, with d = offset + slope * M."""

    def term(pool: Pool, n_threads: int) -> Term:
        matrix, divisor = pairs(pool, cell_weights(pool), n_threads)
        return pair_mean(matrix, offset, slope / divisor, diagonal)

    return Measure(name, f"{name} penalty", term, reads="pairs", offset=offset, slope=slope)


def _ratio(numerator: np.ndarray, denominator: np.ndarray) -> np.ndarray:
    return np.divide(numerator, denominator, out=np.zeros_like(numerator), where=denominator > 0)


# In the formulas, as in the literature, a is the weight of the rows that both members get right,
# b and c that of the rows that only one does, and e that of the rows that both get wrong.


def _disagreement(pool: Pool, weights: np.ndarray, n_threads: int) -> tuple[np.ndarray, float]:
    _, b, c, _ = outcomes(pool, weights, n_threads)
    return b + c, weights.sum()


def _q_statistic(pool: Pool, weights: np.ndarray, n_threads: int) -> tuple[np.ndarray, float]:
    a, b, c, e = outcomes(pool, weights, n_threads)
    return _ratio(a * e - b * c, a * e + b * c), 1


def _correlation(pool: Pool, weights: np.ndarray, n_threads: int) -> tuple[np.ndarray, float]:
    a, b, c, e = outcomes(pool, weights, n_threads)
    return _ratio(a * e - b * c, np.sqrt((a + b) * (c + e) * (a + c) * (b + e))), 1


def _double_fault(pool: Pool, weights: np.ndarray, n_threads: int) -> tuple[np.ndarray, float]:
    return outcomes(pool, weights, n_threads).both_wrong, weights.sum()


def _kohavi_wolpert(pool: Pool, weights: np.ndarray, n_threads: int) -> tuple[np.ndarray, float]:
    # l(k - l) counts the pairs of a right and a wrong member; the matrix holds each pair twice.
    return _disagreement(pool, weights, n_threads)[0], 2.0 * weights.sum()


def _difficulty(pool: Pool, weights: np.ndarray, n_threads: int) -> tuple[np.ndarray, float]:
    # The variance of a mean is the mean of the covariances.
    a, b, c, e = outcomes(pool, weights, n_threads)
    return a * e - b * c, float(weights.sum()) ** 2


def _mcc(pool: Pool, weights: np.ndarray, n_threads: int) -> tuple[np.ndarray, float]:
    both_right = outcomes(pool, weights, n_threads).both_right
    agreement = both_right + same_mistakes(pool, weights, n_threads)
    by_class = np.array([np.bincount(votes, weights, pool.n_classes) for votes in pool.votes])
    covariance = agreement * weights.sum() - by_class @ by_class.T
    spread = np.sqrt(covariance.diagonal().clip(0))
    return _ratio(covariance, np.outer(spread, spread)), 1


def _ambiguity(pool: Pool, n_threads: int) -> Term:
    # The average's squared error is the members' mean error minus the ambiguity (Krogh and
    # Vedelsby). So d is the average's error divided by the members' mean error.
    matrix = squared_matrix(pool)
    weights = relative_weights(pool)
    return quadratic(matrix * np.outer(weights, weights), weights, weights * matrix.diagonal())


def _spread_of_members(pool: Pool, mask: np.ndarray) -> float:
    weights = relative_weights(pool)[mask]
    spread = (np.asarray(pool.values)[mask] - pool.predict(mask)) ** 2
    return float(weights @ np.average(spread, 1, pool.sample_weight) / (weights.sum() or np.nan))


def _fidelity_matrix(pool: Pool, errors: np.ndarray) -> np.ndarray:
    """Turn the Gram matrix of the members' residuals into that of their distances from the pool."""
    weights = relative_weights(pool)
    shares = weights / weights.sum()
    centred = centred_on(errors, shares)
    if pool.is_regression:  # Like the ambiguity, it is a share of the members' mean error.
        centred /= shares @ errors.diagonal() or 1
    return centred


def _fidelity(pool: Pool, n_threads: int) -> Term:
    errors = squared_matrix(pool) if pool.is_regression else brier_matrix(pool, n_threads=n_threads)
    matrix = _fidelity_matrix(pool, errors)
    return gram_error(pool, matrix, worst=max(HEADROOM * matrix.max(), 1.0))


def _distance_from_pool(pool: Pool, mask: np.ndarray) -> float:
    if pool.is_regression:
        squares = (pool.predict(mask) - pool.predict()) ** 2
    else:
        squares = (pool.predict_proba(mask) - pool.predict_proba()) ** 2
        squares = squares.sum(axis=1) / 2 if pool.y.ndim == 1 else squares.mean(axis=1)
    return float(np.average(squares, weights=pool.sample_weight))


def _entropy(pool: Pool, n_threads: int) -> Term:
    return entropy_penalty(pool, cell_weights(pool), n_threads)


MEASURES = _by_name(
    _of_pairs("disagreement", _disagreement, 1.0, -1.0),
    Measure("entropy", "entropy penalty", _entropy),
    _of_pairs("q_statistic", _q_statistic, 0.5, 0.5),
    _of_pairs("correlation", _correlation, 0.5, 0.5),
    _of_pairs("double_fault", _double_fault, 0.0, 1.0),
    _of_pairs("kohavi_wolpert", _kohavi_wolpert, 1.0, -4.0, diagonal=True),
    _of_pairs("difficulty", _difficulty, 0.0, 4.0, diagonal=True),
    _of_pairs("mcc", _mcc, 0.5, 0.5),
    Measure(
        "ambiguity",
        "ambiguity penalty",
        _ambiguity,
        for_regression=True,
        reads="values",
        unscaled=_spread_of_members,
    ),
    Measure(
        "fidelity",
        "fidelity penalty",
        _fidelity,
        for_regression=None,
        reads="probabilities",
        unscaled=_distance_from_pool,
        needs_whole_pool=True,
        from_brier=_fidelity_matrix,
    ),
)


def _margin(pool: Pool, n_threads: int) -> Term:
    """Return the margins' standard deviation over their mean (Wu, He, Qian and Zhou, 2022)."""
    weights = cell_weights(pool)
    worst = float(pool.votes.size)  # the ratio is at most rows times members
    if pool.n_classes > 2:
        return margin_ratio(number_choices(pool, n_threads), weights, worst)
    # With two classes a margin is a mean of ones and minus ones, so its variance is a quadratic.
    a, b, c, e = outcomes(pool, weights, n_threads)
    means = (a - e).diagonal()
    return quadratic(4 * (a * e - b * c), means, means, takes_root=True, worst=worst)


MARGIN = Measure("margin", "margin penalty", _margin)


def brier_mix(parts: list[tuple[float, Measure]], pool: Pool, n_threads: int) -> Term:
    """Return a weighted mean of measures with `from_brier` as one term, in the time of one."""
    brier = brier_matrix(pool, n_threads=n_threads)
    matrices = [
        weight * measure.from_brier(pool, brier) for weight, measure in parts if measure.from_brier
    ]
    return gram_error(pool, np.sum(matrices, axis=0), worst=1.0)
