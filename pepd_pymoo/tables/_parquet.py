"""The columns of a Parquet file."""

from pathlib import Path

import numpy as np
import pyarrow as pa

from pepd_pymoo.tables._header import tidy
from pepd_pymoo.tables._messages import refusal
from pepd_pymoo.tables._text import MAX_CELLS, check_limit


def read_parquet(path: Path) -> tuple[list[str], list[pa.ChunkedArray]]:
    """Return the names and the cells. Floats stay numbers, and all else becomes text."""
    from pyarrow.parquet import ParquetFile

    try:
        with ParquetFile(path) as file:
            n_cells = file.metadata.num_rows * file.metadata.num_columns
            check_limit(path, n_cells, MAX_CELLS, "cells")
            table = file.read()
        for index in (table.schema.pandas_metadata or {}).get("index_columns", ()):
            if isinstance(index, dict) and index["name"]:  # pandas saves a range by its ends.
                ids = np.arange(index["start"], index["stop"], index["step"])
                table = table.append_column(str(index["name"]), [ids])
        cells = list(map(_as_floats_or_text, table.columns))
    except (OSError, pa.ArrowException) as error:
        problem = f"cannot be read ({error}). Save a table with one number or text in each cell."
        raise refusal(path, problem) from None
    if not table.num_rows:
        raise refusal(path, "the table has no rows.")
    # pandas makes up this name for an index that has none.
    names = ["" if name == "__index_level_0__" else tidy(name) for name in table.column_names]
    return names, cells


def _as_floats_or_text(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    if pa.types.is_floating(cells.type):
        return cells.cast(pa.float64()).fill_null(np.nan)
    return cells.cast(pa.string()).fill_null("")
