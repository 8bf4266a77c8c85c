"""What the families share: checking the input, the steps before the model, and working in bounded memory."""

import numpy as np
from numpy.typing import ArrayLike

from pumpdiag.core.errors import PumpdiagError
from pumpdiag.models.portable.checked import Checked

_VALUES_AT_ONCE = 2**20


class _Step:
    """A scaler, or with a projection a PCA."""

    def __init__(self, tree: Checked, outputs: int) -> None:
        self.projection = tree.array("projection", None, outputs) if "projection" in tree else None
        self.mean = tree.array("mean", outputs if self.projection is None else len(self.projection))
        self.scale = tree.array("scale", outputs)
        tree.require((self.scale > 0).all(), "scale", "above zero")

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        # Single precision stays single, as in scikit-learn: a tree's threshold can lie within a rounding error.
        rows = rows - self.mean.astype(rows.dtype)
        if self.projection is not None:
            rows = rows @ self.projection
        return rows / self.scale.astype(rows.dtype)


class Predictor:
    """A family gives `_answer`, the shape of one sample, and the `width` of a sample's largest working array."""

    def __init__(self, tree: Checked, shape: tuple[int, ...], width: int) -> None:
        self._steps: list[_Step] = []
        for step in reversed(tree.branches("steps")):
            tree.require(len(shape) == 1, "steps", "empty for a model of several channels")
            self._steps.insert(0, _Step(step, shape[0]))
            shape = self._steps[0].mean.shape
        self.input_shape = shape
        self._rows_at_once = max(1, _VALUES_AT_ONCE // max(width, *shape))

    def _answer(self, rows: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def _answers(self, X: ArrayLike) -> np.ndarray:
        samples = np.asarray(X)
        if samples.shape[1:] not in (self.input_shape, (1, *self.input_shape)):
            raise PumpdiagError(f"The model takes samples of shape {self.input_shape}, got {samples.shape[1:]}.")
        samples = samples.reshape(len(samples), *self.input_shape)
        answers = []
        for start in range(0, max(len(samples), 1), self._rows_at_once):
            rows = samples[start : start + self._rows_at_once]
            rows = rows if rows.dtype == np.float32 else rows.astype(np.float64, copy=False)
            if not np.isfinite(rows).all():
                raise PumpdiagError("The model's input holds values that are not finite numbers.")
            for step in self._steps:
                rows = step(rows)
            answers.append(self._answer(rows))
        return np.concatenate(answers)


class Detector(Predictor):
    """Its `_answer` is a score, where higher is more normal."""

    def __init__(self, tree: Checked, shape: tuple[int, ...], width: int) -> None:
        super().__init__(tree, shape, width)
        if "offset" in tree:
            self.offset_ = tree.number("offset")

    def score_samples(self, X: ArrayLike) -> np.ndarray:
        return self._answers(X)


class _Chooser(Predictor):
    classes_: np.ndarray

    def predict(self, X: ArrayLike) -> np.ndarray:
        return self.classes_[self._answers(X).argmax(axis=1)]


class Classifier(_Chooser):
    """Its `_answer` is the probability of each of `classes_`."""

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        return self._answers(X)


class Scorer(_Chooser):
    """Its `_answer` is a score for each of `classes_`."""

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        scores = self._answers(X)
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores


def softmax(scores: np.ndarray) -> np.ndarray:
    odds = np.exp(scores - scores.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)
