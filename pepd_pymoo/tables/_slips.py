"""Checks for likely slips in a file that can be read without doubt.

Each check guesses, from the pattern of the cells, that the file is not what its author meant: an
id among the features, a misspelt class, a row of totals. It raises a `TableError` or does nothing.
"""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np

from pepd_pymoo._inputs._headings import loose_spelling
from pepd_pymoo._types import Bools, Floats
from pepd_pymoo.pool._answers import rounding_of_sum
from pepd_pymoo.tables._column import Column
from pepd_pymoo.tables._labels import GAP_WORDS, Label, has_text
from pepd_pymoo.tables._messages import leave_out, quote, refusal

MANY = 10  # More distinct values than this are unlikely to be codes, or distinct by chance.
MANY_ROWS = 50  # With fewer, a class of one row is nothing unusual.

_ID_NAME = re.compile(r"(?i:(.*[\W_])?(id|index|idx|row|no\.?|nr\.?|#))|.*[a-z]I[Dd]")
_QUANTITY = re.compile(
    r"[-+(]?(?P<currency>[$€£¥]?)\s?(?P<number>-?\d[\d.,]*)\)?\s?(?P<unit>(?:[^\W\d]|[%°$€£¥]).*)?"
)
# These words for a missing value count as classes if the other classes are text too.
_POSSIBLE_CLASSES = {"na", "n/a", "nan", "none", "null", "-", "."}


def check_not_id(column: Column, values: Floats) -> None:
    """Refuse whole numbers that run in order, or fill their range, or are named like an id."""
    values = values[~np.isnan(values)]
    if values.size < 2 or (values != values.round()).any():
        return
    steps = np.diff(values)
    n_distinct = np.unique(values).size
    share_in_order = max((steps >= 0).mean(), (steps <= 0).mean())
    is_sorted = share_in_order >= 0.9 and n_distinct >= values.size / 3
    fills_range = n_distinct >= max(0.9 * values.size, 0.8 * (np.ptp(values) + 1))
    is_named = _ID_NAME.fullmatch(column.name) and n_distinct > values.size / 2
    if is_named or (n_distinct > MANY and (is_sorted or fills_range)):
        problem = f"it numbers the rows, like an id. If it is one, {leave_out(column.name)}"
        hint = "" if is_named or fills_range else "; if the rows are sorted by it, shuffle them"
        raise column.refusal(f"{problem}{hint}.", 0)


def check_texts_among_numbers(column: Column, values: Floats, is_text: Bools) -> None:
    """Refuse a few texts among numbers. Codes such as 2, 3, 4 and "5more" pass."""
    is_number = ~np.isnan(values)
    text = column.text(is_text.argmax())
    if re.fullmatch(r"[-+]?\d*[.,]\d+", text):
        fix = "Use either decimal points or decimal commas"
    elif is_number.sum() >= 9 * is_text.sum() or np.unique(values[is_number]).size > MANY:
        fix = "Correct it, or empty the cell if the value is missing"
    else:
        return
    example = column.text(is_number.argmax())
    problem = f"{quote(text)} stands among numbers such as {quote(example)}. {fix}"
    raise column.refusal(f"{problem}, or {leave_out(column.name)}.", text)


def check_categories(column: Column, categories: Sequence[str]) -> None:
    """Refuse categories that are numbers with a unit, or that differ in nearly every row."""
    matches = filter(None, map(_QUANTITY.fullmatch, categories))
    quantities = [match for match in matches if match["currency"] or match["unit"]]
    numbers = {match["number"] for match in quantities}
    units = {match["unit"] for match in quantities}
    is_measured = len(numbers) > MANY or not all(number.isdigit() for number in numbers)
    has_unit = len(quantities) > 0.8 * len(categories) and len(units) <= 3
    if is_measured and has_unit and not column.is_nominal:
        text = quantities[0].string
        problem = "is a number with a unit. Save plain numbers"
    elif len(categories) > max(MANY, 0.9 * len(column.cells)):
        text = categories[0]
        problem = "is in a column of texts that nearly all differ, like ids or notes. Recode it"
    else:
        return
    raise column.refusal(f"{quote(text)} {problem}, or {leave_out(column.name)}.", text)


def check_no_total(column: Column, values: Floats) -> None:
    """Refuse a last row that holds the sum of the others."""
    above = values[:-1]
    last = values[-1]
    if above.size > MANY and last > above.max() and np.isclose(last, above.sum()):
        raise column.refusal("this is the total of the rows above. Delete it.", above.size)


