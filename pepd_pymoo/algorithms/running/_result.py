"""The result of a run that compiled code has scored."""

import time
from functools import cached_property

from pymoo.core.algorithm import Algorithm
from pymoo.core.population import Population
from pymoo.core.result import Result

from pepd_pymoo.algorithms._archive import ScoredMasks
from pepd_pymoo.algorithms.running._evaluated import EvaluatedMasks, output_of_kernels
from pepd_pymoo.algorithms.running._variables import to_variables


class CompiledResult(Result):
    """Holds a feasible front. Its individuals are made on first use.

    pymoo would make them at once and gather the arrays from them, which takes as long as a search
    of some thousand evaluations.
    """

    def __init__(self, algorithm: Algorithm, front: ScoredMasks) -> None:
        super().__init__()
        del self.opt, self.pop
        self._front = front
        self.algorithm = algorithm
        self.problem = algorithm.problem
        self.history = algorithm.history
        self.data = algorithm.data
        self.X = to_variables(self.problem, front.masks)
        for name, column in output_of_kernels(front.masks, front.F.copy(), self.problem).items():
            setattr(self, name, column)
        self.start_time = algorithm.start_time
        self.end_time = time.time()
        self.exec_time = self.end_time - self.start_time

    @cached_property
    def opt(self) -> Population:
        return EvaluatedMasks().population(self._front.masks, self._front.F, self.problem)

    @cached_property
    def pop(self) -> Population:
        return self.opt
