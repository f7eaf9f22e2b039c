"""The division of a problem's rows into training, validation and test rows."""

from typing import Annotated, NamedTuple, Self

import numpy as np
from pydantic import Field, model_validator

from pepd_pymoo._strata import stratified_order
from pepd_pymoo._types import Index
from pepd_pymoo.study._definition import Definition

Share = Annotated[float, Field(gt=0, lt=1)]


class Parts(NamedTuple):
    """The row numbers of each part, in rising order."""

    train: Index
    validation: Index
    test: Index


class Split(Definition):
    """The ``[split]`` table of a problem. Training gets the rows that remain."""

    validation: Share = 0.2
    test: Share = 0.2
    folds: Annotated[int, Field(ge=2)] | None = None
    stratify: bool = True

    @model_validator(mode="after")
    def _test_agrees_with_folds(self) -> Self:
        if self.folds and "test" in self.model_fields_set and self.test != 1 / self.folds:
            raise ValueError("each of the folds is the test rows in turn. Remove the key test.")
        return self

    def completed(self, trains: bool) -> Self:
        """Fill in the shares that follow from the others. Stored predictions need no training."""
        test = self.test
        validation = self.validation
        given = self.model_fields_set
        if self.folds:
            test = 1 / self.folds
        elif not trains and "test" not in given:
            test = 1 - validation if "validation" in given else 0.5
        if not trains and "validation" not in given:
            validation = 1 - test
        if trains and validation + test >= 1:
            raise ValueError("validation and test must add up to less than 1.")
        if not trains and not np.isclose(validation + test, 1):
            raise ValueError("with nothing to train, validation and test must add up to 1.")
        return self.model_copy(update={"validation": validation, "test": test})

    def sizes(self, strata: np.ndarray) -> tuple[int, int, int]:
        """Return the number of rows in each part. Folds may have one test row more."""
        n_rows = len(strata)
        n_test = n_rows // self.folds if self.folds else round(self.test * n_rows)
        n_validation = round(self.validation * n_rows) if self._trains else n_rows - n_test
        n_train = n_rows - n_validation - n_test
        if min(n_validation, n_test) < 1 or (self._trains and n_train < len(np.unique(strata))):
            raise ValueError(
                f"{n_rows} rows are too few. They give {n_train} for training, {n_validation} for "
                f"validation and {n_test} for testing; the last two need a row each, and training "
                "needs one for each class."
            )
        return n_train, n_validation, n_test

    def draw(self, strata: np.ndarray, rng: np.random.Generator, fold: int = 0) -> Parts:
        """Divide the rows at random. Equal generators give the folds of one partition."""
        _, n_validation, n_test = self.sizes(strata)
        order = self._order(strata, rng)
        if self.folds:
            test = np.array_split(order, self.folds)[fold]
            rest = np.setdiff1d(order, test)
            rest = rest[self._order(strata[rest], rng)]
        else:
            rest, test = np.split(order, [-n_test])
        train, validation = np.split(rest, [-n_validation])
        return Parts(np.sort(train), np.sort(validation), np.sort(test))

    @property
    def _trains(self) -> bool:
        return not np.isclose(self.validation + self.test, 1)

    def _order(self, strata: np.ndarray, rng: np.random.Generator) -> Index:
        order = stratified_order(strata, rng)
        if not self.stratify:
            rng.shuffle(order[len(np.unique(strata)) :])  # training still gets every class
        return order
