"""From definitions to the list of runs. What can be refused without a pool is refused here."""

import platform
from collections import Counter
from collections.abc import Iterable
from importlib.metadata import version
from itertools import accumulate, product
from math import comb
from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import NamedTuple

from pepd_pymoo._checks import check_count
from pepd_pymoo.objectives import Metric
from pepd_pymoo.objectives._settings import check_settings, name_objectives
from pepd_pymoo.study._competitor import Budget, Competitor, read_competitor
from pepd_pymoo.study._defaults import default_competitors
from pepd_pymoo.study._definition import Definition, DefinitionError
from pepd_pymoo.study._entry import Entry, Settings, new_entry, problem_settings
from pepd_pymoo.study._format import Record, key_of
from pepd_pymoo.study.fingerprint._values import described, fingerprint
from pepd_pymoo.study.problem import ProblemDefinition, load_dataset, read_problem
from pepd_pymoo.study.problem._data import HashedData
from pepd_pymoo.study.problem._predictions import StoredPools
from pepd_pymoo.study.problem._training import PoolShape, checked_shape

File = str | PathLike[str]
MOST_RUNS = 1_000_000
# The exact front is found where that takes seconds. These limits say where.
MOST_SUBSETS = 2**21
MOST_ANSWERS = 2**32  # the subsets times one member's outputs
SLOW_SUBSET = 2**7  # how many times slower fitted weights, or a user's function, make a subset
_LIBRARIES = "pepd-pymoo pymoo scikit-learn numpy numba scipy pandas moocore joblib matplotlib"


class PoolSource(NamedTuple):
    """The arguments of `train_pools`."""

    problem: ProblemDefinition
    dataset: HashedData | StoredPools
    seed: int
    fold: int


class Training(NamedTuple):
    """One pool to train, and the work to do on it, by its keys in the store."""

    source: PoolSource
    runs: dict[str, tuple[Entry, int]]  # with their seeds
    exact_fronts: dict[str, Settings]
    first_runs: dict[str, ProblemDefinition]  # those on a problem's first split, to try beforehand


class Plan(NamedTuple):
    trainings: dict[str, Training]
    contents: Record  # of store/study.json
    code: str  # a digest of all the code that workers load
    competitors: list[Competitor]
    problems: list[ProblemDefinition]


