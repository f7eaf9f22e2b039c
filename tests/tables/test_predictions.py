"""Stored predictions come back as the arrays that were saved, or are refused with their place."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from pepd_pymoo import Pool
from pepd_pymoo.tables import TableError, read_costs, read_predictions

N = 60
IDS = [f"r{row}" for row in range(N)]
ANIMALS = ["cat", "dog", "sea lion"]
MODELS = ["knn", "svm", "tree"]


@pytest.fixture(autouse=True)
def _scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("oof").mkdir()
    Path("test").mkdir()


def save(path, columns, ids=IDS):
    """Write a table whose rows, if they have ids, stand in an order of their own."""
    frame = pd.DataFrame(columns)
    if ids is not None:
        frame = frame.assign(id=ids).sample(frac=1, random_state=sum(path.encode()))
    frame.to_csv(path, index=False)


def library(classes):
    """Write the labels, and return them with each model's probabilities."""
    rng = np.random.default_rng(0)
    codes = np.arange(N) % len(classes)
    y = np.array(classes)[codes]
    pd.DataFrame({"note": "a, b", "y": y, "id": IDS}).to_csv("train.csv", index=False)
    scores = {name: rng.random((N, len(classes))) + np.eye(len(classes))[codes] for name in MODELS}
    return y, {name: own / own.sum(axis=1, keepdims=True) for name, own in scores.items()}


def read(sources="oof", **options):
    return read_predictions(sources, "y", **{"labels": "train.csv", "id": "id"} | options)


def assert_outputs(found, expected):
    assert list(found.outputs) == list(expected)
    for name, values in expected.items():
        assert_allclose(found.outputs[name], values, atol=1e-7)


@pytest.mark.parametrize("classes", [ANIMALS, [-1, 1, 11], [2, 10, 30]])
@pytest.mark.parametrize("header", ["{}", "prob_{}", "p{}", "P({})", "{}_proba"])
def test_a_folder_is_joined_by_id_and_by_class(classes, header):
    y, shares = library(classes)
    save("oof/knn.csv", {header.format(classes[k]): shares["knn"][:, k] for k in (2, 0, 1)})
    np.save("oof/svm.npy", shares["svm"].astype(np.float32))
    save("oof/tree.csv.gz", {header.format(classes[k]): shares["tree"][:, k] for k in range(3)})
    Path("oof/notes.txt").write_text("not a member")
    found = read()
    assert_outputs(found, shares)
    assert (found.kind, found.ids, found.classes.tolist()) == ("probabilities", IDS, classes)
    assert_array_equal(found.y, y)
    assert_allclose(found.pool().predict_proba(), np.mean([*shares.values()], axis=0), atol=1e-6)


def test_two_classes_may_come_in_any_mix_of_forms():
    y, shares = library(["bad", "good"])
    expected = dict.fromkeys("abcd", shares["knn"][:, 1]) | dict.fromkeys("ef", y == "good")
    save("oof/a.csv", {"y": expected["a"]})
    save("oof/b.csv", {"Good": expected["b"], "Bad": 1 - expected["b"], "y": y})
    save("oof/c.csv", {"p_bad": 1 - expected["c"], "fold": 3})
    np.save("oof/d.npy", expected["d"][:, None])
    save("oof/e.csv", {"vote": y})
    save("oof/f.csv", {"p": (y == "good") * 1.0})
    assert_outputs(read(ignore=["fold"]), expected)


def test_probabilities_of_the_first_class_are_refused_until_it_is_named():
    _, shares = library(["bad", "good"])
    save("wide.csv", {name: own[:, 0] for name, own in shares.items()})
    with pytest.raises(TableError, match="--positive 'bad'"):
        read("wide.csv")
    found = read("wide.csv", positive="bad")
    assert_outputs(found, {name: own[:, 0] for name, own in shares.items()})
    assert found.pool().classes.tolist() == ["good", "bad"]


def test_an_array_keeps_its_classes_in_sorted_order_whichever_is_positive():
    _, shares = library([0, 1])
    np.save("oof/knn.npy", shares["knn"])
    assert_outputs(read(positive=0), {"knn": shares["knn"][:, 0]})


