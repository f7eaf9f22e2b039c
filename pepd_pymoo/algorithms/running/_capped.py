"""Caps scores that are too large for pymoo, such as infinity. A result gets the true ones back."""

import copy

import numpy as np
from pymoo.core.individual import Individual
from pymoo.core.population import Population

LARGEST_SCORE = 1e100  # pymoo scales and squares scores, which larger ones do not survive.


def cap(individual: Individual) -> None:
    """Lower the individual's scores to `LARGEST_SCORE`, and keep the true ones beside them."""
    individual.data = individual.data | {"true_F": individual.F}
    individual.F = np.minimum(individual.F, LARGEST_SCORE)


def true_scores(individual: Individual) -> np.ndarray:
    return individual.data.get("true_F", individual.F)


def uncapped(pop: Population) -> Population:
    """Return the population with its true scores. Individuals that differ are copies."""
    individuals = list(pop)
    for row, individual in enumerate(individuals):
        if "true_F" in individual.data:
            individuals[row] = copy.copy(individual)
            individuals[row].F = true_scores(individual)
    return Population(individuals)
