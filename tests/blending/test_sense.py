"""Members that make no sense are named. Any other warning fails a test, which tests silence."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from pepd_pymoo import Metric, Pool, blend
from pepd_pymoo.cli import main

N = 600
NOISE = np.random.default_rng(0).normal(size=(8, N))
PRICES = np.exp(12 + 0.4 * NOISE[0])
VALUES = {f"m{at}": PRICES * np.exp(0.2 * NOISE[at]) for at in (1, 2, 3)}
Y = 1 * (NOISE[0] > 0)


def chances(signal, at):
    return 1 / (1 + np.exp(-signal * (2 * Y - 1) - NOISE[at]))


CHANCES = {f"m{at}": chances(0.8, at) for at in (1, 2, 3)}


@pytest.mark.parametrize("unit", [1e-9, 1, 1e9])
@pytest.mark.parametrize(
    ("odd", "fault"),
    [
        (np.log1p(VALUES["m1"]), "on another scale"),
        (100 * VALUES["m1"], "on another scale"),
        (1.8 * VALUES["m1"] + PRICES.mean(), "on another scale"),
        (-VALUES["m1"], "reversed"),
        (PRICES.astype(np.float32), "all but flawless"),
    ],
)
def test_a_regressor_at_fault_is_named_alone(odd, fault, unit):
    members = {name: unit * own for name, own in (VALUES | {"odd": odd}).items()}
    with pytest.warns(UserWarning, match=f"of {{'odd'}} are {fault}") as said:
        mix = blend(Pool.from_values(members, unit * PRICES))
    assert mix.left_out == ("odd",)
    assert not mix.as_front().masks[:, -1].any()
    assert [each.filename for each in said] == [__file__]


@pytest.mark.parametrize(
    ("odd", "fault"), [(1 - chances(1, 4), "reversed"), (chances(9, 4), "all but flawless")]
)
def test_a_classifier_at_fault_is_named_alone(odd, fault):
    members = CHANCES | {"odd": odd}
    for pool in (
        Pool.from_probabilities(members, Y),
        Pool(np.round([*members.values()]), Y, names=members),
    ):
        with pytest.warns(UserWarning, match=f"of {{'odd'}} are {fault}"):
            blend(pool)


def test_two_swapped_classes_of_four_are_named():
    y = np.arange(N) % 4
    scores = np.exp(2 * np.eye(4)[y] + NOISE[:4].T)
    good = scores / scores.sum(axis=1, keepdims=True)
    with pytest.warns(UserWarning, match="of {'odd'} are reversed"):
        blend(Pool.from_probabilities({"good": good, "odd": good[:, [1, 0, 2, 3]]}, y))


def test_a_pool_without_a_sound_member_is_refused_unless_the_user_knows_better():
    pool = Pool.from_values({name: np.log(own) for name, own in VALUES.items()}, PRICES)
    with pytest.raises(ValueError, match=r"another scale.*check=False"):
        blend(pool)
    assert blend(pool, check=False).weights.sum() == pytest.approx(1)


def test_whole_numbers_are_told_from_many_classes():
    y = (100 + 20 * NOISE[0]).round()
    with pytest.raises(ValueError, match="regression"):
        blend(Pool((y + 5 * NOISE[1:4]).round(), y))
    weak = [np.where(NOISE[at] > 0.5, y, np.roll(y, at)) for at in (1, 2, 3)]
    assert blend(Pool(weak, y)).size == 3


def test_honest_libraries_pass():
    ignorant = {f"coin{at}": chances(0, at) for at in (4, 5, 6)}
    ignorant["others' mean"] = (Y.sum() - Y) / (N - 1)  # correlates at -1
    assert blend(Pool.from_probabilities(ignorant, Y)).size
    for members in ignorant, CHANCES:
        mix = blend(Pool.from_probabilities(members | {"best": chances(2.2, 7)}, Y))
        assert mix.members["best"] > 0.9
    members = VALUES | {"best": PRICES * (1 + 0.003 * NOISE[4]), "zero": np.zeros(N)}
    assert blend(Pool.from_values(members, PRICES)).members["best"] > 0.9


def test_rows_without_weight_are_not_judged():
    counts = NOISE[7] > 0.5
    members = {name: np.where(counts, own, 1 - own) for name, own in CHANCES.items()}
    assert blend(Pool.from_probabilities(members, Y, sample_weight=1.0 * counts)).size


def test_the_command_names_the_member_once(tmp_path):
    pd.DataFrame(CHANCES | {"odd": 1 - chances(1, 4), "y": Y}).to_csv(
        tmp_path / "a.csv", index=False
    )
    words = ["blend", str(tmp_path / "a.csv"), "--target", "y"]
    checked, trusted = (CliRunner().invoke(main, words + more) for more in ([], ["--no-check"]))
    assert checked.exit_code == trusted.exit_code == 0
    assert checked.output.count("{'odd'} are reversed") == 1
    assert "reversed" not in trusted.output


def test_biases_that_cancel_are_blended():
    pool = Pool.from_values({"high": NOISE[0] + 6, "low": NOISE[0] - 2}, NOISE[0])
    assert blend(pool).members == pytest.approx({"low": 0.75, "high": 0.25})


def largest_miss(y, predicted):
    return np.abs(y - predicted).max()


@pytest.mark.parametrize("costs", [None, [2, 3, 4, 1]])
@pytest.mark.parametrize(
    "error", ["squared", "absolute", Metric(largest_miss), "log_loss", "roc_auc", "zero_one"]
)
def test_a_leak_changes_neither_the_blend_nor_its_cross_validation(error, costs):
    build, members, y = Pool.from_values, VALUES, PRICES
    if error in ("log_loss", "roc_auc", "zero_one"):
        build, members, y = Pool.from_probabilities, CHANCES, Y
    leaky = build(members | {"leak": y}, y)
    with pytest.warns(UserWarning, match="{'leak'}.*no weight"):
        mix = blend(leaky, error, costs=costs)
    clean = blend(build(members, y), error, costs=costs and costs[:3])
    assert mix.members == pytest.approx(clean.members)
    pd.testing.assert_frame_equal(mix.cross_validate(2), clean.cross_validate(2))
    assert blend(leaky, error, costs=costs, check=False).members == {"leak": 1}


@pytest.mark.parametrize("missed", [slice(5), slice(-5, None)])
def test_a_leak_that_misses_a_few_rows_is_found_wherever_they_lie(missed):
    leak = PRICES.copy()
    leak[missed] *= 1.1
    with pytest.warns(UserWarning, match="{'leak'}.*no weight"):
        blend(Pool.from_values(VALUES | {"leak": leak}, PRICES))


def test_a_leak_among_probabilities_of_three_classes_is_found():
    y = np.digitize(NOISE[0], [-0.5, 0.5])
    guesses = np.random.default_rng(0).dirichlet(np.ones(3), (3, N))
    members = {f"m{at}": 0.2 * np.eye(3)[y] + 0.8 * own for at, own in enumerate(guesses)}
    leak = 0.7 * np.eye(3)[y] + 0.1
    with pytest.warns(UserWarning, match="{'leak'}.*no weight"):
        blend(Pool.from_probabilities(members | {"leak": leak}, y))
    leak[N // 2 :] = guesses[0, N // 2 :]
    assert "leak" in blend(Pool.from_probabilities(members | {"leak": leak}, y)).members


def test_the_command_reports_as_if_the_leak_were_not_there(tmp_path):
    pd.DataFrame(VALUES | {"leak": PRICES, "y": PRICES}).to_csv(tmp_path / "a.csv", index=False)
    words = ["blend", str(tmp_path / "a.csv"), "--target", "y"]
    checked, clean, trusted = (
        json.loads(CliRunner().invoke(main, [*words, "--json", *more]).stdout)
        for more in ([], ["--ignore", "leak"], ["--no-check"])
    )
    assert checked["left_out"] == trusted["pick"]["members"] == ["leak"]
    assert checked["pick"]["members"] == clean["pick"]["members"]
    for part in "full_ensemble", "cross_validation":
        assert checked[part] == pytest.approx(clean[part])
    assert "Left out by the check: leak" in CliRunner().invoke(main, words).stdout


def test_a_classifier_that_is_far_better_but_still_errs_keeps_its_weight():
    best = chances(9, 4)
    best[:2] = 1 - best[:2]
    assert blend(Pool.from_probabilities(CHANCES | {"best": best}, Y)).members["best"] > 0.9


def regressors(form, seed, n_rows=N):
    """Return three members' values and the truth, which `form` makes of normal numbers."""
    truth, *noise = np.random.default_rng(seed).normal(size=(4, n_rows))
    members = {name: form(truth + 0.3 * own) for name, own in zip("abc", noise, strict=True)}
    return members, form(truth)


