"""Pruning by Q-learning, after Partalas, Tsoumakas and Vlahavas (2009).

Q(state, action) is the action's weight for the member under review, plus its weights for the
members included so far. An episode takes O(n) steps of O(1), though it learns after each step:
within it, the weights matter only through their sums, so they are updated once at its end.
"Ours" marks a departure from the paper.
"""

import math
import time
from typing import NamedTuple

import numpy as np
from pymoo.termination.max_eval import MaximumFunctionCallTermination
from pymoo.termination.max_time import TimeBasedTermination

from pepd_pymoo._compile._jit import callback, inlined
from pepd_pymoo._compile._llvm import call, clear, uniform
from pepd_pymoo._compile._structs import Floats, Floats2D, Packed, unpack
from pepd_pymoo.algorithms.running._limits import TerminationLike, checked_termination
from pepd_pymoo.baselines._pruning import Pruning, check_arguments, errors_of
from pepd_pymoo.objectives._batch import Batch, new_batch
from pepd_pymoo.objectives._settings import MeasureLike, error_of
from pepd_pymoo.objectives._subset import error_scorer
from pepd_pymoo.pool import Pool

EPSILON = 0.6  # the chance of a random action at first; it falls evenly to 0 over the budget
LAMBDA = 0.9  # the decay of the eligibility traces
STEP = 0.1  # the learning rate for the member under review. The included ones share one such step.
EPISODES_PER_EPSILON = 50


class Agent(NamedTuple):
    batch: Batch  # first, so that the scorer takes the agent's address
    rng: np.random.Generator
    max_size: int
    unit: float  # the error that earns no reward
    epsilon: Floats  # (1,)
    # The weights of Q, each (2, n_members), with a row for "exclude" and a row for "include".
    reviewed: Floats2D  # for the member under review
    included: Floats2D  # for each member that is already in the subset
    td_errors: Floats  # (n_members,): each step's temporal-difference error
    decays: Floats  # (n_members,): the factor by which each step shrank the earlier traces


def reinforcement(
    pool: Pool,
    *,
    max_size: int | None = None,
    seed: int | None = None,
    termination: TerminationLike = None,
    metric: MeasureLike | None = None,
) -> Pruning:
    """Learn by Watkins's Q(lambda) which members to include, reviewing them in order.

    Only the end of an episode is rewarded, by the vote's accuracy. The last episode is greedy, and
    its subset is the one candidate.

    Parameters
    ----------
    termination
        ``("n_eval", episodes)`` or ``("time", seconds)``; by default 20,000 episodes.
    metric
        As for `genetic`, but no `Metric` or plain function.

    Examples
    --------
    >>> pool = Pool([[0, 1, 1, 1], [0, 1, 0, 0], [1, 1, 1, 0]], [0, 1, 1, 0])
    >>> reinforcement(pool, seed=1).error(pool).tolist()
    [0.0]
    """
    limit = check_arguments(pool, max_size, seed)
    row = error_of(metric, pool.is_regression, "metric")
    if row.calls_function:
        raise ValueError(
            f"metric cannot be {row.name}: reinforcement cannot pause an episode to call your "
            "function. Name one of our errors, or use genetic or immune."
        )
    episodes, seconds = _budget(termination)
    scorer = error_scorer(pool, metric)
    agent = Packed(_new_agent(pool, metric, limit, seed))

    _train(agent.address, *scorer.addresses, 0)  # This only compiles it, before the clock starts.
    began = time.perf_counter()
    done = 0
    while True:
        spent = max((done + 1) / episodes, (time.perf_counter() - began) / seconds)
        if spent >= 1:
            break
        agent.state.epsilon[0] = EPSILON * (1 - spent)
        count = int(min(EPISODES_PER_EPSILON, episodes - 1 - done))
        done += _train(agent.address, *scorer.addresses, count)
    agent.state.epsilon[0] = 0
    done += _train(agent.address, *scorer.addresses, 1)
    return Pruning(agent.state.batch.mask[None], 0, None, done)


