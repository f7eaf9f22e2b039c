"""Fronts of two to four objectives, on any scale."""

import io

import matplotlib as mpl
import numpy as np
import pytest
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from pymoo.indicators.hv import HV
from pymoo.optimize import minimize
from samples import random_pool

from pepd_pymoo import (
    EnsemblePruningProblem,
    Metric,
    Pairwise,
    Pool,
    POSSPlus,
    SubsetProblem,
    blend,
    front_table,
)
from pepd_pymoo.algorithms import Trace
from pepd_pymoo.plotting import _convergence, plot_blend, plot_convergence, plot_fronts

THREE = ["size", "error", "diversity"]


def classifiers(seed):
    rng = np.random.default_rng(seed)
    y = rng.integers(2, size=200)
    return Pool(y ^ (rng.random((12, 200)) < rng.uniform(0.2, 0.45, (12, 1))), y)


def run(objectives, pool=None, **options):
    problem = EnsemblePruningProblem(pool or classifiers(0), objectives=objectives, **options)
    return minimize(problem, POSSPlus(), ("n_eval", 3000), seed=0, callback=Trace())


def legend_of(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def staircases(ax):
    """Return each limit in the legend with the corners of the line that has its marker."""
    drawn = {line.get_marker(): line for line in ax.lines if len(line.get_xdata())}
    keys = [line for line in ax.lines if "≤" in line.get_label()]
    return {float(key.get_label().split()[-1]): drawn[key.get_marker()] for key in keys}


def best_within(table, limit):
    rows = table[table["size"] <= limit].sort_values(["diversity", "error"])
    return rows[rows["error"] < rows["error"].cummin().shift(fill_value=np.inf)]


@pytest.fixture(scope="module")
def result():
    return run(THREE)


@pytest.fixture
def ax():
    return Figure().subplots()


@pytest.mark.parametrize("prefix", ["", "held_out_"])
def test_each_staircase_is_the_best_trade_off_within_its_limit(result, ax, prefix):
    unseen = classifiers(1)
    table, columns = front_table(result, unseen), [f"{prefix}diversity", f"{prefix}error"]
    plot_fronts(result, held_out=unseen if prefix else None, ax=ax)
    lone = next(line for line in ax.lines if line.get_label() == "Best single member")
    assert_allclose(lone.get_ydata(), table.loc[table["size"] == 1, columns[1]].item())
    table = table[table["size"] > 1]
    lines = staircases(ax)
    assert len(lines) >= 3
    assert max(lines) == table["size"].max()
    for limit, line in lines.items():
        assert_allclose(line.get_xydata(), best_within(table, limit)[columns])
    assert_allclose(ax.collections[0].get_offsets(), table[columns])
    assert ax.get_xlabel().endswith("disagreement penalty")


def test_limits_differ_in_shape_and_in_grey(result, ax):
    lines = staircases(plot_fronts(result, ax=ax)).values()
    greys = [np.dot(to_rgb(line.get_markerfacecolor()), [0.3, 0.59, 0.11]) for line in lines]
    assert len({line.get_marker() for line in lines}) == len(lines)
    assert np.diff(greys).min() > 0.1


def test_any_objective_can_go_across(result, ax):
    plot_fronts(result, x="size", ax=ax)
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("Members", "Validation error")
    assert legend_of(ax)[0].startswith("Disagreement penalty ≤")
    with pytest.raises(ValueError, match="x must be one of"):
        plot_fronts(result, x="cost")
    with pytest.raises(ValueError, match="must differ"):
        plot_fronts(result, x="error", y="error")


def test_runs_share_their_limits_but_need_the_same_objectives(result, ax):
    plot_fronts({"a": result, "b": run(THREE[::-1], max_size=4)}, ax=ax)
    assert legend_of(ax)[:2] == ["a", "b"]
    assert len(legend_of(ax)) == 2 + 3 + 3
    with pytest.raises(ValueError, match="separate axes"):
        plot_fronts({"three": result, "two": run(["error", "size"])})


def test_a_fourth_objective_sets_the_size_of_the_dots(ax):
    four = run([*THREE, "margin"])
    dots, margins = (
        plot_fronts(four, x="size", ax=ax).collections[0].get_sizes(),
        front_table(four)["margin"],
    )
    assert (np.sign(np.diff(dots)) == np.sign(np.diff(margins))).all()
    assert f"Margin penalty {margins.max():,.4g}" in legend_of(ax)


def test_two_scores_give_a_falling_staircase(ax):
    two = run(["diversity", "error"])
    line = plot_fronts(two, ax=ax).lines[0]
    assert_allclose(line.get_xydata()[:-1], two.F[two.F[:, 0].argsort()])


@pytest.mark.parametrize("unit", [1e-6, 1e6])
def test_regression_is_drawn_in_its_own_unit(ax, unit):
    rng = np.random.default_rng(0)
    y = unit * rng.normal(size=100)
    values = y + unit * rng.normal(size=(8, 100))
    found = run(None, Pool.from_values(values, y), mu=1)
    errors = [np.mean((values[mask].mean(axis=0) - y) ** 2) for mask in found.X]
    assert_allclose(plot_fronts(found, ax=ax).lines[0].get_ydata()[:-1], sorted(errors)[::-1])
    assert ax.get_ylabel() == "Validation squared error"
    assert 0 < ax.get_ylim()[1] < 2 * unit**2
    area = HV(ref_point=found.problem.reference_point)(found.F)
    assert plot_convergence(found, ax=Figure().subplots()).lines[0].get_ydata()[
        -1
    ] == pytest.approx(area, rel=1e-9, abs=0)


def test_own_measures_are_drawn_by_their_names_which_stay_text(ax):
    def doubt(y, p):
        return np.mean((1 - p[range(len(y)), y]) ** 2)

    def agreement(pool):
        return (pool.votes[:, None] == pool.votes).mean(axis=2)

    doubt.__name__ = name = r"$\oops$"
    found, unseen = run([Pairwise(agreement), "size", Metric(doubt)]), classifiers(1)
    table = front_table(found, unseen).query("size > 1")
    plot_fronts(found, held_out=unseen, ax=ax)
    expected = table[["held_out_agreement", f"held_out_{name}"]]
    assert_allclose(ax.collections[0].get_offsets(), expected)
    turned = plot_fronts(found, x="size", y="agreement", ax=Figure().subplots())
    assert turned.get_ylabel() == "Validation agreement"
    for drawn, text in (ax, f">Held-out {name}<"), (turned, f">{name} ≤"):
        svg = io.StringIO()
        with mpl.rc_context({"svg.fonttype": "none"}):
            drawn.figure.savefig(svg, format="svg")
        assert text in svg.getvalue()


def test_a_subset_problem_is_drawn_without_a_word_on_rows(ax):
    def cost(mask):
        return abs(13 - np.array([1, 2, 4, 8])[mask].sum())

    found = minimize(SubsetProblem(cost, 4), POSSPlus(), ("n_eval", 200), seed=0, callback=Trace())
    steps, everyone = plot_fronts(found, ax=ax).lines
    assert steps.get_xydata()[:-1].tolist() == [[1, 5], [2, 1], [3, 0]]
    assert (everyone.get_ydata()[0], ax.get_ylabel(), legend_of(ax)[1]) == (2, "Cost", "All (4)")
    volumes = plot_convergence(found, ax=Figure().subplots()).lines[0].get_ydata()
    assert volumes[-1] == pytest.approx(HV(ref_point=found.problem.reference_point)(found.F))


def test_a_subclass_is_drawn_at_its_own_scores(ax):
    class Taxed(EnsemblePruningProblem):
        def _evaluate(self, X, out, *args, **kwargs):
            super()._evaluate(X, out, *args, **kwargs)
            out["F"][:, 0] += 5 + X[:, 0]

    found = minimize(Taxed(classifiers(0)), POSSPlus(), ("n_eval", 300), seed=0, callback=Trace())
    steps, everyone = plot_fronts(found, ax=ax).lines
    assert_allclose(steps.get_xydata()[:-1], found.F[found.F[:, 1].argsort(), ::-1])
    assert everyone.get_ydata()[0] > 6
    volumes = plot_convergence(found, ax=Figure().subplots()).lines[0].get_ydata()
    assert volumes[-1] == pytest.approx(HV(ref_point=found.problem.reference_point)(found.F))
    assert volumes[-1] > 0


def test_a_blend_is_drawn_on_both_kinds_of_rows(ax):
    rng = np.random.default_rng(0)
    y = rng.normal(size=100)
    seen, unseen = y + rng.normal(size=(2, 5, 100))
    mix = blend(Pool.from_values(seen, y)).at(max_size=2)
    *lines, pick = plot_blend(mix, held_out=Pool.from_values(unseen, y), ax=ax).lines
    for line, values in zip(lines, (seen, unseen), strict=True):
        expected = [(each.size, np.mean((each.weights @ values - y) ** 2)) for each in mix.points]
        assert_allclose(line.get_xydata()[:-1], expected)
    assert pick.get_xdata()[0] == 2
    with pytest.raises(ValueError, match="same order"):
        plot_blend(mix, held_out=Pool.from_values(unseen, y, names=list("abcde")))


def test_a_long_record_is_thinned_to_some_of_its_own_points(result, ax, monkeypatch):
    whole = plot_convergence(result, ax=ax).lines[0].get_xydata().tolist()
    monkeypatch.setattr(_convergence, "MOST_STEPS", 3)
    thinned = plot_convergence(result, ax=ax).lines[1].get_xydata().tolist()
    assert len(thinned) <= 5 < len(whole)
    assert all(point in whole for point in thinned)
    assert thinned[-1][1] == pytest.approx(HV(ref_point=result.problem.reference_point)(result.F))


def test_fidelity_goes_across_like_any_measure_of_diversity():
    problem = EnsemblePruningProblem(random_pool(0), objectives=["fidelity", "error", "size"])
    result = minimize(problem, POSSPlus(), ("n_eval", 1000), seed=1)
    ax = plot_fronts(result, ax=Figure().subplots())
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("Validation fidelity penalty", "Validation error")
