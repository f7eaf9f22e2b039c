"""The report's figures. `styles` maps each algorithm that a figure shows to its line style."""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from pepd_pymoo._types import Floats
from pepd_pymoo.plotting._steps import draw_background, draw_staircase
from pepd_pymoo.study.report._canvas import (
    LINE,
    WIDTH,
    Styles,
    count_lines,
    fit_x_axis,
    fit_y_axis,
    panels,
    text_width,
    wrapped,
)
from pepd_pymoo.study.report._curves import convergence_curves
from pepd_pymoo.study.report._statistics import groups_within


class View(NamedTuple):
    """One problem's error against one other objective, for all algorithms."""

    title: str
    x_label: str
    error_label: str
    logarithmic: bool
    choices: pd.DataFrame  # the mean x, validation error and test error of each one's pick
    fronts: dict[str, Floats]  # from `mean_front`
    surfaces: dict[str, list[Floats]]  # from `attainment_surfaces`


def draw_fronts(view: View, styles: Styles) -> Figure:
    """Draw mean fronts as lines and mean choices as markers, on validation and on test rows."""
    titles = [f"{view.title}: {rows} rows" for rows in ("validation", "test")]
    markers = {name: styles[name] | {"linestyle": "none"} for name in styles.keys() - view.fronts}
    figure, axes = panels(titles, 1, 1.35, legend=styles | markers)
    own_fronts = [view.fronts[name] for name in styles if name in view.fronts]
    xs = np.concatenate([view.choices["x"][list(styles)], *(each[:, 0] for each in own_fronts)])
    for column, ax in enumerate(axes, start=1):
        fit_x_axis(ax, xs.min(), xs.max(), logarithmic=view.logarithmic)
        right = ax.get_xlim()[1]
        fronts = {name: front[:, [0, column]] for name, front in view.fronts.items()}
        for name, style in styles.items():
            choice = view.choices.loc[name].to_numpy()
            ax.plot(choice[0], choice[column], zorder=3, **style)
            if name in fronts:
                draw_staircase(ax, fronts.pop(name), right, markevery=[], **style)
        fit_y_axis(ax, *ax.dataLim.intervaly)
        draw_background(ax, fronts.values(), right)
        ax.set(xlabel=view.x_label, ylabel=view.error_label)
    return figure


def draw_attainment(view: View, styles: Styles) -> Figure:
    """Draw a panel per algorithm: its band from best to worst, over the others' medians."""
    n_columns = min(len(styles), 2)
    figure, axes = panels(
        list(styles), n_columns, 0.85 if len(styles) > 2 else 1.5, {}, shares_x=True
    )
    points = np.vstack([surface for name in styles for surface in view.surfaces[name]])
    for ax, (name, style) in zip(axes, styles.items(), strict=True):
        fit_x_axis(ax, points[:, 0].min(), points[:, 0].max(), logarithmic=view.logarithmic)
        fit_y_axis(ax, points[:, 1].min(), points[:, 1].max())
        right = ax.get_xlim()[1]
        draw_background(ax, (each[1] for each in view.surfaces.values()), right)
        best, median, worst = view.surfaces[name]
        band = np.vstack([_outline(ax, best), _outline(ax, worst)[::-1]])
        ax.fill(*band.T, color=style["color"], alpha=0.2, linewidth=0)
        draw_staircase(ax, median, right, color=style["color"], linewidth=1.3)
    for ax in axes[-n_columns:]:
        ax.set_xlabel(view.x_label)
    figure.supylabel(f"{view.error_label}, validation", x=0.01, fontsize=8)
    return figure


