"""Comparison studies: problems x algorithms x seeds."""

from pepd_pymoo.study._compare import compare
from pepd_pymoo.study._competitor import Competitor, read_competitor
from pepd_pymoo.study._defaults import default_competitors
from pepd_pymoo.study._definition import DefinitionError
from pepd_pymoo.study._results import StudyResults, read_study
from pepd_pymoo.study.problem import ProblemDefinition, read_problem
from pepd_pymoo.study.problem._problem import problem_for_file

__all__ = [
    "Competitor",
    "DefinitionError",
    "ProblemDefinition",
    "StudyResults",
    "compare",
    "default_competitors",
    "problem_for_file",
    "read_competitor",
    "read_problem",
    "read_study",
]
