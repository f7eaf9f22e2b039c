"""From a fitted model to a small one, in one call."""

import numpy as np
from numpy.typing import ArrayLike
from pymoo.core.algorithm import Algorithm
from sklearn.base import BaseEstimator

from pepd_pymoo.algorithms.running._limits import TerminationLike
from pepd_pymoo.estimator._full_model import FullModel
from pepd_pymoo.estimator._rows import read_rows
from pepd_pymoo.estimator._settings import RandomState, Settings, seed_from
from pepd_pymoo.estimator.pruners import new_pruner
from pepd_pymoo.models._adapters import Model
from pepd_pymoo.models._costs import Costs
from pepd_pymoo.objectives._settings import MeasureLike


@np.errstate(under="ignore")
def prune(
    model: Model,
    X: object,
    y: ArrayLike | None = None,
    max_size: int | None = None,
    *,
    tolerance: float | None = None,
    costs: Costs | None = None,
    max_cost: float | None = None,
    refit: bool = True,
    voting: str = "auto",
    mu: float = 1.0,
    diversity: MeasureLike | None = None,
    error: MeasureLike = "auto",
    algorithm: str | Algorithm | None = None,
    termination: TerminationLike = None,
    sample_weight: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    n_jobs: int | None = None,
    verbose: bool = False,
    random_state: RandomState = None,
) -> BaseEstimator:
    """Return a small copy of a fitted ensemble that predicts nearly as well.

    Parameters
    ----------
    model : fitted ensemble, or list or dict of fitted classifiers or regressors
        A random forest, extra trees, Bagging, Voting or AdaBoostClassifier, also in a Pipeline,
        FrozenEstimator, parameter search, CalibratedClassifierCV, TransformedTargetRegressor,
        FixedThresholdClassifier or TunedThresholdClassifierCV. It is left untouched.
    X, y
        The rows that guide the choice. The result's score on them is no estimate of its accuracy:
        use `pruning_report` on other rows. An ensemble of trees needs no `y`, except for a
        `tolerance` or a named `error`.
    max_size : int, optional
        The most members to keep. Without a budget, error="auto" keeps at most a third of the
        members, or 3 if that is more.
    tolerance : float, optional
        Keep the smallest model that loses at most this against the full one: 0.005 is half a point
        of accuracy, or 0.5% more squared error. With another `error`, it is in that error. No class
        is given up to meet it. A third of the rows is set aside to check that.
    costs : {"bytes", "nodes", "seconds"}, or a number per member (also a dict by name), optional
        What each member costs: pickled bytes, tree nodes, the time to predict `X`, or your figures.
    max_cost : float, optional
        The most that the result may cost. Bytes and seconds are those of the whole model.
    refit : bool
        Under error="auto", give the kept trees of a forest or Bagging new leaves, with which they
        imitate the full model. Give the kept members of a library or Voting model the weights that
        `blend` finds, if they are averaged and mu is 1. False does neither.
    voting : {"auto", "hard", "soft"}
        How a list or dict of classifiers votes. "auto" is soft if all members have probabilities
        for the same classes, and decide by them.
    mu, diversity
        As for `EnsemblePruningProblem`.
    error : str, Metric, Pairwise or callable
        "auto" imitates the full model. Any error of `EnsemblePruningProblem` will do, on rows
        that did not train the members. The subset with the lowest g is kept, as in the paper:
        ``error="zero_one", mu=0.5, algorithm="poss"`` is PEPD.
    algorithm : str or pymoo algorithm, optional
        Such as "poss" or "nsga2". By default, "possplus".
    termination : optional
        As for pymoo's ``minimize``, such as ``("time", 2.0)``.
    sample_weight : array-like of shape (n_samples,), optional
        How much each row counts.
    groups : array-like of shape (n_samples,), optional
        A label for each row, such as its customer, if rows with the same label are related.
    n_jobs : int, optional
        The number of threads. By default, one per core. It does not change the result.
    verbose : bool
        Show progress bars.
    random_state : int, RandomState or None
        Seeds the search and the synthetic rows.

    Returns
    -------
    A plain model of the same class, which loads without this package. A list or dict gives a
    VotingClassifier or VotingRegressor. Under error="auto", its `pruning_note_` says how the rows
    were read.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from sklearn.ensemble import RandomForestClassifier
    >>> X, y = load_wine(return_X_y=True)
    >>> forest = RandomForestClassifier(30, random_state=0).fit(X, y)
    >>> small = prune(forest, X, max_size=5, random_state=0)
    >>> type(small).__name__, len(small.estimators_) <= 5
    ('RandomForestClassifier', True)
    """
    settings = Settings(
        max_size=max_size,
        tolerance=tolerance,
        costs=costs,
        max_cost=max_cost,
        refit=refit,
        voting=voting,
        mu=mu,
        diversity=diversity,
        error=error,
        algorithm=algorithm,
        termination=termination,
        n_jobs=n_jobs,
        verbose=verbose,
    )
    seed = seed_from(random_state)
    if y is None and (tolerance is not None or not settings.auto):
        what = "a tolerance" if settings.auto else "an error"
        raise ValueError(f"y is needed to judge {what}.")
    full = FullModel(model, read_rows(X, y, sample_weight, groups), voting)
    pruner = new_pruner(full, settings, seed)
    return pruner.choose(max_size, max_cost, tolerance).model
