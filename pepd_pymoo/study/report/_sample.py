"""Which runs can be compared with which."""

import pandas as pd

from pepd_pymoo.study._format import OWN_RULE
from pepd_pymoo.study._results import StudyResults
from pepd_pymoo.study.report._measures import Criterion, counted

UNWEIGHTED = "Unweighted votes"
WEIGHTED = "Weighted votes"
MIXED = "Weighted on some problems"


class Sample:
    """The runs of a study, cut down so that every comparison is on equal splits.

    Attributes
    ----------
    finished : DataFrame
        All runs that succeeded. `split` numbers the pairs of seed and fold.
    algorithms : list of str
        Those with a finished run, in the study's order.
    searches : set of str
        Those of them that are not classic pruners.
    groups : dict
        Their names, by whether they weight their members. Ranks stay within a group.
    splits : dict
        The ``[split]`` table of each problem, which is empty if its rows were given apart.
    paired : DataFrame
        In each problem, the runs on the splits that all of that problem's algorithms finished.
    by_problem : list
        Those runs by problem, as pairs of its name and its runs.
    complete : DataFrame
        The paired runs of the problems that have every algorithm.
    omissions : list of str
        What was left out, in words.
    """

    def __init__(self, results: StudyResults) -> None:
        runs = results.runs
        settings = results.settings
        self.finished = _prepared(runs[runs["status"] == "ok"], settings["data_digests"])
        self.splits = {each["name"]: each["split"] or {} for each in settings["problems"]}
        self.n_splits = {
            name: len(settings["seeds"]) * (split.get("folds") or 1)
            for name, split in self.splits.items()
        }
        planned = [algorithm["name"] for algorithm in settings["algorithms"]]
        present = set(self.finished["algorithm"])
        self.algorithms = [name for name in planned if name in present]
        self.searches = set(self.finished.loc[self.finished["objective"] != OWN_RULE, "algorithm"])
        shares = self.finished.groupby("algorithm")["weighted"].mean()[self.algorithms]
        groups = {UNWEIGHTED: shares == 0, WEIGHTED: shares == 1, MIXED: shares % 1 > 0}
        self.groups = {title: [*own.index[own]] for title, own in groups.items() if own.any()}

        n_present = self.finished.groupby("problem")["algorithm"].transform("nunique")
        n_finished = self.finished.groupby(["problem", "split"])["algorithm"].transform("nunique")
        self.paired = self.finished[n_finished == n_present]
        self.by_problem = [(str(n), own) for n, own in self.paired.groupby("problem", sort=False)]
        self.complete = self.finished[n_finished == len(self.algorithms)]
        self.n_datasets = self.complete["dataset"].nunique()
        is_as_judged = self.finished["minimised_as_judged"].astype(bool)
        self._not_as_judged = set(self.finished.loc[~is_as_judged, "algorithm"])

        self.omissions = [
            f"{name} finished no run, and is left out." for name in planned if name not in present
        ]
        for problem, n_splits in self.n_splits.items():
            self.omissions += self._omitted(problem, n_splits)

    def ranked(self, measure: Criterion) -> dict[str, list[str]]:
        """Return the `groups`; for hypervolume and IGD+, only searches of the judged objectives."""
        left_out = self._not_as_judged if measure.judges_search else set()
        return {
            title: [name for name in names if name not in left_out]
            for title, names in self.groups.items()
        }

    def by_dataset(self, column: str) -> pd.DataFrame:
        """Return a row per data set and a column per algorithm.

        Seeds and folds are averaged first, then the problems that share a data set.
        """
        by_problem = self.complete.groupby(["dataset", "problem", "algorithm"])[column].mean()
        means = by_problem.groupby(["dataset", "algorithm"]).mean()
        return means.unstack()[self.algorithms]

    def by_split(self, column: str) -> pd.DataFrame:
        """Return a row per split of a study of one data set, its problems averaged."""
        means = self.complete.groupby(["split", "algorithm"])[column].mean()
        return means.unstack()[self.algorithms]

    def _omitted(self, problem: str, n_splits: int) -> list[str]:
        runs = self.paired[self.paired["problem"] == problem]
        if runs.empty:
            return [f"{problem} is left out: it has no split that its algorithms all finished."]
        notes = []
        kept = runs["split"].nunique()
        if kept < n_splits:
            notes.append(
                f"{problem} is compared on {kept} of {counted(n_splits, 'split')}: those that its "
                "algorithms all finished."
            )
        if absent := [name for name in self.algorithms if name not in set(runs["algorithm"])]:
            notes.append(
                f"{problem} has no run of {', '.join(absent)}, so it is left out of the "
                "comparisons across problems."
            )
        return notes


def _prepared(runs: pd.DataFrame, digests: dict[str, str]) -> pd.DataFrame:
    """Add the columns that only the report needs."""
    means = runs.groupby("problem")[["pool_test_error", "test_error"]].transform("mean")
    # Where the whole pool is flawless, the algorithms' mean error stands in for its error.
    unit = means["pool_test_error"].where(means["pool_test_error"] > 0, means["test_error"])
    # Earlier releases stored no penalty unless it was an objective, but always the entropy.
    entropy = runs["entropy"].mask(runs["size"] == 1, 0.0)
    penalty = runs["diversity"].fillna(1 - entropy)
    return runs.assign(
        dataset=_dataset_names(runs, digests),
        split=runs.groupby(["seed", "fold"]).ngroup(),
        diversity=penalty,
        entropy=entropy,
        diversity_measure=runs["diversity_measure"].mask(runs["diversity"].isna(), "entropy"),
        igd_plus=runs["igd_plus"].round(14),  # in a box of side 1, less than that is rounding
        relative_test_error=runs["test_error"] / unit.where(unit > 0, 1),
    )


def _dataset_names(runs: pd.DataFrame, digests: dict[str, str]) -> pd.Series:
    """Give one name to data sets with equal content, so that a copy does not count again."""
    names = runs["dataset"]
    for _, copies in runs.groupby(runs["problem"].map(digests)):
        aliases = names[copies.index].unique()
        names = names.mask(names.isin(aliases), aliases[0])
    return names
