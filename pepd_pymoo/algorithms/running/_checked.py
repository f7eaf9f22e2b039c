"""The checks that pymoo's `setup` lacks, for all our algorithms."""

import copy
from typing import Any, Self

from pymoo.core.algorithm import Algorithm
from pymoo.core.problem import Problem
from pymoo.core.termination import Termination

from pepd_pymoo._checks import check_keywords
from pepd_pymoo.algorithms.running._limits import checked_termination
from pepd_pymoo.algorithms.running._output import PicklableDisplay
from pepd_pymoo.algorithms.running._variables import check_bits

RUN_KEYWORDS = (
    "termination",
    "seed",
    "verbose",
    "callback",
    "save_history",
    "output",
    "display",
    "archive",
    "evaluator",
    "return_least_infeasible",
)


class CheckedAlgorithm(Algorithm):
    """Refuses misspelt keywords, empty budgets and problems that are not binary."""

    problem: Problem

    def setup(self, problem: Problem, **options: Any) -> Self:
        if self.problem is not None:
            raise ValueError("This algorithm is already set up. Make a new one for each run.")
        check_keywords("minimize()", options, (*RUN_KEYWORDS, "progress"))
        check_bits(problem)
        options = {"verbose": self.verbose} | without_none(options)
        requested = checked_termination(options.get("termination", self.termination))
        options["termination"] = self._termination_for(problem, requested)
        if options.get("display", self.display) is None:
            output = copy.deepcopy(options.get("output", self.output))
            options["display"] = PicklableDisplay(
                output, options.get("progress"), options["verbose"]
            )
        return super().setup(problem, **options)

    def _termination_for(
        self, problem: Problem, requested: Termination | None
    ) -> Termination | None:
        """Return the termination to run with, given the one that the user asked for."""
        return requested


def without_none(options: dict[str, Any]) -> dict[str, Any]:
    """Drop the options that are None, which means the default. pymoo would fail on them later."""
    return {keyword: value for keyword, value in options.items() if value is not None}
