"""A stored study as tables."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from os import PathLike
from pathlib import Path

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

    Fronts and traces stay on disk until asked for. docs/guide/studies.md explains the columns.

    Attributes
    ----------
    folder : Path
    settings : dict
        `problems` and `algorithms` (lists of definitions), `seeds` and `versions`.
    """

    def __init__(self, folder: Path, index: Record) -> None:
        self.folder = folder
        self.settings: Record = index["settings"]
        self._planned: list[Record] = index["runs"]
        self._exact = {
            (*_split(each), each["weighted"]): each["key"] for each in index["exact_fronts"]
        }

    @cached_property
    def runs(self) -> pd.DataFrame:
        """A row per run, by problem, algorithm, seed and fold. A failed run has NaN for scores."""
        rows = []
        for problem in self.settings["problems"]:
            rows += self._rows(problem)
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
        """Return each run's progress: algorithm, seed, fold, n_eval, seconds and hypervolume."""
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
            if problem in (None, labels["problem"]):
                path = run_path(self.folder, labels["key"])
                if path.exists():
                    yield labels, read_run(path)

    def _rows(self, problem: Record) -> list[Record]:
        """Return one problem's rows of `runs`, with the columns that depend on other runs."""
        rows = []
        by_split = defaultdict(list)
        for labels, record in self.records(problem["name"]):
            row = {"weighted": False} | labels | record["summary"]
            rows.append(row)
            if row["status"] == "ok":
                self._add_diversity(row, problem)
                by_split[_split(labels)].append((row, record["points"]))
        for runs in by_split.values():
            self._add_igd_plus(runs)
        return rows

    def _add_diversity(self, run: Record, problem: Record) -> None:
        """Use the problem's measure, else the first that a competitor names, else the default."""
        penalties = run.pop("penalties", {})  # Earlier releases stored none.
        if "diversity_measure" in run:  # the problem's own function
            return
        definitions = [problem]
        if "diversity" not in run:  # Otherwise it is one of the problem's objectives.
            definitions += self.settings["algorithms"]
        named = [each["objective"].get("diversity") for each in definitions]
        if penalties:
            name = next(name for name in (*named, *penalties) if name in penalties)
            run |= {"diversity_measure": name, "diversity": run.get("diversity", penalties[name])}
        elif "diversity" in run:
            run["diversity_measure"] = named[0] or "default measure"

    def _add_igd_plus(self, runs: list[tuple[Record, list[list[float]]]]) -> None:
        """Score one split's runs, given with their points. A best known front depends on all."""
        first = runs[0][0]
        for weighted in {run["weighted"] for run, _ in runs}:
            exact = self._exact_points(first, weighted)
            # Unweighted votes are not measured against weighted ones.
            known = [p for run, points in runs if weighted or not run["weighted"] for p in points]
            candidates = np.array(exact or known + self._exact_points(first, False))
            if not candidates.size:
                continue
            reference = candidates[moocore.is_nondominated(candidates)]
            for run, points in runs:
                if run["weighted"] == weighted:
                    run["igd_reference"] = EXACT if exact else BEST_KNOWN
                    run["igd_plus"] = igd_plus(points, reference)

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
