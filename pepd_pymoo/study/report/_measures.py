"""What the report measures, and how it writes numbers."""

import math
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from pepd_pymoo.objectives import ERRORS
from pepd_pymoo.study._format import SHARES


@dataclass(frozen=True)
class Criterion:
    """A column of the runs on which algorithms are compared."""

    column: str
    title: str
    meaning: str
    lower_is_better: bool = True
    decimals: int | None = None  # None for a measure that may have any unit
    in_percent: bool = False
    judges_search: bool = False  # and not the accuracy, so seeds count as independent trials

    @property
    def heading(self) -> str:
        return f"{self.title} (%)" if self.in_percent else self.title

    @property
    def stem(self) -> str:
        shared = {"relative_test_error": "test_error", "entropy": "diversity"}
        return shared.get(self.column, self.column).replace("_", "-")

    @property
    def sign(self) -> int:
        """The factor that turns a value into a loss."""
        return 1 if self.lower_is_better else -1

    def text(self, value: float) -> str:
        if self.decimals is None:
            return f"{value:.0f}" if 999.9 < abs(value) < 1e7 else f"{value:#.4g}"
        return f"{100 * value if self.in_percent else value:.{self.decimals}f}"


_TEST_ERROR = Criterion(
    "test_error",
    "Test error",
    "The error of each algorithm's chosen subset on the test rows, which no choice has seen.",
    decimals=2,
    in_percent=True,
)
_RELATIVE_ERROR = replace(
    _TEST_ERROR,
    column="relative_test_error",
    title="Relative test error",
    meaning=f"{_TEST_ERROR.meaning} The problems' errors have different units, so each is given "
    "as a percentage of the whole pool's.",
)
_ENTROPY = Criterion(
    "entropy",
    "Entropy",
    "How diverse the chosen members are on the validation rows. A single member counts as 0.",
    lower_is_better=False,
    decimals=3,
)
_OTHERS = (
    Criterion("size", "Size", "The number of members in the chosen subset.", decimals=1),
    Criterion("cost", "Cost", "The summed cost of the members in the chosen subset."),
    Criterion(
        "diversity",
        "Diversity penalty",
        "How alike the chosen members are on the validation rows, by the measure in the heading "
        "and on the scale on which searches minimise it.",
        decimals=3,
    ),
    Criterion(
        "hypervolume",
        "Validation hypervolume",
        "The share of the problem's box of objectives that the whole front dominates on the "
        "validation rows. It judges the search, and is no estimate of accuracy.",
        lower_is_better=False,
        judges_search=True,
        decimals=2,
        in_percent=True,
    ),
    Criterion(
        "igd_plus",
        "IGD+",
        "The mean distance by which the front falls short of the points of a reference front, on "
        "the validation rows and in percent of the box's side. The design says which reference.",
        judges_search=True,
        decimals=3,
        in_percent=True,
    ),
    Criterion(
        "test_hypervolume",
        "Held-out hypervolume",
        "The hypervolume of the validation front when its subsets are scored on the test rows. "
        "It credits the luckiest of them, so it favours fronts with many points.",
        lower_is_better=False,
        decimals=2,
        in_percent=True,
    ),
)


def measures_of(runs: pd.DataFrame) -> list[Criterion]:
    """Return the measures that all of these runs have, the test error first."""
    measures = {each.column: each for each in _OTHERS if runs[each.column].notna().all()}
    name, *other_names = runs["diversity_measure"].unique()
    if other_names:  # Penalties of different measures cannot be averaged.
        measures.pop("diversity", None)
    elif name == "entropy" and "diversity" in measures:
        measures["diversity"] = _ENTROPY
    elif diversity := measures.get("diversity"):
        measures["diversity"] = replace(diversity, title=f"{diversity.title} ({name})")
    return [_error_measure(runs), *measures.values()]


def _error_measure(runs: pd.DataFrame) -> Criterion:
    error, *others = runs["error"].unique()
    if others or (error not in SHARES and runs["problem"].nunique() > 1):
        return _RELATIVE_ERROR
    named = replace(_TEST_ERROR, title=f"Test {error_label(error)}")
    return named if error in SHARES else replace(named, decimals=None, in_percent=False)


def error_label(error: str) -> str:
    return ERRORS[error].label.replace("brier", "Brier") if error in ERRORS else error


def amount_text(value: float) -> str:
    """Write evaluations or seconds: whole from 100 up, and else to three significant digits.

    >>> [amount_text(value) for value in (20_000, 1.2345, 0.00001234, 0)]
    ['20,000', '1.23', '0.0000123', '0']
    """
    if value >= 100:
        return f"{value:,.0f}"
    return np.format_float_positional(float(value), precision=3, fractional=False, trim="-")


def p_text(p: float) -> str:
    if math.isnan(p):
        return "n/a"
    return "< 0.001" if p < 0.001 else f"{p:.3f}"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
