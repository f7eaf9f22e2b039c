"""The files that hold predictions: which they are, and what their columns stand for."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from pepd_pymoo.tables._column import Column
from pepd_pymoo.tables._labels import as_label
from pepd_pymoo.tables._messages import listing, quote, refusal
from pepd_pymoo.tables._table import Table
from pepd_pymoo.tables._text import MAX_CELLS

Sources: TypeAlias = str | PathLike[str] | Iterable[str | PathLike[str]]
_SUFFIX = re.compile(r"\.(npy|parquet|(csv|tsv|arff)(\.gz)?)$", re.IGNORECASE)
_SCORE = re.compile(r"[-+]?\d*\.\d+([eE][-+]?\d+)?")  # a cell from np.savetxt, and no name
_ROLE = re.compile(r"oof|train|val(id(ation)?)?|test|hold|held|out|pred(iction)?s?|sub(mission)?")


class Sheet(NamedTuple):
    """What one file holds: predictions, and perhaps the rows' ids, true labels and weights."""

    path: Path
    columns: list[Column]
    ids: Sequence[Column] = ()
    truth: Column | None = None
    weights: Column | None = None

    @property
    def n_rows(self) -> int:
        return len((self.truth or self.columns[0]).cells)

    def key(self) -> Column | None:
        """Return the id, or one column that stands for all of its parts."""
        if len(self.ids) < 2:
            return next(iter(self.ids), None)
        parts = []
        for part in self.ids:
            spelt = {text: text if (own := as_label(text)) is None else own for text in part.texts}
            parts.append(map(spelt.get, part.row_texts()))
        cells = pa.chunked_array([list(map(str, zip(*parts, strict=True)))])
        return replace(self.ids[0], cells=cells, place=" and ".join(own.place for own in self.ids))

    def take(self, rows: NDArray[np.integer]) -> "Sheet":
        columns, ids = ([own.take(rows) for own in part] for part in (self.columns, self.ids))
        truth, weights = (own and own.take(rows) for own in (self.truth, self.weights))
        return Sheet(self.path, columns, ids, truth, weights)


def member_name(file_name: str) -> str:
    return _SUFFIX.sub("", file_name)


def is_array(path: Path) -> bool:
    return path.suffix.lower() == ".npy"


def member_files(sources: Sequence[Path], used: Iterable[Path]) -> dict[str, Path]:
    """Return each member's file by name, without those that are `used` for something else."""
    skipped, paths = {path.resolve() for path in used}, list[Path]()
    for source in sources:
        found = _files_in(source) if source.is_dir() else [source]
        paths += (unused := [path for path in found if path.resolve() not in skipped])
        if not unused and source.is_dir():
            problem = "this folder holds no CSV, TSV, Parquet or .npy file of predictions"
            beside = ", other than those of the labels and the selection rows" if found else ""
            raise refusal(source, f"{problem}{beside}.")
    if not paths:
        raise ValueError("sources is empty; give it a table, a folder or a list of files.")
    names = [member_name(path.name) for path in paths]
    if len(set(names)) < len(names):  # Then the parts in which the paths differ name them.
        parts = [Path(member_name(str(path.absolute()))).parts for path in paths]
        shared = set(parts[0]).intersection(*parts)
        names = ["/".join(part for part in own if part not in shared) or own[-1] for own in parts]
    files: dict[str, Path] = {}
    for name, path in zip(names, paths, strict=True):
        if name in files:
            raise refusal(path, f"{files[name]} is also called {quote(name)}. Rename one.")
        files[name] = path
    return files


def _files_in(folder: Path) -> list[Path]:
    """Return a folder's tables and arrays or, if it has none, those of its folders."""
    entries = sorted(folder.glob("[!.]*"))
    own = [path for path in entries if _SUFFIX.search(path.name)]
    return own or [path for entry in entries if entry.is_dir() for path in _files_in(entry)]


