"""One adapter per kind of ensemble: its members, how they vote, and how to keep some of them.

Private attributes of fitted ensembles are touched only here.
"""

import copy
import math
from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn import ensemble
from sklearn.base import BaseEstimator, clone, is_regressor
from sklearn.exceptions import NotFittedError
from sklearn.utils import Bunch, check_array
from sklearn.utils.validation import check_is_fitted, validate_data

from pepd_pymoo._types import Floats
from pepd_pymoo.models._refusals import why_not

T = TypeVar("T")
# One model, or a library: a list or dict of models that were fitted separately.
Model: TypeAlias = BaseEstimator | Sequence[BaseEstimator] | Mapping[str, BaseEstimator]
# Rows as trees read them: a float32 array or CSR matrix.
Matrix: TypeAlias = np.ndarray | sparse.csr_array


class Adapter:
    """Gives uniform access to the members of a fitted ensemble, which are known by number.

    By default, members predict class indices and have equal weights. Each subclass overrides what
    differs for its kind of ensemble.
    """

    # Fitted attributes with an entry per member. The last two are imbalanced-learn's.
    per_member: tuple[str, ...] = ("estimators_", "samplers_", "pipelines_")
    # Whether the members may be learners of different kinds.
    mixed = False
    # Whether each member was trained to mend the mistakes of those before it.
    boosted = False

    def __init__(self, model: BaseEstimator) -> None:
        self.model = model
        self.members: list[BaseEstimator] = list(model.estimators_)
        self.is_regression = _is_regressor(model)

    def names(self) -> list[str] | None:
        """Return the members' names, if the ensemble has any."""
        return None

    def weights(self) -> Floats | list[float] | None:
        """Return the weight of each member's vote, or None."""
        return None

    def is_soft(self) -> bool:
        """Tell whether the ensemble averages probabilities."""
        return False

    def prepare(self, X: object) -> Any:
        """Check the columns of `X` once for all members. Each member checks the values itself."""
        if self.mixed:  # Each may need `X` in its own form.
            return X
        return validate_data(
            self.model,
            X,
            reset=False,
            dtype=None,
            accept_sparse=["csr", "csc"],
            ensure_all_finite=False,
        )

    def ask(self, member: int, method: str, X: object) -> np.ndarray:
        """Call a member's ``predict`` or ``predict_proba`` on the prepared `X`."""
        return getattr(self.members[member], method)(X)

    def columns(self, member: int) -> NDArray[np.intp] | slice:
        """Return the columns of the prepared rows that a member reads."""
        return slice(None)

    def categorical(self) -> NDArray[np.bool_]:
        """Mark the columns of the prepared rows that any tree splits as categories."""
        marked = np.zeros(self.model.n_features_in_, bool)
        for member, tree in enumerate(self.members):
            is_categorical = getattr(tree, "is_categorical_", None)
            if is_categorical is not None:
                columns = np.arange(len(marked))[self.columns(member)]
                marked[columns[is_categorical]] = True
        return marked

    def matrix(self, X: object) -> Matrix | None:
        """Prepare `X` for `apply`, as a float32 array or CSR matrix.

        Return None if a categorical column holds values that float32 cannot store, such as text.
        """
        rows = self.prepare(X)
        categorical = self.categorical()
        if categorical.any():
            categories = set(rows[:, categorical].ravel().tolist())
            if not all(map(_is_float32, categories)):
                return None
        rows = check_array(rows, "csr", dtype=np.float32, order="C", ensure_all_finite="allow-nan")
        if sparse.issparse(rows):
            return sparse.csr_array(rows)
        return np.require(rows, requirements="W")

    def apply(self, member: int, X: Matrix) -> NDArray[np.intp]:
        """Return the leaf in which each row of a `matrix` ends, in a member that is a tree."""
        columns = self.columns(member)
        if not isinstance(columns, slice):  # Slicing all columns would copy a sparse matrix.
            X = X[:, columns]
        return self.members[member].apply(X, check_input=False)

    def classes(self, member: int) -> Any:
        """Return the original labels that the member's own ``classes_`` stand for."""
        return self.model.classes_

    def draw_orders(self, n_draws: int, seed: int) -> list[NDArray[np.intp]]:
        """Return random orders of the members.

        The first k members of an order are like an ensemble that was trained with only k.
        """
        n_members = len(self.members)
        if self.boosted:  # Each round builds on those before it.
            return [np.arange(n_members)]
        rng = np.random.default_rng(seed)
        weights = self.weights()
        # Members of weight zero cannot vote, so they are drawn last.
        is_silent = 0 if weights is None else np.equal(weights, 0)
        return [np.argsort(is_silent + rng.random(n_members)) for _ in range(n_draws)]

    def keep(self, kept: list[int]) -> BaseEstimator:
        """Return the ensemble with only these members. It shares its parts with the original."""
        small = copy.copy(self.model)
        state = vars(small)
        for name in state.keys() & self.per_member:
            if len(state[name]) < len(self.members):  # Bagging keeps only its last fit's seeds.
                del state[name]
            else:
                state[name] = _take(state[name], kept)
        for name in state.keys() & {"estimator", "estimator_"}:
            state[name] = _unfitted(state[name])
        _drop_out_of_bag(small)
        small.n_estimators = len(kept)
        seed = small.random_state
        if "warm_start" in state and isinstance(seed, Integral) and kept[-1] >= len(kept):
            # With the old seed, a warm start would train some of the kept members again.
            small.random_state = int(np.random.default_rng([int(seed), *kept]).integers(2**31))
        return small


