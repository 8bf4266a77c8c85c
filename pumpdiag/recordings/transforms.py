"""Recordings derived from others. Nothing is computed until the samples are asked for."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from fractions import Fraction
from typing import Any

import numpy as np

from pumpdiag.core.hashing import digest
from pumpdiag.recordings.recording import Recording


def _derived(source: Recording, step: Any, change: Callable[[np.ndarray], np.ndarray], **fields: Any) -> Recording:
    return replace(source, key=digest(source.key, step), load=lambda: change(source.load()), **fields)


def with_channels(recording: Recording, places: Sequence[int]) -> Recording:
    chosen = list(places)
    if chosen == list(range(len(recording.channels))):
        return recording
    names = tuple(recording.channels[place] for place in chosen)
    return _derived(recording, ("channels", chosen), lambda samples: samples[chosen], channels=names)


def scaled(recording: Recording, factor: float) -> Recording:
    if factor == 1:
        return recording
    return _derived(recording, ("scale", factor), lambda samples: samples * np.float32(factor))


def shortened(recording: Recording, length: int) -> Recording:
    if length == recording.length:
        return recording
    return _derived(recording, ("length", length), lambda samples: samples[:, :length], length=length)


def resampled(recording: Recording, rate_hz: float) -> Recording:
    """At a lower rate, through an anti-aliasing filter."""
    from scipy.signal import resample_poly  # slow to import, and seldom needed

    up, down = Fraction(rate_hz / recording.sample_rate_hz).limit_denominator(2000).as_integer_ratio()
    return _derived(
        recording,
        ("resample", up, down),
        lambda samples: resample_poly(samples, up, down, axis=1).astype(np.float32),
        sample_rate_hz=rate_hz,
        length=-(-recording.length * up // down),
    )
