"""Separately fitted models as one plain VotingClassifier or VotingRegressor."""

from collections.abc import Sequence
from operator import methodcaller

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.ensemble import VotingClassifier, VotingRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer, LabelEncoder, OrdinalEncoder
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils import Bunch

from pepd_pymoo._checks import check_choice
from pepd_pymoo._inputs._arguments import check_names
from pepd_pymoo.models._adapters import Adapter, LibraryAdapter, Model, is_library
from pepd_pymoo.models._wrappers import Unwrapped, unwrap

ROUNDING = 1e-6  # Classes this close are tied, and a member may pick either.


def voting_rule(model: Model, X: object = None, voting: str = "auto") -> str:
    """Return "hard" or "soft" for a list or dict of classifiers, and "auto" for other models.

    Under voting="auto" the vote is soft if all members have probabilities for the same classes,
    and predict their likeliest class. Given rows `X`, the latter is tested on them, because a
    member's type does not always show that it has a threshold of its own.
    """
    return _voting_rule(unwrap(model), X, voting)


def _voting_rule(unwrapped: Unwrapped, X: object, voting: str) -> str:
    check_choice("voting", voting, ("auto", "hard", "soft"))
    library = unwrapped.adapter
    if not isinstance(library, LibraryAdapter) or library.is_regression:
        own = "soft" if library.is_soft() or library.is_regression else "hard"
        if voting not in ("auto", own):
            raise ValueError(
                f"voting={voting!r} is for a list or dict of classifiers. This model keeps its "
                f"own rule, which is {own!r}."
            )
        return "auto"
    classes = all_classes(library)
    if voting == "auto":
        members = _members(library).items()
        X = None if X is None else unwrapped.transform(X)
        soft = all(_decides_by_probability(name, member, classes, X) for name, member in members)
        return "soft" if soft else "hard"
    for name, member in _members(library).items():
        if voting == "soft" and not _has_columns(member, classes):
            raise ValueError(
                f"Member {name!r} needs predict_proba, with a column for each of the classes "
                f"{classes.tolist()} in that order, for a soft vote. Use voting='hard'."
            )
    return voting


def as_ensemble(model: Model, voting: str = "auto") -> BaseEstimator:
    """Turn a library into a Voting model with the same members. Leave other ensembles alone."""
    unwrapped = unwrap(model)
    voting = _voting_rule(unwrapped, None, voting)
    library = unwrapped.adapter
    if not isinstance(library, LibraryAdapter):
        return model.estimator if isinstance(model, FrozenEstimator) else model
    members = _members(library)
    if library.is_regression:
        voters = [_answering_in_a_vector(member) for member in library.members]
        return unwrapped.wrap(_assemble(members, voters))
    encoder = LabelEncoder().fit(all_classes(library))
    voters = library.members
    if voting == "hard":
        voters = [_answering_in_indices(member, encoder.classes_) for member in voters]
    ensemble = _assemble(members, voters, voting)
    ensemble.le_ = encoder
    ensemble.classes_ = encoder.classes_
    return unwrapped.wrap(ensemble)


def as_predictor(
    argument: str, model: Model, X: object, pruned_voting: str | None = None
) -> BaseEstimator:
    """Return any fitted model as it is, and a library as a Voting model.

    `pruned_voting` is the rule of a model that was pruned from the library. If that is "hard", the
    library votes hard too, so that the two can be compared.
    """
    if is_library(model):
        rule = voting_rule(model, None if pruned_voting else X)
        if pruned_voting == "hard" and rule == "soft":
            rule = "hard"
        return as_ensemble(model, rule)
    if not hasattr(model, "predict"):
        raise TypeError(f"{argument} must be a fitted model; got {type(model).__name__}.")
    return model


def member_names(adapter: Adapter) -> Sequence[str]:
    """Return the members' own names, or the default ones."""
    return check_names(adapter.names(), len(adapter.members))


def _members(library: Adapter) -> dict[str, BaseEstimator]:
    return dict(zip(member_names(library), library.members, strict=True))


def all_classes(library: Adapter) -> np.ndarray:
    """Return, sorted, every label that some member knows."""
    known = {}
    for name, member in _members(library).items():
        classes = getattr(member, "classes_", None)
        if classes is None or np.ndim(classes[0]):
            raise TypeError(
                f"Member {name!r} must predict one label per row, and list its labels in "
                "classes_, to join a VotingClassifier. For other members, search a Pool of "
                "their predictions."
            )
        known[name] = np.asarray(classes)
    with_text = [name for name, classes in known.items() if isinstance(classes[0], str)]
    with_numbers = [name for name, classes in known.items() if not isinstance(classes[0], str)]
    if with_text and with_numbers:
        raise ValueError(
            f"Member {with_text[0]!r} uses text as labels, but member {with_numbers[0]!r} uses "
            "numbers: the label codings are mixed. Fit all members on the same labels. Members "
            "taken out of a scikit-learn ensemble answer in class indices; pass the ensemble."
        )
    return np.unique(np.concatenate(list(known.values())))


