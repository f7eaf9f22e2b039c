"""`pepd compare`, as a user calls it."""

import re
import shutil
from pathlib import Path

import pandas as pd
import pytest
from click.testing import CliRunner
from sklearn.datasets import load_wine

from pepd_pymoo.cli import main

READY = Path(__file__).parents[2] / "algorithms"
QUICK = "--seeds 1 --no-report"


@pytest.fixture(autouse=True)
def _scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    load_wine(as_frame=True).frame.to_csv("wine.csv", index=False)
    pool = 'pool = {recipe = "bagging", size = 8}\n'
    Path("iris.toml").write_text(pool + 'data.sklearn = "iris"')
    Path("remote.toml").write_text(pool + 'data = {openml = 187, name = "wine", target = "target"}')
    for name in ("full", "kappa", "poss-pep"):
        shutil.copy(READY / f"{name}.toml", ".")


def pepd(options):
    arguments = ["compare", "--jobs", "1", *options.split()]
    return CliRunner().invoke(main, arguments, catch_exceptions=False)


def test_a_data_file_is_all_it_takes():
    done = pepd("wine.csv --target target --seeds 1 --evaluations 200")
    assert done.exit_code == 0, done.output
    said = "Read 178 rows with 3 classes and 13 features (0 categorical). Trains 100 members"
    assert f"{said} (random forest)" in done.stderr
    runs = pd.read_csv("results/runs.csv")
    assert runs["status"].tolist() == ["ok"] * 13
    assert "NSGA-II" in Path("results/report.html").read_text("utf-8")

    groups = done.stdout.split("Objective: ")[1:]
    assert groups[0].startswith("zero_one; budget: 200 evaluations")
    assert [line.split()[0] for line in groups[0].splitlines()[1:]] == [
        *("POSS", "POSSPlus", "NSGA-II", "SPEA2")
    ]
    assert groups[1].startswith("0.5 zero_one + 0.5 disagreement")
    assert groups[2].startswith("0.5 brier + 0.5 fidelity")
    assert f"{runs['test_error'][4]:#.4g}" in groups[1]


def test_predictions_are_split_into_folds_and_nothing_is_trained():
    frame = pd.read_csv("wine.csv")
    votes = {f"m{n}": frame["target"].where(frame.index % n > 0, 0) for n in range(2, 6)}
    pd.DataFrame(votes | {"y": frame["target"]}).to_csv("votes.csv", index=False)
    done = pepd(f"votes.csv --target y --predictions --folds 3 --algorithms kappa.toml {QUICK}")
    assert "Pool(4 members, 178 rows, 3 classes, hard votes). Trains nothing" in done.stderr
    assert pd.read_csv("results/runs.csv")["fold"].tolist() == [0, 1, 2]


@pytest.mark.filterwarnings("ignore:The number of unique classes")
@pytest.mark.parametrize(
    ("flag", "said"),
    [
        ("", "may be a quantity"),
        ("--regression", "numeric target"),
        ("--classification", "53 classes"),
    ],
)
def test_whole_numbers_that_may_be_a_quantity_need_a_flag(flag, said):
    done = pepd(f"wine.csv --target magnesium {flag} --algorithms full.toml {QUICK}")
    assert said in done.stderr
    assert done.exit_code == (flag == "")


def test_errors_with_a_unit_get_a_table_for_each_problem():
    done = pepd(f"wine.csv iris.toml --target ash --algorithms full.toml {QUICK}")
    assert "with a numeric target" in done.stderr
    titles = re.findall("Means, with (.*) and fronts of error, size:", done.stdout)
    assert titles == ["squared error on wine", "zero_one error"]


@pytest.mark.parametrize(
    "options",
    [
        "iris.toml remote.toml --algorithms full.toml kappa.toml",
        "iris.toml remote.toml --algorithms=full.toml kappa.toml",
        "--algorithms full.toml --algorithms kappa.toml --out results iris.toml remote.toml",
    ],
)
def test_one_flag_takes_the_files_of_a_glob(options):
    assert pepd(f"{options} --data . {QUICK}").exit_code == 0
    runs = pd.read_csv("results/runs.csv")
    assert runs["problem"].tolist() == ["iris", "iris", "remote", "remote"]
    assert runs["algorithm"].tolist() == ["Full ensemble", "Kappa"] * 2


@pytest.mark.parametrize("others", ["full.toml", ""])
def test_a_failed_run_is_reported_and_sets_the_status(others):
    Path("own.py").write_text(
        "from pepd_pymoo import POSS\nown = POSS(callback=lambda algorithm: 1 / 0)"
    )
    Path("own.toml").write_text('algorithm = "own.py:own"')
    done = pepd(f"iris.toml --algorithms own.toml {others} --seeds 1")
    assert done.exit_code == 1
    assert "iris, own, seed 0: ZeroDivisionError" in done.stderr
    assert ("Full ensemble" in done.stdout) == bool(others)
    assert "ZeroDivisionError" in Path("results/report.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        ("wine.csv", 2, "--target"),
        ("iris.toml --target y", 2, "for data files"),
        ("iris.toml --evaluations 5 --seconds 1", 2, "not both"),
        ("iris.toml --algorithms none/*.toml", 2, "does not exist"),
        ("iris.toml --out wine.csv", 2, "is a file"),
        ("iris.toml --out wine.csv/in --algorithms full.toml", 1, "cannot hold a study"),
        ("wine.csv --target class", 1, "'class'"),
        ("full.toml", 1, "full.toml"),
        ("iris.toml --algorithms remote.toml", 1, "remote.toml"),
        ("iris.toml iris.toml --algorithms full.toml", 1, "2 problems have the name 'iris'"),
    ],
)
def test_a_wrong_call_gets_a_message_and_leaves_nothing(options, status, message):
    done = pepd(options)
    assert (done.exit_code, done.stdout) == (status, "")
    assert message in done.stderr
    assert not Path("results").exists()


@pytest.mark.parametrize("option", ["--regression", "--classification"])
def test_the_kind_of_target_is_refused_beside_a_definition(option):
    done = pepd(f"iris.toml {option} {QUICK}")
    assert done.exit_code == 2
    assert f"{option} is for data files" in done.output