@pytest.mark.parametrize("classes", [ANIMALS, [0, 1, 2]])
def test_a_wide_table_groups_its_columns_by_class(classes):
    y, shares = library(classes)
    shares["tree"] = np.eye(3)[shares["tree"].argmax(axis=1)]
    columns = {f"{name}_{classes[k]}": shares[name][:, k] for k in (1, 2, 0) for name in MODELS}
    save("wide.csv", columns | {"y": y}, ids=None)
    assert_outputs(read_predictions("wide.csv", "y"), shares)


def test_members_that_are_numbered_like_classes_stay_apart():
    y, shares = library([0, 1])
    columns = {"m_0": shares["knn"][:, 1], "m_1": shares["svm"][:, 1]}
    save("wide.csv", columns | {"y": y}, ids=None)
    assert_outputs(read_predictions("wide.csv", "y"), columns)


def test_members_may_know_a_class_that_the_target_lacks():
    y, shares = library(ANIMALS)
    save("train.csv", {"y": np.where(y == "dog", "cat", y)})
    for name in MODELS:
        save(f"oof/{name}.csv", dict(zip(ANIMALS, shares[name].T, strict=True)))
    assert read().pool().classes.tolist() == ANIMALS


@pytest.mark.parametrize("y", [np.linspace(-5, 9, N), np.arange(N) % 7 + 3])
def test_fractions_for_a_target_of_many_numbers_are_values(y):
    columns = {"knn": y + 0.25, "tree": np.round(y), "svm": y * 1.01}
    save("wide.csv", columns | {"y": y}, ids=None)
    found = read_predictions("wide.csv", "y")
    assert (found.kind, found.classes) == ("values", None)
    assert_allclose(found.pool([3, 1]).values, np.array([*columns.values()])[:, [3, 1]])


def test_whole_numbers_are_labels_unless_called_values():
    Path("wide.csv").write_text("y,a\n3,4\n4,4\n5,3\n")
    assert read_predictions("wide.csv", "y").kind == "labels"
    assert read_predictions("wide.csv", "y", kind="values").pool().is_regression


def test_files_may_carry_the_target_and_spell_their_ids_differently():
    Path("oof/a.csv").write_text("id,y,vote\n1,x,x\n2,z,x\n")
    Path("oof/b.tsv").write_text("Votes\n\nID\tvote\ty\n2.0\tz\tz\n 01\tz\tx\n")
    found = read(["oof/b.tsv", "oof/a.csv"], labels=None)
    assert {name: own.tolist() for name, own in found.outputs.items()} == {
        "b": ["z", "z"],
        "a": ["x", "x"],
    }
    assert found.y.tolist() == ["z", "x"]


def test_held_out_rows_cannot_bring_a_class_without_probabilities():
    Path("seen.csv").write_text("y,a\n0,0.25\n1,0.5\n")
    Path("unseen.csv").write_text("y,a\n0,0.25\n2,0.5\n")
    with pytest.raises(TableError, match=r"unseen\.csv, line 3, column 1 .* only the classes"):
        read_predictions("unseen.csv", "y", like=read_predictions("seen.csv", "y"))


def test_an_index_without_a_name_can_join_files():
    pd.Series([0, 1], name="y").to_csv("train.csv")
    pd.Series([0.75, 0.25], index=[1, 0]).to_csv("oof/a.csv")
    with pytest.raises(TableError, match="--id ''"):
        read(id=None)
    assert_outputs(read(id=""), {"a": [0.25, 0.75]})


def test_arrays_and_tables_without_a_header_are_matched_by_position():
    y, shares = library([0, 1, 2])
    np.save("oof/y.npy", y)
    np.save("oof/knn.npy", shares["knn"])
    np.savetxt("oof/svm.csv", shares["svm"], delimiter=",")
    pd.DataFrame(shares["tree"]).to_csv("oof/tree.csv", index=False)
    assert_outputs(read_predictions("oof", labels="oof/y.npy"), shares)


def test_test_rows_follow_the_members_and_classes_of_the_first():
    _, shares = library(["no", "yes"])
    for name in MODELS:
        save(f"oof/oof_{name}.csv", {"p": shares[name][:, 1]})
    Path("test/knn_test.csv").write_text("id,yes,no\n7,0.25,0.75\n5,1,0\n")
    Path("test/oof_svm.csv").write_text("id,y\n5,1\n7,0\n")
    Path("test/test_tree.csv").write_text("id,y,p\n5,,0.5\n7,,0.125\n")
    Path("test/sample_submission.csv").write_text("not read")
    test = read_predictions("test", id="id", like=read())
    assert (test.ids, test.y) == (["7", "5"], None)
    assert_outputs(test, {"oof_knn": [0.25, 1], "oof_svm": [0, 1], "oof_tree": [0.125, 0.5]})

    Path("test/test_tree.csv").unlink()
    with pytest.raises(TableError, match="test: it lacks the file for 'oof_tree'"):
        read_predictions("test", id="id", like=read())
    np.save("test/tree.npy", [0.5, 0.5])
    with pytest.raises(TableError, match=r"tree\.npy: it has no ids"):
        read_predictions("test", id="id", like=read())


