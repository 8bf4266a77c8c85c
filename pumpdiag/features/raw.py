"""The samples themselves, for models that learn their own features."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, TransformerMixin


class RawWindows(TransformerMixin, BaseEstimator):
    def fit(self, X: ArrayLike, y: Any = None) -> Self:
        return self

    def transform(self, X: ArrayLike) -> np.ndarray:
        return np.asarray(X, np.float32)