FORMS = {
    "prices": lambda z: np.exp(12 + 0.4 * z),
    "logs": lambda z: 12 + 0.4 * z,
    "returns": lambda z: 0.02 * z,
}


@pytest.mark.parametrize("slipped", ["a", "ab"])
@pytest.mark.parametrize(
    ("form", "slip"),
    [
        ("prices", np.log1p),
        ("prices", lambda v: v / 1000),
        ("logs", np.exp),
        ("logs", lambda v: v + 273),
        ("logs", lambda v: (v - 12) / 0.4),
        ("returns", lambda v: 100 * v),
        ("returns", lambda v: v / 100),
    ],
)
def test_new_values_on_another_scale_are_refused_by_name(form, slip, slipped):
    pool = Pool.from_values(*regressors(FORMS[form], 0))
    mix = pickle.loads(pickle.dumps(blend(pool)))
    new, _ = regressors(FORMS[form], 1, 50)
    new |= {name: slip(new[name]) for name in slipped}
    with pytest.raises(ValueError, match=f"of {{{', '.join(map(repr, slipped))}}} are on another"):
        mix.apply(new)
    expected = mix.weights @ [*new.values()]
    assert mix.apply(new, check=False) == pytest.approx(expected)
    assert blend(pool, check=False).apply(new) == pytest.approx(expected)


