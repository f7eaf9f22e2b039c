"""Cells as class labels."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from decimal import Decimal
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pepd_pymoo._inputs._headings import fold
from pepd_pymoo.tables._column import Column
from pepd_pymoo.tables._messages import leave_out, quote
from pepd_pymoo.tables._numbers import is_fraction

Label = int | str
MANY_ROWS = 50  # With fewer, a class of one row is nothing unusual.

# What programs write for a missing value, in lower case. Any of them may also name a class.
GAP_WORDS = frozenset({"?", "-", ".", "na", "n/a", "#n/a", "nan", "<na>", "none", "null", "\\n"})
_ALSO_NAMES = {"na", "n/a", "nan", "none", "null", "-", "."}  # classes, if the others are text
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d{1,3})?", re.ASCII)


def as_label(text: str) -> Label | None:
    """Return one label for every spelling of a whole number, and None for a fraction."""
    plain = unicodedata.normalize("NFKC", text).replace("\N{MINUS SIGN}", "-")
    if not _NUMBER.fullmatch(plain):  # It may still be a number, with thousands separators.
        return None if is_fraction(plain) else text
    number = Decimal(plain.replace(",", "."))
    if abs(number) >= 2**63:
        return text
    return int(number) if number == int(number) else None


def read_labels(column: Column, what: str) -> list[Label]:
    """Return the label for each of the `texts` of a "target" or a "vote"."""
    labels = []
    for text in column.texts:
        otherwise = f", or {leave_out(column.name)}." if what == "vote" else "."
        if not text:
            problem = f"the {what} is empty. Fill it in, or delete the row{otherwise}"
        elif _CONTROL.search(text):
            problem = f"{quote(text)} holds a control character. Remove it, and check the quotes."
        elif (label := as_label(text)) is None:
            kind = "probability or a score" if what == "vote" else "measurement"
            problem = f"{quote(text)} is no class label, but a {kind}. Give labels{otherwise}"
        else:
            labels.append(label)
            continue
        raise column.refusal(problem, text)
    return labels


def read_target(column: Column) -> list[Label]:
    """Read the true labels, and refuse a class that is more likely a slip."""
    labels, counts = read_labels(column, "target"), Counter[Label]()
    if column.is_nominal:
        return labels
    for label, count in zip(labels, np.bincount(column.coded[0]).tolist(), strict=True):
        counts[label] += count
    if len(counts) == counts.total() > MANY_ROWS:
        raise column.refusal("every row has another value. Give --target the column of classes.")

    commonest = {fold(label): label for label, _ in reversed(counts.most_common())}
    n_texts = sum(count for label, count in counts.items() if isinstance(label, str))
    is_text = has_text(label for label in counts if fold(label) not in GAP_WORDS)
    for text, label in zip(column.texts, labels, strict=True):
        if fold(label) in GAP_WORDS and not (is_text and fold(label) in _ALSO_NAMES):
            raise column.refusal(_missing(text, "target"), text)
        usual = commonest[fold(label)]
        if counts[usual] >= 5 * counts[label]:  # Otherwise "a" and "A" may be two classes.
            raise column.refusal(_misspelt(text, usual), text)
        if isinstance(label, str) and n_texts == 1 and counts.total() > MANY_ROWS:
            problem = "is the only text among numbers. Correct it, or delete the row."
            raise column.refusal(f"{quote(text)} {problem}", text)
    return labels


def check_strangers(column: Column, labels: list[Label], known: set[Label], what: str) -> None:
    """Refuse a vote that is no target, or a target that gets no vote, if more likely a slip."""
    by_folded = {fold(label): label for label in known}
    for text, label in zip(column.texts, labels, strict=True):
        if label not in known and fold(label) in by_folded and len(by_folded) == len(known):
            raise column.refusal(_misspelt(text, by_folded[fold(label)]), text)
        if label not in known and fold(label) in GAP_WORDS:
            raise column.refusal(_missing(text, what), text)


def as_array(labels: Sequence[Label], as_text: bool) -> NDArray[Any]:
    return np.array(list(map(str, labels)), object) if as_text else np.array(labels)


def _misspelt(text: str, usual: Label) -> str:
    fix = "Spell both alike, or rename it if it is another class."
    return f"{quote(text)} looks like the class {quote(str(usual))}. {fix}"


def _missing(text: str, what: str) -> str:
    return f"{quote(text)} looks like a missing {what}. Fill it in, rename it or delete the row."


def has_text(labels: Iterable[Label]) -> bool:
    return any(isinstance(label, str) for label in labels)