@pytest.mark.parametrize(
    ("content", "parts"),
    [
        ("id,p\n1,0.5\n3,0.5\n", ["id '2' is missing", "train.csv has on line 3"]),
        ("id,p\n1,0.5\n2,0.5\n\n1,0.5\n", ["line 5, column 1", "id '1' repeats that of line 2"]),
        ("id,p\n1,0.5\n2,0.5\n4,0.5\n", ["line 4", "id '4' is not in train.csv"]),
        ("key,p\n1,0.5\n", ["no column is called 'id' (--id)"]),
        ("id,p\n3,0.5\n2,1.25\n1,0\n", ["line 3, column 2", "'1.25' is no probability"]),
        ("id,p\n3,0.5\n2,1\n1,-0.5\n", ["line 4, column 2", "no probability"]),
        ("id,p\n3,1\n2,85\n1,0\n", ["line 3, column 2", "'85' is no probability"]),
        ("id,p\n3,0.5\n2,nan\n1,0\n", ["line 3, column 2", "'nan'"]),
        ("id,p\n3,0.5\n2,\n1,0\n", ["line 3, column 2", "empty"]),
        ("id,0,1\n3,0.5,0.5\n2,0.5,0.7\n1,0,1\n", ["line 3", "sum to 1.2"]),
        ("id,a,b\n3,0.5,0.5\n2,0.5,0.5\n1,0,1\n", ["'a', 'b'", "classes '0', '1'"]),
        ("id,0,1,fold\n3,0.5,0.5,1\n2,0.5,0.5,1\n1,0,1,2\n", ["column 4", "--ignore fold"]),
        ("id,y,p\n3,1,0.5\n2,0,0.5\n1,0,0\n", ["line 3, column 2", "'1' in train.csv, line 3"]),
        (np.array([0.5, 0.5]), ["2 rows", "train.csv has 3"]),
        (np.array([0.5, 7.5, 0]), ["row 1", "'7.5' is no probability"]),
        (np.array([0.5, np.nan, 0]), ["row 1", "no finite number"]),
        (np.full((3, 4), 0.25), ["4 columns", "2 classes"]),
        (np.zeros((3, 2, 2)), ["shape (3, 2, 2)"]),
        (np.array([{}, {}, {}]), ["cannot be read"]),
    ],
)
def test_a_fault_is_named_with_its_file_and_place(content, parts):
    Path("train.csv").write_text("id,y\n1,0\n2,1\n3,1\n")
    Path("oof/a.csv").write_text("id,p\n1,0.25\n2,0.5\n3,0.75\n")
    if isinstance(content, str):
        Path("oof/b.csv").write_text(content)
    else:
        np.save("oof/b.npy", content)
    with pytest.raises(TableError, match=r"^oof.b\.") as refusal:
        read()
    assert [part for part in parts if part not in str(refusal.value)] == [], refusal.value


@pytest.mark.parametrize(
    ("text", "part"),
    [
        ("id,y,a\n1,0,0.5\n1,1,0.5\n", "line 3, column 1 .* repeats"),
        ("id,y,a\n1,0,0.5\n,1,0.5\n", "line 3, column 1 .* id is empty"),
        (
            "id,y,a,b,sure\n1,0,0,0,1\n2,1,1,1,1.5\n3,2,2,1,2\n",
            "line 3, column 5 .* no class label",
        ),
        ("id,y,a\n1,0,0.5\n2,NA,0.5\n3,1,0.5\n", "line 3, column 2 .* missing target"),
        ("id,y,a\n1,3,0.5\n2,4,0.5\n3,5,0.5\n", "for each class a column"),
        ("id,y,a\n1,0,0\n2,0.5,1\n3,1,1\n", "line 3, column 2 .* measurement"),
        ("id,y,a\n1,1.5,1.2\n2,NA,2.5\n3,2.5,1\n4,7,1\n", "line 3, column 2 .* no finite number"),
        ("id,y,a,row\n1,1.5,1.2,1\n2,4,2.5,2\n3,2.5,1,3\n", "--ignore row"),
    ],
)
def test_a_doubtful_wide_table_is_refused(text, part):
    Path("wide.csv").write_text(text)
    with pytest.raises(TableError, match=part):
        read("wide.csv", labels=None)