@pytest.mark.parametrize("n_rows", [1, 3, 30, N])
@pytest.mark.parametrize("form", FORMS.values())
def test_new_rows_may_be_few_or_drift_for_all_members_alike(form, n_rows):
    members, y = regressors(form, 0)
    mix = blend(Pool.from_values(members | {"mean": np.full(N, y.mean())}, y))
    for shift, spread in (0, 1), (0.5, 1.5), (2.5, 1), (-3, 0.2), (20, 1), (0, 10):
        new, _ = regressors(lambda z, a=shift, b=spread: form(a + b * z), 1, n_rows)
        new["mean"] = np.full(n_rows, y.mean())
        assert mix.apply(new) == pytest.approx(mix.weights @ [*new.values()])


def test_members_outside_the_blend_help_to_tell_but_are_not_judged():
    mix = blend(Pool.from_values(*regressors(FORMS["prices"], 0)), max_size=1)
    new, _ = regressors(FORMS["prices"], 1)
    [used] = mix.members
    logged, empty = sorted(new.keys() - {used})
    assert (mix.apply(new | {logged: np.log(new[logged]), empty: [np.nan] * N}) == new[used]).all()
    with pytest.raises(ValueError, match=f"{{'{used}'}} are on another scale"):
        mix.apply(new | {used: np.log(new[used])})


def test_the_command_writes_nothing_for_a_test_file_in_logs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pd.DataFrame(VALUES | {"y": PRICES}).to_csv("oof.csv", index=False)
    pd.DataFrame(VALUES | {"m2": np.log(VALUES["m2"])}).to_csv("test.csv", index=False)
    command = "blend oof.csv --target y --apply test.csv --out out.csv --plot front.png"
    done = CliRunner().invoke(main, command)
    assert (done.exit_code, done.stdout) == (1, "")
    assert "{'m2'} are on another scale" in done.stderr
    assert len(list(tmp_path.iterdir())) == 2
    assert CliRunner().invoke(main, f"{command} --no-check").exit_code == 0
