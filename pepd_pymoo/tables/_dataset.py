"""A data set: the target, and numeric and categorical features."""

import re
from collections.abc import Iterable
from os import PathLike
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pepd_pymoo._inputs._headings import fold
from pepd_pymoo.tables._column import Column
from pepd_pymoo.tables._labels import GAP_WORDS, as_array, has_text, read_target
from pepd_pymoo.tables._messages import leave_out, quote
from pepd_pymoo.tables._numbers import MANY, Numbers, check_not_id, check_target, read_numbers
from pepd_pymoo.tables._table import Table

if TYPE_CHECKING:
    import pandas as pd

_AMOUNT = re.compile(r"[-+(]?([$€£¥]?)\s?(-?\d[\d.,]*)\)?\s?((?:[^\W\d]|[%°$€£¥]).*)?")


class Dataset(NamedTuple):
    """Features of dtype float64 or category, with NaN where missing, and the target."""

    X: "pd.DataFrame"
    y: NDArray[Any]


def read_dataset(
    path: str | PathLike[str],
    target: str,
    *,
    ignore: Iterable[str] = (),
    encoding: str = "auto",
    regression: bool = False,
) -> Dataset:
    """Read a table in which every column but `target` is a feature, or raise a `TableError`.

    Parameters
    ----------
    path
        A CSV, TSV or ARFF file, which may be gzipped.
    target
        The name of the column to predict.
    ignore
        The names of columns to leave out; "" stands for those without a name.
    encoding
        "auto" reads UTF-8, UTF-16 and Windows-1252. Any other must be named.
    regression
        Whether the target holds numbers. If not, its labels become integers or else text.

    Examples
    --------
    >>> path = getfixture("tmp_path") / "data.csv"
    >>> _ = path.write_text("mass;colour;class\\n1,5;red;a\\n?;blue;b\\n")
    >>> X, y = read_dataset(path, "class")
    >>> X["mass"].tolist(), X["colour"].dtype.name, y.tolist()
    ([1.5, nan], 'category', ['a', 'b'])
    """
    import pandas as pd

    table = Table(path, target, ignore, encoding)
    truth, columns = table.column(target, "--target"), table.others(target)
    if regression:
        *numbers, y = read_numbers([*columns, truth])
        y = check_target(truth, y)
    else:
        labels, numbers = read_target(truth), read_numbers(columns)
        y = as_array(labels, has_text(labels))[truth.coded[0]]
    features: dict[str, Any] = {}
    for column, values in zip(columns, numbers, strict=True):
        if not column.is_nominal and _is_numeric(column, values):
            check_not_id(column, values)
            features[column.name] = values
        else:
            features[column.name] = pd.Categorical(_categories(column)).take(column.coded[0])
    return Dataset(pd.DataFrame(features), y)


def _is_numeric(column: Column, values: Numbers) -> bool:
    """Tell numbers from categories, and refuse numbers with a few texts among them."""
    is_number = ~np.isnan(values)
    if is_number.all() or not is_number.any():
        return bool(is_number.any()) or {"", "?", "na", "nan"}.issuperset(map(fold, column.texts))
    is_gap = np.array([(text.casefold() or "?") in GAP_WORDS for text in column.texts])
    if not (strays := ~is_number & ~is_gap[column.coded[0]]).any():
        return True
    text, example = column.text(strays.argmax()), column.text(is_number.argmax())
    if re.fullmatch(r"[-+]?\d*[.,]\d+", text):
        fix = "Use either decimal points or decimal commas"
    elif is_number.sum() >= 9 * strays.sum() or np.unique(values[is_number]).size > MANY:
        fix = "Correct it, or empty the cell if the value is missing"
    else:
        return False  # codes such as 2, 3, 4 and "5more"
    problem = f"{quote(text)} stands among numbers such as {quote(example)}. {fix}"
    raise column.refusal(f"{problem}, or {leave_out(column.name)}.", text)


def _categories(column: Column) -> list[str | None]:
    """Return the category of each text. Beside empty cells or "?", "NA" is a name and no gap."""
    words_are_names = column.is_nominal or {"", "?"} & set(column.texts)
    gaps = {"", "?"} if words_are_names else GAP_WORDS - {"none", "-", "."}
    names = [None if text.casefold() in gaps else text for text in column.texts]
    filled = list(dict.fromkeys(filter(None, names)))
    amounts = [m for text in filled if (m := _AMOUNT.fullmatch(text)) and (m[1] or m[3])]
    is_measured = len({m[2] for m in amounts}) > MANY or any(not m[2].isdigit() for m in amounts)
    has_unit = len(amounts) > 0.8 * len(filled) and len({m[3] for m in amounts}) <= 3
    if is_measured and has_unit and not column.is_nominal:
        text, problem = amounts[0][0], "is a number with a unit. Save plain numbers"
    elif len(filled) > max(MANY, 0.9 * len(column.cells)):
        text, problem = filled[0], "is one of ever new texts, like ids, dates or notes. Recode it"
    else:
        return names
    raise column.refusal(f"{quote(text)} {problem}, or {leave_out(column.name)}.", text)
