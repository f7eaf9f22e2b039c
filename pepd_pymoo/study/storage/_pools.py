"""Trained pools on disk, so that a competitor added later needs no training."""

import io
import zlib
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from pepd_pymoo.study._format import DamagedError
from pepd_pymoo.study.problem import TrainedPools
from pepd_pymoo.study.problem._arrays import pool_arrays, pool_from

_PARTS = ("validation", "test")


def pack(pools: TrainedPools) -> bytes:
    arrays: dict[str, Any] = {"seconds": pools.seconds}
    if pools.member_bytes is not None:
        arrays["member_bytes"] = pools.member_bytes
    for part in _PARTS:
        arrays |= {f"{part}/{k}": array for k, array in pool_arrays(getattr(pools, part)).items()}
    file = io.BytesIO()
    np.savez_compressed(file, **arrays)
    return file.getvalue()


def unpack(path: Path) -> TrainedPools:
    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as arrays:
            validation, test = (
                pool_from({Path(k).name: arrays[k] for k in arrays if k.startswith(f"{part}/")})
                for part in _PARTS
            )
            seconds = float(arrays["seconds"])
            return TrainedPools(validation, test, seconds, arrays.get("member_bytes"))
    except (BadZipFile, EOFError, KeyError, ValueError, zlib.error):
        raise DamagedError(path) from None
