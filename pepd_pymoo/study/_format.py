"""How a study is stored. Every later release must read it: see docs/guide/study-store.md."""

import hashlib
import json
import re
from collections.abc import Collection
from pathlib import Path
from typing import Any

from pepd_pymoo.objectives import ERRORS, OBJECTIVES

FORMAT = "pepd-study"
VERSION = 2
INDEX = "store/study.json"
OWN_RULE = "own rule"  # the objective of a baseline
# The errors that lie in [0, 1] on any data, so that means over problems make sense.
SHARES = tuple(name for name, row in ERRORS.items() if row.fitting and row.fitting.worst == 1)
EXACT = "exact"
BEST_KNOWN = "best known"

LABEL_COLUMNS = ("problem", "dataset", "pool", "algorithm", "seed", "fold")
TEXT_COLUMNS = ("status", "message", "objective", "budget")
_SCORES = ("size", "g", "validation_error", "test_error")
_OPTIONAL_SCORES = ("cost", "diversity", "margin")
NUMBER_COLUMNS = (
    "n_eval",
    "seconds",
    "train_seconds",
    "n_members",
    "max_size",
    *_SCORES,
    "entropy",
    "test_entropy",
    "hypervolume",
    "test_hypervolume",
    "igd_plus",
    "pool_test_error",
    *_OPTIONAL_SCORES,
)
JUDGING_COLUMNS = (
    "error",
    "judged_on",
    "weighted",
    "igd_reference",
    "diversity_measure",
    "minimised_as_judged",
)
RUN_COLUMNS = LABEL_COLUMNS + TEXT_COLUMNS + NUMBER_COLUMNS + JUDGING_COLUMNS
FRONT_COLUMNS = (*_SCORES, "chosen", "members", "weights", *_OPTIONAL_SCORES)
TRACE_COLUMNS = ("n_eval", "seconds", "hypervolume")
_OTHER_KEYS = ("points", "penalties", "own_measures", "key", "x", "split")  # used in passing

Record = dict[str, Any]


class DamagedError(ValueError):
    """A file of the store is cut short, garbled, or somebody else's."""

    def __init__(self, path: Path) -> None:
        super().__init__(f"{path} is damaged. Repeat the study's command, which makes it again.")


def further_columns(judged_on: str) -> dict[str, str]:
    """Return a column for each objective that names a measure, such as "brier" but not "g"."""
    return {name: unused_column(name) for name in judged_on.split(", ") if name not in OBJECTIVES}


def unused_column(name: str, taken: Collection[str] = ()) -> str:
    """Return a measure's name, with a suffix if a table or a record already has that column."""
    while name in (*RUN_COLUMNS, *FRONT_COLUMNS, *_OTHER_KEYS, *taken):
        name += "_objective"
    return name


def key_of(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]


def run_path(folder: Path, key: str) -> Path:
    return folder / "store" / "runs" / f"{key}.json"


def encode(record: Record) -> bytes:
    return json.dumps({"format": FORMAT, "version": VERSION, **record}, allow_nan=False).encode()


def read_record(path: Path) -> Record:
    """Read one of our JSON files. Refuse anybody else's, and those of a later format."""
    try:
        record = json.loads(path.read_bytes())
    except ValueError:
        record = None
    ours = isinstance(record, dict) and record.get("format") == FORMAT
    if not ours or not isinstance(record.get("version"), int):
        raise DamagedError(path)
    if record["version"] > VERSION:
        raise ValueError(
            f"{path} has format version {record['version']}, and this release reads up to "
            f"{VERSION}. Upgrade pepd-pymoo."
        )
    return record


def read_index(path: Path) -> Record:
    index = read_record(path)
    if index["version"] == 1:  # It had no folds, and only Caruana's selection weighted its votes.
        rules = {each["name"]: each["algorithm"] for each in index["settings"]["algorithms"]}
        for labels in index["runs"]:
            labels |= {"fold": 0, "weighted": rules[labels["algorithm"]] == "caruana"}
        index["exact_fronts"] = []
    return index


def read_run(path: Path) -> Record:
    record = read_record(path)
    if record["version"] == 1:  # It judged all on zero-one error and size, and kept no points.
        record["summary"] |= {"error": "zero_one", "judged_on": "error, size"}
        limit = record["summary"].get("max_size")
        allowed = [point for point in record["front"] if point["size"] <= limit]
        record["points"] = [[p["validation_error"], (p["size"] - 1) / limit] for p in allowed]
    summary = record["summary"]
    if "judged_on" in summary and "minimised_as_judged" not in summary:
        summary["minimised_as_judged"] = _reads_as_judged(summary)
    return record


def _reads_as_judged(summary: Record) -> bool:
    """Work out `minimised_as_judged`, which early runs lack, from their objective's text."""
    patterns = {"error": re.escape(summary["error"]), "g": r".+ \+ .+", "diversity": "[^,]+"}
    names = summary["judged_on"].split(", ")
    names = names[:1] if names[1:] == ["size"] else names
    pattern = ", ".join(patterns.get(name, re.escape(name)) for name in names)
    return bool(re.fullmatch(f"{pattern}( at fitted weights)?", summary["objective"]))