def _new_agent(pool: Pool, metric: MeasureLike | None, max_size: int, seed: int | None) -> Agent:
    n = pool.n_members
    single_errors = errors_of(pool, np.eye(n, dtype=bool), metric)
    return Agent(
        batch=new_batch(np.zeros(n, bool), 1),
        rng=np.random.default_rng(seed),
        max_size=max_size,
        unit=float(np.median(single_errors)) or 1.0,
        epsilon=np.zeros(1),
        reviewed=np.zeros((2, n)),
        included=np.zeros((2, n)),
        td_errors=np.zeros(n),
        decays=np.zeros(n),
    )


def _budget(termination: TerminationLike) -> tuple[float, float]:
    """Return the episodes and seconds allowed. Epsilon's schedule needs to know them in advance."""
    limit = checked_termination(("n_eval", 20_000) if termination is None else termination)
    if isinstance(limit, TimeBasedTermination):
        return math.inf, limit.max_time
    if isinstance(limit, MaximumFunctionCallTermination) and (limit.n_max_evals or math.inf) < 1e18:
        return math.ceil(limit.n_max_evals), math.inf
    raise ValueError(
        f'termination must be ("n_eval", episodes) or ("time", seconds); got {termination!r}.'
    )


@callback
def _train(address: int, score: int, scorer: int, n_episodes: int) -> int:
    agent = unpack(address, Agent)
    for _ in range(n_episodes):
        last = _play(agent)
        call(score, scorer, address, 0, 0)
        # Ours: the accuracy is shifted and scaled, so that one step size suits every pool.
        agent.td_errors[last] += max(1 - agent.batch.F[0, 0] / agent.unit, -1.0)
        _learn(agent, last)
    return n_episodes


@inlined
def _play(agent: Agent) -> int:
    """Review members until the last or until the subset is full, and return the last reviewed."""
    mask = agent.batch.mask
    n = mask.size
    clear(mask)
    size = 0
    # For excluding and for including: the sums of the included members' weights and traces.
    sum_out = sum_in = 0.0
    trace_out = trace_in = 0.0
    for member in range(n):
        q_out = agent.reviewed[0, member] + sum_out
        q_in = agent.reviewed[1, member] + sum_in
        if size == 0 and member == n - 1:  # Ours: a subset cannot be empty.
            q_out = -math.inf
        greedy = q_in >= q_out
        include = greedy
        if uniform(agent.rng) < agent.epsilon[0] and q_out > -math.inf:
            # Ours: under a small size limit, fair coins would never get to the later members.
            include = uniform(agent.rng) < min(agent.max_size / n, 0.5)
        if member:  # learn from the step before
            agent.td_errors[member - 1] += max(q_out, q_in)
            change = STEP / agent.max_size * agent.td_errors[member - 1]
            sum_out += change * trace_out
            sum_in += change * trace_in
        decay = LAMBDA * (include == greedy)  # A random action cuts the traces, as Watkins has it.
        agent.decays[member] = decay
        trace_out = decay * trace_out + size * (not include)
        trace_in = decay * trace_in + size * include
        taken = agent.reviewed[int(include), member] + (sum_in if include else sum_out)
        agent.td_errors[member] = -taken
        if include:
            mask[member] = True
            size += 1
            sum_out += agent.included[0, member]
            sum_in += agent.included[1, member]
            if size == agent.max_size:
                return member
    return n - 1


@inlined
def _learn(agent: Agent, last: int) -> None:
    """Give each weight the sum of the updates that the episode's steps made to it."""
    credit = 0.0  # the decayed sum of the errors from this step on
    later_out = later_in = 0.0  # the credit of the later steps that excluded, and that included
    for member in range(last, -1, -1):
        credit += agent.td_errors[member]
        include = agent.batch.mask[member]
        agent.reviewed[int(include), member] += STEP * credit
        if include:
            agent.included[0, member] += STEP / agent.max_size * later_out
            agent.included[1, member] += STEP / agent.max_size * later_in
        later_out += credit * (not include)
        later_in += credit * include
        credit *= agent.decays[member]
