"""Recognises an ensemble of trees, and counts the rows in their leaves."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.tree import BaseDecisionTree

from pepd_pymoo.models._adapters import Adapter
from pepd_pymoo.models._wrappers import unwrap


def holds_trees(adapter: Adapter) -> bool:
    """Tell whether all members are trees of one ensemble, with one output over all its classes."""
    return not adapter.mixed and all(
        isinstance(member, BaseDecisionTree)
        and member.n_outputs_ == 1
        and member.tree_.value.shape[2] == getattr(adapter.model, "n_classes_", 1)
        for member in adapter.members
    )


def leaf_counts(model: Any, X: Any) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield, tree by tree, how many training rows each leaf holds, and how many rows of `X`.

    A model that is neither a tree nor an ensemble of trees yields nothing.
    """
    unwrapped = unwrap(model)
    if isinstance(tree := unwrapped.ensemble, BaseDecisionTree):
        yield _counts(tree, tree.apply(unwrapped.transform(X)))
        return
    try:
        adapter = unwrapped.adapter
    except TypeError:  # It is no ensemble that we can open.
        return
    if adapter.mixed or not isinstance(adapter.members[0], BaseDecisionTree):
        return
    rows = adapter.prepare(unwrapped.transform(X))
    for member, tree in enumerate(adapter.members):
        yield _counts(tree, adapter.ask(member, "apply", rows))


def _counts(member: BaseDecisionTree, leaves: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    tree = member.tree_
    is_leaf = tree.children_left < 0
    return tree.n_node_samples[is_leaf], np.bincount(leaves, minlength=tree.node_count)[is_leaf]
