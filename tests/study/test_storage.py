"""What a study reuses, what it leaves alone, and what it can open."""

import csv
import json
import os
import shutil
from pathlib import Path

import pandas as pd
import pytest
from sklearn.datasets import load_iris

from pepd_pymoo.study import Competitor, _compare, _plan, read_study, report

FIRST_FORMAT = Path(__file__).parent / "format-1"


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_only_what_is_new_is_done(tiny, tmp_path, work):
    tiny(algorithms=tiny.rivals[:2])
    assert work() == (2, 4)
    tiny(algorithms=tiny.rivals[:2])
    assert work() == (0, 0)
    tiny()
    assert work() == (0, 4)
    grown = tiny(seeds=3)
    assert work() == (1, 4)
    assert tiny.outcome(grown) == tiny.outcome(tiny(seeds=3, out=tmp_path / "at once"))


def test_finished_runs_need_no_pool_and_no_name(tiny, work):
    tiny(algorithms=tiny.rivals[0])
    work()
    shutil.rmtree(tiny.out / "store" / "pools")
    renamed = tiny(tiny.problem(name="a"), tiny.rivals[0].model_copy(update={"name": "b"}))
    assert work() == (0, 0)
    assert renamed.runs[["problem", "algorithm"]].to_numpy().tolist() == [["a", "b"]] * 2


def test_problems_that_differ_in_the_objective_share_their_pools(tiny, work):
    results = tiny([tiny.problem(), tiny.problem(name="other", objective={"max_size": 9})])
    assert work() == (2, 16)
    assert len(results.runs) == 16


def test_changed_settings_reuse_nothing_stale(tiny, work, monkeypatch):
    tiny()
    work()
    tiny(evaluations=201)
    assert work() == (0, 6)
    tiny(tiny.problem(objective={"max_size": 4}))
    assert work() == (0, 8)
    tiny(algorithms=Competitor(name="PEPD", algorithm="POSS", settings={"vds": False}))
    assert work() == (0, 2)
    tiny(tiny.problem(split={"test": 0.3}))
    assert work() == (2, 8)
    tiny(tiny.problem(pool={"recipe": "random_forest", "size": 13}))
    assert work() == (2, 8)
    monkeypatch.setattr(_plan, "fingerprint", lambda code: "other")
    tiny()
    assert work() == (2, 8)


def test_changed_data_reuses_nothing(tiny, tmp_path, work):
    table, file = load_iris(as_frame=True).frame, tmp_path / "data.csv"
    problem = tiny.problem(data={"file": file, "target": "target"})
    for first, separator, expected in [(5.1, ",", (2, 8)), (5.1, ";", (0, 0)), (5.2, ",", (2, 8))]:
        table.iloc[0, 0] = first
        table.to_csv(file, index=False, sep=separator)
        tiny(problem)
        assert work() == expected


def test_a_second_study_replaces_the_outputs_and_keeps_the_runs(tiny, work, monkeypatch):
    def figures(results, _control):
        return [(f"figures/{name}.pdf", b"figure") for name in results.runs["problem"].unique()]

    monkeypatch.setattr(report, "report_files", figures)
    first = tiny.outcome(tiny(report=True))
    tiny(tiny.problem(name="iris", data={"sklearn": "iris"}), report=True)
    assert set(pd.read_csv(tiny.out / "runs.csv")["problem"]) == {"iris"}
    assert [path.name for path in (tiny.out / "figures").iterdir()] == ["iris.pdf"]
    work()
    assert tiny.outcome(tiny()) == first
    assert work() == (0, 0)


def test_a_folder_takes_one_study_at_a_time(tiny, monkeypatch):
    def intrude(*arguments):
        with pytest.raises(ValueError, match="Another study is running"):
            tiny(seeds=[7])
        return train(*arguments)

    train = _compare._train
    monkeypatch.setattr(_compare, "_train", intrude)
    assert set(tiny().runs["seed"]) == {0, 1}


@pytest.mark.parametrize("name", ["runs.csv", "report.html", "store/notes.txt", "store/study.json"])
def test_a_foreign_file_stops_a_study_before_it_starts(tiny, work, name):
    (tiny.out / name).parent.mkdir(parents=True)
    (tiny.out / name).write_text("mine")
    with pytest.raises(ValueError, match=name.partition("/")[0]):
        tiny(report=True)
    assert contents(tiny.out) == {tiny.out / name: b"mine"}
    assert work() == (0, 0)


