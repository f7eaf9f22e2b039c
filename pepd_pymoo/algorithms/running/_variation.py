"""Calls a user's selection and mutation.

If numba has compiled them, compiled code makes each child. Otherwise Python does.
"""

from collections.abc import Callable, Hashable
from functools import lru_cache
from numbers import Integral
from typing import Any

import numba
import numpy as np
from pymoo.core.algorithm import Algorithm
from pymoo.core.mutation import Mutation
from pymoo.core.population import Population
from pymoo.core.sampling import Sampling
from pymoo.core.selection import Selection

from pepd_pymoo._checks import check_masks
from pepd_pymoo._compile._calls import (
    CANNOT_COMPILE,
    CompiledCall,
    is_compiled,
    machine_code_of,
    name_of,
)
from pepd_pymoo.algorithms._archive import contents
from pepd_pymoo.algorithms._state import SearchState

Operator = Callable[..., Any]

# For each role, pymoo's class and how a function is called.
ROLES = {
    "sampling": (Sampling, "f(n_var, rng), which returns a mask"),
    "selection": (Selection, "f(F, rng), which returns the number of a row"),
    "mutation": (Mutation, "f(mask, rng), which changes the mask in place"),
}


def check_operator(role: str, given: Operator | None) -> Operator | None:
    kind, form = ROLES[role]
    is_function = callable(given) and not isinstance(given, type) and not hasattr(given, "do")
    if not (given is None or is_function or isinstance(given, kind)):
        got = f"the class {given.__name__}" if isinstance(given, type) else type(given).__name__
        others = "masks, a Population, " if role == "sampling" else ""
        raise TypeError(
            f"{role} must be {others}a function {form}, or an instance of pymoo's {kind.__name__}; "
            f"got {got}."
        )
    return given


def call_function(role: str, operator: Operator, *arguments: object, **keywords: object) -> Any:
    """Call an operator, and name it in any error that it raises."""
    try:
        return operator(*arguments, **keywords)
    except Exception as failure:
        form = "" if hasattr(operator, "do") else f" It is called as {ROLES[role][1]}."
        failure.add_note(f"The {role} {name_of(operator)} failed.{form}")
        raise


def call_pymoo(role: str, operator: Operator, algorithm: Algorithm, *given: object) -> Any:
    """Call one of pymoo's operators on the algorithm's problem, and name it in any error."""
    context = {"algorithm": algorithm, "random_state": algorithm.random_state}
    return call_function(role, operator, algorithm.problem, *given, **context)


class Variation:
    """Finishes each child that a search leaves to a user's selection or mutation.

    If only the selection is the user's, the search has already drawn the bits to flip and left
    them in the child. XOR with the parent then gives the mutated parent.
    """

    def __init__(
        self, selection: Operator | None, mutation: Operator | None, algorithm: Algorithm
    ) -> None:
        self._selection = selection
        self._mutation = mutation
        self._algorithm = algorithm

    def compiled_for(self, search: SearchState) -> CompiledCall | None:
        """Return the call that does what `finish_child` does, if numba can compile one."""
        operators = self._selection, self._mutation
        if not all(each is None or is_compiled(each) for each in operators):
            return None
        archive = search.archive
        F = archive.F.view()
        F.flags.writeable = False
        try:
            machine_code = tuple(
                machine_code_of(operator, (array, search.rng))
                for operator, array in zip(operators, (F, search.batch.mask), strict=True)
                if operator is not None
            )
        except CANNOT_COMPILE:
            return None
        length = archive.status["length"].reshape(1)
        arguments = search.batch.mask, archive.masks, F, length, search.rng
        call = CompiledCall(_composed(*operators, machine_code), arguments)
        return call if call.address else None

    def raise_error_of(self, call: CompiledCall) -> None:
        """Raise the error in which the compiled call has ended, with the operators' names."""
        try:
            call.raise_error()
        except Exception as failure:
            operators = {"selection": self._selection, "mutation": self._mutation}
            names = [f"{role} {name_of(each)}" for role, each in operators.items() if each]
            failure.add_note(f"The {' or the '.join(names)} failed.")
            raise

    def finish_child(self, search: SearchState) -> None:
        """Finish the child in Python. After an error or Ctrl-C, the search is as it was."""
        child = search.batch.mask
        rng = search.rng
        child_before = child.copy()
        rng_before = rng.bit_generator.state
        try:
            if self._selection is not None:
                child ^= search.archive.masks[self._select(self._selection, search)]
            if self._mutation is not None:
                child[:] = self._mutate(self._mutation, child.copy(), rng)
        except BaseException:
            child[:] = child_before
            rng.bit_generator.state = rng_before
            raise
        search.progress["awaits_variation"] = False

    def _select(self, selection: Operator, search: SearchState) -> int:
        length = int(search.archive.status["length"])
        if isinstance(selection, Selection):
            masks, F, violation = contents(search.archive)
            pop = Population.new(X=masks, F=F, CV=np.full((length, 1), violation))
            rows = call_pymoo("selection", selection, self._algorithm, pop, 1, 1)
            chosen = np.ravel(rows)
            row = list(pop).index(chosen[0]) if chosen.size == 1 and chosen[0] in pop else rows
        else:
            F = search.archive.F[:length].copy()
            row = call_function("selection", selection, F, search.rng)
        if not (isinstance(row, Integral) and 0 <= int(row) < length):
            raise ValueError(
                f"The selection {name_of(selection)} must choose one row of F, from 0 to "
                f"{length - 1}; got {row!r}."
            )
        return int(row)

    def _mutate(self, mutation: Operator, mask: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        if isinstance(mutation, Mutation):
            pop = Population.new(X=mask[None])
            returned = call_pymoo("mutation", mutation, self._algorithm, pop)[0].X
        else:
            returned = call_function("mutation", mutation, mask, rng)
            if returned is None:
                return mask
        argument = f"The mask from the mutation {name_of(mutation)}"
        return check_masks(argument, returned, mask.size, ndim=1)


@lru_cache(maxsize=64)
def _composed(
    selection: Operator | None, mutation: Operator | None, machine_code: Hashable
) -> Operator:
    """Compile one function that selects a parent and mutates it.

    It holds a copy of the operators' machine code, so `machine_code` is part of the cache's key.
    """
    selects = selection is not None
    select = selection or _no_operator
    mutate = mutation or _no_operator

    def vary(
        child: np.ndarray,
        masks: np.ndarray,
        F: np.ndarray,
        length: np.ndarray,
        rng: np.random.Generator,
    ) -> int:
        if selects:
            row = select(F[: length[0]], rng)
            if not 0 <= row < length[0]:
                raise ValueError("The selection must choose one row of F.")
            for bit in range(child.size):
                child[bit] ^= masks[row, bit]
        _copy_returned(child, mutate(child, rng))
        return 0

    return numba.njit(vary)


@numba.njit
def _no_operator(array: np.ndarray, rng: np.random.Generator) -> None:
    pass


@numba.njit
def _copy_returned(child: np.ndarray, returned: np.ndarray | None) -> None:
    """Copy a mutation's result into the child, unless it worked in place and returned None."""
    if returned is not None:
        if returned.shape != child.shape:
            raise ValueError("The mutation must return a mask of the same shape, or None.")
        bits = returned.copy()  # It may be a view of the child.
        for bit in range(child.size):
            if bits[bit] != 0 and bits[bit] != 1:
                raise ValueError("The mutation's mask must hold only 0 and 1.")
            child[bit] = bits[bit]
