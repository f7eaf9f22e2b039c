"""The report's tests and curves against published and hand-computed values."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from pepd_pymoo.study.report._curves import attainment_surfaces, convergence_curves, mean_front
from pepd_pymoo.study.report._statistics import compare_all, compare_splits, rows_needed

# AUC in thousandths from table 6 of Demšar (2006). Its ranks separate the two values that it
# prints as 975.
AUC = pd.DataFrame(
    {
        "C4.5": [763, 599, 954, 628, 882, 936, 661, 583, 775, 1000, 940, 619, 972, 957],
        "m": [768, 591, 971, 661, 888, 931, 668, 583, 838, 1000, 962, 666, 981, 978],
        "cf": [771, 590, 968, 654, 886, 916, 609, 563, 866, 1000, 965, 614, 975.1, 946],
        "m+cf": [798, 569, 967, 657, 898, 931, 685, 625, 875, 1000, 962, 669, 975, 970],
    }
)


def test_ranks_and_friedman_agree_with_demsar():
    comparison = compare_all(-AUC / 1000)
    assert_allclose(comparison.ranks[AUC.columns], [3.143, 2.000, 2.893, 1.964], atol=5e-4)
    # His 9.28 has no correction for ties: three pairs and one group of four.
    correction = 1 - (3 * (2**3 - 2) + (4**3 - 4)) / (14 * (4**3 - 4))
    assert comparison.friedman.statistic * correction == pytest.approx(9.28, abs=5e-3)
    assert comparison.friedman.critical_difference == pytest.approx(1.25, abs=5e-3)
    assert comparison.pairs.loc[("C4.5", "m"), ["wins", "ties", "losses"]].tolist() == [2, 2, 10]
    # The largest difference has z = 2.416, and is the first of six in Holm's order.
    assert comparison.pairs["rank_holm"].min() == pytest.approx(6 * 2 * stats.norm.sf(2.416), 5e-3)


def test_iman_and_davenport_agree_with_an_analysis_of_variance_on_ranks():
    ranks = (-AUC).rank(axis=1).to_numpy()
    between = 14 * ((ranks.mean(axis=0) - 2.5) ** 2).sum()
    f = (between / 3) / (((ranks - ranks.mean(axis=0)) ** 2).sum() / 39)
    friedman = compare_all(-AUC).friedman
    assert (friedman.f, friedman.p) == pytest.approx((f, stats.f.sf(f, 3, 39)))


def test_wilcoxon_with_ties_agrees_with_all_patterns_of_signs():
    # The losses have ranks 3.5 and 7, and the two zeros take ranks 1 and 2.
    signed = np.array([3.5, -7, 9, 12, 5, -3.5, 6, 14, 11, 13, 8, 10])
    sums = np.array(list(product([-1, 1], repeat=12))) @ signed
    comparison = compare_all(-AUC[["C4.5", "m"]] / 1000)
    assert comparison.pairs["wilcoxon"].item() == pytest.approx((abs(sums) >= signed.sum()).mean())
    assert comparison.friedman is None


def test_wilcoxon_on_25_data_sets_agrees_with_scipys_exact_values():
    losses = pd.DataFrame(np.random.default_rng(0).normal([0, 0.5], size=(25, 2)))
    expected = stats.wilcoxon(losses[0], losses[1], method="exact").pvalue
    assert compare_all(losses).pairs["wilcoxon"].item() == pytest.approx(expected)


@pytest.mark.parametrize("n_datasets", [13, 14, 25, 40])
def test_a_tie_does_not_hide_a_clean_sweep(n_datasets):
    gaps = np.r_[1, 1:n_datasets]
    pairs = compare_all(pd.DataFrame(np.outer(gaps, range(12)))).pairs
    assert_allclose(pairs["wilcoxon"], 2 / 2**n_datasets)
    assert (pairs["wilcoxon_holm"] < 0.05).all()


def test_wilcoxon_and_holm_on_few_data_sets_are_exact():
    losses = pd.DataFrame({"A": 0, "B": [-1, 2, 3, 4, 5, 6, 7], "C": [9, 19, 29, 39, 49, 59, 7]})
    pairs = compare_all(losses).pairs
    # Of 128 patterns of signs, 4 are as extreme as a loss at rank 1, and 4 as six wins and a tie.
    assert_allclose(pairs["wilcoxon"], np.array([4, 2, 4]) / 128)
    assert_allclose(pairs["wilcoxon_holm"], np.array([8, 6, 8]) / 128)


def test_wilcoxon_with_ties_and_zeros_agrees_with_scipy():
    losses = pd.DataFrame(np.random.default_rng(0).integers(4, size=(7, 4)), columns=list("ABCD"))
    for (first, second), p in compare_all(losses).pairs["wilcoxon"].items():
        gains, every_pattern = losses[first] - losses[second], stats.PermutationMethod()
        expected = stats.wilcoxon(gains, zero_method="pratt", method=every_pattern).pvalue
        assert p == pytest.approx(expected)


@pytest.mark.parametrize("n_datasets", [6, 20])
def test_rounding_errors_are_ties(n_datasets):
    comparison = compare_all(pd.DataFrame({"A": 0.3, "B": 0.1 + 0.2, "C": 0.3}, range(n_datasets)))
    assert comparison.friedman.p == 1
    assert (comparison.pairs["ties"] == n_datasets).all()
    assert (comparison.pairs[["wilcoxon_holm", "rank_holm"]] == 1).all(axis=None)


@pytest.mark.parametrize("n_algorithms", [3, 6])
def test_the_stated_number_of_data_sets_is_the_first_that_can_separate(n_algorithms):
    needed = rows_needed(n_algorithms * (n_algorithms - 1) // 2)
    sweeps = [pd.DataFrame([range(n_algorithms)] * n) for n in (needed - 1, needed)]
    assert [compare_all(sweep).pairs["wilcoxon_holm"].min() < 0.05 for sweep in sweeps] == [
        False,
        True,
    ]


def test_splits_never_pass_for_data_sets():
    assert not compare_all(-AUC, independent=False).tested


def on_splits(losses, n_folds):
    splits = range(len(losses) // n_folds), range(n_folds)
    return pd.DataFrame(losses, pd.MultiIndex.from_product(splits, names=["seed", "fold"]))


def test_the_corrected_t_test_is_students_with_a_wider_variance():
    losses = np.random.default_rng(0).normal([0, 1], size=(30, 2))
    t = stats.ttest_rel(*losses.T).statistic * np.sqrt((1 / 30) / (1 / 30 + 1 / 9))
    name, pairs = compare_splits(on_splits(losses, 10), test_share=0.1)
    assert "corrected" in name
    assert pairs["p"].item() == pytest.approx(2 * stats.t.sf(abs(t), 29))


def test_five_times_two_folds_get_the_combined_f_test():
    gains = [3, 1, 2, 2, 4, 1, 0, 2, 3, 2]  # squares add up to 52, the seeds' variances to 9
    name, pairs = compare_splits(on_splits(np.outer(gains, [0, 1]), 2), test_share=0.5)
    assert "5x2" in name
    assert pairs["p"].item() == pytest.approx(stats.f.sf(52 / 18, 10, 5))


def test_repeated_folds_of_two_equally_good_algorithms_rarely_differ():
    rng, n_false = np.random.default_rng(0), 0
    for _ in range(60):
        luck = rng.normal(size=100)  # each row favours one of the two, in whichever fold it lands
        gains = rng.permuted(np.tile(luck, (20, 1)), axis=1).reshape(100, 20).mean(axis=1)
        n_false += compare_splits(on_splits(np.outer(gains, [0, 1]), 5), 0.2)[1]["p"].item() < 0.05
    assert n_false <= 7  # Student's test would find about 40


def test_a_difference_that_never_varies_has_no_p():
    _, pairs = compare_splits(on_splits([[0.1, 0.2, 0.2], [0.2, 0.3, 0.5]], 1), 0.2)
    assert pairs["holm"].isna().tolist() == [True, False, False]


@pytest.mark.parametrize("unit", [1e-20, 1e20])
def test_the_unit_changes_no_rank_and_no_p(unit):
    pd.testing.assert_frame_equal(compare_all(-AUC * unit).pairs, compare_all(-AUC).pairs)
    plain, scaled = (compare_splits(on_splits(AUC.to_numpy() * u, 1), 0.2)[1] for u in (1, unit))
    assert_allclose(scaled["p"], plain["p"], equal_nan=False)


def test_a_diverged_third_algorithm_changes_nothing_for_a_pair():
    losses = np.random.default_rng(0).random((8, 3)) * [1, 1, 1e18]
    alone, together = (on_splits(losses[:, :n], 1) for n in (2, 3))
    p = compare_splits(alone, 0.2)[1]["p"].item()
    assert compare_splits(together, 0.2)[1]["p"].iloc[0] == pytest.approx(p)
    assert (
        compare_all(together).pairs["wilcoxon"].iloc[0]
        == compare_all(alone).pairs["wilcoxon"].item()
    )


def test_the_mean_front_is_chosen_on_validation_rows():
    rows = [
        (0, 1, 0.4, 0.5),
        (0, 3, 0.2, 0.6),
        (0, 5, 0.2, 0.0),
        (1, 2, 0.3, 0.1),
        (1, 4, 0.1, 0.2),
    ]
    fronts = pd.DataFrame(rows, columns=["split", "x", "validation_error", "test_error"])
    assert_allclose(mean_front(fronts), [[2, 3, 4], [0.35, 0.25, 0.15], [0.3, 0.35, 0.4]])


@pytest.mark.parametrize("n_seeds", [1, 2, 5, 6])
def test_attainment_surfaces_are_order_statistics(n_seeds):
    rng = np.random.default_rng(n_seeds)
    fronts = pd.DataFrame(
        {"split": np.tile(np.arange(n_seeds) * 7, 6), "x": rng.integers(1, 9, 6 * n_seeds)}
    ).assign(validation_error=rng.integers(10, size=6 * n_seeds) / 10)
    for size in range(1, 9):
        errors = fronts["validation_error"].where(fronts["x"] <= size, np.inf)
        reached = np.sort(errors.groupby(fronts["split"]).min())
        found = [s[s[:, 0] <= size, 1].min(initial=np.inf) for s in attainment_surfaces(fronts)]
        assert found == reached[[0, (n_seeds - 1) // 2, -1]].tolist()


def test_courses_wait_for_all_seeds_and_keep_final_values():
    rows = [(0, 1, 0.1), (0, 20, 0.5), (1, 10, 0.3), (1, 100, 0.9)]
    amounts, volumes = convergence_curves(
        pd.DataFrame(rows, columns=["split", "n", "hypervolume"]), "n"
    )
    assert amounts[[0, -1]].tolist() == [10, 100]
    assert_allclose(volumes.mean(axis=0), np.select([amounts < 20, amounts < 100], [0.2, 0.4], 0.7))
