"""Where a problem's rows come from: a file, scikit-learn or OpenML."""

import hashlib
import json
import re
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from http.client import HTTPException
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from pydantic import Field, PositiveInt, ValidationInfo, field_validator, model_validator
from sklearn import datasets

from pepd_pymoo._checks import check_choice
from pepd_pymoo.study._definition import Definition, RelativePath
from pepd_pymoo.tables import TableError, column_names, read_dataset

BUNDLED: dict[str, Callable[..., tuple[pd.DataFrame, pd.Series]]] = {
    "breast_cancer": datasets.load_breast_cancer,
    "diabetes": datasets.load_diabetes,
    "digits": datasets.load_digits,
    "iris": datasets.load_iris,
    "wine": datasets.load_wine,
}
# A target with more distinct whole numbers, one of them in fewer rows, may be a quantity.
MANY_CLASSES = 20
RARE = 5
_COPIES = ("csv", "tsv", "arff", "csv.gz", "tsv.gz", "arff.gz")


class HashedData(NamedTuple):
    """Features of dtype float64 or category, the target, and a hash of both.

    The target is of floats for regression, and else of integers or text.
    """

    X: pd.DataFrame
    y: np.ndarray
    digest: str

    @property
    def is_regression(self) -> bool:
        return self.y.dtype == float

    @property
    def strata(self) -> np.ndarray:
        return np.zeros(len(self.y)) if self.is_regression else self.y

    @property
    def about(self) -> str:
        target = "a numeric target" if self.is_regression else f"{len(set(self.y))} classes"
        return (
            f"Read {len(self.y):,} rows with {target} and {self.X.shape[1]:,} features "
            f"({(self.X.dtypes == 'category').sum()} categorical)"
        )


