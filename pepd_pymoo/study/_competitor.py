"""A competitor's definition: its algorithm or pruner, and the settings, budget and objective."""

import copy
import inspect
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, ValidationInfo, field_validator, model_validator
from pymoo.core.algorithm import Algorithm
from pymoo.operators.sampling.rnd import FloatRandomSampling

from pepd_pymoo._checks import check_choice, check_keywords
from pepd_pymoo._compile._calls import name_of
from pepd_pymoo._import_path import import_object, is_import_path
from pepd_pymoo.algorithms import POSS, SEARCHES, binary_operators
from pepd_pymoo.baselines import BASELINES
from pepd_pymoo.study._definition import UNLESS_A_PATH, Definition, imported, read_definition
from pepd_pymoo.study.fingerprint._sources import FOUNDATION, digest_sources
from pepd_pymoo.study.fingerprint._values import described, fingerprint
from pepd_pymoo.study.problem._problem import Overrides

PAPER_MU = {"PEP": 1.0, "PEPD": 0.5}  # Both are POSS on g and size.
_SET_BY_THE_STUDY = ("seed", "termination", "max_size", "callback")
_IMPORTABLE = ("algorithm", "pruner", "problem", "pick")


class Budget(Definition):
    """Evaluations or seconds; with neither, the algorithm's own budget."""

    evaluations: Annotated[int, Field(gt=0)] | None = None
    seconds: Annotated[float, Field(gt=0, allow_inf_nan=False)] | None = None

    @model_validator(mode="after")
    def _has_one_unit(self) -> Self:
        if self.evaluations and self.seconds:
            raise ValueError("give evaluations or seconds, not both")
        return self

    @property
    def termination(self) -> tuple[str, float] | None:
        if self.evaluations:
            return "n_eval", self.evaluations
        return ("time", self.seconds) if self.seconds else None

    def __str__(self) -> str:
        if self.evaluations:
            return f"{self.evaluations} evaluations"
        return f"{self.seconds:g} s" if self.seconds else "own"


