"""Working memory for numba kernels."""

from typing import Any

import numpy as np
from numba import njit

_CACHE_LINE_BYTES = 64


@njit(nogil=True, cache=True)
def aligned_zeros(size: int, dtype: Any) -> np.ndarray:
    """Zeros that start on a cache line, so that no vector load straddles two."""
    buffer = np.zeros(size + _CACHE_LINE_BYTES, dtype)
    start = -np.int64(buffer.ctypes.data) % _CACHE_LINE_BYTES // buffer.itemsize
    return buffer[start : start + size]
