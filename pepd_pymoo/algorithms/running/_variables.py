"""The searches work on masks. A problem gets them as the type of variable that it declares."""

import numpy as np
from pymoo.core.problem import Problem
from pymoo.core.variable import Binary


def check_bits(problem: Problem) -> None:
    """Refuse a problem that declares its variables to be anything but bits."""
    if not isinstance(problem, Problem):
        raise TypeError(
            "problem must be a pymoo Problem, such as EnsemblePruningProblem(pool); "
            f"got {type(problem).__name__}."
        )
    if has_named_variables(problem):
        for name, variable in problem.vars.items():
            if not isinstance(variable, Binary):
                raise ValueError(
                    f"problem must be one whose variables are bits; its variable {name!r} is "
                    f"{type(variable).__name__}(). Declare Binary(), or use pymoo's own algorithms."
                )
        return
    has_other_bounds = _differs(problem.xl, 0) or _differs(problem.xu, 1)
    if problem.n_var < 1 or has_other_bounds or np.issubdtype(problem.vtype or bool, np.floating):
        raise ValueError(
            f"problem must be one whose variables are bits. {problem.name()} does not declare "
            "that: set n_var, vtype=bool, xl=0 and xu=1, or use pymoo's own algorithms."
        )


def _differs(bound: np.ndarray | None, bit: int) -> bool:
    return bound is not None and bool(np.count_nonzero(bound != bit))


def has_named_variables(problem: Problem) -> bool:
    """Say whether the problem declares `vars`, and so takes each solution as a dict."""
    return bool(getattr(problem, "vars", None))


def declared_dtype(problem: Problem) -> type:
    """Return the problem's `vtype` if that is an integer type, and else bool."""
    return problem.vtype if np.issubdtype(problem.vtype or bool, np.integer) else bool


def takes_masks(problem: Problem) -> bool:
    return declared_dtype(problem) is bool and not has_named_variables(problem)


def to_variables(problem: Problem, masks: np.ndarray) -> np.ndarray:
    """Return a new array with a solution for each mask."""
    if has_named_variables(problem):
        return np.array([dict(zip(problem.vars, mask, strict=True)) for mask in masks.tolist()])
    return masks.astype(declared_dtype(problem))


def to_masks(problem: Problem, X: np.ndarray) -> np.ndarray:
    """Return solutions as rows of numbers. Nothing checks here that those are 0 and 1."""
    if has_named_variables(problem) and isinstance(X.flat[0], dict):
        return np.array([[x[name] for name in problem.vars] for x in X.flat])
    return X