class Competitor(Definition):
    """One entry in a study: a search, given as `algorithm`, or a `pruner`.

    Code of your own can also be named as "module:name" or "file.py:name".

    Parameters
    ----------
    name
        The label in tables and figures.
    algorithm
        "PEP", "PEPD", a key of `SEARCHES`, such as "POSS" or "nsga2", or one of `BASELINES`. Or a
        pymoo algorithm of your own: an object, or a class or function that makes one.
    pruner
        A function ``pruner(pool, *, max_size, seed, **settings)`` that chooses members. It returns
        a mask, masks by rising size, or a `Pruning`. If it has a parameter `termination`, it gets
        the budget there.
    settings
        Keywords for the algorithm or the pruner.
    binary_operators
        Whether to add `binary_operators()` to them, as pymoo's genetic algorithms need.
    budget
        ``{"evaluations": n}`` or ``{"seconds": s}``; by default, the algorithm's own.
    objective
        Any of `objectives`, `mu`, `diversity`, `error` and `weights`, in place of the problem's.
        By default, a search minimises what it is judged on.
    problem
        A subclass of `EnsemblePruningProblem` for the search to solve, which is called as that is.
    pick
        What chooses one subset from the front. A function gets the `Front` and returns the number
        of a row. A list holds scores to minimise, each breaking the ties of the one before, and
        the smaller subset wins the last tie. By default g, or the error if g is no objective.

    Examples
    --------
    >>> str(Competitor(name="PEPD", algorithm="PEPD").budget)
    'own'
    """

    name: str
    algorithm: Any = None
    pruner: Any = None
    settings: dict[str, Any] = Field(default_factory=dict)
    binary_operators: bool = False
    budget: Budget = Budget()
    objective: Overrides = Overrides()
    problem: Any = None
    pick: Any = None

    _is_imported: bool = False  # whether any of its code was given by import path

    @field_validator("name")
    @classmethod
    def _is_not_blank(cls, name: str) -> str:
        if not name.strip():
            raise ValueError("it must not be blank")
        return name

    @field_validator("algorithm")
    @classmethod
    def _is_an_algorithm(cls, given: object) -> object:
        if isinstance(given, str) and not is_import_path(given):
            names = {name.lower(): name for name in (*PAPER_MU, *SEARCHES, *BASELINES)}
            given = names.get(given.lower(), given)
            check_choice(UNLESS_A_PATH, given, list(names.values()))
        elif not (isinstance(given, str | Algorithm | None) or callable(given)):
            raise ValueError("must be a name, a pymoo algorithm or a function that makes one")
        return given

    @field_validator("pruner", "problem")
    @classmethod
    def _is_code(cls, given: object) -> object:
        if not (given is None or callable(given) or is_import_path(given)):
            raise ValueError(f"{UNLESS_A_PATH} must be a function or a class; got {given!r}.")
        return given

    @field_validator("pick")
    @classmethod
    def _read_pick(cls, given: object, info: ValidationInfo) -> object:
        if isinstance(given, list | tuple) and given:
            return [imported(each, info) for each in given]
        if not (given is None or callable(given) or is_import_path(given)):
            raise ValueError(
                'it must be a list of scores, such as ["error", "size"], or a function of the '
                f"front; got {given!r}."
            )
        return given

    @field_validator("settings")
    @classmethod
    def _read_settings(cls, settings: dict[str, Any], info: ValidationInfo) -> dict[str, Any]:
        if taken := [keyword for keyword in _SET_BY_THE_STUDY if keyword in settings]:
            raise ValueError(f"{taken[0]} is set by the study, its problem or the budget")
        if "metric" in settings and info.data.get("algorithm") in list(BASELINES):
            return settings | {"metric": imported(settings["metric"], info)}
        return settings

    @model_validator(mode="after")
    def _has_no_unused_key(self) -> Self:
        if (self.algorithm is None) == (self.pruner is None):
            raise ValueError("give exactly one of the keys algorithm and pruner.")
        if self.is_pruner and (self.problem or self.objective != Overrides()):
            key = "problem" if self.problem else "objective"
            raise ValueError(f"{key}: {self.method_name} has a rule of its own and takes none")
        if self.binary_operators and (self.is_pruner or self.is_built_in):
            raise ValueError(f"binary_operators: {self.method_name} does not need them")
        if self.paper_mu and self.objective.objectives:
            raise ValueError(f"objective: {self.algorithm} minimises g and size. Use POSS.")
        if self.paper_mu == 1 and self.objective.mu not in (None, 1):
            raise ValueError("objective: PEP minimises the error alone. For another mu, use PEPD.")
        return self

    @property
    def method(self) -> Any:
        """The pruner function, or the algorithm as an object, a class or a function."""
        if not isinstance(self.algorithm, str) or is_import_path(self.algorithm):
            return self.pruner or self.algorithm
        return POSS if self.paper_mu else {**SEARCHES, **BASELINES}[self.algorithm]

    @property
    def method_name(self) -> str:
        given = self.pruner or self.algorithm
        return given if isinstance(given, str) else name_of(given)

    @property
    def paper_mu(self) -> float | None:
        """The weight of the error that the names "PEP" and "PEPD" stand for."""
        return PAPER_MU.get(self.algorithm) if isinstance(self.algorithm, str) else None

    @property
    def is_pruner(self) -> bool:
        return self.pruner is not None or self.algorithm in list(BASELINES)

    @property
    def is_built_in(self) -> bool:
        return self.algorithm in [*PAPER_MU, *SEARCHES, *BASELINES]

    @property
    def takes_budget(self) -> bool:
        return not self.is_pruner or "termination" in inspect.signature(self.method).parameters

    def with_budget(self, budget: Budget) -> Self:
        """Return the competitor with this budget, in place of its own and of `iterations`."""
        if not self.takes_budget:
            return self
        settings = dict(self.settings)
        if self.is_built_in:
            settings.pop("iterations", None)
        return self.model_copy(update={"budget": budget, "settings": settings})

    def imported(self, folder: Path) -> Self:
        """Return the competitor with objects for its import paths, so workers need no files."""
        found = {}
        for key in _IMPORTABLE:
            path = getattr(self, key)
            if not is_import_path(path):
                continue
            with self.refusing(key):
                found[key] = import_object(path, folder)
                is_algorithm = key == "algorithm" and isinstance(found[key], Algorithm)
                if not (is_algorithm or callable(found[key])):
                    source, _, name = path.rpartition(":")
                    raise ValueError(f"{source} defines no {key} called {name!r}.")
        competitor = self.model_copy(update=found)
        competitor._is_imported |= bool(found)
        return competitor

    def new_search(self) -> Algorithm:
        search = self.method
        if not isinstance(search, Algorithm):
            operators = binary_operators() if self.binary_operators else {}
            search = search(**operators | self.settings)
        if not isinstance(search, Algorithm):
            raise TypeError(f"expected a pymoo algorithm; got {type(search).__name__}.")
        if search.problem is not None:
            raise ValueError("this algorithm is already set up. Give a new one.")
        initialization = getattr(search, "initialization", None)
        if type(getattr(initialization, "sampling", None)) is FloatRandomSampling:
            raise ValueError("it searches real numbers, not bits. Give it binary_operators.")
        return copy.deepcopy(search)

    def check(self) -> None:
        """Refuse what is wrong with the competitor on any problem."""
        if self.budget.termination and not self.takes_budget:
            with self.refusing("budget"):
                raise ValueError(f"{self.method_name} ends by itself and takes none")
        with self.refusing(self.key_of_method):
            if self.is_pruner:
                self._check_pruner()
            else:
                self._check_search()

    @property
    def key_of_method(self) -> str:
        """The key that is most likely at fault if the method cannot be called."""
        if self.settings:
            return "settings"
        return "algorithm" if self.pruner is None else "pruner"

    def _check_pruner(self) -> None:
        keywords = ["max_size", "seed", *self.settings]
        if self.takes_budget:
            keywords.append("termination")
        try:
            inspect.signature(self.method).bind("pool", **dict.fromkeys(keywords))
        except TypeError as error:
            call = f"{self.method_name}(pool, max_size=, seed=, **settings)"
            raise TypeError(f"the study cannot call {call}: {error}.") from None

    def _check_search(self) -> None:
        if isinstance(self.algorithm, Algorithm) and (self.settings or self.binary_operators):
            raise ValueError("an object is already made; give its class instead.")
        if isinstance(self.algorithm, type):  # pymoo's own classes swallow a misspelt keyword.
            makers = [vars(cls).get("__init__") for cls in self.algorithm.__mro__[:-1]]
            known = {name for each in makers if each for name in inspect.signature(each).parameters}
            check_keywords(self.method_name, self.settings, sorted(known - {"self", "kwargs"}))
        self.new_search()

    def described(self) -> dict[str, object]:
        """Return the definition as JSON, with a digest in place of whatever is code."""
        return {
            "name": self.name,
            **{key: described(getattr(self, key)) for key in (*_IMPORTABLE, "settings")},
            "binary_operators": self.binary_operators,
            "budget": self.budget.model_dump(exclude_none=True),
            "objective": self.objective.model_dump(mode="json", exclude_none=True),
            "code": self._digest_imports()[:16],
        }

    def _digest_imports(self) -> str:
        """Digest what the method needs beyond this package: a solver, or the plugin it is from."""
        is_ours = str(getattr(self.method, "__module__", "")).startswith("pepd_pymoo.")
        if is_ours and callable(self.method):
            return digest_sources([], [inspect.getfile(self.method)], skip=FOUNDATION)
        return fingerprint(self.method) if self.is_built_in else ""


def read_competitor(path: str | PathLike[str]) -> Competitor:
    """Read a competitor from TOML. A "file.py:name" is found from the TOML file's folder."""
    return read_definition(path, Competitor).imported(Path(path).parent)
