"""Checking arrays of signals, and working through them in parts."""

import numpy as np
from numpy.typing import ArrayLike

from pumpdiag.core.errors import PumpdiagError

_CHUNK_SAMPLES = 40_000


def row_chunks(rows: int, samples: int, chunk_samples: int = _CHUNK_SAMPLES) -> list[slice]:
    """Runs of rows that fit the processor's cache. They never depend on the number of threads."""
    step = max(1, chunk_samples // samples)
    return [slice(start, start + step) for start in range(0, rows, step)]


def checked_signals(signals: ArrayLike) -> np.ndarray:
    array = np.asarray(signals)
    if array.dtype.kind not in "fiu" or array.ndim == 0 or array.shape[-1] < 2:
        raise PumpdiagError(
            f"signals must be real numbers of shape (..., samples) with two samples or more, "
            f"got {array.dtype} of shape {array.shape}."
        )
    if not np.isfinite(array).all():
        *signal, sample = np.argwhere(~np.isfinite(array))[0].tolist()
        where = f" of signal {signal}" if signal else ""
        raise PumpdiagError(f"Sample {sample}{where} is NaN or infinite. Repair or remove it.")
    return array if array.dtype.kind == "f" else array.astype(np.float64)
