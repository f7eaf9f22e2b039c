"""`pepd front`, as a user calls it."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from pepd_pymoo import EnsemblePruningProblem, Pool, POSSPlus, cross_validate_front
from pepd_pymoo.algorithms import SEARCHES
from pepd_pymoo.cli import _front_run, main
from pepd_pymoo.objectives import ERRORS, MEASURES, OBJECTIVES
from pepd_pymoo.tables import read_votes

REFERENCE = Path(__file__).parents[1] / "reference"
THREE = ["error", "diversity", "size"]


@pytest.fixture(autouse=True)
def _scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(REFERENCE / "breast_cancer.csv", "votes.csv")
    votes = pd.read_csv("votes.csv")
    votes.iloc[:50, ::-1].to_csv("test.csv", index=False, sep=";")


def pepd(options="", file="votes.csv"):
    arguments = ["front", str(file), "--target", "y", *options.split()]
    return CliRunner().invoke(main, arguments, catch_exceptions=False, color=True)


def report(options="", file="votes.csv"):
    done = pepd(f"--json {options}", file)
    assert done.exit_code == 0, done.output
    return json.loads(done.stdout)


def two_class_error(votes, members):
    share_right = votes[members].eq(votes["y"], axis=0).mean(axis=1)
    return (share_right < 0.5).mean() + (share_right == 0.5).mean() / 2


@pytest.mark.parametrize("name", ["breast_cancer", "digits"])
def test_fronts_are_the_exact_ones(name):
    for exact in json.loads((REFERENCE / f"{name}.json").read_text())["fronts"]:
        options = f"--mu {exact['mu']} --diversity {exact['diversity']}"
        front = report(options, REFERENCE / f"{name}.csv")["front"]
        assert {str(p["size"]): p["g"] for p in front} == pytest.approx(exact["g_by_size"])


def test_the_default_front_is_that_of_brier_and_fidelity():
    pool = Pool(*read_votes("votes.csv", "y"))
    exact = EnsemblePruningProblem(pool, error="brier", diversity="fidelity").pareto_front()
    found = report()
    assert {p["size"]: p["g"] for p in found["front"]} == pytest.approx({k: g for g, k in exact})
    assert found["minimised"] == ["g = 0.5 brier error + 0.5 fidelity penalty", "size"]
    assert found["settings"]["shown_error"] == "zero_one"


def test_the_recommended_terms_give_the_default_subsets_when_named():
    fronts = [report(options)["front"] for options in ("", "--error brier --diversity fidelity")]
    assert [point["members"] for point in fronts[0]] == [point["members"] for point in fronts[1]]


@pytest.mark.parametrize(
    ("option", "mu"),
    [
        ("--mu 1", 1),
        ("--error zero_one", 1),
        ("--diversity entropy", 0.5),
        ("--diversity entropy --objectives g,diversity,size", 1),
    ],
)
def test_naming_any_part_of_the_objective_starts_from_the_zero_one_error(option, mu):
    settings = report(f"{option} --evaluations 100")["settings"]
    assert (settings["error"], settings["mu"]) == ("zero_one", mu)


def test_coin_flips_look_good_only_on_the_rows_that_chose_them():
    flips = np.random.default_rng(0).integers(2, size=(10, 100, 41))
    largest = []
    for table in flips:
        pd.DataFrame(table).rename(columns={0: "y"}).to_csv("votes.csv", index=False)
        largest.append(report("--max-size 9 --evaluations 3000")["front"][-1])
    means = pd.DataFrame(largest).mean(numeric_only=True)
    assert means["error"] < 0.4
    assert means["cross_validated_error"] == pytest.approx(0.5, abs=0.05)


def test_folds_in_threads_give_the_errors_of_cross_validate_front():
    pool = Pool(*read_votes("votes.csv", "y"))
    settings = {"error": "brier", "diversity": "fidelity", "extra_scores": ["zero_one"]}
    table = cross_validate_front(EnsemblePruningProblem(pool, **settings), POSSPlus())
    expected = table.set_index("size")["zero_one"]
    found = {point["size"]: point["cross_validated_error"] for point in report()["front"]}
    assert found == expected[list(found)].to_dict()


def test_held_out_rows_take_the_place_of_cross_validation():
    found = report("--held-out test.csv --evaluations 100")
    assert found["cross_validation"] is None
    assert "cross_validated_error" not in found["front"][0]


def test_errors_match_a_recount_on_both_files():
    found = report("--held-out test.csv --evaluations 2000")
    votes, test = pd.read_csv("votes.csv"), pd.read_csv("test.csv", sep=";")
    for point in [*found["front"], found["full_ensemble"] | {"members": list(votes)[1:]}]:
        assert point["size"] == len(point["members"])
        assert point["error"] == pytest.approx(two_class_error(votes, point["members"]))
        assert point["held_out_error"] == pytest.approx(two_class_error(test, point["members"]))


@pytest.mark.parametrize("algorithm", ["POSSPlus", "poss", "nsga2", "spea2"])
def test_every_algorithm_keeps_the_limits_and_repeats_itself(algorithm):
    options = f"--algorithm {algorithm} --max-size 4 --evaluations 300 --ignore m0"
    found = report(options)
    assert found["settings"]["algorithm"].lower() == algorithm.lower()
    assert found["evaluations"] <= 300
    assert all(p["size"] <= 4 and "m0" not in p["members"] for p in found["front"])
    assert found == report(options)


def test_the_seed_and_the_error_reach_the_search():
    fronts = [report(f"--evaluations 60 {o}")["front"] for o in ["", "--seed 2", "--error brier"]]
    assert fronts[0] != fronts[1]
    assert fronts[0] != fronts[2]


def test_seconds_replace_the_default_budget():
    assert 0 < report("--seconds 1e-6")["evaluations"] < report()["evaluations"]


def test_the_table_shows_the_front_the_full_ensemble_and_a_caution():
    Path("votes.csv").write_text("y,a,b,c\n0,0,0,1\n1,1,1,1\n1,1,0,1\n0,1,0,0\n0,0,1,1\n")
    lines = [" ".join(line.split()) for line in pepd("--mu 1").stdout.splitlines()]
    estimate = report("--mu 1")["front"][0]["cross_validated_error"]
    assert lines[4:8] == [
        "size selection error cross-validated error members",
        f"1 0.2000 {estimate:.4f} a",
        "",
        "3 0.2000 (the full ensemble)",
    ]
    assert "optimistic" in lines[9]


@pytest.mark.parametrize("name", ["\x1b[31m[b]red", "two\nlines", "a, b", "\u202eright"])
def test_names_stay_text(name):
    pd.DataFrame({"y": [0, 1], name: [0, 1]}).to_csv("votes.csv", index=False)
    assert repr(name) in pepd("--evaluations 9").stdout
    assert report("--evaluations 9")["front"][0]["members"] == [name]


@pytest.mark.parametrize(("name", "start"), [("f.PNG", b"\x89PNG"), ("f.pdf", b"%PDF")])
def test_a_plot_is_saved_beside_clean_json(name, start):
    assert report(f"--plot {name} --held-out test.csv --evaluations 300")["front"]
    assert Path(name).read_bytes().startswith(start)


@pytest.mark.parametrize(
    ("options", "part"),
    [
        ("--plot link.png", "is an input file"),
        ("--plot test.png --held-out test.csv", "is an input file"),
        ("--plot front", "must end in"),
        ("--plot absent/front.png", "does not exist"),
        ("--held-out votes.csv", "same rows"),
        ("--held-out resaved.csv", "same rows"),
        ("--held-out few.csv", "lacks the column 'm1'"),
        ("--evaluations 5 --seconds 1", "not both"),
        ("--objectives error", "two to four"),
        ("--objectives error,sise", "'sise' is not one of"),
        ("--diversity ambiguity", "for regressors"),
        ("--error absent.py:f", "absent.py:f cannot be loaded"),
        ("--diversity math:pi", "a Metric or a function; got float"),
        ("--mu nan", "--mu"),
        ("--seconds inf", "--seconds"),
        ("--max-size 0", "--max-size"),
        ("--seed -1", "--seed"),
        ("--ignore m99", "no column is called 'm99'"),
    ],
)
def test_bad_calls_are_refused_before_the_search(options, part, monkeypatch):
    monkeypatch.delattr(_front_run, "minimize")
    Path("link.png").hardlink_to("votes.csv")
    Path("test.png").symlink_to("test.csv")
    pd.read_csv("votes.csv").iloc[::-1, ::-1].to_csv("resaved.csv", index=False, sep=";")
    Path("few.csv").write_text("y,m0\nbenign,benign\n")
    done = pepd(f"--json {options}")
    assert done.exit_code != 0
    assert part in done.stderr
    assert done.stdout == ""
    assert Path("votes.csv").read_bytes() == (REFERENCE / "breast_cancer.csv").read_bytes()


def test_a_plot_that_cannot_be_written_leaves_the_earlier_one():
    resource = pytest.importorskip("resource")
    assert pepd("--plot front.png --evaluations 50").exit_code == 0
    before = {path: path.read_bytes() for path in Path().iterdir()}
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, limits[1]))  # like a disk that fills
    try:
        done = pepd("--plot front.png --evaluations 60")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (done.exit_code, "front.png: cannot be written" in done.stderr) == (1, True)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_a_plot_is_written_through_a_link_and_keeps_its_permissions():
    Path("real.png").touch(0o640)
    Path("link.png").symlink_to("real.png")
    pepd("--plot link.png --evaluations 50")
    assert Path("real.png").read_bytes().startswith(b"\x89PNG")
    assert Path("real.png").stat().st_mode & 0o777 == 0o640


def test_probabilities_in_a_folder_are_averaged():
    rng = np.random.default_rng(0)
    rows = {}
    for part in ("oof", "unseen"):
        y = pd.Series(rng.integers(2, size=80), name="y").rename_axis("id")
        rows[part] = y, pd.DataFrame({name: 0.3 * y + 0.7 * rng.random(80) for name in "abcd"})
        y.to_csv(f"{part}.csv")
        Path(part).mkdir()
        for name, column in rows[part][1].items():
            column.sample(frac=1, random_state=rng).to_csv(f"{part}/{name}.csv")
    options = "--labels oof.csv --id id --held-out unseen --held-out-labels unseen.csv"
    front = report(f"{options} --evaluations 200", "oof")["front"]
    assert len(front) > 1
    for point in front:
        errors = [((p[point["members"]].mean(axis=1) > 0.5) != y).mean() for y, p in rows.values()]
        assert [point["error"], point["held_out_error"]] == pytest.approx(errors)


def test_three_objectives_give_the_enumerated_front():
    problem = EnsemblePruningProblem(Pool(*read_votes("votes.csv", "y")), objectives=THREE)
    found = report(f"--objectives {','.join(THREE)} --plot front.svg")
    points = [tuple(point[name] for name in THREE) for point in found["front"]]
    assert sorted(points) == sorted(map(tuple, problem.pareto_front().tolist()))
    assert found["settings"]["objectives"] == THREE
    lines = pepd(f"--objectives {','.join(THREE)}").stdout.splitlines()
    headings = ["size", "selection error", "cross-validated error", "diversity", "members"]
    assert re.split(" {2,}", lines[4]) == headings
    assert lines[5 + len(points)] == ""


@pytest.mark.parametrize(("option", "power"), [("", 2), ("--error absolute", 1)])
@pytest.mark.parametrize("unit", [1e-4, 1e5])
def test_regression_is_scored_and_printed_in_its_unit(option, power, unit):
    rng = np.random.default_rng(0)
    y = unit * rng.normal(size=50)
    table = pd.DataFrame({name: y + unit * rng.normal(size=50) for name in "abcd"})
    table.assign(y=y).to_csv("values.csv", index=False)
    options = f"--evaluations 200 {option}"
    lines = pepd(options, "values.csv").stdout.splitlines()[5:]
    for point, line in zip(report(options, "values.csv")["front"], lines, strict=False):
        error = (abs(table[point["members"]].mean(axis=1) - y) ** power).mean()
        assert point["error"] == pytest.approx(error, rel=1e-9, abs=0)
        assert float(line.split()[1]) == pytest.approx(error, rel=1e-4, abs=0)


def test_a_front_loads_no_library_that_it_does_not_use():
    script = (
        "import sys; from pepd_pymoo.cli import main;"
        "main('front votes.csv --target y --held-out test.csv'.split(), standalone_mode=False);"
        "print(*sys.modules)"
    )
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )
    loaded = set(done.stdout.splitlines()[-1].split())
    assert loaded & {"pandas", "sklearn", "matplotlib", "scipy.stats", "numba"} == {"numba"}


def test_shifted_labels_are_refused_without_advice_on_python():
    Path("votes.csv").write_text("y,a\n" + "1,0\n2,1\n3,2\n" * 20)
    assert pepd().stderr.endswith("leave the column out with --ignore a.\n")


def test_the_help_lists_every_choice():
    words = set(re.findall(r"\w+", pepd("--help").stdout))
    assert {*ERRORS, *MEASURES, *OBJECTIVES, *map(str.lower, SEARCHES)} - words == {"cost"}


def test_the_first_help_does_not_wait_for_numpy():
    script = (
        "import sys; from pepd_pymoo.cli import main;"
        "main(['--help'], standalone_mode=False); sys.exit('numpy' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], capture_output=True, check=True)


OWN = """
from pepd_pymoo import Metric, Pairwise