class ForestAdapter(Adapter):
    """Random forests and extra trees: the mean of the trees' answers."""

    def is_soft(self) -> bool:
        return not self.is_regression

    def prepare(self, X: object) -> Any:
        # No public method gives the codes that a forest's trees know its categories by.
        return self.model._validate_X_predict(X)

    def ask(self, member: int, method: str, X: object) -> np.ndarray:
        return getattr(self.members[member], method)(X, check_input=False)


class BaggingAdapter(Adapter):
    """Bagging: each member reads its own columns, and may not have seen every class."""

    per_member = (*Adapter.per_member, "estimators_features_", "_seeds")

    def is_soft(self) -> bool:
        return hasattr(self.members[0], "predict_proba")

    def ask(self, member: int, method: str, X: Any) -> np.ndarray:
        return super().ask(member, method, X[:, self.columns(member)])

    def columns(self, member: int) -> NDArray[np.intp]:
        return self.model.estimators_features_[member]

    def classes(self, member: int) -> np.ndarray:
        seen = getattr(self.members[member], "classes_", None)
        return self.model.classes_ if seen is None else self.model.classes_[np.intp(seen)]


class AdaBoostAdapter(Adapter):
    """AdaBoost: a weighted vote of members that answer in the original labels."""

    per_member = (*Adapter.per_member, "estimator_weights_", "estimator_errors_")
    boosted = True

    def weights(self) -> NDArray[np.float64]:
        # Boosting that stops early leaves more weights than members.
        return self.model.estimator_weights_[: len(self.members)]

    def classes(self, member: int) -> np.ndarray:
        return self.members[member].classes_


class VotingAdapter(Adapter):
    """Voting: members get `X` as it is. Its parameters also list members that are set to "drop"."""

    mixed = True

    def names(self) -> list[str]:
        return self._without_dropped([name for name, _ in self.model.estimators])

    def weights(self) -> list[float] | None:
        return None if self.model.weights is None else self._without_dropped(self.model.weights)

    def is_soft(self) -> bool:
        return not self.is_regression and self.model.voting == "soft"

    def keep(self, kept: list[int]) -> BaseEstimator:
        small = copy.copy(self.model)
        templates = _take(self._without_dropped(self.model.estimators), kept)
        small.estimators = [(name, _unfitted(template)) for name, template in templates]
        small.estimators_ = _take(self.members, kept)
        small.named_estimators_ = Bunch(**{self.names()[at]: self.members[at] for at in kept})
        if (weights := self.weights()) is not None:
            small.weights = np.array(weights)[kept]  # skl2onnx cannot read a list.
        return small

    def _without_dropped(self, values: Iterable[T]) -> list[T]:
        pairs = zip(values, self.model.estimators, strict=True)
        return [value for value, (_, member) in pairs if member != "drop"]


