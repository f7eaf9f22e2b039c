"""A stored study as tables."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import groupby
from os import PathLike
from pathlib import Path
from typing import Any

import moocore
import numpy as np
import pandas as pd

from pepd_pymoo._checks import check_choice
from pepd_pymoo.study._format import (
    BEST_KNOWN,
    EXACT,
    FRONT_COLUMNS,
    INDEX,
    NUMBER_COLUMNS,
    RUN_COLUMNS,
    TRACE_COLUMNS,
    Record,
    further_columns,
    read_index,
    read_run,
    run_path,
)
from pepd_pymoo.study._indicators import igd_plus


class StudyResults:
    """The finished runs of a study. `compare` and `read_study` return it.

    Fronts and traces stay on disk until asked for. docs/guide/studies.md explains every column.

    Attributes
    ----------
    folder : Path
    settings : dict
        `problems` and `algorithms` (lists of definitions), `seeds` and `versions`.
    """

    def __init__(self, folder: Path, index: Record) -> None:
        self.folder = folder
        self.settings: dict[str, Any] = index["settings"]
        self._planned: list[Record] = index["runs"]
        self._exact = {
            (*_split(each), each["weighted"]): each["key"] for each in index["exact_fronts"]
        }

    @cached_property
    def runs(self) -> pd.DataFrame:
        """A row per run, by problem, algorithm, seed and fold. A failed run has NaN for scores."""
        rows = []
        for _, records in groupby(self.records(), lambda each: each[0]["problem"]):
            splits = defaultdict(list)
            for labels, record in records:
                row = {"weighted": False} | labels | record["summary"]
                rows.append(row)
                if row["status"] == "ok":
                    row["points"] = record["points"]
                    self._add_diversity(row)
                    splits[_split(labels)].append(row)
            for runs in splits.values():
                self._add_igd_plus(runs)
                for row in runs:
                    del row["points"]
        table = pd.DataFrame(rows, columns=[*RUN_COLUMNS, *_further(rows)])
        for column in NUMBER_COLUMNS:
            table[column] = pd.to_numeric(table[column])
        return table

    @property
    def failed(self) -> pd.DataFrame:
        """The rows of `runs` that failed; `message` says why."""
        return self.runs[self.runs["status"] == "failed"]

    def fronts(self, problem: str) -> pd.DataFrame:
        """Return each run's front on its own objective, smallest subset first.

        The columns are algorithm, seed, fold, size, g, validation_error, test_error, chosen and
        members; and weights, cost, diversity and margin, which are NaN unless they take part.
        A measure among the problem's objectives, or a competitor's own, has a column of its name.
        """
        further = _further(record["summary"] for _, record in self.records(problem))
        table = self._table(problem, "front", (*FRONT_COLUMNS, *further))
        return table.assign(members=table["members"].map(tuple))

    def traces(self, problem: str) -> pd.DataFrame:
        """Return the course of each run: algorithm, seed, fold, n_eval, seconds and hypervolume."""
        return self._table(problem, "trace", TRACE_COLUMNS)

    def _table(self, problem: str, part: str, columns: tuple[str, ...]) -> pd.DataFrame:
        check_choice("problem", problem, [each["name"] for each in self.settings["problems"]])
        rows = [
            labels | point for labels, record in self.records(problem) for point in record[part]
        ]
        return pd.DataFrame(rows, columns=["algorithm", "seed", "fold", *columns])

    def records(self, problem: str | None = None) -> Iterator[tuple[Record, Record]]:
        """Yield the labels and the stored record of each finished run, one at a time."""
        for labels in self._planned:
            path = run_path(self.folder, labels["key"])
            if problem in (None, labels["problem"]) and path.exists():
                yield labels, read_run(path)

    def _add_diversity(self, run: Record) -> None:
        """Use the problem's measure, else the first that a competitor names, else the default."""
        penalties = run.pop("penalties", {})  # Earlier releases stored none.
        if "diversity_measure" in run:  # the problem's own function
            return
        users = [each for each in self.settings["problems"] if each["name"] == run["problem"]]
        if "diversity" not in run:  # Otherwise it is one of the problem's objectives.
            users += self.settings["algorithms"]
        named = [each["objective"].get("diversity") for each in users]
        if penalties:
            name = next(name for name in (*named, *penalties) if name in penalties)
            run |= {"diversity_measure": name, "diversity": run.get("diversity", penalties[name])}
        elif "diversity" in run:
            run["diversity_measure"] = named[0] or "default measure"

    def _add_igd_plus(self, runs: list[Record]) -> None:
        """Score the runs of one split. A best known front depends on all, so it is not stored."""
        for weighted in {run["weighted"] for run in runs}:
            known = [
                point for run in runs if weighted >= run["weighted"] for point in run["points"]
            ]
            exact = self._exact_points(runs[0], weighted)
            points = np.array(exact or known + self._exact_points(runs[0], False))
            if not points.size:
                continue
            reference = points[moocore.is_nondominated(points)]
            for run in runs:
                if run["weighted"] == weighted:
                    run["igd_reference"] = EXACT if exact else BEST_KNOWN
                    run["igd_plus"] = igd_plus(run["points"], reference)

    def _exact_points(self, run: Record, weighted: bool) -> list[list[float]]:
        key = self._exact.get((*_split(run), weighted))
        path = key and run_path(self.folder, key)
        return read_run(path)["points"] if path and path.exists() else []

    def __repr__(self) -> str:
        return f"StudyResults({str(self.folder)!r}, {len(self.runs)} of {len(self._planned)} runs)"


def _further(summaries: Iterable[Record]) -> list[str]:
    """Return the columns of the measures that the problems and the competitors have added."""
    columns: list[str] = []
    for summary in summaries:
        columns += further_columns(summary["judged_on"]).values()
        columns += summary.get("own_measures", ())
    return list(dict.fromkeys(columns))


def _split(labels: Record) -> tuple[str, int, int]:
    return labels["problem"], labels["seed"], labels["fold"]


def read_study(folder: str | PathLike[str]) -> StudyResults:
    """Open the study that was last run in a folder, also one that is unfinished.

    The path of a ``store/earlier-1.json`` opens a study that earlier code made there.
    """
    path = Path(folder).absolute()
    index = path if path.match("store/earlier-*.json") else path / INDEX
    if not index.is_file():
        raise ValueError(f"{path} holds no study: there is no {index}.")
    return StudyResults(index.parents[1], read_index(index))
