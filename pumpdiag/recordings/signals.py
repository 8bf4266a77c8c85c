"""What a reader gives."""

from dataclasses import dataclass, field

import numpy as np


@dataclass(frozen=True)
class Signals:
    """What a reader found in a file."""

    samples: np.ndarray  # (channels, samples)
    channels: list[str]
    sample_rate_hz: float | None = None
    rate_is_in_doubt: bool = False  # the time column names no unit, and was taken to be in seconds
    notes: list[str] = field(default_factory=list)
    units: list[str | None] | None = None  # for each channel, as the file spells them
    gaps: list[int] = field(default_factory=list)  # samples that follow a jump in time
    rpm: float | None = None
