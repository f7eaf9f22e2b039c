"""The genetic algorithms, set up for bit strings.

Each class is imported only when it is asked for, because pymoo's algorithms import SciPy, which is
slow to load and which our own searches do without.
"""

from importlib import import_module
from typing import Any

from pymoo.core.algorithm import Algorithm

from pepd_pymoo._checks import check_count, check_keywords
from pepd_pymoo.algorithms.running._checked import RUN_KEYWORDS, without_none
from pepd_pymoo.algorithms.running._output import FrontOutput

POP_SIZE = 100
DEFAULT_TERMINATION = ("n_eval", 20_000)

# The keywords that all presets take, and those that only some take.
_SHARED = ("pop_size", "n_offsprings", "repair", "eliminate_duplicates")
_VARIATION = ("sampling", "crossover", "mutation")
_ALL_OPERATORS = (*_VARIATION, "selection", "mating", "survival")


def nsga2(**options: Any) -> Algorithm:
    """Return pymoo's NSGA-II, set up for any problem whose variables are bits.

    The result's front is sorted by the last objective, with one mask for each point. A limit on
    evaluations is kept exactly; with no termination given, the limit is 20,000.

    Parameters
    ----------
    **options
        Keywords of pymoo's `NSGA2`, such as `pop_size`, `crossover` or `termination`. They take
        the place of the defaults, which are `binary_operators()` and a population of 100. Unless
        `sampling` is given, the start suits the problem and the budget: see docs/method/rivals.md.

    Examples
    --------
    >>> from pymoo.optimize import minimize
    >>> from pepd_pymoo import EnsemblePruningProblem, Pool
    >>> problem = EnsemblePruningProblem(Pool([[0, 1, 1], [0, 0, 0]], [0, 1, 1]), mu=1)
    >>> minimize(problem, nsga2(), ("n_eval", 1000), seed=1).X
    array([[ True, False]])
    """
    return _preset("nsga2", "_genetic.NSGA2", options, _ALL_OPERATORS)


def spea2(**options: Any) -> Algorithm:
    """Return pymoo's SPEA2, set up for any problem whose variables are bits.

    Defaults and results are as for `nsga2`. Distances are measured with each objective scaled to
    its range in the population.

    Parameters
    ----------
    **options
        Keywords of pymoo's `SPEA2`, such as `pop_size`, `crossover` or `termination`.

    Examples
    --------
    >>> spea2(pop_size=50).pop_size
    50
    """
    return _preset("spea2", "_genetic.SPEA2", options, _ALL_OPERATORS)


def nsga3(**options: Any) -> Algorithm:
    """Return pymoo's NSGA-III, set up as `nsga2` is, with each objective scaled to the front.

    Parameters
    ----------
    **options
        Keywords of pymoo's `NSGA3`. By default `ref_dirs` is an even lattice that suits the number
        of objectives and `pop_size`. If you give it, `pop_size` defaults to its length.

    Examples
    --------
    >>> nsga3(ref_dirs=[[1, 0], [0.5, 0.5], [0, 1]]).pop_size
    3
    """
    return _preset("nsga3", "_genetic.NSGA3", options, (*_ALL_OPERATORS, "ref_dirs"))


def sms_emoa(**options: Any) -> Algorithm:
    """Return pymoo's SMS-EMOA, set up as `nsga2` is. It takes the same keywords.

    Examples
    --------
    >>> sms_emoa(n_offsprings=1).n_offsprings  # one child at a time, as in the paper
    1
    """
    return _preset("sms_emoa", "_genetic.SMSEMOA", options, _ALL_OPERATORS)


def moead(**options: Any) -> Algorithm:
    """Return MOEA/D, set up as `nsga2` is, with each objective scaled to the front.

    Unlike pymoo's class, it takes constraints, and reports the best of all that it has scored.

    Parameters
    ----------
    **options
        Those of `nsga3`, without `selection`, `mating` and `survival`. Also `n_neighbors` (20),
        `prob_neighbor_mating` (0.9) and pymoo's `decomposition` (Tchebycheff).

    Examples
    --------
    >>> moead(n_neighbors=10).n_neighbors
    10
    """
    own = ("ref_dirs", "n_neighbors", "prob_neighbor_mating", "decomposition")
    return _preset("moead", "_moead.MOEAD", options, (*_VARIATION, *own))


def SparseEA(**options: Any) -> Algorithm:
    """Return SparseEA: NSGA-II with operators that favour the members that do well alone.

    Its budget and result are as for `nsga2`.

    Parameters
    ----------
    **options
        `pop_size`, `n_offsprings`, `repair`, `eliminate_duplicates`, and the options of pymoo's
        `Algorithm`, such as `termination`.

    References
    ----------
    Tian, Zhang, Wang and Jin, "An Evolutionary Algorithm for Large-Scale Sparse Multiobjective
    Optimization Problems", 2020.

    Examples
    --------
    >>> SparseEA(pop_size=50).pop_size
    50
    """
    return _preset("SparseEA", "_sparse_ea.SparseEA", options, ())


def MDEP(**options: Any) -> Algorithm:
    """Return MDEP's search: `nsga3` from the single members, with children of two or more.

    The published method runs it on ``objectives=["error", "margin", "size"]``, and picks the lowest
    error. It takes the keywords of `SparseEA`, and `ref_dirs`.

    References
    ----------
    Wu, He, Qian and Zhou, "Multi-objective Evolutionary Ensemble Pruning Guided by Margin
    Distribution", PPSN 2022.

    Examples
    --------
    >>> MDEP(pop_size=50).pop_size
    50
    """
    return _preset("MDEP", "_mdep.MDEP", options, ("ref_dirs",))


def ga(**options: Any) -> Algorithm:
    """Return pymoo's `GA`, for one objective, set up as `nsga2` is.

    Examples
    --------
    >>> ga(pop_size=50).pop_size
    50
    """
    return _preset("ga", "_genetic.GA", options, _ALL_OPERATORS)


def _preset(name: str, path: str, options: dict[str, Any], own: tuple[str, ...]) -> Algorithm:
    """Check the options, which may include the keywords `own`, and build the class at `path`."""
    check_keywords(f"{name}()", options, _SHARED + own + RUN_KEYWORDS)
    options = without_none(options)
    pop_size = len(options["ref_dirs"]) if "ref_dirs" in options else POP_SIZE
    defaults = {"pop_size": pop_size, "termination": DEFAULT_TERMINATION, "output": FrontOutput()}
    options = defaults | options
    for count in options.keys() & {"pop_size", "n_offsprings", "n_neighbors"}:
        options[count] = check_count(count, options[count])
    module_name, class_name = path.split(".")
    module = import_module(f"{__package__}.{module_name}")
    return getattr(module, class_name)(**options)