def test_an_edited_output_is_the_users(tiny):
    tiny()
    (tiny.out / "runs.csv").write_text("annotated")
    before = contents(tiny.out)
    with pytest.raises(ValueError, match=r"edited since: runs\.csv"):
        tiny(seeds=3)
    assert contents(tiny.out) == before


def test_a_foreign_figure_survives_and_costs_no_run(tiny, monkeypatch):
    files = [("figures/a.pdf", b"ours"), ("report.html", b"ours")]
    monkeypatch.setattr(report, "report_files", lambda *_: files)
    (tiny.out / "figures").mkdir(parents=True)
    (tiny.out / "figures" / "a.pdf").write_text("mine")
    with pytest.raises(ValueError, match=r"figures/a\.pdf"):
        tiny(report=True)
    assert (tiny.out / "figures" / "a.pdf").read_text() == "mine"
    assert (tiny.out / "report.html").exists()
    assert len(read_study(tiny.out).runs) == 8


def test_awkward_names_stay_text(tiny, tmp_path):
    names = [
        "=1+1",
        "@SUM(A1)",
        "-2+3",
        "-1",
        "../../up",
        "CON",
        'a,"b"\nc',
        "é/ß",
        "A",
        "a",
        "x" * 300,
    ]
    rivals = [Competitor(name=name, algorithm="full") for name in names]
    results = tiny(tiny.problem(name="+../p"), rivals, seeds=1)
    assert read_study(tiny.out).runs["algorithm"].tolist() == names
    assert results.fronts("+../p")["algorithm"].tolist() == names
    assert list(tmp_path.iterdir()) == [tiny.out]
    for table in ("runs.csv", "fronts.csv", "traces.csv"):
        with (tiny.out / table).open(newline="", encoding="utf-8") as file:
            rows = list(csv.DictReader(file))
        assert [row["algorithm"] for row in rows] == ["'" + n for n in names[:3]] + names[3:]
        assert {row["problem"] for row in rows} == {"'+../p"}


def test_the_csv_files_hold_the_results(tiny):
    results = tiny()
    written = pd.read_csv(tiny.out / "runs.csv").drop(columns="message")
    pd.testing.assert_frame_equal(written, results.runs.drop(columns="message"))
    members = pd.read_csv(tiny.out / "fronts.csv")["members"].map(json.loads).map(tuple)
    assert members.tolist() == results.fronts("cancer")["members"].tolist()
    assert json.loads((tiny.out / "settings.json").read_text()) == results.settings


@pytest.mark.parametrize("version", [1, 2])
def test_every_format_opens_whole(version):
    """Each folder was written by the release that brought its format. Never make one anew."""
    folder = FIRST_FORMAT.with_name(f"format-{version}")
    results = read_study(folder)
    written = pd.read_csv(folder / "runs.csv").drop(columns="message")
    pd.testing.assert_frame_equal(written, results.runs[written.columns], check_dtype=False)
    assert set(results.failed["message"]) == {"RuntimeError: out of ideas"}
    for table, name in [(results.fronts("wine"), "fronts"), (results.traces("wine"), "traces")]:
        written = pd.read_csv(folder / f"{name}.csv").drop(columns="problem")
        for column, kind in ("members", tuple), ("weights", list):
            if column in written:
                lists = written[column].map(json.loads, na_action="ignore")
                written[column] = lists.map(kind, na_action="ignore")
        pd.testing.assert_frame_equal(written, table[written.columns])
    assert results.settings == json.loads((folder / "settings.json").read_text())
    assert b"wine" in dict(report.report_files(results))["report.html"]


def test_an_earlier_format_tells_from_its_text_which_searches_minimised_as_judged():
    assert not read_study(FIRST_FORMAT).runs["minimised_as_judged"].any()  # PEPD, judged on error
    runs = read_study(FIRST_FORMAT.with_name("format-2")).runs
    assert runs["minimised_as_judged"].tolist() == (runs["objective"] != "own rule").tolist()


