"""The tables of scores: an overview, one for each problem, and one for each measure."""

from collections import Counter
from dataclasses import replace

import pandas as pd

from pepd_pymoo.study.report._measures import Criterion, amount_text, counted, measures_of
from pepd_pymoo.study.report._report_table import Cell, ReportTable, p_cell
from pepd_pymoo.study.report._sample import UNWEIGHTED, Sample
from pepd_pymoo.study.report._statistics import (
    ALPHA,
    BETTER,
    MARKS,
    SIMILAR,
    WORSE,
    compare_pairs,
    compare_splits,
    marks_of,
    rank,
    rows_needed,
)

_SPREAD = "Mean and standard deviation over splits."
_RANKED = "Validation hypervolume and IGD+ rank only the searches that minimised what they measure."
_TONES = {BETTER: "better", WORSE: "worse"}
_MARKS_MEAN = f"{BETTER}, {WORSE} and {SIMILAR}: better than, worse than and not told apart from"
Cells = dict[str, Cell]  # by algorithm


def overview(sample: Sample) -> ReportTable:
    if sample.complete["problem"].nunique() == 1:
        return problem_table("overview", sample, sample.complete)
    measures = measures_of(sample.complete)
    return ReportTable(
        "overview",
        f"Means in which every data set has equal weight. {_bold(sample, 'column')} {_RANKED}",
        ["Algorithm", *(measure.heading for measure in measures)],
        _row_per_algorithm(sample, [_overall_cells(sample, measure) for measure in measures]),
    )


def problem_table(stem: str, sample: Sample, runs: pd.DataFrame) -> ReportTable:
    measures = measures_of(runs)
    columns = [_problem_cells(sample, measure, runs) for measure in measures]
    for _, spent in runs.groupby("algorithm")[["n_eval", "seconds"]].median().items():
        columns.append({name: Cell(amount_text(value)) for name, value in spent.items()})
    return ReportTable(
        stem,
        f"{runs['problem'].iloc[0]}. {_SPREAD if runs['split'].nunique() > 1 else 'One split.'} "
        f"{_bold(sample, 'column')} {_RANKED} Evaluations and seconds are medians.",
        ["Algorithm", *(measure.heading for measure in measures), "Evaluations", "Seconds"],
        _row_per_algorithm(sample, columns),
    )


def measure_table(sample: Sample, measure: Criterion) -> ReportTable:
    """Return a row per problem, without marks."""
    rows = [(name, _problem_cells(sample, measure, runs)) for name, runs in sample.by_problem]
    return _column_per_algorithm(sample, measure, rows)


def error_table(sample: Sample, measure: Criterion, control: str) -> ReportTable:
    """Return a paper's main table: each rival's test error against the control's."""
    rows = []
    tests = set()
    for problem, runs in sample.by_problem:
        losses = runs.pivot(index=["seed", "fold"], columns="algorithm", values=measure.column)
        pairs = _against(control, list(losses.columns))
        marks = {}
        if pairs and sample.splits[problem] and len(losses) > 1:
            test, outcomes = compare_splits(losses, sample.splits[problem]["test"], pairs)
            tests.add(test)
            marks = marks_of(outcomes["gain"], outcomes["holm"])
        rows.append((problem, _marked(_problem_cells(sample, measure, runs), marks)))
    note = ""
    if tests:
        note = (
            f" {_MARKS_MEAN} {control}, by {' or '.join(sorted(tests))}, which allows for the "
            f"rows that splits share. The level is {ALPHA}, with Holm's correction over the rivals."
        )
    if control not in sample.algorithms:
        note = f" Nothing is marked, because the control, {control}, finished no run."
    summary = []
    if not sample.complete.empty:
        summary = [("Mean", _overall_cells(sample, measure))]
        summary += _across_datasets(sample.by_dataset(measure.column), control)
    if len(summary) > 1:
        note += (
            f" The last rows are over {counted(sample.n_datasets, 'data set')}, and a win is a "
            f"lower mean than that of {control}. Wilcoxon's test needs {rows_needed(1)} data sets, "
            "and is corrected over the rivals."
        )
    table = _column_per_algorithm(sample, measure, rows + summary, note)
    return replace(table, n_summaries=len(summary))


