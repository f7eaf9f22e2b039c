"""Each score is rounded to its own size, and equal scores stay equal."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose
from samples import random_pool

from pepd_pymoo import EnsemblePruningProblem, Pairwise
from pepd_pymoo.objectives import GramError

N = 7
POOL = random_pool(0, N)
MASKS = (np.arange(1, 2**N)[:, None] >> np.arange(N) & 1).astype(bool)


def with_outlier(huge, place, scale=1.0):
    matrix = np.random.default_rng(0).random((N, N)) * scale
    matrix[place] = huge
    return matrix + matrix.T


@pytest.mark.kernels
@pytest.mark.parametrize("huge", [1e8, np.pi * 1e15, 1e190])
@pytest.mark.parametrize("place", [(0, 1), np.s_[:4], np.s_[:]], ids=["one", "most", "all"])
def test_huge_pairs_leave_the_other_subsets_their_scores(huge, place):
    matrix = with_outlier(huge, place)
    pairs = [matrix[mask][:, mask][~np.eye(mask.sum(), dtype=bool)] for mask in MASKS]
    expected = np.array([math.fsum(each) / each.size if each.size else 1 for each in pairs])
    scores = EnsemblePruningProblem(POOL, diversity=Pairwise(lambda pool: matrix)).scores(MASKS)
    assert_allclose(scores["diversity"], expected, rtol=1e-11)
    assert_allclose(scores["g"], (expected + scores["error"]) / 2, rtol=1e-11)


@pytest.mark.parametrize("scale", [1e-30, 1.0])
@pytest.mark.parametrize("place", [(0, 0), (0, 1)])
@pytest.mark.parametrize("diagonal", [0, 1])
def test_a_huge_entry_in_a_gram_matrix_does_so_too(diagonal, place, scale):
    matrix = with_outlier(1e20, place, scale)
    matrix[range(1, N), range(1, N)] *= diagonal
    expected = np.array([matrix[mask][:, mask].mean() for mask in MASKS])
    scores = EnsemblePruningProblem(POOL, error=GramError(matrix)).scores(MASKS)
    assert_allclose(scores["error"], expected, rtol=1e-11)
    assert_allclose(scores["g"], (expected + scores["diversity"]) / 2, rtol=1e-11)


@pytest.mark.parametrize("scale", [1e-9, 0.1, 1e9 / 3])
def test_equal_means_compare_equal_even_where_they_cancel(scale):
    whole = np.triu(np.random.default_rng(0).integers(-3, 4, (N, N)), 1)
    masks = MASKS[MASKS.sum(axis=1) == 4]
    sums = np.array([whole[mask][:, mask].sum() for mask in masks])
    measure = Pairwise(lambda pool: (whole + whole.T) * scale)
    scores = EnsemblePruningProblem(POOL, diversity=measure).scores(masks)["diversity"]
    assert set(scores[sums == 0]) == {0}
    assert np.array_equal(scores[:, None] == scores, sums[:, None] == sums)