def draw_convergence(traces: pd.DataFrame, styles: Styles) -> Figure:
    """Draw the hypervolume's mean and spread over evaluations and seconds, zoomed in on its end."""
    figure, axes = panels(["", ""], 1, 1.35, styles)
    by_algorithm = dict(list(traces.groupby("algorithm")))
    for ax, unit, label in zip(
        axes, ("n_eval", "seconds"), ("Evaluations", "Seconds"), strict=True
    ):
        ax.set(xlabel=label, ylabel="Hypervolume (%)")
        curves = []
        for name, style in styles.items():
            x, shares = convergence_curves(by_algorithm[name], unit)
            if not x.size:
                continue
            mean = 100 * shares.mean(0)
            spread = 100 * shares.std(0, ddof=min(len(shares) - 1, 1))
            band = x, mean - spread, mean + spread
            ax.fill_between(*band, step="post", color=style["color"], alpha=0.12, linewidth=0)
            ax.step(x, mean, where="post", markevery=[-1], **style)
            curves.append(np.array([x, mean, spread]))
        if curves:
            _zoom_on_ends(ax, curves)
    return figure


def _zoom_on_ends(ax: Axes, curves: list[Floats]) -> None:
    """Leave out the first climb, which is alike for all. A curve is x, mean and spread."""
    xs, means, _ = np.hstack(curves)
    _, last_means, last_spreads = np.transpose([curve[:, -1] for curve in curves])
    bottom = min(np.quantile(means, 0.35), *(last_means - last_spreads))
    fit_y_axis(ax, bottom, max(0, means.max(), *(last_means + last_spreads)))
    changes = [x[(y >= bottom) & (np.diff(y, append=np.inf) != 0)] for x, y, _ in curves]
    start = max(np.concatenate(changes).min() / 2, xs[means >= bottom].min())
    fit_x_axis(ax, start, xs.max(), logarithmic=True)


def draw_critical_difference(ranks: pd.Series, difference: float, differ: bool) -> Figure:
    """Draw sorted mean ranks, with bars beside the groups that Nemenyi's test cannot separate.

    Unless Friedman's test found that the algorithms `differ`, one bar joins them all.
    """
    groups = groups_within(ranks, difference if differ else math.inf)
    labels = [wrapped(f"{name} ({rank:.2f})", 26) for name, rank in ranks.items()]
    # All lengths are in inches, as is the vertical axis.
    row_heights = np.array([0.04 + LINE * count_lines(label) for label in labels])
    rows = row_heights.cumsum() - row_heights / 2
    height = row_heights.sum()
    above, below = 0.34, 0.38
    total = above + height + below
    left = 0.2 + 0.058 * min(max(map(text_width, labels)), 26)
    pitch = min(0.07, 0.6 / (len(groups) + 1))  # from one bar to the next
    width = WIDTH - left - 0.1 - pitch * (len(groups) + 1)

    figure = Figure(figsize=(WIDTH, total))
    ax = figure.add_axes((left / WIDTH, below / total, width / WIDTH, height / total))
    ax.set(xlim=(1, len(ranks)), ylim=(height, 0), xlabel="Mean rank", axisbelow=True)
    ax.set_yticks(rows, labels)
    ax.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    ax.grid(color="0.9", linewidth=0.5)
    ax.spines[["top", "right"]].set_visible(False)
    ax.plot(ranks, rows, "o", markersize=3.5, color="0.15", clip_on=False)
    ax.plot([1, 1 + difference], [-0.1, -0.1], marker="|", linewidth=1, color="0.15", clip_on=False)
    ax.text(1, -0.18, f"Critical difference: {difference:.2f}")
    for level, (low, high) in enumerate(groups, start=1):
        joined = rows[ranks.between(low, high)]
        x = len(ranks) + level * pitch / width * (len(ranks) - 1)
        ax.plot([x, x], joined[[0, -1]], linewidth=25 * pitch, color="#0072B2", clip_on=False)
    return figure


def _outline(ax: Axes, surface: Floats) -> Floats:
    """Return the corners of a surface's steps, from the top edge to the right edge."""
    x = np.append(surface[:, 0].repeat(2), ax.get_xlim()[1])
    y = np.append(ax.get_ylim()[1], surface[:, 1].repeat(2))
    return np.column_stack([x, y])
