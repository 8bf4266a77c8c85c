"""Detectors that measure the distance from a mean."""

import numpy as np

from pumpdiag.models.portable.checked import Checked
from pumpdiag.models.portable.predictors import Detector


class Distance(Detector):
    def __init__(self, tree: Checked) -> None:
        self._mean = tree.array("mean", None)
        self._whitening = tree.array("whitening", len(self._mean), None)
        super().__init__(tree, self._mean.shape, self._whitening.shape[1])

    def _answer(self, rows: np.ndarray) -> np.ndarray:
        return -np.linalg.norm((rows - self._mean) @ self._whitening, axis=1)
