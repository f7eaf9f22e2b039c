"""Plots a report's first score against the number of members."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator, NullLocator, PercentFormatter

from pepd_pymoo.estimator.report._printing import title
from pepd_pymoo.plotting._common import axes_or_new, capital, finish, line_style
from pepd_pymoo.plotting._steps import draw_staircase


def plot_sizes(
    table: pd.DataFrame,
    random: pd.DataFrame | None,
    front: pd.DataFrame | None,
    name: str,
    confidence: float,
    boosted: bool,
    ax: Axes | None,
) -> Axes:
    """Draw the score `name` from the frames of a `PruningReport`."""
    full = table.loc["full"]
    pruned = table.loc["pruned"]
    size = pruned["members"]
    if pd.isna(size):
        raise ValueError("The plot is by number of members, and the pruned model has none.")
    ax = axes_or_new(ax)
    label = "Full model" if pd.isna(full["members"]) else f"Full ensemble ({full['members']:,.0f})"
    level = _shown(name, full[name])
    lines = [ax.axhline(level, color="0.4", linewidth=0.9, zorder=1.5, label=label)]
    if random is not None:
        lines += _draw_untouched(ax, random, name, boosted)
    if front is not None and not front.empty:
        front = front.sort_values("size")
        points = np.column_stack([front["size"], _shown(name, front[name])])
        lines += draw_staircase(ax, points, points[-1, 0], label="Front", **line_style(0, 1))

    # The bar is the paired interval, so it is read against the full ensemble's line.
    low, high = _shown(name, full[name] + pruned[["low", "high"]])
    ax.vlines(size, low, high, "black", zorder=3)
    label = f"Pruned ({size:,.0f}), {100 * confidence:g}% interval against full"
    lines += ax.plot(size, _shown(name, pruned[name]), "D", color="black", zorder=3, label=label)

    ax.set_xscale("log")
    _tick_in_steps(ax.xaxis)
    if name == "accuracy":
        ax.yaxis.set_major_formatter(PercentFormatter(1))
    elif name == "neg_log_loss":  # The loss of a few members would dwarf the rest.
        ax.set_yscale("log")
        _tick_in_steps(ax.yaxis)
    finish(ax, lines, "Members", "Error" if name == "accuracy" else capital(title(name)))
    ax.yaxis.label.set_parse_math(False)
    return ax


def _shown(name: str, score: pd.Series) -> pd.Series:
    """Turn accuracy into the error, and a negated loss into the loss."""
    if name == "accuracy":
        return 1 - score
    return -score if name.startswith("neg_") else score


def _draw_untouched(ax: Axes, random: pd.DataFrame, name: str, boosted: bool) -> list[Line2D]:
    """Draw the mean and the range of the untouched subsets of each size."""
    band = _shown(name, random[name]).groupby(random["size"]).agg(["min", "mean", "max"])
    style = line_style(1, 2)
    style["marker"] = ""
    ax.fill_between(
        band.index, band["min"], band["max"], color=style["color"], alpha=0.12, linewidth=0
    )
    label = "First rounds" if boosted else "Random members: mean, range"
    return ax.plot(band.index, band["mean"], label=label, **style)


def _tick_in_steps(axis: Axis) -> None:
    axis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axis.set_minor_locator(NullLocator())
    axis.set_major_formatter("{x:,g}")
