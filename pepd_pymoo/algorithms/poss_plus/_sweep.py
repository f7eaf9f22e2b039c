"""Goes once through all the masks of a small problem, so that its front is exact."""

import numpy as np

from pepd_pymoo._compile._jit import inlined
from pepd_pymoo.algorithms._state import SearchState


@inlined
def ask_next_mask(search: SearchState, n_swept: np.ndarray, n_masks: int, max_size: int) -> bool:
    """Put the next mask of an allowed size into the batch, and say whether there was one.

    The masks are numbered up to `n_masks`, and `n_swept[0]` is the number of the last one visited.
    """
    mask = search.batch.mask
    while n_swept[0] + 1 < n_masks:
        n_swept[0] += 1
        bits = n_swept[0] ^ (n_swept[0] >> 1)  # Gray's code: one flip at a time
        size = 0
        for member in range(mask.size):
            mask[member] = (bits >> member) & 1
            size += mask[member]
        if size <= max_size:
            search.progress.n_flips = 0
            return True
    return False
