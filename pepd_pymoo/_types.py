"""The types of arrays that several layers share."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Index: TypeAlias = NDArray[np.intp]  # numbers of rows or of members
Bools: TypeAlias = NDArray[np.bool_]