class LibraryAdapter(Adapter):
    """A list or dict of separately fitted models, under a plain majority vote or mean."""

    mixed = True

    def __init__(self, model: Model) -> None:
        self.model = model
        entries = list(model.items() if isinstance(model, Mapping) else model)
        if not entries:
            raise ValueError("estimator is empty; a pool needs at least one member.")
        named = all(isinstance(entry, tuple) and len(entry) == 2 for entry in entries)
        self._names = [name for name, _ in entries] if named else None
        self.members = [member for _, member in entries] if named else entries
        sources = [f"estimator[{key!r}]" for key in self._names or range(len(entries))]
        for source, member in zip(sources, self.members, strict=True):
            check_fitted(source, member)
        regressors = [at for at, member in enumerate(self.members) if _is_regressor(member)]
        self.is_regression = bool(regressors)
        for source, member in zip(sources, self.members, strict=True):
            if regressors and hasattr(member, "classes_"):
                raise TypeError(
                    f"{sources[regressors[0]]} is a regressor, but {source} is a classifier. "
                    "Pass members of one kind."
                )

    def names(self) -> list[str] | None:
        return self._names

    def classes(self, member: int) -> np.ndarray | None:
        return getattr(self.members[member], "classes_", None)


ADAPTERS: dict[type, type[Adapter]] = {
    ensemble.RandomForestClassifier: ForestAdapter,
    ensemble.ExtraTreesClassifier: ForestAdapter,
    ensemble.BaggingClassifier: BaggingAdapter,
    ensemble.AdaBoostClassifier: AdaBoostAdapter,
    ensemble.VotingClassifier: VotingAdapter,
    ensemble.RandomForestRegressor: ForestAdapter,
    ensemble.ExtraTreesRegressor: ForestAdapter,
    ensemble.BaggingRegressor: BaggingAdapter,
    ensemble.VotingRegressor: VotingAdapter,
}


def is_library(model: object) -> bool:
    """Tell whether `model` is a list or dict of separately fitted models."""
    return isinstance(model, list | tuple | Mapping)


def adapter_for(estimator: object) -> type[Adapter]:
    """Return the adapter for a bare ensemble, which need not be fitted yet."""
    for kind, adapter_type in ADAPTERS.items():
        if isinstance(estimator, kind):
            return adapter_type
    raise TypeError(f"estimator ({type(estimator).__name__}) {why_not(estimator)}")


def _drop_out_of_bag(model: BaseEstimator) -> None:
    """Delete what a model knows of its training rows, which held only for the full ensemble."""
    state = vars(model)
    # Without _sample_weight, estimators_samples_ raises. With None there, it would be wrong.
    for name in ("oob_score_", "oob_decision_function_", "oob_prediction_", "_sample_weight"):
        if state.get(name) is not None:
            del state[name]
    if "oob_score" in state:
        model.oob_score = False


def _take(values: np.ndarray | list[T], kept: list[int]) -> np.ndarray | list[T]:
    return values[kept] if isinstance(values, np.ndarray) else [values[at] for at in kept]


def _is_float32(value: object) -> bool:
    if not isinstance(value, int | float):
        return False
    return math.isnan(value) or float(np.float32(value)) == value


def _unfitted(template: object) -> object:
    """Return an unfitted copy, in case the user gave the ensemble a fitted model to clone."""
    return clone(template) if isinstance(template, BaseEstimator) else template


def check_fitted(source: str, model: object) -> None:
    """Refuse anything but a fitted model. `source` is what the message calls it."""
    source = f"{source} ({type(model).__name__})"
    if isinstance(model, type) or not hasattr(model, "predict"):
        raise TypeError(f"{source} is no fitted model. For predicted labels use Pool(...).")
    if isinstance(model, BaseEstimator):
        try:
            check_is_fitted(model)
        except NotFittedError:
            raise NotFittedError(f"{source} is not fitted. Call its fit method first.") from None


def _is_regressor(model: object) -> bool:
    return isinstance(model, BaseEstimator) and is_regressor(model)
