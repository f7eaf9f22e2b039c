"""Runs a search as a pymoo algorithm."""

import math
import time
from abc import abstractmethod
from contextlib import nullcontext
from operator import attrgetter
from typing import Any

import numpy as np
from pymoo.core.callback import Callback
from pymoo.core.evaluator import Evaluator
from pymoo.core.population import Population
from pymoo.core.problem import Problem
from pymoo.core.result import Result
from pymoo.core.termination import Termination
from pymoo.termination.collection import TerminationCollection

from pepd_pymoo._checks import check_flag, check_keywords
from pepd_pymoo._compile._threads import held_interrupt, in_threads
from pepd_pymoo.algorithms.running._checked import RUN_KEYWORDS, CheckedAlgorithm
from pepd_pymoo.algorithms.running._exchange import (
    Individuals,
    individuals,
    open_masks,
    record_infills,
    record_output,
)
from pepd_pymoo.algorithms.running._limits import RunLimits, limits_ahead
from pepd_pymoo.algorithms.running._output import FrontOutput, PicklableDisplay
from pepd_pymoo.algorithms.running._protocol import has_kernels, known_work, size_range
from pepd_pymoo.algorithms.running._rounds import Round, first_round
from pepd_pymoo.algorithms.running._stream import Stream
from pepd_pymoo.algorithms.running._variation import Variation
from pepd_pymoo.objectives import Recall, Scorer

HOOKS = ("infill", "_initialize_infill", "_infill", "advance", "_initialize_advance", "_advance")
hooks_of = attrgetter(*HOOKS)
EARLY_GROWTH = 1.04  # of the evaluations between the first calls of a callback
MOST_KNOWN = 20_000  # evaluated masks, whose further outputs are kept in case they are needed
TIMED_BATCH = 8  # ordinary evaluations between looks at the clock
FIRST_SLICE_WORK = 2e5  # about nanoseconds, of which the search itself takes 100 a neighbour
SLICE_SECONDS = 0.004  # between looks at the clock; without a time limit, ten times as long


