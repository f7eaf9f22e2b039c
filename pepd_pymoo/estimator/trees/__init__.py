"""Distillation of an ensemble of scikit-learn trees into a few of its own trees."""

from pepd_pymoo.estimator.trees._answers import count_pooled
from pepd_pymoo.estimator.trees._distiller import Distiller

__all__ = ["Distiller", "count_pooled"]
