"""Studies in parallel, on a cluster, killed and failing."""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from types import SimpleNamespace

import pytest

from pepd_pymoo.study import Competitor, _compare, read_study

# Trouble comes on one seed, and only on pools of fourteen members.
TROUBLE = """
import os, time
from pepd_pymoo.algorithms import nsga2

def trouble(action, seed):
    def callback(algorithm):
        if algorithm.problem.n_var == 14 and algorithm.seed == seed:
            action()
    return lambda: nsga2(pop_size=20, callback=callback)

def hang_if_asked():
    if "HANG" in os.environ:
        open(os.environ["HANG"], "w").close()
        time.sleep(600)

raises = trouble(lambda: 1 / 0, seed=1)
dies = trouble(lambda: os._exit(1), seed=0)
hangs = trouble(hang_if_asked, seed=1)
"""


@pytest.fixture
def trouble(tmp_path):
    (tmp_path / "trouble.py").write_text(TROUBLE)
    return lambda name: Competitor(name=name, algorithm=f"{tmp_path / 'trouble.py'}:{name}")


def test_a_failed_run_spoils_no_other_and_is_tried_again(tiny, trouble, work):
    results = tiny(algorithms=[trouble("raises"), *tiny.rivals])
    assert results.failed[["algorithm", "seed", "message"]].to_numpy().tolist() == [
        ["raises", 1, "ZeroDivisionError: division by zero"]
    ]
    assert results.runs["test_error"].notna().sum() == 9
    work()
    tiny(algorithms=[trouble("raises"), *tiny.rivals])
    assert work() == (0, 1)


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_a_study_outlives_a_competitor_that_kills_its_process(tiny, trouble, n_jobs):
    full = Competitor(name="full", algorithm="full")
    tiny(algorithms=[full, trouble("dies")], n_jobs=n_jobs)
    results = read_study(tiny.out)
    assert results.runs["status"].tolist() == ["ok", "ok", "failed", "ok"]
    assert "worker process died" in results.failed["message"].item()


@pytest.mark.parametrize("code", ["raise SystemExit", "def make(): raise SystemExit"])
def test_a_competitor_that_exits_while_it_is_made_is_named(tiny, tmp_path, code):
    (tmp_path / "own.py").write_text(code)
    with pytest.raises(ValueError, match="quitter, algorithm: SystemExit"):
        tiny(algorithms=Competitor(name="quitter", algorithm=f"{tmp_path / 'own.py'}:make"))


def test_failed_training_fails_only_its_runs(tiny, monkeypatch):
    train = _compare.train_pools
    monkeypatch.setattr(_compare, "train_pools", lambda *args: 1 / 0 if args[2] else train(*args))
    results = tiny()
    assert results.runs["status"].tolist() == ["ok", "failed"] * 4
    assert results.failed["message"].str.startswith("Training failed. ZeroDivision").all()


@pytest.fixture
def mixed(tiny, tmp_path, trouble):
    """Return the arguments of a study with every kind of problem, and its serial outcome."""
    own = "from sklearn.tree import ExtraTreeClassifier\nclass Own(ExtraTreeClassifier): pass"
    (tmp_path / "own.py").write_text(own)
    pool = {"recipe": "bagging", "learner": f"{tmp_path / 'own.py'}:Own", "size": 5}
    three = {"objectives": ["error", "diversity", "size"]}
    problems = [
        tiny.problem(),
        tiny.problem(name="own", pool=pool, objective={"costs": "bytes"}),
        tiny.stored(objective=three, split={"folds": 2}),
    ]
    arguments = problems, [*tiny.rivals[1:], trouble("raises")]
    serial = tiny(*arguments, out=tmp_path / "serial")
    assert len(serial.failed) == 1
    return arguments, tiny.outcome(serial)


def test_joblib_gives_the_serial_results(tiny, mixed):
    arguments, serial = mixed
    assert tiny.outcome(tiny(*arguments, n_jobs=2)) == serial


def test_dask_gives_the_serial_results(tiny, mixed):
    distributed = pytest.importorskip("distributed")
    arguments, serial = mixed
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    options |= {"host": "127.0.0.1", "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    with distributed.LocalCluster(**options) as cluster, distributed.Client(cluster) as client:
        spread = tiny(*arguments, client=client)
        assert sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values()) == 44
    assert tiny.outcome(spread) == serial


def test_a_cluster_with_other_code_is_refused(tiny):
    client = SimpleNamespace(run=lambda function: {"worker 1": function(), "worker 2": "other"})
    with pytest.raises(ValueError, match="worker 2 has other code"):
        tiny(client=client)
    assert not tiny.out.exists()


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGKILL")
def test_a_killed_study_leaves_no_worker_and_resumes(tiny, tmp_path, trouble, work):
    psutil = pytest.importorskip("psutil")
    rivals = [tiny.rivals[0], trouble("hangs"), tiny.rivals[3]]
    script = f"""
from pepd_pymoo.study import *
problem = ProblemDefinition(**{tiny.problem().model_dump(exclude_unset=True)!r})
rivals = [Competitor(**each) for each in {[each.model_dump() for each in rivals]!r}]
compare(problem, rivals, out={str(tiny.out)!r}, seeds=3, evaluations=200, n_jobs=2)
"""
    # All but the hanging run are stored: eight runs and three exact fronts.
    hanging, stored = tmp_path / "hanging", tiny.out / "store" / "runs"
    study = subprocess.Popen([sys.executable, "-c", script], env=os.environ | {"HANG": hanging})
    try:
        while study.poll() is None and not (hanging.exists() and len([*stored.glob("*")]) == 11):
            time.sleep(0.05)
        workers = psutil.Process(study.pid).children(recursive=True)
    finally:
        study.kill()
    assert study.wait() == -signal.SIGKILL

    def is_alive(process):
        with suppress(psutil.NoSuchProcess):
            return process.status() != psutil.STATUS_ZOMBIE

    deadline = time.monotonic() + 120
    while (survivors := list(filter(is_alive, workers))) and time.monotonic() < deadline:
        time.sleep(0.05)
    for process in survivors:
        process.kill()
    assert len(workers) >= 2
    assert survivors == []

    assert len(read_study(tiny.out).runs) == 8
    resumed = tiny(algorithms=rivals, seeds=3)
    assert work() == (0, 1)
    unbroken = tiny(algorithms=rivals, seeds=3, out=tmp_path / "unbroken")
    assert tiny.outcome(resumed) == tiny.outcome(unbroken)
