"""The result of a run that compiled code has scored."""

import time
from functools import cached_property

from pymoo.core.algorithm import Algorithm
from pymoo.core.population import Population
from pymoo.core.result import Result

from pepd_pymoo.algorithms._archive import ScoredMasks
from pepd_pymoo.algorithms.running._evaluated import new_individual, output_of_kernels
from pepd_pymoo.algorithms.running._variables import to_variables


class CompiledResult(Result):
    """Holds a feasible front. Its individuals are made on first use.

    pymoo would make them at once and gather the arrays from them, which takes as long as a search
    of some thousand evaluations.
    """

    def __init__(self, algorithm: Algorithm, front: ScoredMasks) -> None:
        super().__init__()
        del self.opt, self.pop
        self.algorithm = algorithm
        self.problem = algorithm.problem
        self.history = algorithm.history
        self.data = algorithm.data
        self._X = to_variables(self.problem, front.masks)
        self._output = output_of_kernels(front.masks, front.F, self.problem)
        # These are copies, so that changing them leaves the individuals as they were found.
        self.X = self._X.copy()
        for name, column in self._output.items():
            setattr(self, name, column.copy())
        self.start_time = algorithm.start_time
        self.end_time = time.time()
        self.exec_time = self.end_time - self.start_time

    @cached_property
    def opt(self) -> Population:
        return self._individuals

    @cached_property
    def pop(self) -> Population:
        return self._individuals

    @cached_property
    def _individuals(self) -> Population:
        return Population([new_individual(x, self._output, row) for row, x in enumerate(self._X)])
