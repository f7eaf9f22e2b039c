"""The pymoo problems, and their fronts."""

from pepd_pymoo.problems._cross_validation import cross_validate_front
from pepd_pymoo.problems._front import Front
from pepd_pymoo.problems._pruning import BlendProblem, EnsemblePruningProblem
from pepd_pymoo.problems._results import front_masks, front_of, front_table
from pepd_pymoo.problems._subset import SubsetProblem

__all__ = [
    "BlendProblem",
    "EnsemblePruningProblem",
    "Front",
    "SubsetProblem",
    "cross_validate_front",
    "front_masks",
    "front_of",
    "front_table",
]
