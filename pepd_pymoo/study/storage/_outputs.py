"""The files that people open: CSV tables, the settings and the report."""

import json
from collections.abc import Iterable, Iterator

import pandas as pd

from pepd_pymoo.study._format import FRONT_COLUMNS, RUN_COLUMNS, TRACE_COLUMNS
from pepd_pymoo.study._results import StudyResults
from pepd_pymoo.tables._cells import as_cell

TABLES = ("runs.csv", "fronts.csv", "traces.csv", "settings.json")
REPORT = "report.html"
_COUNTS = ("n_eval", "n_members", "max_size", "size")


def output_files(
    results: StudyResults, report: bool, control: str | None
) -> Iterator[tuple[str, Iterable[bytes]]]:
    yield "runs.csv", [_csv(results.runs)]
    further = results.runs.columns[len(RUN_COLUMNS) :]
    yield "fronts.csv", _points(results, "front", (*FRONT_COLUMNS, *further))
    yield "traces.csv", _points(results, "trace", TRACE_COLUMNS)
    yield "settings.json", [json.dumps(results.settings, indent=2, ensure_ascii=False).encode()]
    if report:
        from pepd_pymoo.study.report import report_files

        for name, content in report_files(results, control):
            yield name, [content]


def _points(results: StudyResults, part: str, columns: tuple[str, ...]) -> Iterator[bytes]:
    """Yield all runs' "front" or "trace" as CSV, in chunks, since it grows with the seeds."""
    header = ["problem", "algorithm", "seed", "fold", *columns]
    yield _csv(pd.DataFrame(columns=header))
    rows = []
    for labels, record in results.records():
        for point in record[part]:
            row = labels | point
            for name in point.keys() & {"members", "weights"}:
                row[name] = json.dumps(point[name], ensure_ascii=False)
            rows.append(row)
        if len(rows) > 1000:
            yield _csv(pd.DataFrame(rows, columns=header), header=False)
            rows = []
    yield _csv(pd.DataFrame(rows, columns=header), header=False)


def _csv(table: pd.DataFrame, header: bool = True) -> bytes:
    table = table.astype({column: "Int64" for column in _COUNTS if column in table})
    for column in table.select_dtypes(exclude=["number", "bool"]):
        table[column] = table[column].map(as_cell)
    return table.to_csv(index=False, header=header, lineterminator="\r\n").encode()