def search_table(sample: Sample, measure: Criterion, control: str) -> ReportTable:
    """Return a measure of the search, with marks among the searches that are ranked by it."""
    groups = [names for names in sample.ranked(measure).values() if len(names) > 1]
    if not groups:
        return measure_table(sample, measure)
    searches = next((names for names in groups if control in names), groups[0])
    control = control if control in searches else searches[0]
    rows = []
    counts = Counter[tuple[str, str]]()
    for problem, runs in sample.by_problem:
        # The folds of one seed depend on each other, so they count as one trial.
        by_seed = runs.groupby(["seed", "algorithm"])[measure.column].mean().unstack()
        pairs = _against(control, [name for name in searches if name in by_seed])
        marks = {}
        if pairs and len(by_seed) >= rows_needed(len(pairs)):
            outcomes = compare_pairs(measure.sign * by_seed, pairs)
            marks = marks_of(outcomes["signed_ranks"], outcomes["wilcoxon_holm"])
        counts.update(marks.items())
        rows.append((problem, _marked(_problem_cells(sample, measure, runs), marks)))
    tallies = {name: Cell("/".join(str(counts[name, m]) for m in MARKS)) for name, _ in counts}
    rows.append(("/".join(MARKS), tallies | {control: Cell("control")}))
    note = (
        f" {_MARKS_MEAN} {control}, by Wilcoxon's two-sided signed-rank test over seeds at the "
        f"level {ALPHA}, with Holm's correction within each problem. Only searches that vote like "
        f"the control are marked, and only with at least {rows_needed(len(searches) - 1)} seeds: "
        "with fewer, no difference could be significant."
    )
    return replace(_column_per_algorithm(sample, measure, rows, note), n_summaries=1)


def _across_datasets(losses: pd.DataFrame, control: str) -> list[tuple[str, Cells]]:
    pairs = _against(control, list(losses.columns))
    if not pairs:
        return []
    records = {control: Cell("control")}
    p_values = {control: Cell("control")}
    for (rival, _), pair in compare_pairs(losses, pairs).to_dict("index").items():
        records[rival] = Cell(f"{pair['wins']}/{pair['ties']}/{pair['losses']}")
        if len(losses) >= rows_needed(1):
            p_values[rival] = p_cell(pair["wilcoxon_holm"])
    return [("Wins/ties/losses", records), ("Wilcoxon p, Holm", p_values)]


def _against(control: str, names: list[str]) -> list[tuple[str, str]]:
    return [(name, control) for name in names if name != control] if control in names else []


def _marked(cells: Cells, marks: dict[str, str]) -> Cells:
    return cells | {
        name: replace(cells[name], mark=mark, tone=_TONES.get(mark, ""))
        for name, mark in marks.items()
    }


def _column_per_algorithm(
    sample: Sample, measure: Criterion, rows: list[tuple[str, Cells]], note: str = ""
) -> ReportTable:
    header = {
        name: name if len(sample.groups) == 1 or title == UNWEIGHTED else f"{name} (weighted)"
        for title, names in sample.groups.items()
        for name in names
    }
    return ReportTable(
        measure.stem,
        f"{measure.heading}. {_SPREAD} {_bold(sample, 'row')}{note}",
        ["Problem", *header.values()],
        [[Cell(label), *(own.get(name, Cell("n/a")) for name in header)] for label, own in rows],
        width=6,
    )


def _row_per_algorithm(sample: Sample, columns: list[Cells]) -> list[list[Cell]]:
    rows = []
    for title, group in sample.groups.items():
        names = [name for name in group if any(name in column for column in columns)]
        if names and len(sample.groups) > 1:
            rows.append([Cell(title)])
        rows += [[Cell(name), *(each.get(name, Cell("n/a")) for each in columns)] for name in names]
    return rows


def _bold(sample: Sample, line: str) -> str:
    apart = ", for weighted and unweighted votes apart" if len(sample.groups) > 1 else ""
    return f"The best score of each {line} is bold{apart}."


def _overall_cells(sample: Sample, measure: Criterion) -> Cells:
    return _cells(sample, measure, sample.by_dataset(measure.column).mean().to_dict(), {})


def _problem_cells(sample: Sample, measure: Criterion, runs: pd.DataFrame) -> Cells:
    values = runs[measure.column].groupby(runs["algorithm"])
    return _cells(sample, measure, values.mean().to_dict(), values.std().dropna().to_dict())


def _cells(
    sample: Sample, measure: Criterion, means: dict[str, float], spreads: dict[str, float]
) -> Cells:
    best = set()
    for group in sample.ranked(measure).values():
        names = [name for name in group if name in means]
        ranks = rank([measure.sign * means[name] for name in names])
        best |= {n for n, own in zip(names, ranks, strict=True) if own == ranks.min() < ranks.max()}
    spread_texts = {name: measure.text(spread) for name, spread in spreads.items()}
    return {
        name: Cell(measure.text(mean), spread_texts.get(name, ""), bold=name in best)
        for name, mean in means.items()
    }
