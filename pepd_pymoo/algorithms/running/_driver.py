"""Runs a search as a pymoo algorithm.

A search asks for the scores of one small batch of masks after another. This module groups the
batches into pymoo's generations, after each of which pymoo consults the termination and calls the
callback. A batch is scored in one of three ways, which all give the same run:

- by compiled code, on our own problems (`_run_compiled`);
- by `problem.evaluate`, on other problems (`_evaluate_batch`);
- by pymoo's `infill`, evaluator and `advance`, if a user hooks into those or calls `ask`.
"""

import copy
import math
import sys
import time
from abc import abstractmethod
from operator import attrgetter
from typing import NamedTuple

import numpy as np
from pymoo.core.algorithm import Algorithm
from pymoo.core.callback import Callback
from pymoo.core.evaluator import Evaluator
from pymoo.core.population import Population
from pymoo.core.problem import Problem
from pymoo.core.result import Result
from pymoo.core.termination import Termination
from pymoo.termination.collection import TerminationCollection
from pymoo.util.display.display import Display

from pepd_pymoo._checks import check_flag, check_keywords
from pepd_pymoo.algorithms._archive import ScoredMasks
from pepd_pymoo.algorithms.running._batch_sizer import BatchSizer
from pepd_pymoo.algorithms.running._capped import cap, uncapped
from pepd_pymoo.algorithms.running._checked import RUN_KEYWORDS, CheckedAlgorithm
from pepd_pymoo.algorithms.running._evaluated import EvaluatedMasks
from pepd_pymoo.algorithms.running._limits import (
    RunLimits,
    check_can_end,
    counts_generations,
    limits_ahead,
)
from pepd_pymoo.algorithms.running._output import FrontOutput, PicklableDisplay
from pepd_pymoo.algorithms.running._protocol import has_kernels
from pepd_pymoo.algorithms.running._result import CompiledResult
from pepd_pymoo.algorithms.running._search import CompiledSearch, Search
from pepd_pymoo.algorithms.running._variables import to_variables
from pepd_pymoo.objectives._scorer import CachePolicy, Scorer

# If a user replaces any of these methods, every batch must pass through them.
HOOKS = ("infill", "_initialize_infill", "_infill", "advance", "_initialize_advance", "_advance")
hooks_of = attrgetter(*HOOKS)

# pymoo's work between two generations would dwarf a single child, so a generation has this many
# evaluations per variable, or a fiftieth of the run so far if that is more.
EVALUATIONS_PER_BIT = 10
GROWTH = 50
CHECKPOINT_GROWTH = 1.04  # The count of evaluations grows by this factor between checkpoints.
TIMED_BATCH = 8  # the most masks that `evaluate` gets at once under a time limit


class Generation(NamedTuple):
    """The search that runs in a generation, and where the generation ends.

    They are assigned as one value, so that Ctrl-C cannot leave only one of them changed.
    """

    search: Search
    end: int  # as a count of evaluations since the run began


class CheckpointCallback(Callback):
    """A callback that also sees the run within its first generations, where it changes fastest."""

    @abstractmethod
    def checkpoint(self, algorithm: "ArchiveAlgorithm") -> None:
        """Look at the run. The termination is not consulted, so that looking changes nothing."""


