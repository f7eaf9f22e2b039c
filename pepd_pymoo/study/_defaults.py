"""The competitors of a study that names none."""

from pepd_pymoo.study._competitor import Budget, Competitor
from pepd_pymoo.study.problem._problem import Overrides

_BUDGET = Budget(evaluations=100_000)
_BASELINES = {
    "Full ensemble": "full",
    "Best single": "best_single",
    "Random subset": "random",
    "Reduce-error": "reduce_error",
    "Margin distance": "margin_distance",
    "Clustering": "clustering",
    "Caruana": "caruana",
}
_NEED_VOTES = ("margin_distance", "clustering")


def default_competitors(*, regression: bool = False) -> list[Competitor]:
    """Return six searches with one budget, and the main baselines.

    POSSPlus, NSGA-II and SPEA2 minimise what the study judges them on, which by default is PEP's
    objective. PEPD is PEP with another objective, so their difference is not the search's.
    The last search has the objective that we recommend for classifiers. With `regression`, that
    one and the baselines that need votes are left out.

    Examples
    --------
    >>> [each.name for each in default_competitors()][:4]
    ['POSS (PEP)', 'POSSPlus', 'NSGA-II', 'SPEA2']
    """
    diversity = None if regression else "disagreement"
    searches = [
        _search("POSS (PEP)", "PEP"),
        _search("POSSPlus", "POSSPlus"),
        _search("NSGA-II", "nsga2"),
        _search("SPEA2", "spea2"),
        _search("POSS (PEPD, mu=0.5)", "PEPD", diversity=diversity),
    ]
    baselines = [Competitor(name=name, algorithm=each) for name, each in _BASELINES.items()]
    if regression:
        return searches + [each for each in baselines if each.algorithm not in _NEED_VOTES]
    name = "POSSPlus (Brier and fidelity)"
    recommended = _search(name, "POSSPlus", mu=0.5, error="brier", diversity="fidelity")
    return [*searches, recommended, *baselines]


def _search(name: str, algorithm: str, **objective: str | float | None) -> Competitor:
    stated = Overrides.model_validate(objective)
    return Competitor(name=name, algorithm=algorithm, budget=_BUDGET, objective=stated)
