"""The competitors of a study that names none."""

from pepd_pymoo.study._competitor import Budget, Competitor
from pepd_pymoo.study.problem._problem import Overrides

EVALUATIONS = 100_000
_SEARCHES = {"POSS (PEP)": "PEP", "POSSPlus": "POSSPlus", "NSGA-II": "nsga2", "SPEA2": "spea2"}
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
    budget = Budget(evaluations=EVALUATIONS)
    searches = [
        Competitor(name=name, algorithm=algorithm, budget=budget)
        for name, algorithm in _SEARCHES.items()
    ]
    diverse = Overrides(diversity=None if regression else "disagreement")
    pepd = Competitor(
        name="POSS (PEPD, mu=0.5)", algorithm="PEPD", budget=budget, objective=diverse
    )
    baselines = [
        Competitor(name=name, algorithm=each)
        for name, each in _BASELINES.items()
        if not (regression and each in _NEED_VOTES)
    ]
    faithful = Overrides(mu=0.5, error="brier", diversity="fidelity")
    recommended = Competitor(
        name="POSSPlus (Brier and fidelity)",
        algorithm="POSSPlus",
        budget=budget,
        objective=faithful,
    )
    return [*searches, pepd, *([] if regression else [recommended]), *baselines]