def _has_columns(member: BaseEstimator, classes: np.ndarray) -> bool:
    """Tell whether a member's probabilities have a column for each of `classes`, in that order."""
    if not hasattr(member, "predict_proba") or not np.array_equal(member.classes_, classes):
        return False
    answer = _sample_answer(member, "predict_proba")
    if answer is None:
        return True
    headings = [str(heading) for heading in getattr(answer, "columns", ())]
    labels = [str(label) for label in classes]
    shuffled = headings != labels and set(headings) == set(labels)
    return np.shape(answer) == (1, len(classes)) and not shuffled


def _decides_by_probability(
    name: str, member: BaseEstimator, classes: np.ndarray, X: object
) -> bool:
    """Tell whether a member predicts the class to which it gives the highest probability."""
    has_threshold = FixedThresholdClassifier | TunedThresholdClassifierCV
    if not _has_columns(member, classes) or isinstance(unwrap(member).decider, has_threshold):
        return False
    if X is None:
        return True
    try:
        table = np.asarray(member.predict_proba(X))
        labels = np.reshape(member.predict(X), (-1, 1))
    except Exception as error:
        error.add_note(f"Member {name!r} could not predict X.")
        raise
    if table.shape != (len(labels), len(classes)):
        return False
    likeliest = table >= table.max(axis=1, keepdims=True) - ROUNDING
    return bool((likeliest & (labels == classes)).any(axis=1).all())


def _sample_answer(member: BaseEstimator, method: str) -> ArrayLike | None:
    """Return the answer for a row of zeros, to show its shape, or None if that fails."""
    model = unwrap(member).decider
    try:
        rows = np.zeros((1, model.n_features_in_))
        names = getattr(model, "feature_names_in_", None)
        return getattr(model, method)(rows if names is None else pd.DataFrame(rows, columns=names))
    except Exception:  # Any model may refuse such a row, in its own way.
        return None


def _answering_in_indices(member: BaseEstimator, classes: np.ndarray) -> BaseEstimator:
    """Make a member answer 0..K-1, which is all that a hard VotingClassifier can count.

    Rewriting its ``classes_`` would miss the many models that keep their labels elsewhere. So the
    member stays as it is, and plain steps translate: a vote of one, whose ``transform`` is the
    member's label; an encoder; and a tree that returns its input, because a pipeline has to end
    in a classifier.
    """
    indices = np.arange(len(classes))
    answer = np.asarray(_sample_answer(member, "predict"))
    is_vector = answer.shape == (1,)
    countable = all(array.dtype.kind in "iu" for array in (answer, classes))
    coded = np.array_equal(classes, indices) and np.array_equal(member.classes_, indices)
    if is_vector and countable and coded:
        return member
    twice = indices.repeat(2)  # With one row per class, a tree warns that y may be continuous.
    steps = [
        ("label", _assemble({"member": member}, [member], "hard")),
        ("index", OrdinalEncoder().fit(classes[:, None])),
        ("vote", DecisionTreeClassifier(random_state=0).fit(twice[:, None], twice)),
    ]
    if not is_vector:
        steps.insert(1, _to_column())
    return Pipeline(steps).set_output(transform="default")


def _answering_in_a_vector(member: BaseEstimator) -> BaseEstimator:
    """Make a regressor answer in a vector, because a VotingRegressor cannot stack columns."""
    if np.asarray(_sample_answer(member, "predict")).shape == (1,):
        return member
    identity = LinearRegression(fit_intercept=False).fit([[1.0]], [1.0])
    steps = [("value", _assemble({"member": member}, [member])), _to_column(), ("same", identity)]
    return Pipeline(steps).set_output(transform="default")


def _to_column() -> tuple[str, BaseEstimator]:
    return "column", FunctionTransformer(methodcaller("reshape", -1, 1))


def _assemble(
    members: dict[str, BaseEstimator], voters: list[BaseEstimator], voting: str | None = None
) -> BaseEstimator:
    """Return a fitted Voting model, by setting what ``fit`` would set.

    `members` become its parameter, and `voters` do the predicting. Regressors have no `voting`.
    """
    if voting is None:
        ensemble = VotingRegressor(list(members.items()))
    else:  # skl2onnx refuses flatten_transform=True.
        ensemble = VotingClassifier(list(members.items()), voting=voting, flatten_transform=False)
    ensemble.estimators_ = voters
    ensemble.named_estimators_ = Bunch(**dict(zip(members, voters, strict=True)))
    for member in members.values():
        if hasattr(member, "feature_names_in_"):
            ensemble.feature_names_in_ = member.feature_names_in_
    return ensemble