def check_classes(target: Column, labels: Sequence[Label]) -> None:
    """Refuse a class that is more likely a missing value, a misspelling or a note.

    `labels` holds the label of each of the target's distinct texts.
    """
    counts = Counter[Label]()
    for label, count in zip(labels, np.bincount(target.codes).tolist(), strict=True):
        counts[label] += count
    if len(counts) == counts.total() > MANY_ROWS:
        raise target.refusal("every row has another value. Give --target the column of classes.")

    commonest = {loose_spelling(label): label for label, _ in reversed(counts.most_common())}
    n_texts = sum(count for label, count in counts.items() if isinstance(label, str))
    are_names = has_text(label for label in counts if loose_spelling(label) not in GAP_WORDS)
    for text, label in zip(target.texts, labels, strict=True):
        spelling = loose_spelling(label)
        if spelling in GAP_WORDS and not (are_names and spelling in _POSSIBLE_CLASSES):
            raise target.refusal(_missing(text, "target"), text)
        usual = commonest[spelling]
        if counts[usual] >= 5 * counts[label]:  # Otherwise "a" and "A" may be two classes.
            raise target.refusal(_misspelt(text, usual), text)
        if isinstance(label, str) and n_texts == 1 and counts.total() > MANY_ROWS:
            problem = "is the only text among numbers. Correct it, or delete the row."
            raise target.refusal(f"{quote(text)} {problem}", text)


def check_unknown_labels(
    column: Column, labels: Sequence[Label], known: Collection[Label], what: str
) -> None:
    """Refuse a label that is not `known`, if it looks like a misspelling or a missing value."""
    by_spelling = {loose_spelling(label): label for label in known}
    for text, label in zip(column.texts, labels, strict=True):
        if label in known:
            continue
        # If two known labels differ only in case, then case tells classes apart.
        if loose_spelling(label) in by_spelling and len(by_spelling) == len(known):
            raise column.refusal(_misspelt(text, by_spelling[loose_spelling(label)]), text)
        if loose_spelling(label) in GAP_WORDS:
            raise column.refusal(_missing(text, what), text)


def _misspelt(text: str, usual: Label) -> str:
    fix = "Spell both alike, or rename it if it is another class."
    return f"{quote(text)} looks like the class {quote(str(usual))}. {fix}"


def _missing(text: str, what: str) -> str:
    return f"{quote(text)} looks like a missing {what}. Fill it in, rename it or delete the row."


def check_unpaired(members: Mapping[Column, Floats]) -> None:
    """Refuse two members that are really one member's probabilities of both classes."""
    heads = {column: values[:1000] for column, values in members.items()}
    varying = [column for column in heads if np.ptp(heads[column]) > 0.1]
    # Such columns are equally far from one half, so this order makes them neighbours.
    varying.sort(key=lambda column: abs(heads[column] - 0.5).sum())
    for one, other in pairwise(varying):
        if abs(heads[one] + heads[other] - 1).max() <= rounding_of_sum(2):
            problem = f"this and {quote(one.name)} sum to 1, like one member's two classes."
            fix = "Name both after the target's classes, or keep only that of the positive class."
            raise other.refusal(f"{problem} {fix}")


def check_direction(
    target: Column, classes: Sequence[Label], is_last: Bools, members: Mapping[str, Floats]
) -> None:
    """Refuse probabilities of the last of two classes that are clearly those of the first."""
    total = sum(members.values(), np.zeros(is_last.size))
    products = (total - total.mean()) * (is_last - is_last.mean())
    standard_error = total.std() * is_last.std() * is_last.size**0.5
    if products.sum() < -4 * standard_error - 1e-6:
        first, last = map(quote, map(str, classes))
        problem = f"the members give {last} the highest probability where the target is {first}"
        raise target.refusal(f"{problem}. If they mean {first}, give --positive {first}.")


def check_not_filler(path: Path, members: Mapping[str, np.ndarray], y: np.ndarray) -> None:
    """Refuse the zeros that remain of `np.zeros` in a first block that was never predicted."""
    is_zero = np.logical_and.reduce([each == 0 for each in members.values() if each.ndim == 1])
    n = int(np.sum(is_zero))
    if len(members) > 1 and MANY < n < y.size and is_zero[:n].all() and (y[:n] != y[0]).any():
        problem = f"every member gives 0 for the first {n:,} rows and for no other."
        fix = "If they were never predicted, save them as NaN; if they were, shuffle the rows."
        raise refusal(path, f"{problem} {fix}")


def check_no_extra_column(columns: Sequence[Column], gaps: Bools) -> None:
    """Refuse a column, such as a fold's number, that is filled where most members are empty.

    `gaps` marks the empty cells of each column.
    """
    rows = np.flatnonzero(gaps.sum(axis=0) > len(gaps) / 2)
    for column, is_gap in zip(columns, gaps, strict=False):
        if rows.size and not is_gap[rows].any():
            problem = "this cell is filled, but most members do not predict its row."
            fix = f"Give all members the same rows, or {leave_out(column.name)}."
            raise column.refusal(f"{problem} {fix}", rows[0]) from None
