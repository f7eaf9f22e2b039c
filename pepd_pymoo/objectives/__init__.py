"""Errors and diversity measures: their table, a user's own, and the terms that score them."""

from pepd_pymoo.objectives._built_in import ERRORS, MEASURES
from pepd_pymoo.objectives._own import GramError, Metric, Pairwise
from pepd_pymoo.objectives._settings import OBJECTIVES
from pepd_pymoo.objectives._subset import diversity_measure, diversity_penalty, subset_error
from pepd_pymoo.objectives.terms._gram import brier_matrix

__all__ = [
    "ERRORS",
    "MEASURES",
    "OBJECTIVES",
    "GramError",
    "Metric",
    "Pairwise",
    "brier_matrix",
    "diversity_measure",
    "diversity_penalty",
    "subset_error",
]
