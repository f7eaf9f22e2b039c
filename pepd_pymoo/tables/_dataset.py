"""A data set: the target, and numeric and categorical features."""

from collections.abc import Iterable
from os import PathLike
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from pepd_pymoo._inputs._headings import loose_spelling
from pepd_pymoo._types import Floats
from pepd_pymoo.tables._column import Column
from pepd_pymoo.tables._labels import GAP_WORDS, has_text, label_array
from pepd_pymoo.tables._numbers import read_numbers
from pepd_pymoo.tables._slips import check_categories, check_not_id, check_texts_among_numbers
from pepd_pymoo.tables._table import Table
from pepd_pymoo.tables._target import target_labels, target_values

if TYPE_CHECKING:
    import pandas as pd


class Dataset(NamedTuple):
    """Features of dtype float64 or category, with NaN where missing, and the target."""

    X: "pd.DataFrame"
    y: np.ndarray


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
        A Parquet file, or a CSV, TSV or ARFF file, which may be gzipped.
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
    truth = table.column(target, "--target")
    columns = table.others(target)
    if regression:
        *numbers, y = read_numbers([*columns, truth])
        y = target_values(truth, y)
    else:
        labels = target_labels(truth)
        y = label_array(labels, has_text(labels))[truth.codes]
        numbers = read_numbers(columns)
    features: dict[str, Floats | pd.Categorical] = {}
    for column, values in zip(columns, numbers, strict=True):
        if not column.is_nominal and _is_numeric(column, values):
            check_not_id(column, values)
            features[column.name] = values
        else:
            features[column.name] = pd.Categorical(_categories(column)).take(column.codes)
    return Dataset(pd.DataFrame(features), y)


def _is_numeric(column: Column, values: Floats) -> bool:
    """Tell whether every cell holds a number or a missing value."""
    is_number = ~np.isnan(values)
    if is_number.all():
        return True
    if not is_number.any():
        return {"", "?", "na", "nan"}.issuperset(map(loose_spelling, column.texts))
    is_gap = np.array([not text or text.casefold() in GAP_WORDS for text in column.texts])
    is_text = ~is_number & ~is_gap[column.codes]
    if not is_text.any():
        return True
    check_texts_among_numbers(column, values, is_text)
    return False


def _categories(column: Column) -> list[str | None]:
    """Return the category of each distinct text, or None for a missing value."""
    gaps = {"", "?"}
    # Where missing values are marked in these ways, a word such as "NA" is a category.
    if not column.is_nominal and gaps.isdisjoint(column.texts):
        gaps = set(GAP_WORDS) - {"none", "-", "."}
    categories = [None if text.casefold() in gaps else text for text in column.texts]
    check_categories(column, list(dict.fromkeys(filter(None, categories))))
    return categories
