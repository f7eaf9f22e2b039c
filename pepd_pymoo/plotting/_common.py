"""What the plots share: their input, their line styles and their legend."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any, TypeAlias

from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from pymoo.core.result import Result

from pepd_pymoo.plotting._fonts import choose_fonts
from pepd_pymoo.problems import EnsemblePruningProblem
from pepd_pymoo.problems._base import TermProblem

Results: TypeAlias = Mapping[Any, Result] | Result

# Okabe and Ito's colours, without the yellow that is too faint on white.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
_MARKERS = ("o", "s", "^", "D", "v", "P", "X", "p")
_DASHES = ("solid", (0, (4, 2)), (0, (1, 1.5)), (0, (5, 1.5, 1, 1.5)), (0, (2, 3)))
_ID_PREFIX = "pepd-line-"


def named_results(results: Results) -> dict[Hashable, Result]:
    """Return `results` by name, checked to be runs on our problems."""
    if isinstance(results, Result):
        algorithm = results.algorithm
        name = "front" if algorithm is None else type(algorithm).__name__
        results = {name: results}
    if not isinstance(results, Mapping):
        raise TypeError(
            "results must be a pymoo Result, or a dict from names to Results; "
            f"got {type(results).__name__}."
        )
    if not results:
        raise ValueError("results is empty; give it at least one Result.")
    for name, result in results.items():
        if not isinstance(result, Result):
            raise TypeError(
                f"results[{name!r}] must be the Result that minimize returns; "
                f"got {type(result).__name__}."
            )
        if not isinstance(result.problem, TermProblem):
            raise TypeError(
                f"results[{name!r}] must come from a SubsetProblem or an EnsemblePruningProblem; "
                f"got one from {type(result.problem).__name__}."
            )
    return dict(results)


def score_key(problem: TermProblem, name: str) -> tuple[object, ...]:
    """Return the settings that a score depends on, to tell whether two problems mean the same."""
    if not isinstance(problem, EnsemblePruningProblem) or name not in ("g", "error", "diversity"):
        return (name,)
    mu = {"error": 1, "diversity": 0}.get(name, problem.mu)
    error = problem.error if mu > 0 else None
    diversity = problem.diversity if mu < 1 else None
    return mu, error, diversity


def capital(label: str) -> str:
    """Capitalise a label, unless it is the symbol g."""
    return label if label == "g" else label[0].upper() + label[1:]


def axis_title(label: str) -> str:
    """Give g's formula a line of its own, and keep a "$" in a name from starting maths."""
    return capital(label).replace(" = ", "\n").replace("$", r"\$")


def line_style(index: int, n_lines: int) -> dict[str, Any]:
    """Style a line so that it shows in grey, and beneath later lines that coincide with it."""
    depth = (n_lines - 1 - index) / max(n_lines - 1, 2)  # at most 1, and 0 for the top line
    return {
        "color": _COLOURS[index % len(_COLOURS)],
        "linestyle": _DASHES[index % len(_DASHES)],
        "linewidth": 1.3 + 1.2 * depth,
        "marker": _MARKERS[index % len(_MARKERS)],
        "markersize": 4.5 + 6.5 * depth,
        "markerfacecolor": "none",
        "markeredgewidth": 1.1,
    }


def axes_or_new(ax: Axes | None, width: float = 6) -> Axes:
    if ax is None:
        import matplotlib.pyplot as plt  # which chooses a backend, and is slow to load

        return plt.subplots(figsize=(width, 4), layout="constrained")[1]
    if not isinstance(ax, Axes):
        raise TypeError(f"ax must be one matplotlib Axes; got {type(ax).__name__}.")
    return ax


def finish(
    ax: Axes, lines: Sequence[Line2D], xlabel: str, ylabel: str, is_crowded: bool = False
) -> None:
    """Label the axes, and add a legend that shows every line's name as it was typed."""
    ax.set(xlabel=xlabel, ylabel=ylabel, axisbelow=True)
    ax.grid(color="0.92", linewidth=0.6)
    ax.spines[["top", "right"]].set_visible(False)

    # The legend covers earlier calls on these axes too, and what the user drew there.
    for line in lines:
        line.set_gid(f"{_ID_PREFIX}{ax.lines.index(line)}")
    ours = [line for line in ax.lines if str(line.get_gid()).startswith(_ID_PREFIX)]
    theirs = [handle for handle in ax.get_legend_handles_labels()[0] if handle not in ours]
    # Names go in afterwards, since matplotlib may drop a label that starts with an underscore.
    labels = [str(handle.get_label()) for handle in theirs] + [""] * len(ours)
    handles = [*theirs, *ours]
    if is_crowded and ax.figure.figure.get_layout_engine():  # The engine makes room outside.
        legend = ax.legend(
            handles, labels, handlelength=3, frameon=False, loc="upper left", bbox_to_anchor=(1, 1)
        )
    else:
        legend = ax.legend(handles, labels, handlelength=3, frameon=is_crowded)
    for text, line in zip(legend.get_texts()[len(theirs) :], ours, strict=True):
        text.set(text=line.get_label(), parse_math=False, usetex=False)
    choose_fonts([*legend.get_texts(), ax.xaxis.label, ax.yaxis.label])
