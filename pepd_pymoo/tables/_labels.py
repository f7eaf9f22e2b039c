"""Cells as class labels."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from decimal import Decimal
from typing import Literal

import numpy as np

from pepd_pymoo.tables._column import Column
from pepd_pymoo.tables._messages import leave_out, quote
from pepd_pymoo.tables._numbers import is_fraction

Label = int | str

# What programs write for a missing value, in lower case. Any of them may also name a class.
GAP_WORDS = frozenset({"?", "-", ".", "na", "n/a", "#n/a", "nan", "<na>", "none", "null", "\\n"})
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d{1,3})?", re.ASCII)


def as_label(text: str) -> Label | None:
    """Return an int for any spelling of a whole number, None for a fraction, or else the text."""
    plain = unicodedata.normalize("NFKC", text).replace("\N{MINUS SIGN}", "-")
    if not _NUMBER.fullmatch(plain):  # It may still be a number, with thousands separators.
        return None if is_fraction(plain) else text
    number = Decimal(plain.replace(",", "."))
    if abs(number) >= 2**63:
        return text
    return int(number) if number == int(number) else None


def label_or_text(text: str) -> Label:
    """Return the label of a text, or the text itself if it is a fraction."""
    label = as_label(text)
    return text if label is None else label


def read_labels(column: Column, what: Literal["target", "vote"]) -> list[Label]:
    """Return the label of each of a column's distinct texts."""
    labels = []
    ending = f", or {leave_out(column.name)}." if what == "vote" else "."
    for text in column.texts:
        if not text:
            problem = f"the {what} is empty. Fill it in, or delete the row{ending}"
            raise column.refusal(problem, text)
        if _CONTROL.search(text):
            problem = f"{quote(text)} holds a control character. Remove it, and check the quotes."
            raise column.refusal(problem, text)
        label = as_label(text)
        if label is None:
            kind = "probability or a score" if what == "vote" else "measurement"
            problem = f"{quote(text)} is no class label, but a {kind}. Give labels{ending}"
            raise column.refusal(problem, text)
        labels.append(label)
    return labels


def has_fractions(column: Column) -> bool:
    """Tell whether a column holds a number that is not whole."""
    # The first rows mostly tell, which saves finding the distinct texts of the whole column.
    first = map(column.text, range(min(len(column.cells), 20)))
    return None in map(as_label, first) or None in map(as_label, column.texts)


def has_text(labels: Iterable[Label]) -> bool:
    return any(isinstance(label, str) for label in labels)


def label_array(labels: Sequence[Label], as_text: bool) -> np.ndarray:
    return np.array(list(map(str, labels)), object) if as_text else np.array(labels)
