"""The comparisons between algorithms, as tables and in words."""

import math

import pandas as pd

from pepd_pymoo.study.report._measures import Criterion, counted, p_text
from pepd_pymoo.study.report._report_table import Cell, ReportTable, p_cell
from pepd_pymoo.study.report._sample import Sample
from pepd_pymoo.study.report._statistics import ALPHA, Comparison, compare_splits, rows_needed

_NAMED_COLUMNS = 6  # more are numbered, to fit the page


def limits(sample: Sample) -> list[str]:
    """Say which tests this study cannot support, and why."""
    n_datasets = sample.n_datasets
    n_algorithms = max(map(len, sample.groups.values()), default=0)
    n_pairs = math.comb(n_algorithms, 2)
    if n_algorithms < 2:
        return ["There is nothing to test: a comparison needs two algorithms that vote alike."]
    if n_datasets == 0:
        return ["There is nothing to test: no problem has a split that every algorithm finished."]
    if n_datasets < rows_needed(1):
        return [
            f"Too few data sets for a test across data sets: {n_datasets}, where at least "
            f"{rows_needed(1)} are needed. With fewer, not even a win on every data set "
            f"reaches p < {ALPHA} in Wilcoxon's test, and Friedman's approximation is unreliable. "
            "More seeds or folds cannot make up for it, since splits of one data set share rows. "
            "A problem's own test, which allows for that, holds for its data set alone."
        ]
    if n_algorithms == 2:
        return ["Friedman's test needs three algorithms. For two, Wilcoxon's test is the one."]
    if n_datasets < rows_needed(n_pairs):
        return [
            f"Too few data sets for Wilcoxon's test on {n_pairs} pairs: after Holm's correction "
            f"no pair can reach p < {ALPHA} with {n_datasets}. That takes at least "
            f"{rows_needed(n_pairs)} data sets, or fewer algorithms. Friedman's test and "
            "the comparisons of mean ranks are not bound by this."
        ]
    return []


def verdict(comparison: Comparison) -> str:
    """Sum up one measure in a few sentences."""
    ranks = comparison.ranks
    pairs = comparison.pairs
    if not pairs[["wins", "losses"]].to_numpy().any():
        return "All algorithms tie throughout."
    leaders = ", ".join(ranks.index[ranks == ranks.min()])
    sentences = [f"Best mean rank: {leaders}, at {ranks.min():.2f} of {len(ranks)}."]
    if friedman := comparison.friedman:
        p = "p < 0.001" if friedman.p < 0.001 else f"p = {friedman.p:.3f}"
        sentences.append(
            f"Friedman's test finds {'a' if friedman.p < ALPHA else 'no'} difference "
            f"(χ² = {friedman.statistic:.2f}; Iman and Davenport's F({len(ranks) - 1}, "
            f"{(len(ranks) - 1) * (comparison.n_rows - 1)}) = {friedman.f:.2f}, {p})."
        )
    tests = {}
    if friedman and friedman.p < ALPHA:
        tests["by mean rank"] = pairs["rank_holm"]
    if comparison.tested and comparison.n_rows >= rows_needed(len(pairs)):
        tests["by Wilcoxon's test"] = pairs["wilcoxon_holm"]
    if tests:
        counts = [f"{(p < ALPHA).sum()} of {len(pairs)} {test}" for test, p in tests.items()]
        sentences.append(f"Pairs that differ after Holm's correction: {', '.join(counts)}.")
    return " ".join(sentences)


