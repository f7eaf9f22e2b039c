"""Compare a new pruner, a new pick and a constrained problem with PEPD."""

from typing import Any

import numpy as np

from pepd_pymoo import EnsemblePruningProblem, Pool
from pepd_pymoo.problems import Front
from pepd_pymoo.study import Competitor, ProblemDefinition, compare


def by_hard_rows(pool: Pool, *, max_size: int | None = None, seed: int | None = None) -> np.ndarray:
    """Order the members by how often they are right where others are wrong."""
    is_right = pool.votes == pool.truth
    difficulty = 1 - is_right.mean(axis=0)
    order = np.argsort(-(is_right @ difficulty), kind="stable")
    sizes = np.arange(1, (max_size or pool.n_members) + 1)
    return order.argsort() < sizes[:, None]  # the first member, the first two, and so on


def knee(front: Front) -> int:
    """Choose the subset that lies furthest below the line between the front's ends."""
    points = front.points(["size", "error"])
    scaled = (points - points.min(axis=0)) / np.ptp(points, axis=0).clip(1e-12)
    return int(scaled.sum(axis=1).argmin())


class AtLeastSeven(EnsemblePruningProblem):
    """Very small subsets are often lucky on the validation rows, so forbid them."""

    def __init__(self, pool: Pool, **settings: Any) -> None:
        super().__init__(pool, **settings)
        self.n_ieq_constr += 1

    def _evaluate(self, X: np.ndarray, out: dict[str, Any], *args: Any, **kwargs: Any) -> None:
        super()._evaluate(X, out, *args, **kwargs)
        too_few = 7 - X.sum(axis=1)
        out["G"] = np.column_stack([out["G"], too_few]) if self.max_size else too_few


forest = {"recipe": "random_forest", "size": 30}
problems = [
    ProblemDefinition(name=name, data={"sklearn": name}, pool=forest)
    for name in ("breast_cancer", "digits")
]
competitors = [
    Competitor(name="PEPD", algorithm="PEPD"),  # The first is the control.
    Competitor(name="Hard rows", pruner=by_hard_rows),
    Competitor(name="Knee", algorithm="POSSPlus", pick=knee),
    Competitor(name="At least seven", algorithm="POSSPlus", problem=AtLeastSeven),
]
results = compare(problems, competitors, seeds=5, evaluations=3000, out="results/own", n_jobs=1)
means = results.runs.groupby(["problem", "algorithm"], sort=False)[["test_error", "size"]].mean()
print(means.round(4))
print(f"Open {results.folder / 'report.html'}. Its first table is also in tables/test-error.tex.")
