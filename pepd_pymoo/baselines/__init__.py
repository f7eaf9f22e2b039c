"""The classic pruners, against which a Pareto search is compared.

Each is called as ``pruner(pool, *, max_size=None, seed=None, **settings)`` and returns a `Pruning`.
"""

from pepd_pymoo.baselines._clustering import clustering
from pepd_pymoo.baselines._convex_sparse import convex_sparse
from pepd_pymoo.baselines._genetic import genetic
from pepd_pymoo.baselines._greedy import caruana, reduce_error
from pepd_pymoo.baselines._immune import immune
from pepd_pymoo.baselines._orderings import complementarity, kappa, margin_distance
from pepd_pymoo.baselines._pruning import Pruner, Pruning
from pepd_pymoo.baselines._references import best_single, full, random
from pepd_pymoo.baselines._reinforcement import reinforcement
from pepd_pymoo.baselines._sdp import sdp
from pepd_pymoo.baselines._selective_fusion import selective_fusion

BASELINES: dict[str, Pruner] = {
    "full": full,
    "best_single": best_single,
    "random": random,
    "reduce_error": reduce_error,
    "kappa": kappa,
    "complementarity": complementarity,
    "margin_distance": margin_distance,
    "clustering": clustering,
    "caruana": caruana,
    "genetic": genetic,
    "sdp": sdp,
    "immune": immune,
    "reinforcement": reinforcement,
    "convex_sparse": convex_sparse,
    "selective_fusion": selective_fusion,
}

__all__ = [
    "BASELINES",
    "Pruning",
    "best_single",
    "caruana",
    "clustering",
    "complementarity",
    "convex_sparse",
    "full",
    "genetic",
    "immune",
    "kappa",
    "margin_distance",
    "random",
    "reduce_error",
    "reinforcement",
    "sdp",
    "selective_fusion",
]
