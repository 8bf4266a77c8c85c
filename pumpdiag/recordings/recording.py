"""One recording, and a set of them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np


@dataclass(frozen=True)
class Recording:
    path: str  # as in the manifest
    label: str
    group: str | None
    sample_rate_hz: float
    channels: tuple[str, ...]
    length: int
    key: str  # changes whenever the samples do
    load: Callable[[], np.ndarray]  # (channels, length) in float32, with each channel's offset removed
    rpm: float | None = None
    columns: Mapping[str, str] = field(default_factory=dict)  # the manifest's row


@dataclass(frozen=True)
class Dataset:
    name: str
    recordings: list[Recording]  # all with one rate and the same channels
    simulated: bool = False
    notes: list[str] = field(default_factory=list)


def without_offset(samples: np.ndarray) -> np.ndarray:
    """A sensor's offset says nothing about the pump, yet can give the label away."""
    return (samples - samples.mean(axis=1, keepdims=True)).astype(np.float32, order="C")
