"""POSS, POSSPlus, and the searches that they are compared with."""

from collections.abc import Callable

from pymoo.core.algorithm import Algorithm

from pepd_pymoo.algorithms._poss import POSS
from pepd_pymoo.algorithms._trace import Snapshot, Trace
from pepd_pymoo.algorithms.poss_plus._algorithm import POSSPlus
from pepd_pymoo.algorithms.poss_plus._general_walks import GeneralTuning
from pepd_pymoo.algorithms.poss_plus._subset_walks import Tuning
from pepd_pymoo.algorithms.rivals._operators import binary_operators
from pepd_pymoo.algorithms.rivals._porss import PORSS
from pepd_pymoo.algorithms.rivals._presets import (
    MDEP,
    SparseEA,
    ga,
    moead,
    nsga2,
    nsga3,
    sms_emoa,
    spea2,
)

SEARCHES: dict[str, Callable[..., Algorithm]] = {
    "POSS": POSS,
    "POSSPlus": POSSPlus,
    "PORSS": PORSS,
    "SparseEA": SparseEA,
    "MDEP": MDEP,
    "nsga2": nsga2,
    "nsga3": nsga3,
    "spea2": spea2,
    "moead": moead,
    "sms_emoa": sms_emoa,
}

__all__ = [
    "MDEP",
    "PORSS",
    "POSS",
    "SEARCHES",
    "GeneralTuning",
    "POSSPlus",
    "Snapshot",
    "SparseEA",
    "Trace",
    "Tuning",
    "binary_operators",
    "ga",
    "moead",
    "nsga2",
    "nsga3",
    "sms_emoa",
    "spea2",
]