class ArchiveAlgorithm(CheckedAlgorithm):
    """What POSS and its relatives share: pymoo's life cycle around a search with an archive.

    `ask` and `tell` exchange one batch of masks at a time. `next` runs a whole generation, in
    compiled code where it can. Either way the generations end at the same counts of evaluations.
    """

    _own_keywords: tuple[str, ...] = ("compiled",)
    _opt: Population | None
    _opt_built_at: int  # a count of evaluations
    archive: Population | None  # pymoo's own, if the user gave one
    start_time: float
    history: list[Algorithm]
    callback: Callback
    display: Display

    def __init__(self, compiled: bool = True, **options: object) -> None:
        check_keywords(type(self).__name__, options, self._own_keywords + RUN_KEYWORDS)
        super().__init__(**options)
        self.compiled = check_flag("compiled", compiled)

    # What each algorithm supplies

    @abstractmethod
    def _new_search(self) -> CompiledSearch:
        """Return a new search. The first field of its state must come from `new_search`."""

    @abstractmethod
    def _budget(self, problem: Problem, requested: Termination | None) -> list[Termination]:
        """Return the algorithm's own terminations, which apply as well as the `requested` one."""

    def _cache_policy(self) -> CachePolicy:
        return CachePolicy.MASKS

    def _next_generation(self) -> Generation:
        search, end = self._generation
        return Generation(search, end + self._generation_length(end))

    def _generation_length(self, n_eval: int) -> int:
        shortest = EVALUATIONS_PER_BIT * self.problem.n_var
        # Growing generations would turn a budget of generations into an exponential one.
        if counts_generations(self.termination):
            return shortest
        return max(shortest, n_eval // GROWTH)

    # What users ask

    @property
    def n_iterations(self) -> int:
        """The number of the search's own iterations that are complete."""
        return self._search.n_iterations

    @property
    def runs_compiled(self) -> bool:
        """Whether `next` scores in compiled code. It cannot if a user watches each evaluation."""
        return not self._needs_pymoos_loop() and has_kernels(self.problem)

    def front(self) -> ScoredMasks:
        """Return the archive's masks, scores and violation, for far less than `opt` costs."""
        return self._search.front()

    @property
    def opt(self) -> Population | None:
        """The archive. It is built on request, because that takes longer than a generation."""
        if self.start_time is None:
            return None
        if self._opt_built_at != self._search.n_eval:
            masks, F, _ = self.front()
            opt = self._evaluated.population(masks, F, self.problem)
            # pymoo's ftol termination would turn infinite scores into NaN.
            for row in np.flatnonzero(np.isposinf(F).any(axis=1)):
                opt[row] = copy.copy(opt[row])
                cap(opt[row])
            self._opt = opt
            self._opt_built_at = self._search.n_eval
        return self._opt

    @opt.setter
    def opt(self, _: Population | None) -> None:
        """pymoo assigns to it, but only the search changes the archive."""

    pop = opt

    def result(self) -> Result:
        """Return the archive as it stands, also in the middle of a generation or after Ctrl-C."""
        if self.start_time is None:
            raise ValueError(
                "This algorithm has not run. minimize() runs a copy unless copy_algorithm=False."
            )
        self.evaluator.n_eval = self._search.n_eval
        front = self.front()
        has_individuals = len(self._evaluated) or self._opt_built_at == self._search.n_eval
        if front.violation == 0 and not has_individuals:
            return CompiledResult(self, front)
        result = super().result()
        if result.opt is not None and np.isposinf(front.F).any():
            result.pop = uncapped(result.pop)
            result.opt = uncapped(result.opt)
            result.F = result.pop.get("F")
        result.algorithm = self
        return result

    # Setting up

    def _termination_for(self, problem: Problem, requested: Termination | None) -> Termination:
        if problem.n_obj < 2:
            raise ValueError(f"problem needs two objectives or more; got n_obj={problem.n_obj}.")
        criteria = self._budget(problem, requested)
        if requested:
            criteria = [requested, *criteria]
        termination = criteria[0] if len(criteria) == 1 else TerminationCollection(*criteria)
        check_can_end(termination)
        return termination

    def _setup(self, problem: Problem, **options: object) -> None:
        # The output is made this late because pymoo's two copies of it take as long as a short run.
        if isinstance(self.display, PicklableDisplay) and self.display.lacks_output:
            self.display.output = FrontOutput()
        search = self._new_search()
        search.advance()  # This only compiles the search, before pymoo starts its clock.
        if self.runs_compiled:
            search.scorer = self._take_scorer()
        n_eval = self.evaluator.n_eval
        search.state.search.progress["n_eval"] = n_eval
        # The first generation scores the starting masks, and nothing else.
        self._generation = Generation(search, n_eval + len(search.state.search.starts))
        # The evaluations and iterations when the termination was last consulted.
        self._consulted_at = n_eval, 0
        self._next_checkpoint = 0
        self._evaluated = EvaluatedMasks()
        self._batch_sizer = BatchSizer()
        self._opt = None
        self._opt_built_at = -1

    @property
    def _search(self) -> Search:
        return self._generation.search

    def _take_scorer(self) -> Scorer:
        scorer = self.problem._take_scorer(cache_policy=self._cache_policy())
        scorer.clear_cache()  # so that a run's time does not depend on the runs before it
        return scorer

    def _needs_pymoos_loop(self) -> bool:
        """Say whether each batch must pass through pymoo's hooks and its evaluator."""
        is_replaced = not vars(self).keys().isdisjoint(HOOKS)
        is_overridden = hooks_of(type(self)) != OWN_HOOKS
        observers = self.problem.callback, self.evaluator.callback, self.archive
        is_observed = any(each is not None for each in observers)
        has_own_evaluator = type(self.evaluator) is not Evaluator
        return not self.compiled or is_replaced or is_overridden or is_observed or has_own_evaluator

    # A whole generation

    def next(self) -> None:
        if self._needs_pymoos_loop():
            super().next()
            return
        self._initialize()
        self.off = None
        step = self._run_compiled if has_kernels(self.problem) else self._evaluate_batch
        limits = self._limits()
        try:
            step(limits)
            while not limits.are_reached(self._search.n_eval, self._search.n_iterations):
                if self._pass_checkpoint():
                    limits = self._limits()  # A trace stops the clock, which moves the deadline.
                step(limits)
        finally:
            self.evaluator.n_eval = self._search.n_eval
        self._end_generation()

    def _initialize(self) -> None:
        if self.start_time is None:
            self.n_gen = 1
            self.start_time = time.time()

    def _limits(self) -> RunLimits:
        """Begin a generation if the last one is over, and return where the current one ends."""
        n_eval, n_iterations = self._consulted_at
        if n_eval >= self._generation.end:
            self._generation = self._next_generation()
        limits = limits_ahead(self.termination, n_eval, n_iterations, self.start_time)
        return limits.up_to(self._generation.end)

    def _run_compiled(self, limits: RunLimits) -> None:
        if self._checkpoint_callbacks():
            limits = limits.up_to(self._next_checkpoint)
        self._search.run(self._take_scorer, limits)

    def _evaluate_batch(self, limits: RunLimits) -> None:
        masks = self._ask(limits)
        if len(masks):
            self._batch_sizer.start_batch(self.problem)
            out = self.problem.evaluate(
                to_variables(self.problem, masks),
                return_values_of=["F", "G", "H"],
                return_as_dictionary=True,
                algorithm=self,
            )
            self._batch_sizer.end_batch(self.problem, len(masks))
            self._search.tell(self._evaluated.add_output(masks, out))

    def _ask(self, limits: RunLimits) -> np.ndarray:
        most = sys.maxsize
        if limits.deadline < math.inf:
            most = min(self._batch_sizer.batch_size, TIMED_BATCH)
        return self._search.ask(limits, most)

    def _checkpoint_callbacks(self) -> list[CheckpointCallback]:
        if not self.is_initialized:
            return []
        callbacks = getattr(self.callback, "callbacks", [self.callback])  # of a CallbackCollection
        return [each for each in callbacks if isinstance(each, CheckpointCallback)]

    def _pass_checkpoint(self) -> bool:
        """Show the run to the callbacks that want it, if a checkpoint is due; say if one was."""
        n_eval = self._search.n_eval
        if n_eval < self._next_checkpoint:
            return False
        self.evaluator.n_eval = n_eval
        for callback in self._checkpoint_callbacks():
            callback.checkpoint(self)
        self._next_checkpoint = _checkpoint_after(n_eval)
        return True

    def _end_generation(self) -> None:
        """Let pymoo consult the termination, call the callback and save the history."""
        n_eval = self.evaluator.n_eval
        self._forget_discarded_masks()
        # pymoo sets these aside while it saves the history, and Ctrl-C may come meanwhile.
        observers = self.history, self.callback, self.display
        try:
            self.is_initialized = True
            self._post_advance()
        finally:
            self.history, self.callback, self.display = observers
        self._consulted_at = n_eval, self.n_iterations
        self._next_checkpoint = _checkpoint_after(n_eval)
        if self.termination.has_terminated():
            self.finalize()

    def _forget_discarded_masks(self) -> None:
        """Keep the problem's output only for masks that are in the archive or may yet enter it."""
        if len(self._evaluated):
            masks, F, _ = self.front()
            waiting_masks, waiting_F = self._search.waiting()
            self._evaluated.keep_only(np.vstack([masks, waiting_masks]), np.vstack([F, waiting_F]))

    def _set_optimum(self) -> None:
        if self.off is not None:
            self._opt = self.opt  # `tell` returns this until the next generation ends.

    def _finalize(self) -> None:
        # A result keeps its algorithm, and scorers can be large. One is enough for the next run.
        if scorer := self._search.release_scorers():
            self.problem._idle_scorers(cache_policy=self._cache_policy()).append(scorer)

    # One batch at a time, by pymoo's hooks

    def _infill(self) -> Population | None:
        self._asked_limits = self._limits()
        self._asked_masks = self._ask(self._asked_limits)
        self._batch_sizer.start_batch(self.problem)
        if not len(self._asked_masks):
            return None
        return Population.new(X=to_variables(self.problem, self._asked_masks))

    def _initialize_infill(self) -> Population | None:
        return self._infill()

    def _advance(self, infills: Population | None = None, **kwargs: object) -> None:
        if infills is not None:
            masks = self._asked_masks[: len(infills)]
            scores = self._evaluated.add_infills(masks, infills, self.problem)
            self._batch_sizer.end_batch(self.problem, len(masks))
            self._asked_masks = self._asked_masks[len(infills) :]
            self._search.tell(scores)

    def _initialize_advance(self, infills: Population | None = None, **kwargs: object) -> None:
        self._advance(infills, **kwargs)

    def advance(self, infills: Population | None = None, **kwargs: object) -> Population | Result:
        self.off = infills
        if self.is_initialized:
            self._advance(infills, **kwargs)
        else:
            self._initialize_advance(infills, **kwargs)
        # The infills count even if the caller scored them without our evaluator.
        self.evaluator.n_eval = self._search.n_eval
        if self.archive is not None and infills is not None:
            self.archive = self.archive.add(infills)
        if self._asked_limits.are_reached(self._search.n_eval, self._search.n_iterations):
            self._end_generation()
        else:
            self._pass_checkpoint()
        return self.result() if self.termination.has_terminated() else self._opt


def _checkpoint_after(n_eval: int) -> int:
    return int(CHECKPOINT_GROWTH * n_eval) + 4


OWN_HOOKS = hooks_of(ArchiveAlgorithm)