@pytest.mark.parametrize("classes", [["no", "yes"], [1, 2], ANIMALS])
@pytest.mark.parametrize("header", ["{model}_{index}", "{name}_{model}", "{model}.{dotted}"])
def test_a_class_may_stand_anywhere_in_a_name_or_be_counted(classes, header):
    y, shares = library(classes)
    wide = {"y": y}
    for model, table in shares.items():
        own = {
            header.format(model=model, index=at, name=name, dotted=name.replace(" ", ".")): column
            for at, (name, column) in enumerate(zip(map(str, classes), table.T, strict=True))
        }
        save(f"oof/{model}.csv", dict(reversed(own.items())))
        wide |= own
    save("wide.csv", wide, None)
    expected = {name: own[:, 1] if len(classes) == 2 else own for name, own in shares.items()}
    assert_outputs(read(), expected)
    assert_outputs(read_predictions("wide.csv", "y"), expected)


def test_both_classes_of_one_member_do_not_pass_for_two_members():
    y, shares = library([0, 1])
    (neg, pos), other = shares["knn"].T.round(2), shares["svm"][:, 1]
    save("wide.csv", {"y": y, "knn_neg": neg, "svm": other, "knn_pos": pos}, None)
    with pytest.raises(TableError, match="sum to 1, like one member's two classes"):
        read_predictions("wide.csv", "y")


def test_costs_may_name_the_members_files():
    Path("costs.csv").write_text("member,cost\nsvm.npy,2\nknn.csv,1\n")
    assert read_costs("costs.csv", ["knn", "svm"]).tolist() == [1, 2]


@pytest.mark.parametrize(
    ("classes", "columns"),
    [
        (["cat", "dog"], {"p_cat": 0.25}),
        (["cat", "dog"], {"P(Cat)": 0.25}),
        (["cat", "dog"], {"p_dog": 0.75}),
        (["cat", "dog"], {"bobcat": 0.75}),
        (["not spam", "spam"], {"p_not spam": 0.25}),
        ([False, True], {"p_false": 0.25}),
        ([0, 1], {"fold_0": 0.75}),
        (["sea lion", "seal"], {"p.seal": 0.75, "p.sea.lion": 0.25}),
        ([3, 7], {"p_07": 0.75, "p_03": 0.25}),
        (["cat", "dog"], {"p1": 0.75, "p0": 0.25}),
    ],
)
def test_a_heading_means_the_same_in_a_file_and_in_a_frame(classes, columns):
    frame = pd.DataFrame(columns, index=range(2))
    frame.to_csv("oof/knn.csv", index=False)
    pd.DataFrame({"y": classes}).to_csv("y.csv", index=False)
    from_file = read_predictions("oof", "y", labels="y.csv").pool()
    from_frame = Pool.from_probabilities([frame], classes)
    assert from_file.positive.tolist() == from_frame.positive.tolist() == [[0.75, 0.75]]


def test_certain_probabilities_in_files_are_still_probabilities():
    save("oof/tree.csv", {"y": ["cat", "dog"], "cat": [1, 0], "dog": [0, 1]}, ids=None)
    assert read_predictions("oof", "y").pool().kind == "probabilities"


@pytest.mark.parametrize("marks", [",.", ".,", " ,", "'."])
@pytest.mark.parametrize(("unit", "target_decimals"), [(1e3, 2), (1e6, 2), (1e6, 0)])
def test_values_may_have_thousands_separators(marks, unit, target_decimals):
    y, member = (unit * np.random.default_rng(0).uniform(2, 9, (2, N))).round(2)
    y = y.round(target_decimals)
    spelling = str.maketrans(",.", marks)
    columns = {
        "y": [f"{value:,.{target_decimals}f}".translate(spelling) for value in y],
        "knn": [f"{value:,.2f}".translate(spelling) for value in member],
    }
    save("wide.csv", columns, ids=None)
    pool = read_predictions("wide.csv", "y").pool()
    assert_array_equal(pool.y, y)
    assert_array_equal(pool.values, [member])
