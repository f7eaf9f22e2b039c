"""A data set in the forms that learners take, each built once per split."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from pepd_pymoo._types import Floats, Index
from pepd_pymoo.study.problem._weka import WekaRows

MAX_CATEGORIES = 50  # The rarest share a column, so that one feature cannot exhaust the memory.


class Matrix(NamedTuple):
    """Finite numbers for every row, and the feature that each column comes from."""

    values: Floats
    origins: Index


class EncodedData:
    """All rows of a data set, encoded by what the `train` rows alone show."""

    def __init__(self, X: pd.DataFrame, y: np.ndarray, train: Index) -> None:
        self.X = X
        self.y = y
        self.train = train
        self.row_numbers = np.arange(len(y))[:, None]
        self.is_regression = y.dtype == float
        self.classes, codes = np.unique(y, return_inverse=True)
        self.truth = y if self.is_regression else codes

    @cached_property
    def matrix(self) -> Matrix:
        """Numbers imputed and standardised; categories one-hot, with missing as one of them."""
        numbers = self.X.select_dtypes("number")
        if numbers.size:  # all at once, since each call of scikit-learn has a high fixed cost
            imputer = SimpleImputer(strategy="median", keep_empty_features=True)
            scaled = self._encode(make_pipeline(imputer, StandardScaler()), numbers)
            numbers = pd.DataFrame(scaled, columns=numbers.columns)
        one_hot = OneHotEncoder(
            handle_unknown="ignore", max_categories=MAX_CATEGORIES, sparse_output=False
        )
        blocks = [
            numbers[name].to_numpy()[:, None]
            if name in numbers
            else self._encode(one_hot, column.cat.codes.to_frame())
            for name, column in self.X.items()
        ]
        widths = [block.shape[1] for block in blocks]
        return Matrix(np.hstack(blocks), np.arange(len(blocks)).repeat(widths))

    @cached_property
    def weka(self) -> WekaRows:
        """The rows with their nominal columns and missing values intact."""
        return WekaRows(self.X, self.truth, self.train)

    def _encode(self, encoder: BaseEstimator, columns: pd.DataFrame) -> Floats:
        values = columns.to_numpy()
        return encoder.fit(np.asfortranarray(values[self.train])).transform(values)
