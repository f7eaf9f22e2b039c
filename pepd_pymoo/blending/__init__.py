"""Weighted blends: the front of error against members or cost, and a pick from it."""

from pepd_pymoo.blending._algorithm import BlendSearch
from pepd_pymoo.blending._blend import Blend, blend

__all__ = ["Blend", "BlendSearch", "blend"]
