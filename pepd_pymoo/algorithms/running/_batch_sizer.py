"""Keeps the calls of a problem's `evaluate` short enough for a time limit."""

import time

from pymoo.core.problem import Problem

from pepd_pymoo.algorithms.running._protocol import count_answers

BATCH_SECONDS = 0.25  # One call should take about this long at most.


class BatchSizer:
    """Says how many masks `evaluate` may get at once, since nothing can cut a call of it short.

    The size starts at 1, at most doubles with each batch, and suits the slowest batch so far.
    Masks whose scores the problem had cached say nothing about its speed, so they do not count.
    """

    def __init__(self) -> None:
        self.batch_size = 1
        self._slowest: float | None = None  # seconds per mask

    def start_batch(self, problem: Problem) -> None:
        self._n_answers = count_answers(problem)
        self._began = time.perf_counter()

    def end_batch(self, problem: Problem, n_masks: int) -> None:
        seconds = time.perf_counter() - self._began
        if self._n_answers is not None:
            n_new_answers = (count_answers(problem) or 0) - self._n_answers
            n_masks = min(n_new_answers, n_masks)
        if n_masks <= 0:
            return
        if self._slowest is None:  # The first call is not timed: it may compile or load something.
            self._slowest = 1e-9
            return
        self._slowest = max(self._slowest, seconds / n_masks)
        affordable = max(int(BATCH_SECONDS / self._slowest), 1)
        self.batch_size = min(affordable, 2 * self.batch_size)
