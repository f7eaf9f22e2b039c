"""Figures for a journal's single column, laid out in inches. Automatic layout doubles the time."""

import base64
import io
import math
import textwrap
import unicodedata
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeAlias

import matplotlib
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.text import Text
from matplotlib.ticker import EngFormatter, LogLocator, MaxNLocator, NullLocator

from pepd_pymoo.plotting._fonts import choose_fonts, use_trimmed_fonts

Styles: TypeAlias = dict[str, dict[str, Any]]  # the keywords of each algorithm's line

WIDTH = 3.3  # 84 mm
LINE = 0.125  # the height of a line of text
_LEFT, _RIGHT, _BELOW = 0.56, 0.16, 0.38  # the margins around the panels
_GAP = 0.14  # between columns of panels
_LABEL_LEFT, _LABEL_BELOW = 0.41, 0.19  # from a panel to the labels of its axes
_SETTINGS: Any = {
    "font.size": 7.5,
    "axes.labelsize": 8,
    "axes.titlesize": 7.5,
    "axes.labelpad": 2,
    "axes.linewidth": 0.6,
    "legend.fontsize": 7.5,
    "legend.labelspacing": 0.25,
    "legend.columnspacing": 1,
    "legend.handletextpad": 0.5,
    "legend.handlelength": 2.6,
    "legend.borderpad": 0.2,
    "legend.borderaxespad": 0.1,
    **{f"{axis}tick.labelsize": 7.5 for axis in "xy"},
    **{f"{axis}tick.major.{part}": 2 for axis in "xy" for part in ("size", "pad")},
    "figure.autolayout": False,
    "figure.constrained_layout.use": False,
    "savefig.bbox": "standard",
    "text.parse_math": False,  # names stay text
    "text.usetex": False,
    "pdf.fonttype": 42,  # publishers refuse matplotlib's default, Type 3
    "svg.fonttype": "none",
    "svg.hashsalt": "pepd",  # equal results give equal files
}


@dataclass(frozen=True)
class Picture:
    stem: str
    source: str  # a data URL
    pdf: bytes
    undrawn: frozenset[str] = frozenset()  # the characters that no font has

    @property
    def path(self) -> str:
        return f"figures/{self.stem}.pdf"


@dataclass(frozen=True)
class Gallery:
    """Pictures that the page shows side by side."""

    caption: str
    pictures: list[Picture]


def picture(stem: str, draw: Callable[..., Figure], *arguments: object) -> Picture:
    """Draw a figure, and save it as SVG for the page and as PDF."""
    svg = io.BytesIO()
    pdf = io.BytesIO()
    with matplotlib.rc_context(_SETTINGS), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure = draw(*arguments)
        for ax in figure.axes:
            _fix_ticks(ax)
        texts = figure.findobj(Text)
        undrawn = choose_fonts(texts)  # The page has one note about them.
        figure.savefig(svg, format="svg", metadata={"Date": None})
        use_trimmed_fonts([text for text in texts if text.get_visible() and text.get_text()])
        figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
    source = f"data:image/svg+xml;base64,{base64.b64encode(svg.getvalue()).decode()}"
    return Picture(stem, source, pdf.getvalue(), undrawn)


def _fix_ticks(ax: Axes) -> None:
    """Choose the ticks once. matplotlib would do so at every drawing, also outside the view."""
    for axis in ax.xaxis, ax.yaxis:
        low, high = sorted(axis.get_view_interval())
        axis.set_ticks([tick for tick in axis.get_majorticklocs() if low <= tick <= high])


def text_width(text: str) -> int:
    """Count Latin letters, of which a Chinese or Japanese character is as wide as two."""
    return sum(1 + (unicodedata.east_asian_width(each) in "WF") for each in text)


def wrapped(name: str, width: int) -> str:
    text = "".join(each if each.isprintable() else " " for each in name)
    width = width * len(text) // text_width(text) if text else width
    return textwrap.fill(text, width, max_lines=4, placeholder="...")


