"""Read the files in turn, and join them into one set of predictions."""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from os import PathLike
from pathlib import Path
from string import digits
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from pepd_pymoo._checks import check_choice
from pepd_pymoo.pool._capacity import check_member_limit
from pepd_pymoo.tables._labels import Label
from pepd_pymoo.tables._messages import TableError, quote, refusal
from pepd_pymoo.tables._numbers import read_non_negative
from pepd_pymoo.tables._slips import check_not_filler
from pepd_pymoo.tables.predictions._files import Sources, is_array, match_names, member_files
from pepd_pymoo.tables.predictions._joining import Alignment
from pepd_pymoo.tables.predictions._members import Members, Outputs, classes_of
from pepd_pymoo.tables.predictions._parsed import ParsedPredictions
from pepd_pymoo.tables.predictions._probabilities import file_member, wide_members
from pepd_pymoo.tables.predictions._sheet import Sheet, SheetReader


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
    if isinstance(sources, str | PathLike):
        sources = [sources]
    paths = list(map(Path, sources))
    labels_path = None if labels is None else Path(labels)
    is_wide = len(paths) == 1 and not paths[0].is_dir() and not is_array(paths[0])
    files = {"": paths[0]} if is_wide else _find_files(paths, labels_path, like)
    reader = SheetReader(
        target=target or (like.target if like else None),
        ids=[id] if isinstance(id, str) else list(dict.fromkeys(id or ())),
        weights=sample_weight,
        ignore=[ignore] if isinstance(ignore, str) else list(ignore),
        encoding=encoding,
        needs_truth=labels is None and target is not None,
        needs_ids=require_id,
        is_strict=is_wide and like is None,
    )
    # Tables come first, since only they can state the ids and the target.
    first_name, *other_names = sorted(files, key=lambda name: is_array(files[name]))
    has_target = bool(labels_path or target)
    first, rows = _read_first(reader, files[first_name], labels_path, has_target, drop_unpredicted)
    members = _new_members(rows.kept, kind, positive, like)
    try:
        if is_wide:
            names = _add_wide_table(members, rows, first, like)
        else:
            names = list(files)
            _add_file(members, rows, first_name, first)  # It settles the ids and the classes.
            _add_files(members, rows, reader, {name: files[name] for name in other_names})
        contents = members.finish()
    except TableError:
        rows.check_extra_columns()  # Such a column is the more likely cause.
        raise

    outputs = {name: contents.outputs[name] for name in names}
    if contents.y is not None and contents.kind != "labels":
        check_not_filler(paths[0], outputs, contents.y)
    weights = rows.kept.weights
    return ParsedPredictions(
        kind=contents.kind,
        outputs=outputs,
        y=contents.y,
        classes=contents.classes,
        ids=_ids(rows.kept),
        target=reader.target,
        files=(*files.values(), *filter(None, [labels_path])),
        sample_weight=read_non_negative(weights, "weight") if weights else None,
        n_left_out=rows.n_left_out,
        class_columns=_class_columns(members),
    )


def _find_files(
    paths: list[Path], labels: Path | None, like: ParsedPredictions | None
) -> dict[str, Path]:
    """Return each member's file, under the name that the member has in `like` if that is given."""
    used = [labels] if labels else []
    if like and not set(paths) <= set(like.files):  # One folder may hold both sets of rows.
        used += like.files
    files = member_files(paths, used)
    if like:
        folder = paths[0] if paths[0].is_dir() else paths[0].parent
        matches = match_names(folder, like.outputs, files, "file for")
        files = {name: files[match] for name, match in zip(like.outputs, matches, strict=True)}
    _check_count(paths[0], len(files))
    return files


def _read_first(
    reader: SheetReader, path: Path, labels: Path | None, has_target: bool, may_drop: bool
) -> tuple[Sheet, Alignment]:
    """Read the first file of predictions and any file of labels, which together fix the rows."""
    labelled = None if labels is None else reader.read_labels(labels)
    first = reader.read(path)
    if not has_target:  # Test files may have columns for these, often empty.
        first = first._replace(truth=None, weights=None)
    rows = Alignment(first, labelled, may_drop and has_target)
    if reader.needs_truth and rows.kept.truth is None:
        raise refusal(path, "an array holds no target. Give its file with --labels.")
    if reader.weights is not None and has_target and rows.kept.weights is None:
        name = quote(reader.weights)
        problem = f"no column beside the target is called {name} (--sample-weight)."
        raise refusal(rows.kept.path, problem)
    return first, rows


def _new_members(
    reference: Sheet, kind: str, positive: Label | None, like: ParsedPredictions | None
) -> Members:
    truth = reference.truth
    if like:
        return Members(like.kind, truth, [] if like.classes is None else like.classes.tolist())
    classes = classes_of(truth, positive) if truth and kind != "values" else []
    return Members(kind, truth, classes)


def _add_wide_table(
    members: Members, rows: Alignment, sheet: Sheet, like: ParsedPredictions | None
) -> list[str]:
    """Add the members in a table of them all, and return their names."""
    sheet, order = rows.align(sheet)
    found = wide_members(sheet.columns, [] if members.kind == "labels" else members.classes)
    names = list(like.outputs if like else found)
    _check_count(sheet.path, len(names))
    matches = match_names(sheet.path, names, found, "column")
    wanted = {name: found[match] for name, match in zip(names, matches, strict=True)}
    members.add(wanted, order, is_wide=True)
    return names


def _add_file(members: Members, rows: Alignment, name: str, sheet: Sheet) -> None:
    sheet, order = rows.align(sheet)
    members.add({name: file_member(sheet.columns, members.classes)}, order, is_wide=False)


def _add_files(
    members: Members, rows: Alignment, reader: SheetReader, files: dict[str, Path]
) -> None:
    """Read and add a member from each file, several at a time."""

    def add(name: str) -> None:
        _add_file(members, rows, name, reader.read(files[name]))

    with ThreadPoolExecutor(pa.cpu_count()) as threads:
        list(threads.map(add, files))


def _ids(sheet: Sheet) -> list[str] | list[tuple[str, ...]] | None:
    parts = [part.row_texts().tolist() for part in sheet.ids]
    if len(parts) > 1:
        return list(zip(*parts, strict=True))
    return parts[0] if parts else None


def _class_columns(members: Members) -> tuple[str, ...] | None:
    named = [header for header in members.headers if any(name.strip(digits) for name in header)]
    return named[0] if len(named) == 1 else None


def _check_count(path: Path, n_members: int) -> None:
    try:
        check_member_limit("it", n_members)
    except ValueError as error:
        raise refusal(path, str(error)) from None


class Votes(NamedTuple):
    """The arguments of `Pool`: each member's labels by name, and the true labels."""

    predictions: Outputs
    y: np.ndarray


def read_votes(
    path: str | PathLike[str], target: str, *, ignore: Iterable[str] = (), encoding: str = "auto"
) -> Votes:
    """Read a table of predicted labels, so that ``Pool(*votes)`` is its pool."""
    found = read_predictions(path, target, ignore=ignore, encoding=encoding, kind="labels")
    return Votes(found.outputs, np.asarray(found.y))
