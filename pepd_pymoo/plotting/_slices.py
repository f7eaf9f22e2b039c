"""Fronts of three or four objectives, as a staircase for each of some limits on the third."""

from collections.abc import Hashable, Mapping
from itertools import pairwise
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from pepd_pymoo._types import Floats
from pepd_pymoo.plotting._common import capital, line_style
from pepd_pymoo.plotting._steps import can_be_joined, shown_points, use_whole_sizes
from pepd_pymoo.problems import Front

# Dark to light, so that the order of the limits survives in grey.
_SHADES = ("#1B0C41", "#4A4FA3", "#1F9E89", "#F6A01A", "#FFFFFF")
_MARKERS = ("o", "s", "^", "D", "v")
_DARK = "0.15"
_GREY = "0.55"
MOST_MARKERS = 10  # More would hide their staircase.


def draw_slices(
    ax: Axes, fronts: Mapping[Hashable, Front], labels: Mapping[str, str]
) -> list[Line2D]:
    """Draw fronts by name, and return the legend's lines.

    `labels` names the scores: across, upwards, the one to limit, and any that sizes the rings.
    """
    columns = list(labels)
    use_whole_sizes(ax, columns)
    is_alone = len(fronts) == 1
    all_points = np.vstack([front.points(columns) for front in fronts.values()])
    markers = _markers(_limits(all_points[:, 2], len(_SHADES) if is_alone else 3))
    legend: list[Line2D] = []
    for index, (name, front) in enumerate(fronts.items()):
        style = line_style(index, len(fronts))
        style["linewidth"] = 1.1
        if is_alone:
            style["color"] = _DARK
        else:
            legend += ax.plot([], [], label=str(name), **style)
            legend[-1].set_marker("")
        if not can_be_joined(fronts.values(), columns[0]):
            style["linestyle"] = "none"
        _draw_rings(ax, front, columns, all_points, _GREY if is_alone else style["color"])
        _draw_staircases(ax, front, columns, markers, style)
    return legend + _legend_lines(ax, list(labels.values()), markers, all_points)


def _limits(values: Floats, most: int) -> Floats:
    """Return values up to the largest, closer together at the start, where a step gains most."""
    distinct = np.unique(values)
    if distinct.size <= most:
        return distinct
    ranks = np.geomspace(max(distinct.size / 2 ** (most - 1), 2), distinct.size, most)
    return np.unique(distinct[ranks.round().astype(int) - 1])


def _markers(limits: Floats) -> dict[float, dict[str, Any]]:
    """Return the style of the markers for each limit."""
    shades = np.linspace(0, len(_SHADES) - 1, len(limits)).round().astype(int)
    size = {"markersize": 5, "markeredgewidth": 0.7}
    return {
        limit: {"marker": marker, "markerfacecolor": _SHADES[shade], **size}
        for limit, marker, shade in zip(limits, _MARKERS, shades, strict=False)
    }


def _draw_rings(
    ax: Axes, front: Front, columns: list[str], all_points: Floats, colour: str
) -> None:
    """Draw a faint ring for every subset. A fourth objective sets its size."""
    x, y = shown_points(front, columns[:2]).T
    areas = 4 if len(columns) == 3 else _areas(front.scores[columns[3]], all_points[:, 3])
    ax.scatter(
        x, y, s=areas, zorder=1.6, facecolors="none", edgecolors=colour, linewidths=0.4, alpha=0.6
    )


def _areas(values: Floats, all_values: Floats) -> Floats:
    """Return the areas of rings. They go by rank, since one outlier would shrink all others."""
    distinct = np.unique(all_values)
    return 2 + 70 * np.searchsorted(distinct, values) / max(distinct.size - 1, 1)


def _draw_staircases(
    ax: Axes,
    front: Front,
    columns: list[str],
    markers: Mapping[float, dict[str, Any]],
    style: dict[str, Any],
) -> None:
    """Draw the best trade-offs of the first two scores within each limit on the third."""
    points = front.points(columns)
    shown = shown_points(front, columns[:2])
    for tighter, limit in pairwise([-np.inf, *markers]):
        within = np.flatnonzero(points[:, 2] <= limit)
        if not within.size:
            continue
        best = within[front.take(within).is_best(columns[:2])]
        best = best[points[best, 0].argsort()]
        # A subset has the marker of the tightest limit that holds it.
        marked = np.flatnonzero(points[best, 2] > tighter)
        if style["linestyle"] != "none":
            step = 1 + marked.size // MOST_MARKERS
            marked = marked[::-step]  # from the end, so that the last point keeps its marker
        ax.step(*shown[best].T, where="post", markevery=marked.tolist(), **style | markers[limit])


def _legend_lines(
    ax: Axes, labels: list[str], markers: Mapping[float, dict[str, Any]], all_points: Floats
) -> list[Line2D]:
    """Return empty lines that explain the markers and the rings."""
    names = [capital(label.split(" = ")[0]) for label in labels]  # without g's formula
    lines: list[Line2D] = []
    for limit, marker in markers.items():
        label = f"{names[2]} \N{LESS-THAN OR EQUAL TO} {limit:,.4g}"
        lines += ax.plot([], [], linestyle="none", color=_DARK, label=label, **marker)
    ring: dict[str, Any] = {"marker": "o", "color": _GREY, "linestyle": "none", "fillstyle": "none"}
    if len(labels) == 3:
        return lines + ax.plot([], [], markersize=2, label="Rest of the front", **ring)
    fourth = all_points[:, 3]
    extremes = np.unique([fourth.min(), fourth.max()])
    for value, area in zip(extremes, _areas(extremes, fourth), strict=True):
        lines += ax.plot([], [], markersize=area**0.5, label=f"{names[3]} {value:,.4g}", **ring)
    return lines