class Data(Definition):
    """The ``[data]`` table of a problem."""

    file: RelativePath | None = None
    sklearn: str | None = None
    openml: PositiveInt | None = None
    name: str = Field(default="", validate_default=True)
    target: str | None = None
    local_target: str | None = None
    ignore: list[str] = Field(default_factory=list)
    encoding: str = "auto"
    regression: bool | None = None  # by default, whether the target has fractions

    @field_validator("sklearn")
    @classmethod
    def _is_bundled(cls, name: str | None) -> str | None:
        if name is not None:
            check_choice("it", name, BUNDLED)
        return name

    @field_validator("name")
    @classmethod
    def _named_after_source(cls, name: str, info: ValidationInfo) -> str:
        if file := info.data.get("file"):
            return name or Path(file.name.removesuffix(".gz")).stem
        return name or info.data.get("sklearn") or f"openml-{info.data.get('openml')}"

    @model_validator(mode="after")
    def _check_source(self) -> Self:
        if [self.file, self.sklearn, self.openml].count(None) != 2:
            raise ValueError("give exactly one of the keys file, sklearn and openml.")
        if self.file and self.target is None:
            raise ValueError("a file needs the key target, which names the column to predict.")
        if self.sklearn and self.target is not None:
            raise ValueError("scikit-learn's sets have a fixed target. Remove the key target.")
        if self.local_target is not None and not self.openml:
            raise ValueError("local_target is for the local copy of an OpenML set. Use target.")
        return self

    def load(self, folder: Path | None) -> HashedData:
        """Read the rows. A file in `folder` with the set's name stands in for OpenML."""
        if self.sklearn:
            return self._from_frame(*BUNDLED[self.sklearn](return_X_y=True, as_frame=True))
        if self.file and self.target is not None:
            return self._read(self.file, self.target, self.ignore)
        copies = [folder / f"{self.name}.{kind}" for kind in _COPIES] if folder else []
        if copy := next(filter(Path.exists, copies), None):
            return self._read_copy(copy)
        return self._from_frame(*self._fetch())

    def _read(self, file: Path, target: str, ignore: list[str]) -> HashedData:
        read = partial(read_dataset, file, target, ignore=ignore, encoding=self.encoding)
        try:
            return self._dataset(*read(regression=bool(self.regression)))
        except TableError:
            if self.regression is None:  # Fractions are refused as classes.
                with suppress(TableError):
                    X, y = read(regression=True)
                    if (y % 1).any():
                        return self._dataset(X, y)
            raise

    def _dataset(self, X: pd.DataFrame, y: np.ndarray) -> HashedData:
        counts = np.unique(y, return_counts=True)[1] if y.dtype.kind == "i" else np.empty(0)
        if self.regression is None and len(counts) > MANY_CLASSES and counts.min() < RARE:
            raise ValueError(
                f"the target has {len(counts):,} different whole numbers, some of them rare, so it "
                "may be a quantity. Say which: --regression or --classification, or in a "
                "definition, regression = true or false."
            )
        return HashedData(X, y, _digest(X, y))

    def _read_copy(self, file: Path) -> HashedData:
        """Read a copy with OpenML's own column names, such as "class:" and "ID", or tidier ones."""
        columns = {_simplified(name): name for name in column_names(file, encoding=self.encoding)}
        usual = [name for name in (self.target, "class", "target") if name]
        found = (columns[name] for name in map(_simplified, usual) if name in columns)
        row_ids = [columns["id"]] if "id" in columns else []  # which a download leaves out too
        return self._read(file, self.local_target or next(found, usual[0]), self.ignore + row_ids)

    def _fetch(self) -> tuple[pd.DataFrame, object]:
        try:
            return datasets.fetch_openml(
                data_id=self.openml,
                target_column=self.target or "default-target",
                return_X_y=True,
                as_frame=True,
                parser="liac-arff",  # the other one fails on classes such as {0,1} with pandas 3
            )
        except KeyError:
            raise ValueError(f"OpenML set {self.openml} has no column {self.target!r}.") from None
        except (OSError, ValueError, EOFError, HTTPException, zlib.error) as error:
            raise ValueError(
                f"OpenML set {self.openml} could not be fetched whole ({error}). Try again, or "
                f"give --data a folder that holds {self.name}.csv."
            ) from None

    def _from_frame(self, X: pd.DataFrame, target: object) -> HashedData:
        if unknown := [name for name in self.ignore if name not in X]:
            raise ValueError(f"ignore names {unknown[0]!r}, which is not among the features.")
        X = X.drop(columns=self.ignore)
        is_numeric = pd.api.types.is_numeric_dtype
        X = X.astype({name: "float64" if is_numeric(X[name]) else "category" for name in X})
        regression = True if self.sklearn == "diabetes" else self.regression
        return self._dataset(X.replace([np.inf, -np.inf], np.nan), _target(target, regression))


def _simplified(name: str) -> str:
    return re.sub(r"\W", "", name).casefold()


def _target(target: object, regression: bool | None) -> np.ndarray:
    if not isinstance(target, pd.Series):
        raise ValueError("the set has no single target. Name the column to predict in target.")
    if n_missing := target.isna().sum():
        raise ValueError(f"the target {target.name!r} is missing in {n_missing} of the rows.")
    if regression:
        return target.to_numpy(np.float64)
    if not pd.api.types.is_numeric_dtype(target):
        return target.astype(str).to_numpy(object)
    if not (target % 1).any():
        return target.to_numpy(np.int64)
    if regression is False:
        raise ValueError(f"the target {target.name!r} holds measurements, not classes.")
    return target.to_numpy(np.float64)


def _digest(X: pd.DataFrame, y: np.ndarray) -> str:
    """Hash all that training depends on. Column names and the file's format are left out."""
    digest = hashlib.sha256(json.dumps(y.tolist()).encode())
    for _, column in X.items():
        if column.dtype == "category":
            digest.update(json.dumps(list(map(str, column.cat.categories))).encode())
            column = column.cat.codes
        digest.update(column.to_numpy("<f8").tobytes())
    return digest.hexdigest()
