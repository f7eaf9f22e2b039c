"""The search of MDEP: NSGA-III from the single members, whose children have two or more."""

from typing import Any

import numpy as np
from pymoo.core.problem import Problem
from pymoo.operators.mutation.bitflip import BitflipMutation

from pepd_pymoo._types import Bools
from pepd_pymoo.algorithms.rivals._genetic import NSGA3
from pepd_pymoo.algorithms.running._protocol import size_range


class MDEP(NSGA3):
    """The algorithm that the function `MDEP` builds. Its first generation is the single members."""

    def __init__(self, **options: Any) -> None:
        super().__init__(mutation=MutationToPairs(), **options)

    def _start(self, problem: Problem) -> Bools:
        n = problem.n_var
        min_size, _ = size_range(problem)
        # No child is empty, so where the empty mask is allowed it joins as a last row of zeros.
        n_masks = n + 1 if min_size == 0 else n
        return self.random_state.permutation(np.eye(n_masks, n, dtype=bool))


class MutationToPairs(BitflipMutation):
    """Flip bits, and again while fewer than two are set: all single members have been scored."""

    def _do(self, problem: Problem, X: Bools, **options: object) -> Bools:
        masks = super()._do(problem, X, **options)
        while (small := masks.sum(axis=1) < 2).any():
            masks[small] = super()._do(problem, masks[small], **options)
        return masks
