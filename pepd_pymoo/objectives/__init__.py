"""Errors and diversity measures: their table, a user's own, and the terms that score them."""

from pepd_pymoo.objectives._batch import STEP_IN, Batch, fingerprint_of, member_keys, new_batch
from pepd_pymoo.objectives._direction import check_is_error
from pepd_pymoo.objectives._measure import Measure
from pepd_pymoo.objectives._own import GramError, Metric, Pairwise
from pepd_pymoo.objectives._scorer import Parts, Recall, Scorer, TermSum, column_of
from pepd_pymoo.objectives._settings import (
    OBJECTIVES,
    MeasureLike,
    check_pool,
    check_settings,
    diversity_of,
    error_of,
    name_objectives,
)
from pepd_pymoo.objectives._subset import (
    diversity_measure,
    diversity_penalty,
    error_scorer,
    subset_error,
)
from pepd_pymoo.objectives._table import ERRORS, MEASURES
from pepd_pymoo.objectives._term import Term
from pepd_pymoo.objectives._weights import cell_weights, voting_power
from pepd_pymoo.objectives.fitting._mixture import Mixture, least_weights
from pepd_pymoo.objectives.fitting._simplex import descend, solve
from pepd_pymoo.objectives.fitting._weighted import WeightedError
from pepd_pymoo.objectives.terms._costs import check_costs, cost_term
from pepd_pymoo.objectives.terms._function import OwnFunction, mask_term
from pepd_pymoo.objectives.terms._gram import brier_matrix, gram_of, residuals_of, squared_matrix
from pepd_pymoo.objectives.terms._mistakes import blocks
from pepd_pymoo.objectives.terms._pairs import outcomes, same_mistakes

__all__ = [
    "ERRORS",
    "MEASURES",
    "OBJECTIVES",
    "STEP_IN",
    "Batch",
    "GramError",
    "Measure",
    "MeasureLike",
    "Metric",
    "Mixture",
    "OwnFunction",
    "Pairwise",
    "Parts",
    "Recall",
    "Scorer",
    "Term",
    "TermSum",
    "WeightedError",
    "blocks",
    "brier_matrix",
    "cell_weights",
    "check_costs",
    "check_is_error",
    "check_pool",
    "check_settings",
    "column_of",
    "cost_term",
    "descend",
    "diversity_measure",
    "diversity_of",
    "diversity_penalty",
    "error_of",
    "error_scorer",
    "fingerprint_of",
    "gram_of",
    "least_weights",
    "mask_term",
    "member_keys",
    "name_objectives",
    "new_batch",
    "outcomes",
    "residuals_of",
    "same_mistakes",
    "solve",
    "squared_matrix",
    "subset_error",
    "voting_power",
]
