"""Plots of fronts, blends and convergence. Each takes and returns a matplotlib axes."""

from pepd_pymoo.plotting._blends import plot_blend
from pepd_pymoo.plotting._convergence import plot_convergence
from pepd_pymoo.plotting._fronts import plot_fronts

__all__ = ["plot_blend", "plot_convergence", "plot_fronts"]
