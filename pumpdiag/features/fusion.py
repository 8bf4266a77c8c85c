"""Ways to combine a window's channels.

Whatever the fusion, a model's input is (windows, views, ...). A view is one sample for the model; `together`
has one view per channel, and the others have one per window.
"""

import numpy as np

from pumpdiag.core.fields import Fusion


def before_features(windows: np.ndarray, fusion: Fusion) -> np.ndarray:
    return windows.mean(axis=1, keepdims=True) if fusion == "mean" else windows


def after_features(values: np.ndarray, fusion: Fusion, raw: bool) -> np.ndarray:
    """`values` is (windows, channels, n). Raw windows keep an axis for their channels."""
    views = values[:, :, None] if fusion == "together" else values[:, None]
    return views if raw else views.reshape(*views.shape[:2], -1)
