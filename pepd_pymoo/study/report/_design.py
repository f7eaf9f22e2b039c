"""The tables that describe a study: its problems, and the competitors' budgets."""

from collections.abc import Iterable

import pandas as pd

from pepd_pymoo.study.report._measures import amount_text
from pepd_pymoo.study.report._report_table import Cell, ReportTable
from pepd_pymoo.study.report._sample import Sample


def problems(sample: Sample) -> ReportTable:
    rows = []
    for problem, runs in sample.finished.groupby("problem", sort=False):
        references = runs.dropna(subset="igd_reference")
        if references["igd_reference"].nunique() > 1:
            kinds = references["weighted"].map({False: " (unweighted)", True: " (weighted)"})
            references = references.assign(igd_reference=references["igd_reference"] + kinds)
        n_splits = sample.paired.loc[sample.paired["problem"] == problem, "split"].nunique()
        texts = [
            str(problem),
            *(_distinct(runs[column]) for column in ("dataset", "pool", "judged_on")),
            _distinct(references["igd_reference"]),
            _test_rows(sample.splits[problem]),
            str(n_splits),
            _span(runs["n_members"]),
            _span(runs["max_size"].fillna(runs["n_members"])),
            amount_text(runs.groupby("split")["train_seconds"].first().median()),
        ]
        rows.append([Cell(text) for text in texts])
    words = ["Problem", "Data set", "Pool", "Fronts judged on", "IGD+ reference", "Test rows"]
    return ReportTable(
        "design",
        "The problems. On each split all algorithms prune the same pool. An exact reference comes "
        "from scoring every subset, and a best known one from all runs on the split. Training "
        "time is the median for one pool.",
        [*words, "Splits compared", "Members", "Size limit", "Training (s)"],
        rows,
        n_labels=len(words),
    )


def budgets(sample: Sample) -> ReportTable:
    rows = []
    for name in sample.algorithms:
        runs = sample.finished[sample.finished["algorithm"] == name]
        texts = [name, _distinct(runs["objective"]), _distinct(runs["budget"])]
        for spent in runs["n_eval"], runs["seconds"]:
            texts += [amount_text(spent.median()), _span(spent)]
        rows.append([Cell(text) for text in texts])
    return ReportTable(
        "budgets",
        "Budgets as given, and as spent: the median and range over all finished runs. Seconds "
        "leave out training and compilation. An algorithm with its own budget stops by its own "
        "rule.",
        ["Algorithm", "Objective", "Budget given", "Evaluations", "Range", "Seconds", "Range"],
        rows,
        n_labels=3,
    )


def _test_rows(split: dict[str, float]) -> str:
    if not split:
        return "given"
    return f"{split['folds']}-fold" if split.get("folds") else "random"


def _distinct(texts: Iterable[str]) -> str:
    return "; ".join(dict.fromkeys(texts))


def _span(values: pd.Series) -> str:
    return " to ".join(dict.fromkeys(map(amount_text, (values.min(), values.max()))))