class _Prepared(NamedTuple):
    """A problem whose rows or predictions have been loaded."""

    problem: ProblemDefinition
    dataset: HashedData | StoredPools
    shape: PoolShape
    settings: Settings

    @property
    def about(self) -> str:
        pool = self.problem.pool
        work = f"{pool.n_members:,} members ({pool.label}) on each split" if pool else "nothing"
        return f"{self.dataset.about}. Trains {work}."

    def is_enumerable(self, judged: Settings) -> bool:
        """Tell whether the allowed subsets are few enough to score them all."""
        n_members = self.shape.n_members
        sizes = range(1, min(judged["max_size"] or n_members, n_members) + 1)
        used = judged["error"], judged["diversity"], *judged["objectives"]
        has_function = any(callable(each) or isinstance(each, Metric) for each in used)
        effort = SLOW_SUBSET if "weights" in judged or has_function else 1
        most = min(MOST_SUBSETS, MOST_ANSWERS // self.shape.n_answers) // effort
        return all(total <= most for total in accumulate(comb(n_members, k) for k in sizes))


def make_plan(
    problems: object, algorithms: object, seeds: object, budget: Budget, data_dir: File | None
) -> Plan:
    """Check the arguments of `compare`, load the data, and give every run its key."""
    competitors = [] if algorithms is None else list(map(_checked_competitor, _listed(algorithms)))
    definitions = list(map(_checked_problem, _listed(problems)))
    _check_names("problems", [each.name for each in definitions])
    prepared = [_prepare(each, data_dir) for each in definitions]
    if algorithms is None:
        regression = any(each.shape.is_regression for each in prepared)
        competitors = default_competitors(regression=regression)
    _check_names("algorithms", [each.name for each in competitors])
    if budget.termination:
        competitors = [each.with_budget(budget) for each in competitors]
    n_splits = sum(each.n_folds for each in definitions)
    seeds = _checked_seeds(seeds, MOST_RUNS // (len(competitors) * n_splits))

    versions = {name: version(name) for name in _LIBRARIES.split()}
    settings: Record = {
        "problems": [each.model_dump(mode="json") for each in definitions],
        "data_digests": {each.problem.name: each.dataset.digest for each in prepared},
        "sources": {each.problem.name: each.about for each in prepared},
        "algorithms": [each.described() for each in competitors],
        "seeds": seeds,
        "versions": versions | {"python": platform.python_version()},
    }
    code = fingerprint(make_plan)  # and so all of this package, with the libraries beneath it
    contents = {"code": code, "settings": settings, "runs": [], "exact_fronts": []}
    all_code = key_of(code, settings["problems"], settings["algorithms"])
    plan = Plan({}, contents, all_code, competitors, definitions)
    for each, dump in zip(prepared, settings["problems"], strict=True):
        entries = []
        for competitor, description in zip(competitors, settings["algorithms"], strict=True):
            with competitor.refusing(f"objective (on {each.problem.name})"):
                entries.append(new_entry(competitor, description, each.settings))
        counts_bytes = each.settings["costs"] == "bytes"
        source = key_of(each.dataset.digest, dump["pool"], dump["split"], counts_bytes, code)
        _add_runs(plan, each, source, entries, seeds)
    return plan


def _add_runs(
    plan: Plan, prepared: _Prepared, source_key: str, entries: list[Entry], seeds: list[int]
) -> None:
    """Add one problem's trainings, exact fronts and runs. Problems with equal pools share them."""
    problem = prepared.problem
    by_weighted = {"weights" in entry.judged: entry.judged for entry in entries}
    exact = {
        weighted: (key_of(described(judged)), judged)
        for weighted, judged in by_weighted.items()
        if prepared.is_enumerable(judged)
    }
    pool_keys = {}
    for seed, fold in product(seeds, range(problem.n_folds)):
        split_seed = seed if problem.split else None  # Given rows are the same for all seeds.
        pool_key = key_of(source_key, split_seed, fold)
        pool_keys[seed, fold] = pool_key
        source = PoolSource(problem, prepared.dataset, seed, fold)
        training = plan.trainings.setdefault(pool_key, Training(source, {}, {}, {}))
        for weighted, (judged_key, judged) in exact.items():
            key = key_of(pool_key, judged_key)
            training.exact_fronts[key] = judged
            labels = {"problem": problem.name, "seed": seed, "fold": fold, "weighted": weighted}
            plan.contents["exact_fronts"].append(labels | {"key": key})
    for entry, (seed, fold) in product(entries, pool_keys):
        key = key_of(pool_keys[seed, fold], entry.key, seed)
        training = plan.trainings[pool_keys[seed, fold]]
        training.runs[key] = entry, seed
        if (seed, fold) == (seeds[0], 0):
            training.first_runs[key] = problem
        labels = {"algorithm": entry.competitor.name, "seed": seed, "fold": fold, "key": key}
        plan.contents["runs"].append(problem.labels | labels)


def _listed(given: object) -> list[object]:
    if isinstance(given, Iterable) and not isinstance(given, str | Definition):
        return list(given)
    return [given]


def _checked_problem(given: object) -> ProblemDefinition:
    if isinstance(given, ProblemDefinition):
        return given
    if not isinstance(given, str | PathLike):
        raise TypeError(
            f"problems must hold ProblemDefinitions or TOML files; got {given!r}. For a Pool, use "
            "ProblemDefinition(name=, predictions=pool)."
        )
    if Path(given).suffix.lower() != ".toml":
        raise ValueError(f"{given} is no TOML file. For data, use problem_for_file(path, target).")
    return read_problem(given)


def _prepare(problem: ProblemDefinition, data_dir: File | None) -> _Prepared:
    dataset = load_dataset(problem, data_dir)
    shape = checked_shape(problem, dataset)
    with problem.refusing("objective"):
        settings = problem_settings(problem, shape.is_regression)
        check_settings(
            error=settings["error"], diversity=settings["diversity"], regression=shape.is_regression
        )
        name_objectives(settings["objectives"], shape.is_regression)
        _check_costs(problem, shape.n_members)
    return _Prepared(problem, dataset, shape, settings)


def _check_costs(problem: ProblemDefinition, n_members: int) -> None:
    costs = problem.objective.costs
    if problem.predictions and costs == "bytes":
        raise ValueError("stored predictions have no bytes to count. Give a cost for each member.")
    is_listed = isinstance(costs, list) and len(costs) == n_members
    if problem.pool and not (is_listed or costs in (None, "bytes")):
        raise ValueError(f'costs must be "bytes", or a list of {n_members} numbers.')


def _checked_competitor(given: object) -> Competitor:
    if not isinstance(given, Competitor | str | PathLike):
        raise TypeError(
            f"algorithms must hold TOML files or Competitor(name=, algorithm=); got {given!r}."
        )
    competitor = given if isinstance(given, Competitor) else read_competitor(given)
    competitor = competitor.imported(Path())
    competitor.check()
    return competitor


def _check_names(argument: str, names: list[str]) -> None:
    if not names:
        raise ValueError(f"{argument} is empty; give at least one.")
    name, count = Counter(names).most_common(1)[0]
    if count > 1:
        raise DefinitionError(f"{count} {argument} have the name {name!r}. Give each its own name.")


def _checked_seeds(seeds: object, most: int) -> list[int]:
    if isinstance(seeds, Integral | str) or not isinstance(seeds, Iterable):
        seeds = range(check_count("seeds", seeds))
    checked: list[int] = []
    for seed in seeds:
        checked.append(check_count("each of seeds", seed, minimum=0))
        if len(checked) > most:
            raise ValueError(
                f"A study may have {MOST_RUNS:,} runs, so at most {most:,} seeds here."
            )
    if not checked or len(set(checked)) < len(checked) or max(checked) >= 2**32:
        raise ValueError(f"seeds must be a count, or distinct numbers under 2**32; got {checked}.")
    return checked
