"""A column of a file, which can tell where each of its cells stands."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from pepd_pymoo.tables._header import tidy
from pepd_pymoo.tables._messages import TableError, refusal

MAX_DISTINCT = 5_000_000


@dataclass(eq=False)
class Column:
    """The cells of one column. Most readers convert its distinct `texts` and index by `codes`.

    Arrow's arrays pass to NumPy through DLPack, since `to_numpy` would load pandas.
    """

    path: Path
    name: str
    place: str  # for messages, as in "column 3 ('age')"
    cells: pa.ChunkedArray
    locate: Callable[[int], str]  # turns a row's index into a place, such as "line 12"
    separator: str = ","
    is_nominal: bool = False  # whether the file declares the categories, as ARFF does

    @cached_property
    def _encoded(self) -> tuple[NDArray[np.integer], pa.Array]:
        encoded = self.cells.combine_chunks().dictionary_encode()
        dtype = np.min_scalar_type(len(encoded.dictionary))
        return np.from_dlpack(encoded.indices).astype(dtype), encoded.dictionary

    @property
    def distinct(self) -> pa.Array:
        """The distinct cells, in order of appearance."""
        return self._encoded[1]

    @property
    def codes(self) -> NDArray[np.integer]:
        """Each row's index into `distinct` and `texts`."""
        return self._encoded[0]

    @cached_property
    def texts(self) -> list[str]:
        """The distinct cells as tidied text."""
        if len(self.distinct) > MAX_DISTINCT:
            raise self.refusal(f"it passes the limit of {MAX_DISTINCT:,} different texts.")
        return [tidy(str(cell)) for cell in self.distinct.to_pylist()]

    def text(self, row: int | np.integer) -> str:
        return tidy(str(self.cells[int(row)].as_py()))

    def row_texts(self) -> NDArray[np.object_]:
        return np.array(self.texts, object)[self.codes]

    def take(self, rows: NDArray[np.integer]) -> Self:
        """Return these rows, which keep their places in the file."""
        cells = self.cells.take(rows)
        return replace(self, cells=cells, locate=lambda row: self.locate(int(rows[row])))

    def refusal(self, problem: str, at: int | np.integer | str | None = None) -> TableError:
        """Return an error about the column, about a row, or about the first cell with a text."""
        if isinstance(at, str):
            at = (self.codes == self.texts.index(at)).argmax()
        row = [] if at is None else [self.locate(int(at))]
        return refusal(self.path, problem, *row, self.place)