def panels(
    titles: list[str], n_columns: int, height: float, legend: Styles, shares_x: bool = False
) -> tuple[Figure, list[Axes]]:
    """Return a figure with a panel `height` inches high for each title, above a legend.

    Each has room for a horizontal axis, or with `shares_x` only the lowest of each column.
    """
    n_rows = math.ceil(len(titles) / n_columns)
    titles = [wrapped(title, 42 // n_columns) for title in titles]
    labels = [wrapped(name, 42) for name in legend]
    per_row = 2 if max(map(text_width, labels), default=0) <= 19 else 1
    n_lines = math.ceil(sum(map(count_lines, labels)) / per_row)
    below = 1.12 * LINE * n_lines + 0.04
    above = 0.06 + LINE * max(map(count_lines, titles))
    pitch = above + height + (0.04 if shares_x else _BELOW)
    total = below + _BELOW + above + height + (n_rows - 1) * pitch

    figure = Figure(figsize=(WIDTH, total))
    axes = []
    width = (WIDTH - _LEFT - _RIGHT + _GAP) / n_columns - _GAP
    for number, title in enumerate(titles):
        row, column = divmod(number, n_columns)
        left = _LEFT + column * (width + _GAP)
        bottom = total - row * pitch - above - height
        box = left / WIDTH, bottom / total, width / WIDTH, height / total
        ax = figure.add_axes(box, axisbelow=True)
        _style_panel(ax, width, height)
        ax.set_title(title, y=1, pad=3)
        is_lowest = number >= len(titles) - n_columns
        ax.tick_params(labelleft=column == 0, labelbottom=is_lowest or not shares_x)
        axes.append(ax)
    if legend:
        _add_legend(figure, labels, [Line2D([], [], **style) for style in legend.values()], per_row)
    return figure, axes


def _style_panel(ax: Axes, width: float, height: float) -> None:
    ax.grid(color="0.93", linewidth=0.5)
    ax.spines[["top", "right"]].set_visible(False)
    ax.tick_params(left=False, bottom=False)
    ax.xaxis.set_label_coords(0.5, -_LABEL_BELOW / height)
    ax.yaxis.set_label_coords(-_LABEL_LEFT / width, 0.5)
    for axis, length in (ax.xaxis, width / 1.5), (ax.yaxis, height):
        axis.set_major_locator(MaxNLocator(round(1 + 3.6 * length), steps=[1, 2, 5, 10]))
        axis.set_major_formatter(partial(_tick_text, axis))


def _add_legend(figure: Figure, labels: list[str], lines: list[Line2D], n_columns: int) -> None:
    blanks = [""] * len(labels)  # matplotlib may drop a label that starts with an underscore
    legend = figure.legend(lines, blanks, loc="lower center", ncols=n_columns, frameon=False)
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set_text(label)


def fit_x_axis(ax: Axes, low: float, high: float, *, logarithmic: bool) -> None:
    """Fit the horizontal axis to a range."""
    if not logarithmic:
        margin = 0.04 * ((high - low) or abs(high) or 1)
        ax.set_xlim(low - margin, high + margin)
        return
    margin = max(high / low, 2) ** 0.04
    ax.set_xscale("log")
    ax.set_xlim(low / margin, high * margin)
    inches = WIDTH * ax.get_position().width / math.log10(high / low * margin**2)  # for a decade
    steps = [1, 3] if inches > 0.85 else [1]
    if inches > 1.5:
        steps = [1, 2, 5]
    ax.xaxis.set_major_locator(LogLocator(subs=steps, numticks=7))
    ax.xaxis.set_minor_locator(NullLocator())
    ax.xaxis.set_major_formatter(partial(_tick_text, ax.xaxis))


def fit_y_axis(ax: Axes, low: float, high: float) -> None:
    """Fit the vertical axis to a range, on a log scale if one value would flatten the rest."""
    if high > 1000 * low > 0:
        ax.set(yscale="log", ylim=(low / 3, high * 3))
        ax.yaxis.set_minor_locator(NullLocator())
        ax.yaxis.set_major_formatter(partial(_tick_text, ax.yaxis))
        return
    margin = 0.07 * (high - low if high - low > 1e-9 * high else high or 1)
    ax.set_ylim(low - margin, high + margin)


def count_lines(text: str) -> int:
    return text.count("\n") + 1 if text else 0


def _tick_text(axis: Axis, value: float, _: int) -> str:
    if abs(value) < 1e-9 * abs(axis.get_view_interval()[0]):  # zero, but for rounding
        return "0"
    return f"{value:.6g}" if 1e-4 <= abs(value) < 1e4 else EngFormatter(sep="")(value)
