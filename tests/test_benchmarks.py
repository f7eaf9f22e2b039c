"""Every benchmark runs on tiny data and prints figures, and finds its data as the manual says."""

import importlib
import re
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import datasets

ROOT = Path(__file__).parents[1]
FOLDER = ROOT / "benchmarks"
SCRIPTS = sorted(path.stem for path in FOLDER.glob("*.py") if "def main(" in path.read_text())
PEERS = {"blends": "autogluon.core", "race": "genoxide"}
STUDIES = ("paper", "unseen_rows")

# Tiny data make for degenerate statistics, and for models that do not converge.
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning", "ignore::UserWarning")


@pytest.fixture(autouse=True)
def fetched(monkeypatch):
    """Put the benchmarks on the path, and stand in for OpenML. Return the ids asked for."""
    monkeypatch.syspath_prepend(FOLDER)
    ids = []

    def fetch(data_id, **options):
        ids.append(data_id)
        return pd.DataFrame({"x": [1.0, 2, 3, 4]}), pd.Series([1, 1, 2, 3])

    monkeypatch.setattr(datasets, "fetch_openml", fetch)
    return ids


@pytest.fixture
def data_sets():
    return importlib.import_module("data_sets")


@pytest.fixture
def run(monkeypatch, capsys):
    def run(script, *arguments):
        monkeypatch.setattr(sys, "argv", [script, "--tiny", *map(str, arguments)])
        importlib.import_module(script).main()
        return capsys.readouterr().out

    return run


def has_figures(output):
    return len(re.findall(r"\d\.\d|\d of \d", output)) >= 5


@pytest.mark.parametrize("script", [name for name in SCRIPTS if name not in PEERS])
def test_a_script_prints_figures_and_fetches_nothing(script, run, fetched, tmp_path):
    if script == "interfaces" and sys.platform != "linux":
        pytest.skip("It reads the peak memory from /proc.")
    arguments = ["--out", tmp_path] if script in STUDIES else []
    assert has_figures(run(script, *arguments))
    assert not fetched


@pytest.mark.peers
@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")
@pytest.mark.parametrize("script", PEERS)
def test_a_match_with_a_peer_prints_figures(script, run):
    assert has_figures(run(script))


def test_the_manual_gives_a_command_for_each_script_and_no_other():
    pages = "".join(path.read_text() for path in ROOT.glob("docs/benchmarks/*.md"))
    assert set(re.findall(r"python benchmarks/(\w+)\.py", pages)) == set(SCRIPTS)


def test_every_set_has_an_openml_id_of_its_own(data_sets, fetched):
    names = {*data_sets.CLASSIFICATION, *data_sets.REGRESSION}
    names |= set(importlib.import_module("unseen_rows").DATASETS)
    names.remove("power_plant")  # It comes from UCI.
    names.remove("marketing")  # Only KEEL has it.
    for name in names:
        y = data_sets.Source([], tiny=False).rows(name)[1]
        assert (y.dtype == float) == (name in data_sets.REGRESSION)
    assert len(set(fetched)) == len(names)


def test_marketing_needs_a_local_copy(data_sets, fetched, tmp_path):
    source = data_sets.Source([tmp_path], tiny=False)
    with pytest.raises(SystemExit, match="--data"):
        source.rows("marketing")
    (tmp_path / "marketing.csv").write_text("x,class\n1,a\n2,b\n4,a\n")
    assert_array_equal(source.rows("marketing")[0], [[1], [2], [4]])
    assert not fetched


def test_a_local_copy_replaces_the_download(data_sets, fetched, tmp_path):
    (tmp_path / "regression").mkdir()
    (tmp_path / "regression/energy.csv").write_text("x,kind,target\n1,a,3\n2,b,5\n4,a,6\n")
    X, y = data_sets.Source([tmp_path], tiny=False).rows("energy")
    assert_array_equal(X, [[1, 1, 0], [2, 0, 1], [4, 1, 0]])
    assert_array_equal(y, [3, 5, 6])
    assert not fetched


@pytest.mark.peers
def test_an_r_set_comes_with_its_groups_and_without_gaps(data_sets):
    X, y = data_sets.Source([], tiny=False).r_table("grouped", "wagepan")
    assert X.pop("group").nunique() == 545
    assert np.isfinite(np.c_[data_sets.one_hot(X), y]).all()


@pytest.mark.parametrize("option", ["--data", "--other"])
def test_a_missing_folder_is_refused(option, run, tmp_path):
    with pytest.raises(SystemExit):
        run("releases", option, tmp_path / "missing")


def test_holm_matches_a_worked_example():
    corrected = importlib.import_module("figures").holm(pd.Series([0.04, 0.01, 0.03, 0.9]))
    assert_allclose(corrected, [0.09, 0.04, 0.09, 0.9])