def test_the_first_format_gains_the_new_columns(tmp_path):
    runs = read_study(FIRST_FORMAT).runs
    # The best known front is 10/36 with one member and 6/36 with three; the single has the first.
    assert runs["igd_plus"][:2].tolist() == pytest.approx([0, 4 / 36 / 2])
    assert runs.loc[1, ["fold", "error", "igd_reference"]].tolist() == [0, "zero_one", "best known"]

    shutil.copytree(FIRST_FORMAT, tmp_path / "copy")
    index = tmp_path / "copy" / "store" / "study.json"
    index.write_text(index.read_text().replace("best_single", "caruana"))
    assert read_study(tmp_path / "copy").runs["weighted"].tolist() == [False, True, False]


def test_a_study_of_earlier_code_outlives_a_new_one_in_its_folder(tiny):
    shutil.copytree(FIRST_FORMAT / "store", tiny.out / "store")
    for seeds in 1, 2:
        tiny(tiny.stored(), tiny.rivals[0], seeds=seeds)
    (earlier,) = tiny.out.glob("store/earlier-*")
    assert tiny.outcome(read_study(earlier)) == tiny.outcome(read_study(FIRST_FORMAT))
    assert len(read_study(tiny.out).runs) == 2


def test_a_later_format_is_refused_and_left_alone(tiny):
    tiny()
    index = tiny.out / "store" / "study.json"
    index.write_text(json.dumps(json.loads(index.read_text()) | {"version": 3}))
    before = contents(tiny.out)
    for use in (tiny, lambda: read_study(tiny.out)):
        with pytest.raises(ValueError, match=r"format version 3.*Upgrade"):
            use()
    assert contents(tiny.out) == before


DAMAGES = {
    "empty": lambda content: b"",
    "cut": lambda content: content[:50],
    "zeroed": lambda content: bytes(len(content)),
}


@pytest.mark.parametrize("damage", DAMAGES)
@pytest.mark.parametrize(
    ("files", "repeated"),
    [("study.json", (0, 0)), ("*.json", (0, 0)), ("runs/*", (0, 2)), ("*/*", (2, 2))],
)
def test_a_damaged_store_goes_on_and_repeats_only_what_is_lost(tiny, work, damage, files, repeated):
    whole = tiny.outcome(tiny(algorithms=tiny.rivals[0]))
    work()
    for file in (tiny.out / "store").glob(files):
        file.write_bytes(DAMAGES[damage](file.read_bytes()))
    with pytest.raises(ValueError, match=r"is damaged\. Repeat"):
        tiny.outcome(read_study(tiny.out))
    assert tiny.outcome(tiny(algorithms=tiny.rivals[0])) == whole
    assert work() == repeated


def test_a_lost_index_costs_no_run(tiny, work):
    tiny(algorithms=tiny.rivals[0])
    work()
    (tiny.out / "store" / "study.json").unlink()
    assert len(tiny(algorithms=tiny.rivals[0]).runs) == 2
    assert work() == (0, 0)


def test_an_edited_output_outlives_a_damaged_ledger(tiny, capsys):
    tiny(algorithms=tiny.rivals[0])
    (tiny.out / "runs.csv").write_text("annotated")
    (tiny.out / "store" / "outputs.json").write_text("")
    tiny(algorithms=tiny.rivals[0])
    aside = tiny.out / "store" / "outputs-1"
    assert contents(aside) == {aside / "runs.csv": b"annotated"}
    assert str(aside) in capsys.readouterr().err
    assert len(pd.read_csv(tiny.out / "runs.csv")) == 2


def test_a_file_is_on_the_disk_before_it_gets_its_name(tiny, monkeypatch):
    synced, named, replace = [], {}, Path.replace

    def checked(source, target):
        status = source.stat()
        named[target] = (status.st_ino, status.st_size) in synced
        return replace(source, target)

    monkeypatch.setattr(
        os, "fsync", lambda fd: synced.append(((s := os.fstat(fd)).st_ino, s.st_size))
    )
    monkeypatch.setattr(Path, "replace", checked)
    tiny(algorithms=tiny.rivals[0])
    assert all(named[path] for path in contents(tiny.out) if path.suffix != ".lock")


def test_a_folder_without_a_study_is_refused(tmp_path):
    with pytest.raises(ValueError, match="holds no study"):
        read_study(tmp_path)
