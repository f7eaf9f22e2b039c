"""A report's figures as lines of text."""

import math
from itertools import zip_longest

import numpy as np
import pandas as pd

WIDTH = 80
MAX_CLASSES_SHOWN = 10
Line = tuple[str, list[str]]  # a label and its cells


def title(name: str) -> str:
    """Return a score's name in words, such as "log loss" for "neg_log_loss"."""
    return name.removeprefix("neg_").replace("_", " ").replace("brier", "Brier")


def number_style(largest: float) -> str:
    """Return one format for numbers that are read together: four digits of the largest."""
    decimals = 3 - math.floor(math.log10(np.nan_to_num(largest) or 1))
    return f",.{max(decimals, 0)}f" if -3 < decimals < 7 else ".2e"


def table_lines(
    table: pd.DataFrame,
    scores: pd.DataFrame,
    means: pd.DataFrame | None,
    recall: pd.DataFrame | None,
    confidence: float,
) -> list[str]:
    """Lay out the frames of a `PruningReport`, with a column for each model."""
    headings = ["full", "pruned", "untouched"][: len(table)]
    lines: list[Line] = [("", [*headings, "difference", f"{100 * confidence:g}% interval"])]
    for label, values, style in [
        ("members", table["members"], ",.0f"),
        ("kB", table["bytes"] / 1e3, ",.1f"),
        ("predict ms", table["seconds"] * 1e3, ",.1f"),
    ]:
        if values.notna().any():
            lines.append((label, ["" if np.isnan(x) else f"{x:{style}}" for x in values]))
    for name, figures in scores.iterrows():
        sign = -1 if name.startswith("neg_") else 1
        lines.append((title(name), _cells(sign * figures, is_share=name == "accuracy")))

    if recall is not None:
        labels = recall["rows"].map("({:,})".format)
        lines += _class_lines("recall (rows)", recall, labels, recall["high"], "fell most surely")
    if means is not None and recall is not None:
        labels = means["observed"].map("({:.1%})".format)
        order = -(means["difference"] / means["full"]).abs()
        lines += _class_lines("mean probability (share of y)", means, labels, order, "moved most")
    elif means is not None:
        observed = means["observed"].iloc[0]
        lines.append(("mean prediction", _cells(means.iloc[0], is_share=False)))
        lines.append((f"  (mean of y: {observed:{number_style(abs(observed))}})", []))
    return _aligned(lines)


def _class_lines(
    heading: str, table: pd.DataFrame, notes: pd.Series, order: pd.Series, chosen: str
) -> list[Line]:
    """Return a line per class. Of many classes, only those lowest in `order` are shown."""
    if len(table) > MAX_CLASSES_SHOWN:
        heading += f": the {MAX_CLASSES_SHOWN} of {len(table):,} classes that {chosen}"
        table = table.loc[order.nsmallest(MAX_CLASSES_SHOWN).index.tolist()]
    lines: list[Line] = [(heading, [])]
    for label, figures in table.iterrows():
        lines.append((f"  {label!r} {notes.at[label]}", _cells(figures, is_share=True)))
    return lines


def _cells(figures: pd.Series, is_share: bool) -> list[str]:
    """Format each model's figure, then the difference and its interval."""
    # Adding zero turns -0 into 0.
    values = figures.filter(["full", "pruned", "random"]).to_numpy(float) + 0.0
    changes = figures[["difference", "low", "high"]].to_numpy(float) + 0.0
    if is_share:
        style = ".2%"
        change_style = "+.2f"
        changes *= 100  # in points
    else:
        style = number_style(abs(values).max())
        change_style = f"+{style}"
    low, high = sorted(changes[1:])  # Showing a score as a loss has swapped them.
    cells = [format(value, style) for value in values]
    cells.append(format(changes[0], change_style))
    cells.append(f"{low:{change_style}} to {high:{change_style}}")
    return [cell.replace("e+0", "e") for cell in cells]


def _aligned(lines: list[Line]) -> list[str]:
    """Align the cells. A label that leaves them too little room gets a line of its own."""
    columns = zip_longest(*(cells for _, cells in lines), fillvalue="")
    widths = [2 + max(map(len, column)) for column in columns]
    longest_label = max(len(label) for label, cells in lines if cells)
    room = min(longest_label, max(WIDTH - sum(widths), 0))
    texts = []
    for label, cells in lines:
        figures = "".join(map(str.rjust, cells, widths))
        if len(label) > room:
            texts += [label, " " * room + figures]
        else:
            texts.append(label.ljust(room) + figures)
    return [text.rstrip() for text in texts if text.strip()]
