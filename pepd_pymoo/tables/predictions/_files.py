"""Finds each member's file, and matches members' names between two sets of rows."""

import re
from collections.abc import Iterable, Sequence
from os import PathLike
from pathlib import Path
from typing import TypeAlias

from pepd_pymoo.tables._messages import listing, quote, refusal

Sources: TypeAlias = str | PathLike[str] | Iterable[str | PathLike[str]]
_SUFFIX = re.compile(r"\.(npy|parquet|(csv|tsv|arff)(\.gz)?)$", re.IGNORECASE)
# These words in a name say which rows a file holds, and not which member made it.
_ROWS = re.compile(r"oof|train|val(id(ation)?)?|test|hold|held|out|pred(iction)?s?|sub(mission)?")


def member_name(file_name: str) -> str:
    return _SUFFIX.sub("", file_name)


def is_array(path: Path) -> bool:
    return path.suffix.lower() == ".npy"


def member_files(sources: Sequence[Path], used: Iterable[Path]) -> dict[str, Path]:
    """Return each member's file by name, without those that are `used` for something else."""
    skipped = {path.resolve() for path in used}
    paths: list[Path] = []
    for source in sources:
        found = _files_in(source) if source.is_dir() else [source]
        unused = [path for path in found if path.resolve() not in skipped]
        paths += unused
        if not unused and source.is_dir():
            problem = "this folder holds no CSV, TSV, Parquet or .npy file of predictions"
            beside = ", other than those of the labels and the selection rows" if found else ""
            raise refusal(source, f"{problem}{beside}.")
    if not paths:
        raise ValueError("sources is empty; give it a table, a folder or a list of files.")
    files: dict[str, Path] = {}
    for name, path in zip(_member_names(paths), paths, strict=True):
        if name in files:
            raise refusal(path, f"{files[name]} is also called {quote(name)}. Rename one.")
        files[name] = path
    return files


def _member_names(paths: Sequence[Path]) -> list[str]:
    """Name members after their files or, if those repeat, after the parts where paths differ."""
    names = [member_name(path.name) for path in paths]
    if len(set(names)) == len(names):
        return names
    split_paths = [Path(member_name(str(path.absolute()))).parts for path in paths]
    shared = set(split_paths[0]).intersection(*split_paths)
    names = []
    for parts in split_paths:
        distinct = [part for part in parts if part not in shared]
        names.append("/".join(distinct) or parts[-1])
    return names


def _files_in(folder: Path) -> list[Path]:
    """Return a folder's tables and arrays or, if it has none, those of its folders."""
    entries = sorted(folder.glob("[!.]*"))
    if files := [path for path in entries if _SUFFIX.search(path.name)]:
        return files
    return [path for entry in entries if entry.is_dir() for path in _files_in(entry)]


def match_names(path: Path, wanted: Iterable[str], found: Iterable[str], what: str) -> list[str]:
    """Return the name in `found` for each one in `wanted`, as "test_knn" is for "oof_knn".

    `path` and `what` are for the message if a name has no match, or several.
    """
    wanted = list(wanted)
    found = list(found)
    if wanted == found:
        return found
    spare = {name: _model_words(name) for name in found if name not in wanted}
    matches: list[str] = []
    for name in wanted:
        alike = [name] if name in found else []
        alike += [other for other, words in spare.items() if words == _model_words(name)]
        if len(alike) > 1:
            problem = f"each of {listing(alike)} could be the member {quote(name)}."
            raise refusal(path, f"{problem} Give only one.")
        if not alike or alike[0] in matches:
            problem = f"it lacks the {what} {quote(name)}, and has {listing(found)}."
            raise refusal(path, f"{problem} Every member needs one.")
        matches += alike
    return matches


def _model_words(name: str) -> list[str]:
    return [word for word in re.split(r"[\W_]", name.lower()) if not _ROWS.fullmatch(word)]
