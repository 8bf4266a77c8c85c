"""What the feature sets share."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, TransformerMixin

from pumpdiag.core.checks import check_parameters
from pumpdiag.dsp.arrays import checked_signals, row_chunks


class Stateless(TransformerMixin, BaseEstimator):
    """A transformer that learns nothing, so that its values may be cached and shared by folds."""

    def fit(self, X: ArrayLike, y: Any = None) -> Self:
        self.n_channels_ = int(np.prod(np.shape(X)[1:-1]))  # only for the features' names
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        return tags


class RawWindows(Stateless):
    """The samples themselves, for models that learn their own features."""

    def transform(self, X: ArrayLike) -> np.ndarray:
        return np.asarray(X, np.float32)


class ChannelFeatures(Stateless):
    """(windows, channels, samples) to (windows, channels × features), each channel on its own."""

    def _names(self) -> list[str]:
        raise NotImplementedError

    def _describe(self, rows: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def transform(self, X: ArrayLike) -> np.ndarray:
        check_parameters(self)
        windows = checked_signals(X)
        rows = windows.reshape(-1, windows.shape[-1])
        values = [self._describe(rows[chunk]) for chunk in row_chunks(*rows.shape)]
        return np.concatenate(values).reshape(len(windows), -1)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        channels = getattr(self, "n_channels_", 1)
        prefixes = [f"ch{channel + 1}_" for channel in range(channels)] if channels > 1 else [""]
        return np.array([prefix + name for prefix in prefixes for name in self._names()], dtype=object)
