"""What the benchmarks share to time, test and print their figures."""

import time
import timeit
from collections.abc import Callable

import numpy as np
import pandas as pd


def least_cpu_seconds(work: Callable[[], object], repeat: int = 3) -> float:
    """Return the least of several times, since other load on the machine only ever adds."""
    return min(timeit.repeat(work, timer=time.process_time, repeat=repeat, number=1))


def holm(p: pd.Series) -> pd.Series:
    """Correct p-values for their number, by Holm's method."""
    ascending = p.sort_values()
    corrected = ascending * np.arange(len(p), 0, -1)
    return corrected.cummax().clip(upper=1).reindex(p.index)


def show(title: str, table: pd.DataFrame | pd.Series, decimals: int = 2) -> None:
    print(f"{title}\n{table.round(decimals).to_string()}\n", flush=True)
