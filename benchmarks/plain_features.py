"""Paper 1's features as one would write them with vmdpy and NumPy."""

import numpy as np
from vmdpy import VMD


def plain_vmd(signal: np.ndarray, tau: float = 0.0) -> tuple[np.ndarray, np.ndarray, bool]:
    """Modes from low to high, their centre frequencies, and whether vmdpy converged."""
    modes, _, history = VMD(signal, 2000.0, tau, 5, 0, 1, 1e-7)
    order = np.argsort(history[-1])
    return modes[order], history[-1][order], len(history) < 499


def without_nyquist(modes: np.ndarray) -> np.ndarray:
    """vmdpy copies a neighbouring line to the Nyquist frequency, where the mirrored signal has none."""
    alternating = (-1.0) ** np.arange(modes.shape[-1])
    return modes - (modes @ alternating / len(alternating))[..., None] * alternating


def plain_statistics(x: np.ndarray) -> list[float]:
    std, rms, peak, absolute = x.std(), np.sqrt(np.mean(x**2)), np.abs(x).max(), np.abs(x).mean()
    root = np.sqrt(np.abs(x)).mean() ** 2
    z = (x - x.mean()) / std
    s, f = np.abs(np.fft.rfft(x)) / len(x), np.fft.rfftfreq(len(x))
    s[1 : (len(x) + 1) // 2] *= 2
    zs, lines, power = (s - s.mean()) / s.std(), len(s), s**2
    c = np.sum(f * s) / s.sum()
    d = np.sqrt(np.sum((f - c) ** 2 * s) / lines)
    second, fourth = np.sum(f**2 * s), np.sum(f**4 * s)
    centroid = np.sum(f * power) / power.sum()
    return [
        x.mean(), std, root, rms, peak, np.mean(z**3), np.mean(z**4),
        peak / rms, peak / root, rms / absolute, peak / absolute,
        s.mean(), s.var(), np.mean(zs**3), np.mean(zs**4),
        c, d, np.sqrt(second / s.sum()), np.sqrt(fourth / second), second / np.sqrt(s.sum() * fourth), d / c,
        np.sum((f - c) ** 3 * s) / (lines * d**3), np.sum((f - c) ** 4 * s) / (lines * d**4),
        np.sum(np.sqrt(np.abs(f - c)) * s) / (lines * np.sqrt(d)),
        centroid, np.sqrt(np.sum(f**2 * power) / power.sum()),
        np.sqrt(np.sum((f - centroid) ** 2 * power) / power.sum()),
    ]  # fmt: skip


def plain_features(signal: np.ndarray) -> np.ndarray:
    return np.concatenate([plain_statistics(part) for part in (signal, *plain_vmd(signal)[0])])
