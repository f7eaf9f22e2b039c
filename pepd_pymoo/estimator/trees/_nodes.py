"""Merges the nodes of a scikit-learn tree, and rebuilds the tree around new leaves."""

from typing import Protocol

import numpy as np
from numpy.typing import NDArray
from scipy.special import entr
from sklearn.tree import BaseDecisionTree

from pepd_pymoo._compile._jit import kernel
from pepd_pymoo._types import Floats, Index

# What scikit-learn stores in a leaf. Only its releases with categorical splits have the last two.
LEAF = {"feature": -2, "threshold": -2, "split_kind": -1, "left_cat_bitset": 0}


class Tree(Protocol):
    """What is read of a member's ``tree_``, whose class is private to scikit-learn."""

    node_count: int
    n_leaves: int
    children_left: Index
    children_right: Index
    value: Floats
    n_node_samples: Index
    weighted_n_node_samples: Floats


def merge_siblings(
    tree: Tree, counts: Floats, allowance: float, values: Floats
) -> NDArray[np.int32]:
    """Return the leaf that stands in for each node, and put the merged leaves into `values`."""
    merged_into = np.arange(tree.node_count, dtype=np.int32)
    left = tree.children_left.copy()
    right = tree.children_right.copy()
    _merge(left, right, counts, allowance, values, merged_into)
    return merged_into


def rebuild(member: BaseDecisionTree, values: Floats, merged_into: NDArray[np.int32]) -> Tree:
    """Return the member's ``tree_`` with these leaves, and without the nodes that merged away.

    Inner nodes and impurities follow from the leaves, since importances and explainers read them.
    """
    make, arguments, state = member.tree_.__reduce__()  # the route that a pickle takes
    kept = merged_into == np.arange(len(merged_into))
    nodes = state["nodes"][kept]
    values = values[kept]
    numbers = np.where(kept, kept.cumsum() - 1, -1)
    for side in ("left_child", "right_child"):
        nodes[side] = np.where(nodes[side] < 0, -1, numbers[nodes[side]])
    for field in LEAF.keys() & nodes.dtype.names:
        nodes[field][nodes["left_child"] < 0] = LEAF[field]
    left = nodes["left_child"].copy()
    right = nodes["right_child"].copy()
    variances = nodes["impurity"].copy()
    _average_upwards(left, right, nodes["weighted_n_node_samples"].copy(), values, variances)
    if not hasattr(member, "classes_"):
        nodes["impurity"] = variances
    elif member.criterion == "gini":
        nodes["impurity"] = (values * (1 - values)).sum(axis=1)
    else:
        nodes["impurity"] = entr(values).sum(axis=1) / np.log(2)
    tree = make(*arguments)
    tree.__setstate__(state | {"node_count": len(nodes), "nodes": nodes, "values": values[:, None]})
    tree.max_depth = tree.compute_node_depths().max() - 1
    return tree


@kernel
def _merge(
    left: np.ndarray,
    right: np.ndarray,
    counts: np.ndarray,
    allowance: float,
    values: np.ndarray,
    merged_into: np.ndarray,
) -> None:
    """Merge sibling leaves, bottom up, where that adds at most `allowance` of squared error."""
    for node in range(left.size - 1, -1, -1):  # Children come after their parent.
        one = left[node]
        other = right[node]
        if one < 0 or left[one] >= 0 or left[other] >= 0:
            continue
        total = counts[one] + counts[other]
        distance = 0.0
        for column in range(values.shape[1]):
            distance += (values[one, column] - values[other, column]) ** 2
        if distance * counts[one] * counts[other] / total <= allowance:
            for column in range(values.shape[1]):
                step = values[other, column] - values[one, column]
                values[node, column] = values[one, column] + step * (counts[other] / total)
            left[node] = -1  # The node is now a leaf, and may merge in its turn.
            counts[node] = total
            merged_into[one] = node
            merged_into[other] = node
    for node in range(merged_into.size):
        merged_into[node] = merged_into[merged_into[node]]


@kernel
def _average_upwards(
    left: np.ndarray,
    right: np.ndarray,
    counts: np.ndarray,
    values: np.ndarray,
    variances: np.ndarray,
) -> None:
    """Give each inner node the mean and the variance of its children taken together."""
    for node in range(left.size - 1, -1, -1):
        one = left[node]
        other = right[node]
        if one >= 0:
            share = counts[other] / (counts[one] + counts[other])
            variances[node] = (1 - share) * variances[one] + share * variances[other]
            for column in range(values.shape[1]):
                step = values[other, column] - values[one, column]
                values[node, column] = values[one, column] + share * step
                variances[node] += share * (1 - share) * step**2
