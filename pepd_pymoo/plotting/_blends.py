"""A front of weighted blends."""

from collections.abc import Hashable

from matplotlib.axes import Axes

from pepd_pymoo.blending import Blend
from pepd_pymoo.objectives._settings import error_of
from pepd_pymoo.plotting._common import axes_or_new, axis_title, finish
from pepd_pymoo.plotting._steps import draw_steps
from pepd_pymoo.pool import Pool
from pepd_pymoo.problems import Front


def plot_blend(mix: Blend, *, held_out: Pool | None = None, ax: Axes | None = None) -> Axes:
    """Draw the error of each blend on a front against its size or cost, and mark `mix` itself.

    Parameters
    ----------
    mix : Blend
    held_out : Pool, optional
        The same members on other rows, for a second line at the same weights.
    ax : matplotlib.axes.Axes, optional
        Where to draw; by default, in a new figure.

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from pepd_pymoo import blend
    >>> mix = blend(Pool.from_values([[0, 1, 2], [4, 5, 6]], [1, 2, 3]))
    >>> plot_blend(mix, ax=Figure().subplots()).get_ylabel()
    'Squared error'
    """
    if not isinstance(mix, Blend):
        raise TypeError(f"mix must be what blend returns; got {type(mix).__name__}.")
    fronts: dict[Hashable, Front] = {"Validation": mix.as_front()}
    if held_out is not None:
        fronts["Held-out"] = mix.as_front(held_out)
    labels = {"size": "members"} if mix.cost is None else {"cost": "total cost"}
    labels["error"] = error_of(mix.metric, None).label

    ax = axes_or_new(ax)
    lines = draw_steps(ax, fronts, list(labels))
    picked = mix.size if mix.cost is None else mix.cost
    lines.append(ax.axvline(picked, color="0.87", linewidth=9, zorder=1, label="Pick"))
    xlabel, ylabel = map(axis_title, labels.values())
    finish(ax, lines, xlabel, ylabel)
    return ax
