"""The ways in which competitors lay out their predictions all give the same blend."""

import csv
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose
from sklearn.metrics import mean_squared_error

from pepd_pymoo.cli import main
from pepd_pymoo.tables import TableError, read_dataset, read_predictions

RNG = np.random.default_rng(0)
Y, IDS, NEW_IDS = RNG.gamma(4, 50, 60), np.arange(60), np.arange(100, 120)
OOF = {name: Y + RNG.normal(0, 20, 60) for name in "ab"}
TEST = {name: RNG.gamma(4, 50, 20) for name in "ab"}
LABELS = "--labels train.csv --target y --id id"


@pytest.fixture(autouse=True)
def _scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save("train.csv", id=IDS, y=Y)


def save(name, **columns):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    if name.endswith(".parquet"):
        pd.DataFrame(columns).set_index("id").to_parquet(name)
    else:
        pd.DataFrame(columns).to_csv(name, index=False)


def save_members(oof="oof/{}.csv", test="test/{}.csv"):
    for name in OOF:
        save(oof.format(name), id=IDS, p=OOF[name])
        save(test.format(name), id=NEW_IDS, y=TEST[name])


def pepd(options):
    return CliRunner().invoke(main, ["blend", "--json", *options.split()], catch_exceptions=False)


def pick(options, rows=slice(None), weights=None):
    """Return the pick, once its error has been counted again on these rows."""
    done = pepd(options)
    assert done.exit_code == 0, done.output
    found = json.loads(done.stdout)["pick"]
    assert found["size"] == 2
    blended = np.dot(found["weights"], [OOF[name[-1]] for name in found["members"]])
    assert_allclose(
        found["error"], mean_squared_error(Y[rows], blended[rows], sample_weight=weights)
    )
    return found


def assert_submission(found, **ids):
    blended = np.dot(found["weights"], [TEST[name[-1]] for name in found["members"]])
    pd.testing.assert_frame_equal(pd.read_csv("out.csv"), pd.DataFrame(ids | {"y": blended}))


@pytest.mark.parametrize(
    ("oof", "test", "sources"),
    [
        ("p/oof_{}.csv", "p/sub_{}.csv", "p/oof_a.csv p/oof_b.csv --apply p"),
        ("r/{}/x/oof.csv", "r/{}/x/sub.csv", "r/a/x/oof.csv r/b/x/oof.csv --apply r"),
        ("oof/{}/p.csv", "test/{}.csv", "oof --apply test"),
        ("oof/{}.parquet", "test/{}.parquet", "oof --apply test"),
    ],
)
def test_files_may_share_a_folder_or_a_name_or_be_parquet(oof, test, sources):
    save_members(oof, test)
    assert_submission(pick(f"{sources} {LABELS} --out out.csv"), id=NEW_IDS)


def test_the_selection_rows_do_not_pass_for_the_test_rows():
    save_members("oof/oof_{}.csv", "all/sub_{}.csv")
    save_members("all/oof_{}.csv", "all/sub_{}.csv")
    assert "selection rows" in pepd(f"oof {LABELS} --apply oof --out out.csv").stderr
    assert "'oof_a', 'sub_a' could" in pepd(f"oof {LABELS} --apply all --out out.csv").stderr
    assert not Path("out.csv").exists()


def test_a_damaged_parquet_file_is_named():
    save_members()
    Path("oof/c.parquet").write_text("id,p")
    assert "c.parquet: cannot be read" in pepd(f"oof {LABELS}").stderr


def test_only_the_test_files_need_ids():
    save_members()
    for name in OOF:
        save(f"oof/{name}.csv", y=Y, p=OOF[name])
    assert_submission(pick("oof --target y --id id --apply test --out out.csv"), id=NEW_IDS)
    assert "called 'key'" in pepd("oof --target y --id key --apply test --out out.csv").stderr


@pytest.mark.parametrize("header", ["Class_{}", "{}"])
def test_the_submission_keeps_the_class_columns(header):
    save("train.csv", id=IDS, y=IDS % 3 + 1)
    names = [header.format(k) for k in (1, 2, 3)]
    for seed, name in enumerate(OOF):
        shares = np.random.default_rng(seed).dirichlet([1] * 3, 60) * 0.7 + 0.3 * np.eye(3)[IDS % 3]
        save(f"oof/{name}.csv", id=IDS, **{f"p{k + 1}": shares[:, k] for k in range(3)})
        save(f"test/{name}.csv", id=IDS, **dict(zip(names, shares.T, strict=True)))
    pepd(f"oof {LABELS} --apply test --out out.csv")
    assert list(pd.read_csv("out.csv")) == ["id", *names]


