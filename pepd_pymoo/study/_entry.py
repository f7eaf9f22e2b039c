"""What a competitor minimises on a problem, and what it is judged on there."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

from pepd_pymoo._compile._calls import name_of
from pepd_pymoo.objectives import ERRORS, MEASURES
from pepd_pymoo.objectives._settings import MeasureLike, diversity_of, error_of, name_objectives
from pepd_pymoo.problems import EnsemblePruningProblem
from pepd_pymoo.study._competitor import PAPER_MU, Competitor
from pepd_pymoo.study._definition import named_in_errors
from pepd_pymoo.study._format import OWN_RULE, Record, further_columns, key_of, unused_column
from pepd_pymoo.study.fingerprint._values import described
from pepd_pymoo.study.problem import ProblemDefinition, TrainedPools

Settings: TypeAlias = dict[str, Any]  # keywords of EnsemblePruningProblem


class Entry(NamedTuple):
    """A competitor on one problem."""

    key: str  # a digest of the other fields
    competitor: Competitor
    minimised: Settings  # of the problem that it searches
    judged: Settings  # of the problem that scores its subsets afterwards
    minimised_as_judged: bool
    own_measures: dict[str, MeasureLike]  # the competitor's, by their columns

    @property
    def conditions(self) -> Record:
        """The columns of runs.csv that are known before the run."""
        return {
            "objective": OWN_RULE if self.competitor.is_pruner else self._objective_text(),
            "budget": str(self.competitor.budget),
            "error": measure_name(self.judged["error"]),
            "judged_on": _listed_objectives(self.judged),
            "minimised_as_judged": self.minimised_as_judged,
        }

    def _objective_text(self) -> str:
        mu = self.minimised["mu"]
        error = measure_name(self.minimised["error"])
        diversity = measure_name(self.minimised["diversity"])
        g = error if mu == 1 else f"{mu:g} {error} + {1 - mu:g} {diversity}"
        spelt_out = {"g": g, "error": error, "diversity": diversity}
        objectives = name_objectives(self.minimised["objectives"], None)
        names = [spelt_out.get(name, name) for name in objectives]
        text = ", ".join(names[:1] if names[1:] == ["size"] else names)
        if self.minimised.get("weights"):
            text += " at fitted weights"
        if self.competitor.problem:
            text += f" in {name_of(self.competitor.problem)}"
        return text


def problem_settings(problem: ProblemDefinition, regression: bool) -> Settings:
    """Return a problem's objective, with all that it leaves open filled in."""
    given = problem.objective
    uses_g = given.diversity is not None if given.mu is None else given.mu < 1
    filled = dict(given)
    filled["objectives"] = given.objectives or ["g" if uses_g else "error", _size_or_cost(filled)]
    filled["mu"] = PAPER_MU["PEPD"] if given.mu is None else given.mu
    filled["error"] = given.error or error_of(None, regression).name
    filled["diversity"] = given.diversity or diversity_of(None, regression).name
    return filled


def new_entry(competitor: Competitor, description: Record, problem: Settings) -> Entry:
    minimised = _minimised(competitor, problem)
    # A search's subsets are judged at fitted weights if it used them. A pruner brings its own.
    weights = minimised.get("weights")
    judged = _without_unused(problem | {"weights": weights}, problem["objectives"])

    as_json = described([minimised, judged])
    is_plain_search = not (competitor.is_pruner or competitor.problem)
    return Entry(
        key=key_of(description | {"name": None, "objective": as_json}),
        competitor=competitor,
        minimised=minimised,
        judged=judged,
        minimised_as_judged=is_plain_search and _comparable(as_json[0]) == _comparable(as_json[1]),
        own_measures=_own_measures(competitor, judged),
    )


def new_problem(
    settings: Settings, pools: TrainedPools, make: Callable[..., object] | None = None
) -> EnsemblePruningProblem:
    """Return the problem on the validation rows. `make` is the user's class, if there is one."""
    keywords: Settings = settings | {"n_jobs": 1}  # One thread keeps time budgets fair.
    if settings["costs"] == "bytes":
        keywords["costs"] = pools.member_bytes
    if make is None:
        return EnsemblePruningProblem(pools.validation, **keywords)
    with named_in_errors(make):
        problem = make(pools.validation, **keywords)
        if not isinstance(problem, EnsemblePruningProblem) or problem.names != pools.test.names:
            raise TypeError("it must give an EnsemblePruningProblem on all of the pool's members.")
        if problem.size_limit > (settings["max_size"] or problem.n_var):
            raise ValueError("it must keep max_size. Pass **settings on to EnsemblePruningProblem.")
    return problem


