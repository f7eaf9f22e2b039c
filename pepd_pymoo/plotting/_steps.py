"""Fronts as staircases. Those of three or four objectives are cut at some limits of the third."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from pepd_pymoo.plotting._common import capital, line_style
from pepd_pymoo.problems import Front

# Dark to light, so that the order of the limits survives in grey.
_SHADES = ("#1B0C41", "#4A4FA3", "#1F9E89", "#F6A01A", "#FFFFFF")
_MARKERS = ("o", "s", "^", "D", "v")
MOST_MARKERS = 10  # on one staircase, which more would hide


def draw_fronts(ax: Axes, fronts: Mapping[Any, Front], labels: Mapping[str, str]) -> list[Line2D]:
    """Draw fronts by name, and return the legend's lines.

    `labels` names the scores: across, upwards and any further ones. A front that has held-out
    scores is drawn at those.
    """
    columns = list(labels)
    for axis, name in zip((ax.xaxis, ax.yaxis), columns, strict=False):
        if name == "size":
            axis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1, steps=[1, 2, 5, 10]))
    # Other rows may change the order across.
    is_joined = all(f"held_out_{columns[0]}" not in front.scores for front in fronts.values())
    if len(columns) == 2:
        return _draw_steps(ax, fronts, columns, is_joined)
    return _draw_slices(ax, fronts, labels, is_joined)


def staircase(front: np.ndarray, right: float) -> np.ndarray:
    """Return a front's points and one at `right`, since a larger limit changes nothing."""
    return np.vstack([front, [max(right, front[-1, 0]), front[-1, 1]]])


def draw_staircase(ax: Axes, front: np.ndarray, right: float, **style: Any) -> list[Line2D]:
    """Draw a front's points, which are sorted across, and the steps between them."""
    style.setdefault("markevery", slice(len(front)))
    return ax.step(*staircase(front, right).T, where="post", **style)


def draw_background(ax: Axes, fronts: Iterable[np.ndarray], right: float) -> None:
    """Draw fronts in grey behind the others, as one line with gaps."""
    gap = np.full((1, 2), np.nan)
    points = np.vstack([gap, *(part for each in fronts for part in (staircase(each, right), gap))])
    ax.step(*points.T, where="post", color="0.84", linewidth=0.5, zorder=1)


def shown_points(front: Front, columns: list[str]) -> NDArray[np.float64]:
    """Return where a front is drawn: at its held-out scores, if it has them."""
    return front.points(
        [f"held_out_{n}" if f"held_out_{n}" in front.scores else n for n in columns]
    )


def _draw_steps(
    ax: Axes, fronts: Mapping[Any, Front], columns: list[str], is_joined: bool
) -> list[Line2D]:
    right = max(shown_points(front, columns)[:, 0].max() for front in fronts.values())
    lines: list[Line2D] = []
    for index, (name, front) in enumerate(fronts.items()):
        points = shown_points(front, columns)[front.scores[columns[0]].argsort(kind="stable")]
        style = line_style(index, len(fronts))
        style["linestyle"] = style["linestyle"] if is_joined else "none"
        lines += draw_staircase(ax, points, right, label=str(name), **style)
    return lines


def _draw_slices(
    ax: Axes, fronts: Mapping[Any, Front], labels: Mapping[str, str], is_joined: bool
) -> list[Line2D]:
    """Draw the best trade-offs of x and y within each limit."""
    columns = list(labels)
    further = [capital(labels[name].split(" = ")[0]) for name in columns[2:]]
    pooled = np.vstack([front.points(columns) for front in fronts.values()])
    limits = _limits(pooled[:, 2], len(_SHADES) if len(fronts) == 1 else 3)
    picks = np.linspace(0, len(_SHADES) - 1, len(limits)).round().astype(int)
    marks: list[dict[str, Any]] = [
        {
            "marker": marker,
            "markerfacecolor": _SHADES[pick],
            "markersize": 5,
            "markeredgewidth": 0.7,
        }
        for marker, pick in zip(_MARKERS, picks, strict=False)
    ]
    legend: list[Line2D] = []
    for index, (name, front) in enumerate(fronts.items()):
        found, shown = front.points(columns), shown_points(front, columns)
        style = line_style(index, len(fronts))
        style["linewidth"] = 1.1
        if len(fronts) == 1:
            style["color"] = "0.15"
        else:
            legend += ax.plot([], [], label=str(name), **style)
            legend[-1].set_marker("")
        colour = "0.55" if len(fronts) == 1 else style["color"]
        areas = 4 if len(further) == 1 else _areas(found[:, 3], pooled[:, 3])
        rings: dict[str, Any] = {
            "facecolors": "none",
            "edgecolors": colour,
            "linewidths": 0.4,
            "alpha": 0.6,
        }
        ax.scatter(shown[:, 0], shown[:, 1], s=areas, zorder=1.6, **rings)
        style["linestyle"] = style["linestyle"] if is_joined else "none"
        for tighter, limit, mark in zip([-np.inf, *limits], limits, marks, strict=False):
            if (within := np.flatnonzero(found[:, 2] <= limit)).size:
                best = within[front.take(within).is_best(columns[:2])]
                best = best[found[best, 0].argsort()]
                # A subset has the marker of the tightest limit that holds it.
                own = np.flatnonzero(found[best, 2] > tighter)
                own = own[::-1][:: 1 + own.size // MOST_MARKERS] if is_joined else own
                ax.step(*shown[best, :2].T, where="post", markevery=own.tolist(), **style | mark)

    for limit, mark in zip(limits, marks, strict=True):
        label = f"{further[0]} \N{LESS-THAN OR EQUAL TO} {limit:,.4g}"
        legend += ax.plot([], [], linestyle="none", color="0.15", label=label, **mark)
    dot: dict[str, Any] = {"marker": "o", "color": "0.55", "linestyle": "none", "fillstyle": "none"}
    if len(further) == 1:
        return legend + ax.plot([], [], markersize=2, label="Rest of the front", **dot)
    for value in np.unique([pooled[:, 3].min(), pooled[:, 3].max()]):
        size = _areas(value, pooled[:, 3]) ** 0.5
        legend += ax.plot([], [], markersize=size, label=f"{further[1]} {value:,.4g}", **dot)
    return legend


def _limits(values: NDArray[np.float64], most: int) -> NDArray[np.float64]:
    """Return values up to the largest, closer together at the start, where a step gains most."""
    distinct = np.unique(values)
    if distinct.size <= most:
        return distinct
    ranks = np.geomspace(max(distinct.size / 2 ** (most - 1), 2), distinct.size, most)
    return np.unique(distinct[ranks.round().astype(int) - 1])


def _areas(values: Any, pooled: NDArray[np.float64]) -> Any:
    """Return the areas of dots. They go by rank, since one outlier would shrink all others."""
    distinct = np.unique(pooled)
    return 2 + 70 * np.searchsorted(distinct, values) / max(distinct.size - 1, 1)