@pytest.mark.parametrize("sources", ["gaps", "short", "arrays", "mixed", "wide.csv"])
def test_rows_that_no_member_predicts_are_left_out_and_counted(sources):
    gaps = {name: np.where(IDS < 10, np.nan, own) for name, own in OOF.items()}
    save("wide.csv", id=IDS, y=Y, **gaps)
    save("mixed/a.parquet", id=IDS[10:], p=OOF["a"][10:])
    np.save("mixed/b.npy", gaps["b"])
    Path("arrays").mkdir()
    for name, own in gaps.items():
        save(f"gaps/{name}.csv", id=IDS[::-1], p=own[::-1])
        save(f"short/{name}.csv", id=IDS[10:], p=own[10:])
        np.save(f"arrays/{name}.npy", own)
    pick(f"{sources} {LABELS}", slice(10, None))
    assert "no member predicts them: 10" in pepd(f"{sources} {LABELS}").stderr


@pytest.mark.parametrize("name", OOF)
def test_a_row_that_only_one_member_lacks_is_refused(name):
    save_members()
    save(f"oof/{name}.csv", id=IDS, p=np.where(IDS == 3, np.nan, OOF[name]))
    assert f"{name}.csv, line 5, column 2" in pepd(f"oof {LABELS}").stderr
    save(f"oof/{name}.csv", id=IDS[1:], p=OOF[name][1:])
    assert f"{name}.csv, column 1 ('id'): the id '0' is missing" in pepd(f"oof {LABELS}").stderr


def test_a_first_block_of_zeros_is_refused():
    save("wide.csv", y=Y, **{name: own * (IDS >= 12) for name, own in OOF.items()})
    assert "0 for the first 12 rows" in pepd("wide.csv --target y").stderr
    save("wide.csv", y=Y, **{name: own * (IDS % 30 >= 12) for name, own in OOF.items()})
    assert pepd("wide.csv --target y").exit_code == 0


def test_floats_in_parquet_have_no_thousands():
    save("data.parquet", id=["a", "b", "c"], x=[950, 1.125, np.nan], y=[0, 1, 0])
    assert_allclose(read_dataset("data.parquet", "y", ignore=["id"]).X["x"], [950, 1.125, np.nan])


def test_no_test_row_is_left_out():
    save_members()
    for name in OOF:
        save(f"test/{name}.csv", id=[1, 2], y=[np.nan, 2.5])
    assert "line 2, column 2" in pepd(f"oof {LABELS} --apply test --out out.csv").stderr


def test_several_columns_make_one_id():
    save("train.csv", shop=IDS // 6, day=IDS % 6, y=Y)
    new = {"shop": NEW_IDS // 6, "day": NEW_IDS % 6}
    for name, rows in ("a", IDS[::-1]), ("b", np.roll(IDS, 7)):
        save(f"oof/{name}.csv", day=rows % 6 * 1.0, shop=rows // 6, p=OOF[name][rows])
        save(f"test/{name}.csv", **new, y=TEST[name])
    call = "oof --labels train.csv --target y --id shop --id day --apply test --out out.csv"
    assert_submission(pick(call), **new)
    save("train.csv", shop=IDS // 6, day=IDS % 5, y=Y)
    assert "'(0, 0)' repeats that of line 2" in pepd(call).stderr


def test_rows_are_weighted_by_a_column():
    weights = IDS % 4 + 0.5
    save("wide.csv", y=Y, w=weights, **OOF)
    pick("wide.csv --target y --sample-weight w", weights=weights)
    save_members()
    assert "called 'w' (--sample-weight)" in pepd(f"oof {LABELS} --sample-weight w").stderr
    save("train.csv", id=IDS[::-1], y=Y[::-1], w=weights[::-1])
    pick(f"oof {LABELS} --sample-weight w", weights=weights)
    save("train.csv", id=IDS, y=Y, w=-weights)
    assert "is negative" in pepd(f"oof {LABELS} --sample-weight w").stderr


def test_no_text_in_the_submission_is_a_formula():
    formulas, plain = ["=1+1", "@A1", "+SUM(A1)", "-2+3"], ["+", "-", "-1", "-1e+16", "-ve", "a=b"]
    texts = formulas + plain
    save("votes.csv", **{"=y": ["=a", "+"] * 5, "m": ["=a", "+"] * 4 + ["+", "=a"]})
    save("test.csv", id=texts, m=["=a", "+"] * 5)
    pepd("votes.csv --target =y --id id --apply test.csv --out out.csv")
    ids, labels = zip(*csv.reader(Path("out.csv").read_text().splitlines()), strict=True)
    assert list(ids) == ["id", *(f"'{text}" for text in formulas), *plain]
    assert list(labels) == ["'=y", *["'=a", "+"] * 5]


def test_too_many_members_are_refused_before_their_cells_are_checked():
    save("wide.csv", y=[0, 1], **{f"m{at}": [0.25, 7.5] for at in range(6000)})
    with pytest.raises(TableError, match="6,000 members; the limit is 5,000"):
        read_predictions("wide.csv", "y")
