"""Read the files in turn, and join them into one set of predictions."""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from string import digits
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike, NDArray

from pepd_pymoo._checks import check_choice
from pepd_pymoo.pool import Pool
from pepd_pymoo.pool._capacity import MAX_MEMBERS
from pepd_pymoo.tables._labels import Label
from pepd_pymoo.tables._messages import quote, refusal
from pepd_pymoo.tables._numbers import MANY, Numbers, read_amounts
from pepd_pymoo.tables.predictions._joining import Alignment
from pepd_pymoo.tables.predictions._members import Members, Outputs, classes_of
from pepd_pymoo.tables.predictions._probabilities import file_member, wide_members
from pepd_pymoo.tables.predictions._sources import (
    Roles,
    Sheet,
    Sources,
    counterparts,
    is_array,
    member_files,
)


@dataclass(frozen=True, eq=False)
class ParsedPredictions:
    """What each member predicts for the same rows.

    Attributes
    ----------
    kind : {"labels", "probabilities", "values"}
    outputs : dict of name to ndarray of shape (n_samples,) or (n_samples, n_classes)
        Probabilities have a column per class, except that two classes have only that of the last.
    y : ndarray of shape (n_samples,), or None
    classes : ndarray, or None for values
    ids : list of str, or of tuples of str if several columns make the id; or None
    target : str or None
        The name of the column of true labels.
    files : tuple of Path
        All that were read.
    sample_weight : ndarray of shape (n_samples,), or None
    n_left_out : int
        The number of rows that no member predicts.
    class_columns : tuple of str, or None
        What the files call each class's column, if they agree and do more than number them.
    """

    kind: str
    outputs: Outputs
    y: NDArray[Any] | None
    classes: NDArray[Any] | None
    ids: list[str] | list[tuple[str, ...]] | None
    target: str | None
    files: tuple[Path, ...]
    sample_weight: Numbers | None = None
    n_left_out: int = 0
    class_columns: tuple[str, ...] | None = None

    def pool(self, rows: ArrayLike | None = None) -> Pool:
        """Return the pool of all rows, or of those that the indices or the mask `rows` select."""
        if self.y is None:
            raise ValueError("A pool needs true labels. Give read_predictions a target.")
        chosen = slice(None) if rows is None else np.asarray(rows)
        outputs, y = {name: own[chosen] for name, own in self.outputs.items()}, self.y[chosen]
        weights = None if self.sample_weight is None else self.sample_weight[chosen]
        if self.kind == "probabilities":
            return Pool.from_probabilities(outputs, y, classes=self.classes, sample_weight=weights)
        if self.kind == "values":
            return Pool.from_values(outputs, y, sample_weight=weights)
        return Pool(outputs, y, classes=self.classes, sample_weight=weights)

    def has_rows_of(self, other: Self) -> bool:
        """Tell whether both hold the same targets and predictions, in any order of the rows."""
        ours, theirs = ([np.asarray(each.y), *each.outputs.values()] for each in (self, other))
        if not np.array_equal(np.sort(ours[1], axis=0), np.sort(theirs[1], axis=0)):
            return False  # The first member nearly always tells, before any row is built.
        return sorted(np.column_stack(ours).tolist()) == sorted(np.column_stack(theirs).tolist())


