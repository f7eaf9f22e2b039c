"""Turns what a problem's `evaluate` returns into a search's scores, and later into individuals."""

import numpy as np
from pymoo.core.individual import Individual
from pymoo.core.population import Population
from pymoo.core.problem import Problem

from pepd_pymoo.algorithms.running._protocol import has_kernels
from pepd_pymoo.algorithms.running._search import Scores
from pepd_pymoo.algorithms.running._variables import to_masks, to_variables

Output = dict[str, np.ndarray]  # F, G, H and whatever else a problem puts out, a row for each mask
EQUALITY_MARGIN = 1e-4  # Within this margin, pymoo counts an equality constraint as met.
NO_CONSTRAINTS = np.zeros((0, 0))


class EvaluatedMasks:
    """Keeps all that a problem put out for each mask, so that the result's individuals have it."""

    def __init__(self) -> None:
        # By mask and scores: a pymoo Individual, or the output arrays and a row in them.
        self._known: dict[bytes, Individual | tuple[Output, int]] = {}

    def __len__(self) -> int:
        return len(self._known)

    def add_output(self, masks: np.ndarray, out: Output) -> Scores:
        """Take in what `problem.evaluate` returned. Individuals are slow to make, so they wait."""
        F = out["F"]
        G = out.get("G", NO_CONSTRAINTS)  # pymoo's wrappers may leave these two out
        H = out.get("H", NO_CONSTRAINTS)
        violation = np.maximum(G, 0).sum(axis=1) if G.size else np.zeros(len(F))
        if H.size:
            violation += np.maximum(np.abs(H) - EQUALITY_MARGIN, 0).sum(axis=1)
        for row, key in enumerate(map(_key, masks, F)):
            self._known[key] = out, row
        return _checked_scores(masks, F, violation, G)

    def add_infills(self, masks: np.ndarray, infills: Population, problem: Problem) -> Scores:
        """Take in the individuals of these masks, as pymoo's evaluator leaves them."""
        if not np.array_equal(to_masks(problem, infills.get("X")), masks):
            raise ValueError(
                "infills must be the population that ask() returned, in the same order."
            )
        if any(each.F is None or len(each.F) != problem.n_obj for each in infills):
            raise ValueError(
                f"infills need {problem.n_obj} objective values each: call "
                "algorithm.evaluator.eval(problem, infills) between ask() and tell()."
            )
        F, G, CV = (np.array(infills.get(name), float) for name in ("F", "G", "CV"))
        if has_kernels(problem):
            # As in compiled code, the empty mask is feasible, so that a walk may pass through it.
            CV[~masks.any(axis=1)] = 0
        self._known.update(zip(map(_key, masks, F), infills, strict=True))
        return _checked_scores(masks, F, CV[:, 0], G)

    def keep_only(self, masks: np.ndarray, F: np.ndarray) -> None:
        keys = map(_key, masks, F)
        self._known = {key: self._known[key] for key in keys if key in self._known}

    def population(self, masks: np.ndarray, F: np.ndarray, problem: Problem) -> Population:
        """Return an individual for each mask."""
        # Any mask that is not known was scored by compiled code.
        compiled = output_of_kernels(masks, F, problem) if has_kernels(problem) else {}
        individuals = []
        for row, x in enumerate(to_variables(problem, masks)):
            known = self._known.get(_key(masks[row], F[row]), (compiled, row))
            individual = known if isinstance(known, Individual) else new_individual(x, *known)
            individuals.append(individual)
        return Population(individuals)


def new_individual(x: np.ndarray, out: Output, row: int) -> Individual:
    """Return an evaluated individual, with one row of a problem's output."""
    individual = Individual(X=x, **{name: column[row] for name, column in out.items()})
    individual.evaluated.update(("F", "G", "H"))
    return individual


def output_of_kernels(masks: np.ndarray, F: np.ndarray, problem: Problem) -> Output:
    """Return what `evaluate` would put out. The only constraint of our problems is the size."""
    none = np.zeros((len(masks), 0))
    if not problem.n_ieq_constr:
        return {"F": F, "G": none, "H": none, "CV": np.zeros((len(masks), 1))}
    G = masks.sum(axis=1, keepdims=True) - float(problem.max_size)
    return {"F": F, "G": G, "H": none, "CV": np.maximum(G, 0)}  # pymoo is slow to work out CV.


def _checked_scores(
    masks: np.ndarray, F: np.ndarray, violation: np.ndarray, G: np.ndarray
) -> Scores:
    if np.isnan(F).any() or np.isnan(violation).any():
        has_nan = np.isnan(F).any(axis=1) | np.isnan(violation)
        mask = masks[has_nan][0]
        raise ValueError(
            f"The problem scored NaN for the mask with bits {np.flatnonzero(mask).tolist()} set. "
            "Return a poor number instead."
        )
    excess = np.where(violation, violation, G.max(axis=1)) if G.size else violation
    return Scores(F, violation, excess)


def _key(mask: np.ndarray, F: np.ndarray) -> bytes:
    return mask.tobytes() + F.tobytes()
