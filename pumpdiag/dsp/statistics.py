"""27 statistics of a waveform and its spectrum. docs/methods.md gives the formulas."""

from typing import Any

import numpy as np
from numba import njit
from scipy import fft

NAMES = (
    "mean", "std", "root_amplitude", "rms", "peak", "skewness", "kurtosis",
    "crest_factor", "clearance_factor", "shape_factor", "impulse_factor",
    "spectrum_mean", "spectrum_variance", "spectrum_skewness", "spectrum_kurtosis",
    "centroid", "spread", "rms_frequency", "peak_rate", "regularity", "variation",
    "frequency_skewness", "frequency_kurtosis", "root_deviation",
    "power_centroid", "power_rms_frequency", "power_deviation",
)  # fmt: skip

# Each statistic is proportional to this power of the signal's amplitude.
DEGREES = np.array([1, 1, 1, 1, 1, 0, 0, 0, 0, 0, 0, 1, 2, 0, 0, 0, 0.5, 0, 0, 0, 0.5, -0.5, -1, 0.75, 0, 0, 0])

_NEGLIGIBLE = 1e-6  # A spread this far below the level is round-off, and has no shape.

_kernel = njit(nogil=True, cache=True, fastmath=True, error_model="numpy")


@_kernel
def _ratio(top: float, bottom: float) -> float:
    return top / bottom if bottom > 0 else 0.0


@_kernel
def _moments(values: np.ndarray) -> Any:
    """Mean, variance, skewness and kurtosis."""
    total = 0.0
    for i in range(len(values)):
        total += values[i]
    mean = total / len(values)
    second = third = fourth = 0.0
    for i in range(len(values)):
        deviation = values[i] - mean
        square = deviation * deviation
        second += square
        third += square * deviation
        fourth += square * square
    variance = second / len(values)
    if variance <= (_NEGLIGIBLE * mean) ** 2:
        return mean, 0.0, 0.0, 0.0
    return mean, variance, _ratio(third, second * np.sqrt(variance)), _ratio(fourth, second * variance)


@_kernel
def _waveform(x: np.ndarray, out: np.ndarray) -> None:
    mean, variance, skewness, kurtosis = _moments(x)
    absolute = roots = 0.0
    for i in range(len(x)):
        absolute += abs(x[i])
        roots += np.sqrt(abs(x[i]))
    absolute, root_amplitude = absolute / len(x), (roots / len(x)) ** 2
    rms, peak = np.sqrt(variance + mean * mean), out[4]
    out[0], out[1], out[2], out[3] = mean, np.sqrt(variance), root_amplitude, rms
    out[5], out[6], out[7], out[8] = skewness, kurtosis, _ratio(peak, rms), _ratio(peak, root_amplitude)
    out[9], out[10] = _ratio(rms, absolute), _ratio(peak, absolute)


@_kernel
def _spectrum(s: np.ndarray, f: np.ndarray, out: np.ndarray) -> None:
    out[11], out[12], out[13], out[14] = _moments(s)
    s0 = s1 = s2 = s4 = p0 = p1 = p2 = 0.0
    for i in range(len(s)):
        a, square = np.float64(s[i]), f[i] * f[i]
        s0, s1, s2, s4 = s0 + a, s1 + a * f[i], s2 + a * square, s4 + a * square * square
        p0, p1, p2 = p0 + a * a, p1 + a * a * f[i], p2 + a * a * square
    centroid, power_centroid = _ratio(s1, s0), _ratio(p1, p0)
    second = third = fourth = roots = 0.0
    for i in range(len(s)):
        offset = f[i] - centroid
        weighted = offset * offset * s[i]
        second, third, fourth = second + weighted, third + weighted * offset, fourth + weighted * offset**2
        roots += np.sqrt(s.dtype.type(abs(offset))) * s[i]
    spread = np.sqrt(second / len(s))
    out[15], out[16], out[17], out[18] = centroid, spread, np.sqrt(_ratio(s2, s0)), np.sqrt(_ratio(s4, s2))
    out[19], out[20] = _ratio(s2, np.sqrt(s0 * s4)), _ratio(spread, centroid)
    out[21], out[22] = _ratio(third, len(s) * spread**3), _ratio(fourth, len(s) * spread**4)
    out[23] = _ratio(roots, len(s) * np.sqrt(spread))
    out[24], out[25] = power_centroid, np.sqrt(_ratio(p2, p0))
    out[26] = np.sqrt(max(_ratio(p2, p0) - power_centroid**2, 0.0))


@_kernel
def _fill(signals: np.ndarray, transforms: np.ndarray, frequencies: np.ndarray, out: np.ndarray) -> None:
    samples = signals.shape[1]
    amplitudes = np.empty(len(frequencies), signals.dtype)
    factor = signals.dtype.type(2 / samples)
    for row in range(len(signals)):
        parts = transforms[row]
        for i in range(len(amplitudes)):
            amplitudes[i] = np.sqrt(parts[2 * i] * parts[2 * i] + parts[2 * i + 1] * parts[2 * i + 1]) * factor
        amplitudes[0] /= 2
        if samples % 2 == 0:
            amplitudes[-1] /= 2
        _waveform(signals[row], out[row])
        _spectrum(amplitudes, frequencies, out[row])


def statistics(signals: np.ndarray) -> np.ndarray:
    """(..., samples) to (..., 27), with frequencies in cycles per sample. An undefined ratio is 0."""
    rows = np.ascontiguousarray(signals.reshape(-1, signals.shape[-1]))
    out = np.empty((len(rows), len(NAMES)))
    out[:, NAMES.index("peak")] = np.maximum(rows.max(axis=1), -rows.min(axis=1))
    _fill(rows, fft.rfft(rows).view(rows.dtype), fft.rfftfreq(rows.shape[1]), out)
    return out.reshape(*signals.shape[:-1], len(NAMES))
