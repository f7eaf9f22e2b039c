import joblib
import moocore
import numpy as np
import plain
import pytest
from numpy.testing import assert_array_equal
from pymoo.core.problem import Problem
from pymoo.optimize import minimize
from pymoo.termination import get_termination
from samples import random_pool

from pepd_pymoo import POSS, EnsemblePruningProblem, POSSPlus

N_BITS = 11


class LookedUp(Problem):
    """Takes the scores of a mask from the row that its bits spell, and notes what was asked."""

    def __init__(self, F, G=None):
        super().__init__(N_BITS, F.shape[1], int(G is not None), xl=0, xu=1, vtype=bool)
        self.F, self.G, self.asked = F, G, []

    def _evaluate(self, X, out, *args, **kwargs):
        rows = row_of(X)
        self.asked.extend(rows.tolist())
        out["F"] = self.F[rows]
        if self.G is not None:
            out["G"] = self.G[rows]


def row_of(masks):
    return masks @ 2 ** np.arange(N_BITS)


@pytest.mark.kernels
@pytest.mark.parametrize(
    ("n_obj", "n_values", "is_large"),
    [(2, 9, False), (3, 9, False), (5, 3, False), (2, 900, True), (3, 30, True), (5, 9, True)],
)
def test_the_archive_holds_the_latest_mask_of_every_non_dominated_point(n_obj, n_values, is_large):
    rng = np.random.default_rng(n_obj)
    others = rng.integers(n_values, size=(2**N_BITS, n_obj - 1))
    last = rng.integers(3, size=2**N_BITS) - others.sum(axis=1)
    problem = LookedUp(np.column_stack([others, last]).astype(float))
    result = minimize(problem, POSS(vds=False), ("n_eval", 1500), seed=1)
    latest = {tuple(problem.F[row].tolist()): row for row in problem.asked}
    held = zip(map(tuple, result.F.tolist()), row_of(result.X).tolist(), strict=True)
    assert sorted(held) == sorted((point, latest[point]) for point in plain.non_dominated(latest))
    assert (len(result.F) > 256) == is_large  # A large archive uses the dominance filter.


@pytest.mark.kernels
def test_a_large_archive_holds_the_best_of_all_that_was_scored_also_after_joblib(tmp_path):
    costs, objectives = np.linspace(1, 2, 30), ["error", "diversity", "margin", "cost"]
    problem = EnsemblePruningProblem(random_pool(0, 30), objectives=objectives, costs=costs)
    algorithm = minimize(problem, POSSPlus(), ("n_eval", 30_000), seed=1).algorithm
    joblib.dump(algorithm, tmp_path / "run")
    algorithm = joblib.load(tmp_path / "run", mmap_mode="r")
    algorithm.termination = get_termination("n_eval", 60_000)
    resumed = algorithm.run()
    assert len(resumed.X) > 256

    scored = []
    problem.callback = lambda X, out: scored.append(out["F"])
    assert_array_equal(minimize(problem, POSSPlus(), ("n_eval", 60_000), seed=1).X, resumed.X)
    # The limit may cut the last batch short, and then that batch is not offered.
    offered = [moocore.filter_dominated(np.vstack(each)) for each in (scored, scored[:-1])]
    assert sorted(resumed.F.tolist()) in [sorted(front.tolist()) for front in offered]


def test_a_smaller_violation_beats_better_objectives():
    violation = np.random.default_rng(0).integers(1, 50, size=(2**N_BITS, 1)).astype(float)
    problem = LookedUp(-violation.repeat(2, axis=1), violation)
    algorithm = minimize(problem, POSS(vds=False), ("n_eval", 200), seed=1).algorithm
    least = violation[problem.asked].min()
    assert least < violation[problem.asked[0]]
    assert algorithm.pop.get("F").tolist() == [[-least, -least]]