def measure_name(measure: MeasureLike | None) -> str:
    """Return a measure's name, after "own" if a user's function has a built-in's name."""
    if isinstance(measure, str | None):
        return measure or ""
    name = error_of(measure, None).name
    return f"own {name}" if name in ERRORS | MEASURES else name


def _minimised(competitor: Competitor, problem: Settings) -> Settings:
    """Return the problem's settings with the competitor's, none of which may go unused."""
    stated = {name: value for name, value in competitor.objective if value is not None}
    g_and_size = ["g", _size_or_cost(problem)]
    settings = problem | stated
    if competitor.is_pruner:
        settings["weights"] = None
    elif competitor.paper_mu:
        settings["objectives"] = g_and_size
        settings["mu"] = stated.get("mu", competitor.paper_mu)
    elif "mu" not in stated and "diversity" in stated and problem["mu"] == 1:
        settings["mu"] = PAPER_MU["PEPD"]
    if "objectives" not in stated and _unused(stated, settings, settings["objectives"]):
        settings["objectives"] = g_and_size

    scores = list(settings["objectives"])
    if isinstance(competitor.pick, list):
        scores += competitor.pick
    if callable(competitor.pick) or competitor.problem:  # which may read any score
        scores += ["error", "diversity"]
        if "mu" in stated:
            scores.append("g")
    if unused := _unused(stated, settings, scores):
        raise ValueError(f"{unused[0]} would play no part in what this competitor minimises.")
    return _without_unused(settings, scores)


def _unused(stated: Settings, settings: Settings, scores: list[MeasureLike]) -> list[str]:
    """Return the stated settings on which none of these scores depends."""
    used = {each for each in scores if isinstance(each, str)}
    if "g" in scores:
        used |= {"mu", "error"}
        # A sweep over mu may end at 1 with its diversity still stated, which is no mistake.
        if settings["mu"] < 1 or "mu" in stated:
            used.add("diversity")
    if stated.get("mu") == 1:
        used |= {"mu", "diversity"}
    return [name for name in ("mu", "error", "diversity") if name in stated.keys() - used]


def _without_unused(settings: Settings, scores: list[MeasureLike]) -> Settings:
    """Reset the settings that make no difference to these scores, so equal runs share a key."""
    plain = dict(settings)
    if "g" not in scores:
        plain["mu"] = 1.0
    # A measure of the user's own stays, since no run would report it otherwise.
    if plain["mu"] == 1 and "diversity" not in scores and isinstance(plain["diversity"], str):
        plain["diversity"] = None
    if plain["mu"] == 1 and "error" not in plain["objectives"]:
        plain["objectives"] = ["error" if each == "g" else each for each in plain["objectives"]]
    if plain["weights"] != "fitted":
        del plain["weights"]
    return plain


def _comparable(settings: Record) -> set[object]:
    """Spell out the objectives, so that "g" at mu = 1 equals "error", and so on."""
    error = settings["error"]
    diversity = settings["diversity"]
    g = error if settings["mu"] == 1 else (settings["mu"], error, diversity)
    spelt_out = {"g": g, "error": error, "diversity": diversity}
    return {spelt_out.get(name, name) for name in settings["objectives"]}


def _own_measures(competitor: Competitor, judged: Settings) -> dict[str, MeasureLike]:
    """Give a column to each function of the competitor's that the problem does not report."""
    stated = competitor.objective
    measures = [stated.error, stated.diversity, *(stated.objectives or ())]
    if isinstance(competitor.pick, list):
        measures += competitor.pick
    if competitor.is_built_in:
        measures.append(competitor.settings.get("metric"))
    reported = described([judged["error"], judged["diversity"], *judged["objectives"]])
    taken = further_columns(_listed_objectives(judged)).values()
    columns: dict[str, MeasureLike] = {}
    for measure in measures:
        if not isinstance(measure, str | None) and described(measure) not in reported:
            columns[unused_column(measure_name(measure), [*taken, *columns])] = measure
            reported.append(described(measure))
    return columns


def _listed_objectives(settings: Settings) -> str:
    return ", ".join(name_objectives(settings["objectives"], None))


def _size_or_cost(settings: Settings) -> str:
    return "size" if settings["costs"] is None else "cost"
