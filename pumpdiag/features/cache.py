"""Each model's input, computed once for each recording's content and each setting."""

from typing import Any

import numpy as np

from pumpdiag.core.errors import PumpdiagError
from pumpdiag.core.fields import Fusion
from pumpdiag.core.hashing import digest
from pumpdiag.core.specs import build, spec_key
from pumpdiag.core.store import Store
from pumpdiag.features.base import RawWindows
from pumpdiag.features.fusion import after_features, before_features
from pumpdiag.jobs.progress import Progress
from pumpdiag.jobs.threads import thread_map
from pumpdiag.recordings.recording import Recording
from pumpdiag.recordings.windows import Windows


class FeatureCache:
    def __init__(self, store: Store, jobs: int, progress: Progress) -> None:
        self.store, self.jobs, self.progress = store, jobs, progress
        self._held: dict[str, np.ndarray] = {}

    def inputs(self, windows: Windows, fusion: Fusion, spec: dict[str, Any]) -> np.ndarray:
        """(windows, views, features), or (windows, views, channels, samples) for raw windows."""
        extractor = build(spec)
        raw = isinstance(extractor, RawWindows)
        recipe = (spec_key(spec), fusion == "mean", windows.length)

        def describe(recording: Recording) -> np.ndarray:
            samples = before_features(windows.samples(recording), fusion)
            values = extractor.transform(samples.reshape(-1, 1, windows.length))
            if not np.isfinite(values).all():
                raise PumpdiagError(f"{recording.path}: {spec['_target_']} gave values that are not finite.")
            return np.reshape(values, (*samples.shape[:2], -1))

        def fetch(recording: Recording) -> np.ndarray:
            if raw:
                return describe(recording)
            return self.store.fetch(digest(recording.key, recipe), lambda: describe(recording))

        key = digest(windows.key, recipe)
        if key not in self._held:
            title = "Windows" if raw else type(extractor).__name__
            parts = thread_map(fetch, windows.recordings, self.jobs)
            self._held[key] = np.concatenate(self.progress.track(title, parts, len(windows.recordings)))
        return after_features(self._held[key], fusion, raw)
