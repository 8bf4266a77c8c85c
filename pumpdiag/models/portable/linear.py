"""Linear classifiers: a score per class, or one score in favour of the second of two classes."""

import numpy as np
from numpy.typing import ArrayLike

from pumpdiag.models.portable.checked import Checked
from pumpdiag.models.portable.predictors import Scorer, softmax


class Linear(Scorer):
    def __init__(self, tree: Checked) -> None:
        self.classes_ = tree.labels("classes")
        self._coef = tree.array("coef", None, None)
        self._intercept = tree.array("intercept", len(self._coef))
        self._two_sided = (len(self._coef), len(self.classes_)) == (1, 2)
        tree.require(self._two_sided or len(self._coef) == len(self.classes_), "coef", "a row for each class")
        super().__init__(tree, self._coef.shape[1:], len(self.classes_))

    def _answer(self, rows: np.ndarray) -> np.ndarray:
        scores = rows @ self._coef.T + self._intercept
        return np.column_stack([np.zeros(len(rows)), scores]) if self._two_sided else scores


class Softmax(Linear):
    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        return softmax(self._answers(X))


class OneVsRest(Linear):
    """Each class's logistic function, scaled so that they sum to 1."""

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        scores = self._answers(X)
        return softmax(scores if self._two_sided else -np.logaddexp(0, -scores))


def linear(tree: Checked) -> Linear:
    links = {"none": Linear, "softmax": Softmax, "one_vs_rest": OneVsRest}
    return links[tree.choice("link", links)](tree)
