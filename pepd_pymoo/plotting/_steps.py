"""Fronts of two scores, as staircases."""

from collections.abc import Hashable, Iterable, Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from pepd_pymoo._types import Floats
from pepd_pymoo.plotting._common import line_style
from pepd_pymoo.problems import Front


def draw_steps(ax: Axes, fronts: Mapping[Hashable, Front], columns: list[str]) -> list[Line2D]:
    """Draw fronts by name, with `columns` across and upwards, and return the legend's lines."""
    use_whole_sizes(ax, columns)
    right = max(shown_points(front, columns)[:, 0].max() for front in fronts.values())
    lines: list[Line2D] = []
    for index, (name, front) in enumerate(fronts.items()):
        order = front.scores[columns[0]].argsort(kind="stable")
        points = shown_points(front, columns)[order]
        style = line_style(index, len(fronts))
        if not can_be_joined(fronts.values(), columns[0]):
            style["linestyle"] = "none"
        lines += draw_staircase(ax, points, right, label=str(name), **style)
    return lines


def use_whole_sizes(ax: Axes, columns: list[str]) -> None:
    """Put ticks only at whole numbers on an axis that counts members."""
    for axis, name in zip((ax.xaxis, ax.yaxis), columns, strict=False):
        if name == "size":
            axis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1, steps=[1, 2, 5, 10]))


def can_be_joined(fronts: Iterable[Front], x: str) -> bool:
    """Tell whether lines may join the points. Held-out scores across may change their order."""
    return all(f"held_out_{x}" not in front.scores for front in fronts)


def staircase(front: np.ndarray, right: float) -> np.ndarray:
    """Return a front's points, with its last step extended to the horizontal position `right`."""
    return np.vstack([front, [max(right, front[-1, 0]), front[-1, 1]]])


def draw_staircase(ax: Axes, front: np.ndarray, right: float, **style: Any) -> list[Line2D]:
    """Draw a front's points, which are sorted across, and the steps between them."""
    style.setdefault("markevery", slice(len(front)))
    return ax.step(*staircase(front, right).T, where="post", **style)


def draw_background(ax: Axes, fronts: Iterable[np.ndarray], right: float) -> None:
    """Draw fronts in grey behind the others, as one line with gaps."""
    gap = np.full((1, 2), np.nan)
    parts = [gap]
    for front in fronts:
        parts += [staircase(front, right), gap]
    points = np.vstack(parts)
    ax.step(*points.T, where="post", color="0.84", linewidth=0.5, zorder=1)


def shown_points(front: Front, columns: list[str]) -> Floats:
    """Return where a front is drawn: at its held-out scores, if it has them."""
    names = [f"held_out_{name}" if f"held_out_{name}" in front.scores else name for name in columns]
    return front.points(names)
