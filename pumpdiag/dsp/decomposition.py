"""Variational mode decomposition (Dragomiretskiy and Zosso, 2014).

The spectrum of the mirrored signal is its DCT-II up to a fixed phase, and every update multiplies by real
numbers. So the iteration runs on N real coefficients, for odd and even N alike.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numba import njit
from numpy.typing import ArrayLike
from scipy import fft

from pumpdiag.core.errors import PumpdiagError
from pumpdiag.dsp.arrays import checked_signals, row_chunks
from pumpdiag.dsp.memory import aligned_zeros
from pumpdiag.jobs.threads import thread_map

MAX_ITERATIONS = 500
_PADDING = 32  # Rows are whole vectors long, so the compiled loop has no scalar tail.
_BLOCK = 2048  # Sums are carried in double precision from one block to the next.
_LINES, _RESIDUAL, _HALF_DUAL, _MODES = range(4)  # Rows of the workspace, which ends with each mode's last value.
_SINGLE_PRECISION_LIMIT = 5e-13  # The least relative squared change that float32 resolves well.

# Full fastmath would trade the division for a slower reciprocal and Newton step.
_kernel = njit(nogil=True, cache=True, fastmath={"reassoc", "contract", "nsz"}, error_model="numpy")


@dataclass(frozen=True)
class Decomposition:
    modes: np.ndarray  # (..., modes, samples), from low to high frequency
    center_frequencies: np.ndarray  # (..., modes), in cycles per sample
    converged: np.ndarray  # (...), False where the iteration limit ended the search


@_kernel
def _filter(work: np.ndarray, k: int, start: int, centre: float, width: float, measure: bool) -> Any:
    """Wiener-filter a block of mode k in place. Gives its power, moment about `centre` and squared change."""
    real = work.dtype.type
    slope = real(1 / width)
    shift = real((centre - start) * slope)  # from the block's start, where float32 has digits to spare
    mode, before = np.uint64(_MODES + k), np.uint64(len(work) - 1 - k)
    power = moment = change = real(0)
    for line in range(min(_BLOCK, work.shape[1] - start)):
        i = np.uint64(start + line)  # unsigned, so that numba does not test for a negative index
        distance = work[_LINES, line] * slope - shift
        old = work[mode, i]
        total = work[_RESIDUAL, i] + old
        new = total / (real(1) + distance * distance)
        work[mode, i] = new
        work[_RESIDUAL, i] = total - new
        power += new * new
        moment += new * new * distance
        if measure:
            change += (new - old) * (new - old)
            work[before, i] = old
    return power, moment * width, change


@_kernel
def _iterate(spectra: np.ndarray, count: int, alpha: float, tau: float, tol: float) -> Any:
    signals, samples = spectra.shape
    padded = -(-samples // _PADDING) * _PADDING
    result = np.empty((signals, count, samples), spectra.dtype)
    frequencies = np.empty((signals, count))
    converged = np.zeros(signals, np.bool_)
    width = 2 * samples / np.sqrt(alpha)
    threshold = tol * 2 * samples
    for signal in range(signals):
        work = aligned_zeros((_MODES + 2 * count) * padded, spectra.dtype).reshape(-1, padded)
        residual, half_dual = work[_RESIDUAL], work[_HALF_DUAL]
        for i in range(min(_BLOCK, padded)):
            work[_LINES, i] = i
        for i in range(samples):
            residual[i] = spectra[signal, i]
        centres = np.arange(count) * (samples / count)
        near = False
        for iteration in range(MAX_ITERATIONS):
            # Measuring the change is a fifth of the work, and far from the end the answer is known.
            measure = near or iteration % 4 == 3 or iteration < 8
            change = 0.0
            for k in range(count):
                power = moment = 0.0
                for start in range(0, padded, _BLOCK):
                    sums = _filter(work, k, start, centres[k], width, measure)
                    power, moment, change = power + sums[0], moment + sums[1], change + sums[2]
                if power > 0:
                    centres[k] += moment / power
            if tau:
                for i in range(samples):
                    step = -tau / 2 * (residual[i] + half_dual[i])
                    half_dual[i] += step
                    residual[i] -= step
            if measure and change <= threshold:
                converged[signal] = True
                break
            near = measure and change <= 10 * threshold
        for place, k in enumerate(_ascending(centres)):
            frequencies[signal, place] = centres[k] / (2 * samples)
            # As in vmdpy, the last step only confirms the end, and the modes are those before it.
            row = len(work) - 1 - k if converged[signal] else _MODES + k
            for i in range(samples):
                result[signal, place, i] = work[row, i]
    return result, frequencies, converged


@njit(nogil=True, cache=True)
def _ascending(values: np.ndarray) -> np.ndarray:
    """An argsort for a handful of values, which compiles seconds faster than numba's own."""
    order = np.empty(len(values), np.int64)
    for i in range(len(values)):
        j = i
        while j and values[order[j - 1]] > values[i]:
            order[j] = order[j - 1]
            j -= 1
        order[j] = i
    return order