def read_predictions(
    sources: Sources,
    target: str | None = None,
    *,
    labels: str | PathLike[str] | None = None,
    id: str | Iterable[str] | None = None,
    require_id: bool = True,
    sample_weight: str | None = None,
    drop_unpredicted: bool = False,
    ignore: Iterable[str] = (),
    encoding: str = "auto",
    kind: str = "auto",
    positive: Label | None = None,
    like: ParsedPredictions | None = None,
) -> ParsedPredictions:
    """Read members' labels, probabilities or values, or raise a `TableError`.

    Parameters
    ----------
    sources
        One table with a column per member; or a folder or list of tables and .npy files, one per
        member. Probabilities have a column named after each class; for two classes one will do.
    target
        The name of the column of true labels or values.
    labels
        The table or .npy file that holds the target, if `sources` do not. It sets the rows' order.
    id
        The column or columns that join the tables. Without them, rows are matched by position.
    require_id
        If false, a table without the id is matched by position, as an array is.
    sample_weight
        The name of a column of row weights, which stands in the same table as the target.
    drop_unpredicted
        Whether to leave out the rows with a target that no member predicts, instead of refusing.
    ignore, encoding
        As for `read_dataset`.
    kind : {"auto", "labels", "probabilities", "values"}
        "auto" reads fractions as probabilities if the target has two classes or the columns are
        named after classes, and otherwise as values.
    positive
        The class whose probability a single column holds; by default the last in sorted order.
    like
        Predictions for other rows, whose members, kind and classes these must have. Only then may
        the target be absent.

    Examples
    --------
    >>> folder = getfixture("tmp_path")
    >>> _ = (folder / "knn.csv").write_text("id,p\\nb,0.75\\na,0.5\\n")
    >>> _ = (folder / "train.csv").write_text("id,age,y\\na,31,0\\nb,47,1\\n")
    >>> found = read_predictions(folder, "y", labels=folder / "train.csv", id="id")
    >>> found.kind, found.outputs["knn"].tolist(), found.pool().n_samples
    ('probabilities', [0.5, 0.75], 2)
    """
    check_choice("kind", kind, ("auto", "labels", "probabilities", "values"))
    if target is None and labels is None and like is None:
        raise ValueError("Name the column of true labels with target, or their file with labels.")
    paths = list(map(Path, [sources] if isinstance(sources, str | PathLike) else sources))
    labels_path = None if labels is None else Path(labels)
    is_wide = len(paths) == 1 and not paths[0].is_dir() and not is_array(paths[0])
    used = [labels_path] if labels_path else []
    if like and not set(paths) <= set(like.files):  # One folder may hold both sets of rows.
        used += like.files
    files = {"": paths[0]} if is_wide else member_files(paths, used)
    if like and not is_wide:
        place = paths[0] if paths[0].is_dir() else paths[0].parent
        found = counterparts(place, like.outputs, files, "file for")
        files = {name: files[own] for name, own in zip(like.outputs, found, strict=True)}

    _check_count(paths[0], len(files))

    roles = Roles(
        target or (like.target if like else None),
        [id] if isinstance(id, str) else list(dict.fromkeys(id or ())),
        sample_weight,
        [ignore] if isinstance(ignore, str) else list(ignore),
        encoding,
        needs_truth=labels is None and target is not None,
        needs_ids=require_id,
        is_strict=is_wide and like is None,
    )
    # Tables come first, since only they can state the ids and the target.
    leader, *others = sorted(files, key=lambda name: is_array(files[name]))
    labelled = None if labels_path is None else roles.read_labels(labels_path)
    first = roles.read(files[leader])
    has_target = bool(labelled or target)
    if not has_target:  # Test files may have columns for these, often empty.
        first = first._replace(truth=None, weights=None)
    rows = Alignment(first, labelled, drop_unpredicted and has_target)
    truth, weights = rows.kept.truth, rows.kept.weights
    if roles.needs_truth and truth is None:
        raise refusal(first.path, "an array holds no target. Give its file with --labels.")
    if sample_weight is not None and has_target and weights is None:
        problem = f"no column beside the target is called {quote(sample_weight)} (--sample-weight)."
        raise refusal(rows.kept.path, problem)

    if like:
        kind, classes = like.kind, [] if like.classes is None else like.classes.tolist()
    else:
        classes = classes_of(truth, positive) if truth and kind != "values" else []
    members = Members(kind, truth, classes)

    def add(name: str, sheet: Sheet) -> None:
        sheet, order = rows.find(sheet)
        members.add({name: file_member(sheet.columns, members.classes)}, order, is_wide)

    with rows.blaming_extra_columns():
        if is_wide:
            first, order = rows.find(first)
            own = wide_members(first.columns, [] if kind == "labels" else classes)
            names = list(like.outputs if like else own)
            _check_count(first.path, len(names))
            found = counterparts(first.path, names, own, "column")
            own = {name: own[match] for name, match in zip(names, found, strict=True)}
            members.add(own, order, is_wide)
        else:
            names = list(files)
            add(leader, first)  # It settles the ids and classes, so the others can run together.
            with ThreadPoolExecutor(pa.cpu_count()) as threads:
                list(threads.map(lambda name: add(name, roles.read(files[name])), others))

        kind, outputs, y, all_classes = members.close()
    outputs = {name: outputs[name] for name in names}
    if y is not None and kind != "labels":
        _check_not_filler(paths[0], outputs, y)
    parts = [part.row_texts().tolist() for part in rows.kept.ids]
    headers = [own for own in members.headers if any(name.strip(digits) for name in own)]
    return ParsedPredictions(
        kind,
        outputs,
        y,
        all_classes,
        list(zip(*parts, strict=True)) if len(parts) > 1 else next(iter(parts), None),
        roles.target,
        (*files.values(), *filter(None, [labels_path])),
        read_amounts(weights, "weight") if weights else None,
        rows.n_left_out,
        headers[0] if len(headers) == 1 else None,
    )


def _check_not_filler(place: Path, outputs: Outputs, y: NDArray[Any]) -> None:
    """Refuse the zeros that remain of `np.zeros` in a first block that was never predicted."""
    is_zero = np.logical_and.reduce([own == 0 for own in outputs.values() if own.ndim == 1])
    n = int(np.sum(is_zero))
    if len(outputs) > 1 and MANY < n < y.size and is_zero[:n].all() and (y[:n] != y[0]).any():
        problem = f"every member gives 0 for the first {n:,} rows and for no other."
        fix = "If they were never predicted, save them as NaN; if they were, shuffle the rows."
        raise refusal(place, f"{problem} {fix}")


def _check_count(place: Path, n_members: int) -> None:
    if n_members > MAX_MEMBERS:
        problem = f"there are {n_members:,} members; the limit is {MAX_MEMBERS:,}."
        raise refusal(place, f"{problem} Prune them in groups, then prune those that remain.")


class Votes(NamedTuple):
    """The arguments of `Pool`: each member's labels by name, and the true labels."""

    predictions: Outputs
    y: NDArray[Any]


def read_votes(
    path: str | PathLike[str], target: str, *, ignore: Iterable[str] = (), encoding: str = "auto"
) -> Votes:
    """Read a table of predicted labels, so that ``Pool(*votes)`` is its pool."""
    found = read_predictions(path, target, ignore=ignore, encoding=encoding, kind="labels")
    return Votes(found.outputs, np.asarray(found.y))