class ArchiveAlgorithm(CheckedAlgorithm):
    """What POSS and its relatives share: pymoo's life cycle around a search with an archive.

    `ask` and `tell` exchange one batch at a time. `next` runs a whole generation in compiled code
    where it can. Either way a generation is a `Round`, unless a limit cuts it short.
    """

    _own_keywords: tuple[str, ...] = ("compiled",)
    _round: Round
    _work: float | None  # the problem's `known_work`
    _asked: tuple[Any, RunLimits]  # the stream whose batch `ask` gave out
    archive: Any  # pymoo's own, if the user gave one
    start_time: Any
    history: Any
    callback: Any
    display: Any

    def __init__(self, compiled: bool = True, **options: Any) -> None:
        check_keywords(type(self).__name__, options, self._own_keywords + RUN_KEYWORDS)
        self._individuals: Individuals = {}
        self._published: tuple[int, Population | None] = (0, None)
        super().__init__(**options)
        self.compiled = check_flag("compiled", compiled)
        self._scorers: list[Scorer] = []
        self._slice = 64  # evaluations

    @abstractmethod
    def _new_state(self, max_size: int) -> Any:
        """Return the state of the search, around a `new_search`."""

    @abstractmethod
    def _budget(self, problem: Problem, requested: Termination | None) -> list[Termination]:
        """Return the criteria that apply besides, or in the absence of, the user's."""

    def _new_scorer(self) -> Scorer:
        # A user's function costs more than remembering what it said.
        is_dear = self._work is None
        return self.problem.scorer(recall=Recall.NEIGHBOURS if is_dear else Recall.MASKS)

    def _new_variation(self) -> Variation | None:
        return None

    def _count_streams(self) -> int:
        return 1

    def _count_threads(self) -> int:
        return 1

    @property
    def n_iterations(self) -> int:
        """The number of the search's own iterations that are complete."""
        return sum(int(each.search.progress["n_iterations"]) for each in self._round.streams)

    @property
    def runs_compiled(self) -> bool:
        """Whether `next` scores in kernels: only if nobody needs to see single evaluations."""
        return not self._is_observed and has_kernels(self.problem)

    @property
    def _is_observed(self) -> bool:
        """Whether each batch must take pymoo's own way, through its hooks and its evaluator."""
        evaluator = self.evaluator
        observers = self.problem.callback, evaluator.callback, self.archive
        is_replaced = not vars(self).keys().isdisjoint(HOOKS)
        is_overridden = hooks_of(type(self)) != OWN_HOOKS
        is_watched = type(evaluator) is not Evaluator or any(each is not None for each in observers)
        return not self.compiled or is_replaced or is_overridden or is_watched

    def front(self) -> tuple[np.ndarray, np.ndarray, float]:
        """Return the archive's masks, scores and violation, for far less than `opt` costs."""
        return self._round.front()

    @property
    def opt(self) -> Population | None:
        """The archive. It is built on request, because that takes longer than a generation."""
        if self.start_time is not None and self._published[0] != (n_eval := self._round.n_eval):
            front = individuals(*self.front()[:2], self._individuals, self.problem)
            self._published = n_eval, Population(list(front.values()))
            # Others may yet enter the archive, from a batch that is partly scored.
            self._individuals = self._individuals | front if self._is_in_a_batch() else front
        return self._published[1]

    @opt.setter
    def opt(self, _: Population | None) -> None:
        """pymoo assigns to it, but only the search changes the archive."""

    pop = opt

    def _is_in_a_batch(self) -> bool:
        return any(each.search.progress["n_scored"] for each in self._round.streams)

    def _termination_for(self, problem: Problem, requested: Termination | None) -> Termination:
        if problem.n_obj < 2:
            raise ValueError(f"problem needs two objectives or more; got n_obj={problem.n_obj}.")
        criteria = ([requested] if requested else []) + self._budget(problem, requested)
        return criteria[0] if len(criteria) == 1 else TerminationCollection(*criteria)

    def _setup(self, problem: Problem, **options: Any) -> None:
        # Only now, because copying an output, as pymoo does twice, takes as long as a short run.
        if isinstance(self.display, PicklableDisplay) and self.display.lacks_output:
            self.display.output = FrontOutput()
        self._work, variation = known_work(problem), self._new_variation()
        stream = Stream(self._new_state(size_range(problem)[1]), variation)
        stream.run()  # which compiles it before pymoo starts its clock
        if self._work is not None and variation is None:
            self._slice = math.ceil(FIRST_SLICE_WORK / (self._work + 100))
        self._scorers = [self._new_scorer()] if self.runs_compiled else []
        self._round = first_round(stream, self.evaluator.n_eval)
        self._consulted = self.evaluator.n_eval, 0  # the counts when the termination last was

    def next(self) -> None:
        if self._is_observed:
            super().next()
            return
        self._initialize()
        limits, self.off = self._begin(), None
        step = self._run_slice if has_kernels(self.problem) else self._run_batch
        try:
            step(limits)
            while not self._generation_is_over(limits):
                step(limits)
        finally:
            self.evaluator.n_eval = self._round.n_eval
        self._end_generation()

    def _initialize(self) -> None:
        if self.start_time is None:
            self.n_gen, self.start_time = 1, time.time()

    def _end_generation(self) -> None:
        # pymoo sets these aside while it saves the history, and Ctrl-C may come meanwhile.
        observers, n_eval = (self.history, self.callback, self.display), self.evaluator.n_eval
        try:
            self.is_initialized = True
            self._post_advance()
        finally:
            self.history, self.callback, self.display = observers
        self._consulted = n_eval, self.n_iterations
        if self.termination.has_terminated():
            self.finalize()

    def _run_slice(self, limits: RunLimits) -> None:
        """Score for a short while, so that the clock and Ctrl-C get their turn."""
        began, streams = time.perf_counter(), self._round.streams
        stop = min(self._round.n_eval + self._slice, limits.n_eval)
        while len(self._scorers) < len(streams):
            self._scorers.append(self._new_scorer())
        with held_interrupt() if len(streams) > 1 else nullcontext():
            in_threads(
                lambda job: job[0].run(job[1], job[2], limits.n_iterations),
                zip(streams, self._scorers, self._round.shares(stop), strict=False),
                self._count_threads(),
            )
        longest = SLICE_SECONDS * (1 if limits.deadline < math.inf else 10)
        if (seconds := time.perf_counter() - began) > longest:
            self._slice = max(self._slice // 2, 1)
        elif seconds < longest / 2 and stop <= self._round.end:
            self._slice *= 4 if seconds < longest / 4 else 2

    def _run_batch(self, limits: RunLimits) -> None:
        """Have the problem score one batch."""
        if (asked := self._ask(limits)) is not None:
            stream, masks = asked
            options = {"return_values_of": ["F", "G", "H"], "return_as_dictionary": True}
            out = self.problem.evaluate(masks.copy(), algorithm=self, **options)
            record_output(stream.search, masks, out, self._individuals)
            stream.run()

    def _ask(self, limits: RunLimits) -> tuple[Stream, np.ndarray] | None:
        """Return a stream that has evaluations left, and the masks that it wants scored."""
        shares = self._round.shares(limits.n_eval)
        for stream, share in zip(self._round.streams, shares, strict=True):
            if stream.search.progress["n_scored"] or stream.search.progress["awaits_variation"]:
                stream.run()  # in case Ctrl-C came between the last scores and their use
            most = share - stream.n_eval
            if most > 0 and self.n_iterations < limits.n_iterations:
                most = min(most, TIMED_BATCH) if limits.deadline < math.inf else most
                return stream, open_masks(stream.search, most)
        return None

    def _begin(self) -> RunLimits:
        """Move on to the next round if this one is over, and return the limits ahead."""
        limits = limits_ahead(self.termination, *self._consulted, self.start_time)
        n_eval, is_counted = self._consulted[0], limits.counts_generations
        if n_eval >= self._round.end:
            self._round = self._round.following(self._count_streams(), grows=not is_counted)
        if type(self.callback) is Callback or is_counted:
            return limits
        # A front improves fastest at the start, so a callback gets shorter generations there.
        return limits._replace(n_eval=min(limits.n_eval, int(EARLY_GROWTH * n_eval) + 4))

    def _generation_is_over(self, limits: RunLimits) -> bool:
        n_eval = self._round.n_eval
        return n_eval >= self._round.end or limits.reached(n_eval, self.n_iterations)

    def _infill(self) -> Population | None:
        limits = self._begin()
        asked = self._ask(limits)
        self._asked = asked and asked[0], limits
        return asked and Population.new(X=asked[1])

    def _initialize_infill(self) -> Population | None:
        return self._infill()

    def _advance(self, infills: Population | None = None, **kwargs: Any) -> None:
        if infills is not None:
            record_infills(self._asked[0].search, infills, self._individuals, self.problem)
            self._asked[0].run()

    def _initialize_advance(self, infills: Population | None = None, **kwargs: Any) -> None:
        self._advance(infills, **kwargs)

    def advance(self, infills: Population | None = None, **kwargs: Any) -> Population | Result:
        self.off, limits = infills, self._asked[1]
        (self._advance if self.is_initialized else self._initialize_advance)(infills, **kwargs)
        # They count even if the caller scored them without our evaluator.
        self.evaluator.n_eval = self._round.n_eval
        if self.archive is not None and infills is not None:
            self.archive = self.archive.add(infills)
        if self._generation_is_over(limits):
            self._end_generation()
        return self.result() if self.termination.has_terminated() else self._published[1]

    def _set_optimum(self) -> None:
        if self.off is not None or len(self._individuals) > MOST_KNOWN:
            _ = self.opt  # which forgets the individuals that have left the archive

    def _finalize(self) -> None:
        self._scorers = []  # a result keeps its algorithm, and these can be large

    def result(self) -> Result:
        """Return the archive as it stands, also in the middle of a generation or after Ctrl-C."""
        if self.start_time is None:
            raise ValueError(
                "This algorithm has not run. minimize() runs a copy unless copy_algorithm=False."
            )
        self.evaluator.n_eval = self._round.n_eval
        result = super().result()
        result.algorithm = self
        return result

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_scorers": []}


OWN_HOOKS = hooks_of(ArchiveAlgorithm)