def unit_rms(signals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row divided by its RMS, and that RMS. Silent rows stay silent."""
    peak = np.abs(signals).max(axis=-1, keepdims=True).astype(np.float64)
    scaled = signals / np.where(peak > 0, peak, 1)  # first by the peak, so that squares cannot overflow
    rms = np.sqrt(np.einsum("ij,ij->i", scaled, scaled) / scaled.shape[-1])[:, None]
    scaled *= 1 / np.where(rms > 0, rms, 1)
    return scaled, peak * rms


def decompose_unit(scaled: np.ndarray, modes: int, alpha: float, tau: float, tol: float) -> Decomposition:
    """VMD of rows of unit RMS, on one thread, in the least precision that resolves `tol`."""
    single = tau == 0 and tol / scaled.shape[-1] >= _SINGLE_PRECISION_LIMIT
    spectra = fft.dct(scaled).astype(np.float32 if single else np.float64, copy=False)
    parts, frequencies, converged = _iterate(spectra, int(modes), float(alpha), float(tau), float(tol))
    return Decomposition(fft.idct(parts, overwrite_x=True), frequencies, converged)


def vmd(
    signals: ArrayLike,
    modes: int = 5,
    alpha: float = 2000.0,
    tau: float = 0.0,
    tol: float = 1e-7,
    *,
    jobs: int = -1,
) -> Decomposition:
    """Split each signal of shape (..., samples) into narrow-band modes.

    `alpha` narrows the bands, and `tau` above 0 pushes the modes to add up to the signal. `tol` applies to
    the signal scaled to unit RMS, so the result does not depend on the unit. `jobs` is the number of
    threads, or -1 for every core.
    """
    if not (modes >= 1 and modes == int(modes) and 0 < alpha < np.inf and 0 <= tau < 4 and tol >= 0):
        raise PumpdiagError(
            "vmd needs a whole modes >= 1, alpha > 0, 0 <= tau < 4 and tol >= 0, "
            f"got {modes=}, {alpha=}, {tau=}, {tol=}."
        )
    array = checked_signals(signals)
    *shape, samples = array.shape
    rows = array.reshape(-1, samples)
    parts = np.empty((len(rows), int(modes), samples))
    frequencies = np.empty(parts.shape[:2])
    converged = np.empty(len(rows), bool)

    def fill(chunk: slice) -> None:
        scaled, rms = unit_rms(rows[chunk])
        found = decompose_unit(scaled, modes, alpha, tau, tol)
        np.multiply(found.modes, rms[:, :, None], out=parts[chunk])
        frequencies[chunk], converged[chunk] = found.center_frequencies, found.converged

    list(thread_map(fill, row_chunks(*rows.shape), jobs))
    return Decomposition(
        parts.reshape(*shape, *parts.shape[1:]),
        frequencies.reshape(*shape, int(modes)),
        converged.reshape(shape),
    )
