"""Plots of problems that forbid subsets, by `max_size`, by infinity or by a huge penalty."""

import io

import numpy as np
import plain
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from pymoo.optimize import minimize
from samples import random_pool

from pepd_pymoo import EnsemblePruningProblem, Metric, Pool, POSSPlus, SubsetProblem
from pepd_pymoo.algorithms import Trace
from pepd_pymoo.plotting import plot_convergence, plot_fronts

GAINS = np.arange(1.0, 13)
BEST = np.array([[1, 88], [2, 77], [3, 67], [4, 58]])  # size and value


class Infinite(SubsetProblem):
    """Turns a huge penalty into infinity."""

    def _evaluate(self, X, out, *args, **kwargs):
        super()._evaluate(X, out, *args, **kwargs)
        out["F"][out["F"] > 1e5] = np.inf


def search(problem):
    return minimize(problem, POSSPlus(), ("n_eval", 3000), seed=1, callback=Trace())


def draw(plot, result, **options):
    ax = plot(result, ax=Figure().subplots(), **options)
    ax.figure.savefig(io.BytesIO())
    return ax


def share_of_height(ax):
    """Return how much of the axes' height the first line spans."""
    return np.ptp(ax.lines[0].get_ydata()) / np.ptp(ax.get_ylim())


def legend_of(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


@pytest.mark.parametrize("max_size", [None, 4])
@pytest.mark.parametrize(
    ("kind", "penalty"),
    [(SubsetProblem, 1e6), (SubsetProblem, 1e200), (SubsetProblem, 1e308), (Infinite, 1e6)],
)
def test_the_front_fills_the_axes_if_large_sets_are_forbidden(kind, penalty, max_size):
    def loss(mask):
        return penalty if mask.sum() > 4 else 100 - GAINS[mask].sum()

    result = search(kind(loss, 12, max_size=max_size))
    ax = draw(plot_fronts, result)
    assert_allclose(ax.lines[0].get_xydata()[:-1], BEST)
    assert share_of_height(ax) > 0.85
    assert ax.get_xlim()[1] < 5
    has_mark = max_size is None and kind is SubsetProblem
    assert legend_of(ax)[1:] == [f"All (12),\noff scale at {penalty:.4g}"] * has_mark

    ax = draw(plot_convergence, result)
    widths = np.diff([*BEST[:, 0], (max_size or 12) + 1])
    assert ax.lines[0].get_ydata()[-1] == pytest.approx((99 - BEST[:, 1]) @ widths)
    assert share_of_height(ax) > 0.85


def test_a_function_that_forbids_every_single_member_is_drawn():
    def loss(mask):
        return 100 - GAINS[mask].sum() if 2 <= mask.sum() <= 4 else 1e6

    result = search(Infinite(loss, 12))
    assert_allclose(draw(plot_fronts, result).lines[0].get_xydata()[:-1], BEST[1:])
    volumes = draw(plot_convergence, result).lines[0].get_ydata()
    top = 77 + (77 - 58) / 10
    assert volumes[-1] == pytest.approx((top - BEST[1:, 1]) @ [1, 1, 9])


def test_no_function_is_asked_about_a_full_set_that_max_size_forbids():
    def of_mask(*arguments):
        assert not arguments[-1].all()
        return -GAINS[arguments[-1]].sum()

    def of_answers(y, p):
        assert not np.allclose(p, pool.predict_proba())
        return p[:, 0].mean()

    pool = random_pool(soft=True)
    for problem in [
        SubsetProblem(of_mask, 12, max_size=3),
        EnsemblePruningProblem(pool, error=of_mask, max_size=3),
        EnsemblePruningProblem(pool, error=Metric(of_answers), max_size=3),
        EnsemblePruningProblem(pool, mu=1, diversity=of_mask, max_size=3),
    ]:
        result = search(problem)
        assert legend_of(draw(plot_fronts, result)) == ["POSSPlus"]
        assert draw(plot_convergence, result).lines[0].get_ydata()[-1] > 0


def test_a_forbidden_full_ensemble_keeps_its_line_but_does_not_stretch_the_axes():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=400)
    pool = Pool(y ^ (rng.random((61, 400)) < 0.35), y)
    error = plain.error(pool, np.ones(61, bool))
    ax = draw(plot_fronts, search(EnsemblePruningProblem(pool, mu=1, max_size=3)))
    assert share_of_height(ax) > 0.85
    assert_allclose(ax.lines[1].get_ydata(), error)
    assert legend_of(ax)[1] == f"Full ensemble (61),\noff scale at {error:.4g}"


def test_the_axes_make_room_for_an_allowed_full_set():
    problem = SubsetProblem(lambda mask: 200 if mask.all() else 100 - GAINS[mask].sum(), 12)
    ax = draw(plot_fronts, search(problem))
    assert ax.get_ylim()[1] > 200
    assert legend_of(ax)[1] == "All (12)"