def win_table(stem: str, measure: Criterion, comparison: Comparison, unit: str) -> ReportTable:
    """Return each algorithm's wins, ties and losses against each other, the best ranked first."""
    names = list(comparison.ranks.index)
    cells = {(name, name): Cell("") for name in names}
    for (first, second), pair in comparison.pairs.to_dict("index").items():
        bold = comparison.tested and pair["wilcoxon_holm"] < ALPHA
        cells[first, second] = _tally(pair["wins"], pair["ties"], pair["losses"], bold)
        cells[second, first] = _tally(pair["losses"], pair["ties"], pair["wins"], bold)
    caption = f"{measure.title}: wins/ties/losses of the row against the column, over {unit}."
    if comparison.tested:
        caption += f" Bold: p < {ALPHA} in Wilcoxon's test after Holm's correction."
    columns = labels = names
    if len(names) > _NAMED_COLUMNS:
        columns = [str(place) for place in range(1, len(names) + 1)]
        labels = [f"{place}. {name}" for place, name in zip(columns, names, strict=True)]
    return ReportTable(
        f"{stem}-wins",
        caption,
        ["Algorithm", "Mean rank", *columns],
        [
            [Cell(label), Cell(f"{rank:.2f}"), *(cells[name, other] for other in names)]
            for label, (name, rank) in zip(labels, comparison.ranks.items(), strict=True)
        ],
        width=12,
    )


def pair_table(stem: str, measure: Criterion, comparison: Comparison) -> ReportTable:
    """Return every pair's p-values, with the better ranked algorithm first."""
    header = ["Algorithm", "Against", "Win/tie/loss", "Wilcoxon p", "Wilcoxon p, Holm"]
    caption = (
        f"{measure.title}: two-sided tests over data sets, with Holm's correction for "
        f"{counted(len(comparison.pairs), 'pair')}. Bold: corrected p < {ALPHA}."
    )
    if comparison.friedman:
        header += ["Rank difference", "Rank p, Holm"]
        caption += " The test of mean ranks counts only if Friedman's test finds a difference."
    rows = {}
    for names, pair in comparison.pairs.to_dict("index").items():
        order = -1 if pair["rank_gain"] < 0 else 1
        wins, ties, losses = (pair["wins"], pair["ties"], pair["losses"])[::order]
        row = [*map(Cell, names[::order]), Cell(f"{wins}/{ties}/{losses}")]
        row += [Cell(p_text(pair["wilcoxon"])), p_cell(pair["wilcoxon_holm"])]
        if comparison.friedman:
            row.append(Cell(f"{abs(pair['rank_gain']):.2f}"))
            row.append(p_cell(pair["rank_holm"], counts=comparison.friedman.p < ALPHA))
        rows[tuple(map(comparison.ranks.index.get_loc, names[::order]))] = row
    ordered = [rows[places] for places in sorted(rows)]
    return ReportTable(f"{stem}-tests", caption, header, ordered, n_labels=2)


def split_table(
    stem: str, measure: Criterion, sample: Sample, runs: pd.DataFrame
) -> ReportTable | None:
    """Return every pair's test on the splits of one problem, if it has several."""
    losses = runs.pivot(index=["seed", "fold"], columns="algorithm", values=measure.column)
    split = sample.splits[runs["problem"].iloc[0]]
    groups = [losses.filter(names) for names in sample.groups.values()]
    groups = [group for group in groups if group.shape[1] > 1]
    if not split or len(losses) < 2 or not groups:
        return None
    rows = []
    for group in groups:
        best_first = group.mean().sort_values(kind="stable").index
        test, pairs = compare_splits(group[best_first], split["test"])
        for names, gain, p, holm in pairs.itertuples():
            texts = *names, measure.text(gain), p_text(p)
            rows.append([*map(Cell, texts), p_cell(holm)])
    caption = (
        f"{measure.heading} on {counted(len(losses), 'split')}, by {test}, which allows for the "
        f"rows that splits share. Bold: p < {ALPHA} after Holm's correction. A difference that "
        "never varies has no p."
    )
    header = ["Algorithm", "Against", "Lower by", "p", "p, Holm"]
    return ReportTable(stem, caption, header, rows, n_labels=2)


def _tally(wins: int, ties: int, losses: int, bold: bool) -> Cell:
    tone = "better" if wins > losses else "worse"
    return Cell(f"{wins}/{ties}/{losses}", bold=bold, tone="" if wins == losses else tone)
