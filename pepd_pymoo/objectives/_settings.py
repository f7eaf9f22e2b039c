"""Reads the settings of a problem: turns names and functions into measures, and checks the rest."""

from collections.abc import Callable, Iterable, Mapping
from numbers import Real

import numpy as np

from pepd_pymoo._checks import check_choice, check_count
from pepd_pymoo.objectives._built_in import ERRORS, MARGIN, MEASURES
from pepd_pymoo.objectives._measure import Measure
from pepd_pymoo.objectives._own import GramError, Metric, OfMask, Pairwise
from pepd_pymoo.pool import Pool

OBJECTIVES = ("g", "error", "diversity", "margin", "size", "cost")
# A measure as users give it: a name, one of the three classes, or a function of a pool and a mask.
MeasureLike = str | Pairwise | Metric | GramError | Callable[[Pool, np.ndarray], float]


def error_of(
    error: MeasureLike | None, regression: bool | None, argument: str = "error"
) -> Measure:
    """Return an error as a `Measure`, by default the usual one for the kind of pool."""
    default = "squared" if regression else "zero_one"
    return _as_measure(argument, default if error is None else error, ERRORS, regression)


def diversity_of(
    diversity: MeasureLike | None, regression: bool | None, argument: str = "diversity"
) -> Measure:
    """Return a diversity measure, by default the usual one for the kind of pool."""
    default = "ambiguity" if regression else "disagreement"
    return _as_measure(argument, default if diversity is None else diversity, MEASURES, regression)


def name_objectives(
    objectives: Iterable[MeasureLike], regression: bool | None
) -> dict[str, Measure | None]:
    """Return the objectives by the names of their columns, each with any `Measure` of its own.

    A function whose name is taken gets a number.
    """
    given = _as_list("objectives", objectives)
    if not 2 <= len(given) <= 4 or any(each in given[:at] for at, each in enumerate(given)):
        raise ValueError(f"objectives must be two to four different names; got {given}.")
    return name_scores("objectives", given, regression)


def name_scores(
    argument: str, scores: Iterable[MeasureLike], regression: bool | None
) -> dict[str, Measure | None]:
    """Return any number of scores in the form that `name_objectives` gives."""
    given = _as_list(argument, scores)
    named: dict[str, Measure | None] = {}
    if regression and "margin" in given:
        raise ValueError('The objective "margin" counts votes, so it is not for regressors.')
    taken = {*OBJECTIVES, "members", "weights", *(each for each in given if isinstance(each, str))}
    for each in given:
        if isinstance(each, str):
            check_choice(f"Each of the {argument}", each, (*OBJECTIVES, *ERRORS, *MEASURES))
        if each in OBJECTIVES:
            named[str(each)] = MARGIN if each == "margin" else None
            continue
        measure = _as_measure(argument, each, ERRORS | MEASURES, regression)
        name = measure.name
        number = 1
        while not isinstance(each, str) and name in taken | named.keys():
            number += 1
            name = f"{measure.name}_{number}"
        named[name] = measure
    return named


def _as_list(argument: str, scores: Iterable[MeasureLike]) -> list[MeasureLike]:
    if isinstance(scores, str | set | frozenset) or not hasattr(scores, "__len__"):
        raise TypeError(
            f'{argument} must be a list of names, such as ["error", "size"]; got {scores!r}.'
        )
    return list(scores)


def _as_measure(
    argument: str, given: MeasureLike, table: Mapping[str, Measure], regression: bool | None
) -> Measure:
    if isinstance(given, Pairwise | Metric | GramError):
        return given.as_measure()
    if callable(given):
        return OfMask(given).as_measure()
    fitting = [
        name
        for name, measure in table.items()
        if regression is None or measure.for_regression in (None, regression)
    ]
    if isinstance(given, str) and given in table and given not in fitting:
        kinds = ("classifiers", "regressors")
        raise ValueError(
            f"{argument}={given!r} is for {kinds[not regression]}, but the members are "
            f"{kinds[bool(regression)]}. Use {' or '.join(map(repr, fitting))}."
        )
    check_choice(argument, given, fitting)
    return table[str(given)]


def check_settings(
    mu: float = 0.5,
    diversity: MeasureLike | None = None,
    error: MeasureLike | None = None,
    max_size: int | None = None,
    *,
    weights: str | None = None,
    regression: bool | None = None,
) -> None:
    """Refuse settings of `EnsemblePruningProblem` that are wrong for any pool.

    With `regression`, also refuse those that are for the other kind of pool.
    """
    if isinstance(mu, bool) or not isinstance(mu, Real):
        raise TypeError(f"mu must be a number in [0, 1]; got {mu!r}.")
    if not 0 <= mu <= 1:
        raise ValueError(f"mu must lie in [0, 1], where 1 is error alone; got {mu}.")
    diversity_of(diversity, regression)
    error_of(error, regression)
    if max_size is not None:
        check_count("max_size", max_size)
    if not isinstance(weights, str | None):
        raise TypeError(
            f'weights must be "fitted" or None; got {type(weights).__name__}. '
            "For weights of your own, give the pool member_weights."
        )
    if weights is not None:
        check_choice("weights", weights, ["fitted"])