def counterparts(place: Path, wanted: Iterable[str], found: Iterable[str], what: str) -> list[str]:
    """Return the name in `found` for each one in `wanted`, as "test_knn" is for "oof_knn"."""

    def model(name: str) -> tuple[str, ...]:
        return tuple(word for word in re.split(r"[\W_]", name.lower()) if not _ROLE.fullmatch(word))

    wanted, found, matches = list(wanted), list(found), list[str]()
    if wanted == found:
        return found
    spare = {name: model(name) for name in found if name not in wanted}
    for name in wanted:
        alike = [name] * (name in found) + [own for own in spare if spare[own] == model(name)]
        if len(alike) > 1:
            raise refusal(place, f"each of {listing(alike)} may continue {quote(name)}. Give one.")
        if not alike or alike[0] in matches:
            problem = f"it lacks the {what} {quote(name)}, and has {listing(found)}."
            raise refusal(place, f"{problem} Every member needs one.")
        matches += alike
    return matches


def read_array(path: Path) -> list[Column]:
    """Return the columns of a .npy file."""
    try:
        array = np.lib.format.open_memmap(path, "r")  # which never unpickles
    except (OSError, ValueError) as error:
        problem = f"cannot be read ({getattr(error, 'strerror', '') or error}). Save an array of"
        raise refusal(path, f"{problem} numbers or of dtype str with np.save.") from None
    is_table = array.ndim in (1, 2) and 0 < array.size <= MAX_CELLS and array[0].size <= 10_000
    if not is_table or array.dtype.kind not in "biufSU":
        problem = f"it holds {array.dtype} in shape {array.shape}, not a row for each prediction"
        raise refusal(path, f"{problem}, within the limit of {MAX_CELLS:,} cells.")
    dtype = {"f": np.float64, "S": np.str_, "U": np.str_}.get(array.dtype.kind, np.int64)
    return [
        Column(path, "", f"column {at}", pa.chunked_array([cells.astype(dtype)]), "row {}".format)
        for at, cells in enumerate(np.asarray(array).reshape(len(array), -1).T)
    ]


class Roles(NamedTuple):
    """The roles of the columns. If strict, every ignored one must be there."""

    target: str | None
    ids: list[str]
    weights: str | None
    ignore: list[str]
    encoding: str
    needs_truth: bool
    needs_ids: bool
    is_strict: bool

    def read_labels(self, path: Path) -> Sheet:
        if is_array(path):
            truth, *others = read_array(path)
            if others:
                raise refusal(path, f"it has {len(others) + 1} columns; the target needs one.")
            return Sheet(path, [], (), truth)
        if self.target is None:
            raise refusal(path, "name its column of true labels with --target.")
        table = Table(path, self.target, (), self.encoding)
        truth = table.column(self.target, "--target")
        return Sheet(path, [], self._ids(table), truth, self._weights(table))

    def read(self, path: Path) -> Sheet:
        if is_array(path):
            return Sheet(path, read_array(path))
        key = self.target if self.needs_truth else next(iter(self.ids), None)
        table = Table(path, key, self.ignore, self.encoding)
        ids, weights, truth = self._ids(table), self._weights(table), None
        if not (ids or self.is_strict):
            if not self.needs_truth and any(map(_SCORE.fullmatch, table.header.names)):
                return Sheet(path, table.without_header())
            if table.header.names[:1] == [""] and "" not in self.ignore:
                fix = "Join the files by it with --id '', or leave it out with --ignore ''."
                raise refusal(path, f"the first column has no name, like a saved index. {fix}")
        if not self.is_strict:
            table.ignore = [name for name in self.ignore if not name or table.header.find(name)]
        used = [column.name for column in (*ids, weights) if column]
        if self.target is not None and (self.needs_truth or table.header.find(self.target)):
            truth = table.column(self.target, "--target; give --labels if another file has it")
        # A submission calls its only prediction after the target.
        if truth and (self.needs_truth or len(table.others(*used)) > 1):
            return Sheet(path, table.others(*used, truth.name), ids, truth, weights)
        return Sheet(path, table.others(*used), ids, None, weights)

    def _ids(self, table: Table) -> list[Column]:
        if not self.needs_ids and not any(map(table.header.find, self.ids)):
            return []
        return [table.column(name, "--id") for name in self.ids]

    def _weights(self, table: Table) -> Column | None:
        if self.weights is None or not table.header.find(self.weights):
            return None
        return table.column(self.weights, "--sample-weight")
