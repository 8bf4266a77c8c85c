"""A feature set with a fusion: all that lies between a window's samples and a model's input.

Whatever the fusion, that input is (windows, views, ...). A view is one sample for the model; `together` has one view
per channel, and the others have one per window.
"""

from collections.abc import Iterable, Sequence
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from pumpdiag.core.bearing import Bearing
from pumpdiag.core.errors import PumpdiagError
from pumpdiag.core.fields import Fusion
from pumpdiag.core.hashing import digest
from pumpdiag.core.specs import Spec, build, spec_key
from pumpdiag.features.base import RawWindows, Stateless
from pumpdiag.features.signature import Feature, Signature

SIGNATURE = {"_target_": "pumpdiag.features.Signature"}


@dataclass(frozen=True)
class Recipe:
    spec: Spec
    fusion: Fusion

    @classmethod
    def of(cls, spec: Spec, fusion: Fusion, bearing: Bearing | None) -> "Recipe":
        """A feature set gets the run's bearing by having a parameter of that name."""
        wanted = bearing and getattr(build(spec), "bearing", ()) is None
        return cls(spec | {"bearing": bearing.model_dump()} if bearing and wanted else spec, fusion)

    @cached_property
    def extractor(self) -> Any:
        return build(self.spec)

    @property
    def is_raw(self) -> bool:
        return isinstance(self.extractor, RawWindows)

    @property
    def _joins_channels(self) -> bool:
        """Other feature sets get one channel at a time."""
        return isinstance(self.extractor, Signature) and self.fusion == "concat"

    @cached_property
    def key(self) -> str:
        """Equal for recipes whose `describe` is."""
        defaults = self.extractor.get_params() if isinstance(self.extractor, Stateless) else {}
        return digest(spec_key(defaults | self.spec), self.fusion == "mean", self._joins_channels)

    def _at(self, sample_rate_hz: float, rpm: float | None) -> Any:
        """A feature set gets the recording's rate and speed by having parameters of these names."""
        extractor = copy(self.extractor)
        for name, value in (("sample_rate_hz", sample_rate_hz), ("rpm", rpm)):
            if hasattr(extractor, name):
                setattr(extractor, name, value)
        return extractor

    def describe(self, chunks: Iterable[np.ndarray], sample_rate_hz: float, rpm: float | None) -> np.ndarray:
        """Chunks of (windows, channels, samples) to (windows, parts, values), which is what the cache holds."""
        extractor, parts = self._at(sample_rate_hz, rpm), []
        for chunk in chunks:
            samples = chunk.mean(axis=1, keepdims=True) if self.fusion == "mean" else chunk
            rows = samples if self._joins_channels else samples.reshape(-1, 1, samples.shape[-1])
            parts.append(np.reshape(extractor.transform(rows), (len(samples), len(rows) // len(samples), -1)))
        values = np.concatenate(parts)
        if not np.isfinite(values).all():
            raise PumpdiagError(f"{self.spec['_target_']} gave values that are not finite.")
        return values

    def fuse(self, described: np.ndarray) -> np.ndarray:
        """Raw windows keep an axis for their channels."""
        views = described[:, :, None] if self.fusion == "together" else described[:, None]
        return views if self.is_raw else views.reshape(*views.shape[:2], -1)

    def columns(self, channels: Sequence[str], samples: int, rate_hz: float, rpm: float | None) -> list[Feature] | None:
        """What each feature is, where the feature set says."""
        if not isinstance(self.extractor, Signature):
            return None
        return self._at(rate_hz, rpm).columns(channels if self._joins_channels else [self.fusion], samples)