@Metric
def squares(y, p):
    return ((p[:, 1] - y) ** 2).mean()

@Pairwise
def agreement(pool):
    return (pool.votes[:, None] == pool.votes).mean(axis=2)

def broken(pool, mask):
    raise ValueError("No.")
"""


def test_own_measures_match_their_built_in_twins():
    Path("my own.py").write_text(OWN)
    Path("own.py").write_text(OWN)
    same = "--mu 0.5 --max-size 3 --evaluations 3000 --held-out test.csv"
    own = report(f"{same} --error own.py:squares --diversity own.py:agreement")
    assert (own["settings"]["error"], own["settings"]["diversity"]) == ("squares", "agreement")
    for point, twin in zip(own["front"], report(f"{same} --error brier")["front"], strict=True):
        assert point["members"] == twin["members"]
        assert point["held_out_g"] == pytest.approx(twin["held_out_g"])
    call = ["front", "votes.csv", "--target", "y", *same.split()]
    done = CliRunner().invoke(main, [*call, "--objectives", "my own.py:squares, size"])
    assert "selection squares  held-out squares" in done.stdout


def test_an_own_measure_that_fails_is_named():
    Path("own.py").write_text(OWN)
    done = pepd("--error own.py:broken")
    assert (done.exit_code, "No. broken failed for members" in done.stderr) == (1, True)


def test_as_many_other_rows_are_held_out():
    votes = pd.read_csv("votes.csv")
    votes[:50].to_csv("first.csv", index=False)
    votes[50:100].to_csv("second.csv", index=False)
    assert pepd("--held-out second.csv --evaluations 50", "first.csv").exit_code == 0
