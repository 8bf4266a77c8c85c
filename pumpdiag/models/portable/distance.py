"""Models that measure distances from means."""

import numpy as np

from pumpdiag.models.portable.checked import Checked
from pumpdiag.models.portable.predictors import Detector, Predictor
from pumpdiag.models.portable.views import FromOneClass, NearestClass


class Distance(Detector):
    def __init__(self, tree: Checked) -> None:
        self._mean = tree.array("mean", None)
        self._whitening = tree.array("whitening", len(self._mean), None)
        super().__init__(tree, self._mean.shape, self._whitening.shape[1])

    def _answer(self, rows: np.ndarray) -> np.ndarray:
        return -np.linalg.norm((rows - self._mean) @ self._whitening, axis=1)


def distance(tree: Checked) -> Predictor:
    scores = {"whitened": Distance, "from_one_class": FromOneClass, "nearest_class": NearestClass}
    return scores[tree.choice("score", scores) if "score" in tree else "whitened"](tree)
