"""The settings that `prune` and the estimators share, checked before any work is done."""

from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Integral, Real
from typing import TypeAlias

import numpy as np
from pymoo.core.algorithm import Algorithm
from sklearn.utils import check_random_state
from tqdm import tqdm

from pepd_pymoo._checks import check_choice, check_count, check_flag
from pepd_pymoo._compile._threads import count_threads
from pepd_pymoo.algorithms import SEARCHES
from pepd_pymoo.algorithms.running._limits import TerminationLike
from pepd_pymoo.models._costs import COST_UNITS, Costs
from pepd_pymoo.objectives._settings import MeasureLike, check_settings

ALGORITHMS = {name.lower(): make for name, make in SEARCHES.items()}
RandomState: TypeAlias = int | np.random.RandomState | None


@dataclass(frozen=True)
class Settings:
    """See `prune` for the meaning of each."""

    max_size: int | None
    tolerance: float | None
    costs: Costs | None
    max_cost: float | None
    refit: bool
    voting: str
    mu: float
    diversity: MeasureLike | None
    error: MeasureLike
    algorithm: str | Algorithm | None
    termination: TerminationLike
    n_jobs: int | None
    verbose: bool

    def __post_init__(self) -> None:
        check_settings(self.mu, self.diversity, None if self.auto else self.error, self.max_size)
        _check_amount("tolerance", self.tolerance)
        _check_amount("max_cost", self.max_cost)
        if isinstance(self.costs, str):
            check_choice("costs", self.costs, COST_UNITS)
        if self.max_cost is not None and self.costs is None:
            raise ValueError(
                'max_cost needs costs: "bytes", "nodes", "seconds" or a number for each member.'
            )
        check_flag("refit", self.refit)
        check_choice("voting", self.voting, ("auto", "hard", "soft"))
        if not isinstance(self.algorithm, Algorithm | None):
            check_choice("algorithm", self.algorithm, ALGORITHMS)
        count_threads(self.n_jobs)

    def check_kind(self, regression: bool) -> None:
        """Refuse an error or a measure of diversity that is for the other kind of model."""
        error = None if self.auto else self.error
        check_settings(self.mu, self.diversity, error, self.max_size, regression=regression)

    @property
    def auto(self) -> bool:
        """Whether the pruned model is to imitate the full one, as no error was named."""
        return self.error == "auto"

    def progress(
        self, label: str, steps: Iterable[object] | None = None, **options: object
    ) -> tqdm:
        """Return a progress bar, which shows only if it was asked for."""
        return tqdm(steps, label, disable=not self.verbose, **options)


def seed_from(random_state: RandomState) -> int:
    """Turn scikit-learn's `random_state` into pymoo's `seed`. A number is used as it is."""
    if isinstance(random_state, Integral):
        return check_count("random_state", random_state, minimum=0)
    if random_state is not None and not isinstance(random_state, np.random.RandomState):
        raise TypeError(f"random_state must be an int, RandomState or None; got {random_state!r}.")
    return int(check_random_state(random_state).randint(np.iinfo(np.int32).max))


def _check_amount(argument: str, value: object) -> None:
    if value is None:
        return
    if isinstance(value, bool) or not isinstance(value, Real) or not float(value) >= 0:
        raise ValueError(f"{argument} must be a number that is not negative; got {value!r}.")
