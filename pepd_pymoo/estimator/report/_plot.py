"""A report's first score against size."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import LogLocator, NullLocator, PercentFormatter

from pepd_pymoo.estimator.report._printing import title
from pepd_pymoo.plotting._common import axes_or_new, capital, finish, line_style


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

    def shown(score: pd.Series) -> pd.Series:
        return 1 - score if name == "accuracy" else -score if name.startswith("neg_") else score

    full = table.loc["full"]
    pruned = table.loc["pruned"]
    if pd.isna(size := pruned["members"]):
        raise ValueError("The plot is by number of members, and the pruned model has none.")
    ax = axes_or_new(ax)
    label = "Full model" if pd.isna(full["members"]) else f"Full ensemble ({full['members']:,.0f})"
    lines = [ax.axhline(shown(full[name]), color="0.4", linewidth=0.9, zorder=1.5, label=label)]

    if random is not None:
        band = shown(random[name]).groupby(random["size"]).agg(["min", "mean", "max"])
        style = line_style(1, 2)
        style["marker"] = ""
        ax.fill_between(
            band.index, band["min"], band["max"], color=style["color"], alpha=0.12, linewidth=0
        )
        label = "First rounds" if boosted else "Random members: mean, range"
        lines += ax.plot(band.index, band["mean"], label=label, **style)
    if front is not None:
        front = front.sort_values("size")
        lines += ax.plot(front["size"], shown(front[name]), label="Front", **line_style(0, 1))

    # The bar is the paired interval, so it is read against the full ensemble's line.
    low, high = shown(full[name] + pruned[["low", "high"]])
    ax.vlines(size, low, high, "black", zorder=3)
    label = f"Pruned ({size:,.0f}), {100 * confidence:g}% interval against full"
    lines += ax.plot(size, shown(pruned[name]), "D", color="black", zorder=3, label=label)

    ax.set_xscale("log")
    _tick_in_steps(ax.xaxis)
    if name == "accuracy":
        ax.yaxis.set_major_formatter(PercentFormatter(1))
    elif name == "neg_log_loss":  # A few members are sure and wrong, and dwarf the rest.
        ax.set_yscale("log")
        _tick_in_steps(ax.yaxis)
    finish(ax, lines, "Members", "Error" if name == "accuracy" else capital(title(name)))
    ax.yaxis.label.set_parse_math(False)
    return ax


def _tick_in_steps(axis: Axis) -> None:
    axis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axis.set_minor_locator(NullLocator())
    axis.set_major_formatter("{x:,g}")
