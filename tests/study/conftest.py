"""A study that takes a moment, and a count of the work that it does."""

from collections import Counter

import numpy as np
import pytest

from pepd_pymoo import Pool
from pepd_pymoo.study import Competitor, ProblemDefinition, _compare, compare
from pepd_pymoo.study.storage._store import Store


class TinyStudy:
    """Calls `compare` on fourteen stumps, with whatever a test changes."""

    def __init__(self, out):
        self.out = out
        self.rivals = [
            Competitor(name="PEP", algorithm="POSS", objective={"mu": 1}),
            Competitor(name="PEPD", algorithm="PEPD"),
            Competitor(name="NSGA-II", algorithm="nsga2", settings={"pop_size": 20}),
            Competitor(name="Caruana", algorithm="caruana"),
        ]

    def problem(self, **changes):
        pool = {"recipe": "random_forest", "size": 14, "parameters": {"max_depth": 1}}
        tables = {"name": "cancer", "data": {"sklearn": "breast_cancer"}, "pool": pool}
        return ProblemDefinition(**tables | changes)

    def votes(self, n_members=8, n_rows=120, seed=0):
        """Return a pool of members that are right on about 70% of the rows of three classes."""
        rng = np.random.default_rng(seed)
        y, slips = (
            rng.integers(3, size=n_rows),
            rng.choice(3, (n_members, n_rows), p=[0.7, 0.2, 0.1]),
        )
        return Pool((y + slips) % 3, y)

    def stored(self, predictions=None, **changes):
        return ProblemDefinition(name="stored", predictions=predictions or self.votes(), **changes)

    def __call__(self, problems=None, algorithms=None, **changes):
        options = {"out": self.out, "seeds": 2, "evaluations": 200, "n_jobs": 1}
        options |= {"report": False, "progress": False} | changes
        return compare(problems or self.problem(), algorithms or self.rivals, **options)

    def outcome(self, results):
        """Return all of a study's results but its times."""
        names = results.runs["problem"].unique()
        tables = [results.runs, *map(results.fronts, names), *map(results.traces, names)]
        return [table.filter(regex="^(?!.*seconds)").to_csv() for table in tables]


@pytest.fixture
def tiny(tmp_path):
    return TinyStudy(tmp_path / "out")


@pytest.fixture
def work(monkeypatch):
    """Return a function that gives the pools trained and the runs made since its last call."""
    calls, train, write = Counter(), _compare.train_pools, Store.write_run

    def counted_training(*arguments):
        calls["pools"] += 1
        return train(*arguments)

    def counted_run(store, key, record):  # as it is stored, since a worker may have made it
        calls["runs"] += "front" in record
        write(store, key, record)

    monkeypatch.setattr(_compare, "train_pools", counted_training)
    monkeypatch.setattr(Store, "write_run", counted_run)
    return lambda: (calls.pop("pools", 0), calls.pop("runs", 0))
