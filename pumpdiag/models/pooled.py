"""A fold's pipeline: scaling fitted on training data, the model, and one answer per window.

Inputs are (windows, views, ...). Each view is a sample to the model, and the views' answers are averaged.
"""

from typing import Any, Self

import numpy as np
from sklearn.base import clone
from sklearn.preprocessing import StandardScaler

from pumpdiag.core.errors import PumpdiagError


class Pooled:
    def __init__(self, estimator: Any, standardize: bool, seed: int) -> None:
        self.estimator = clone(estimator)
        settings = self.estimator.get_params()
        unseeded = [name for name, value in settings.items() if name.endswith("random_state") and value is None]
        self.estimator.set_params(**dict.fromkeys(unseeded, seed))
        self.scaler = StandardScaler() if standardize else None

    def _samples(self, X: np.ndarray, fit: bool = False) -> np.ndarray:
        samples = X.reshape(-1, *X.shape[2:])
        if self.scaler is None:
            return samples
        flat = samples.reshape(len(samples), -1)
        return self.scaler.fit_transform(flat) if fit else self.scaler.transform(flat)

    def _pool(self, answers: np.ndarray, X: np.ndarray) -> np.ndarray:
        if np.isnan(answers).any():
            raise PumpdiagError("the model's answers are not numbers")
        return answers.reshape(*X.shape[:2], *answers.shape[1:]).mean(axis=1)


class PooledDetector(Pooled):
    def fit(self, X: np.ndarray) -> Self:
        self.estimator.fit(self._samples(X, fit=True))
        return self

    def scores(self, X: np.ndarray) -> np.ndarray:
        """Higher is worse."""
        return self._pool(-self.estimator.score_samples(self._samples(X)), X)

    @property
    def own_limit(self) -> float | None:
        offset = getattr(self.estimator, "offset_", None)
        return None if offset is None else -float(np.ravel(offset)[0])


class PooledClassifier(Pooled):
    def fit(self, X: np.ndarray, y: np.ndarray, watch: tuple[np.ndarray, np.ndarray] | None = None) -> Self:
        """A network scores `watch` after each epoch for its learning curve, and learns nothing from it."""
        samples, views = self._samples(X, fit=True), X.shape[1]
        options = {"watch": (self._samples(watch[0]), np.repeat(watch[1], views))} if watch else {}
        self.estimator.fit(samples, np.repeat(y, views), **options)
        return self

    def predict(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
        """Labels, and the probability of each of `estimator.classes_` where the model gives one."""
        samples, classes = self._samples(X), self.estimator.classes_
        if hasattr(self.estimator, "predict_proba"):
            probabilities = self._pool(self.estimator.predict_proba(samples), X)
            return classes[probabilities.argmax(axis=1)], probabilities
        if X.shape[1] > 1 and hasattr(self.estimator, "decision_function"):
            scores = self.estimator.decision_function(samples)
            scores = np.column_stack([-scores, scores]) if scores.ndim == 1 else scores
        else:
            scores = self.estimator.predict(samples)[:, None] == classes
        return classes[self._pool(scores, X).argmax(axis=1)], None
