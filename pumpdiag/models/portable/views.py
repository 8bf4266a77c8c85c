"""Distances that are measured in several views of the features, each a set of columns, and then combined."""

import numpy as np

from pumpdiag.models.portable.checked import Checked
from pumpdiag.models.portable.predictors import Detector, Scorer


class _View:
    def __init__(self, tree: Checked, features: int) -> None:
        self.columns = tree.array("columns", None, dtype=np.intp)
        tree.require(((self.columns >= 0) & (self.columns < features)).all(), "columns", f"below {features}")
        self.scale = tree.array("scale", len(self.columns))
        tree.require((self.scale > 0).all(), "scale", "above zero")
        self.axes = tree.array("axes", len(self.columns), None, empty=True)
        self.weight = tree.number("weight", positive=True)
        self.reach = tree.number("reach", positive=True) if "reach" in tree else None

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        z = np.take(rows, self.columns, axis=1)
        z /= self.scale
        return z


class _Centre:
    """Takes off the mean, and what the shaft speed explains."""

    def __init__(self, tree: Checked) -> None:
        self.mean = tree.array("mean", None)
        self.speed = tree.integer("speed", 0, len(self.mean) - 1) if "speed" in tree else None
        self.slope = None if self.speed is None else tree.array("slope", len(self.mean))
        self.views = [_View(view, len(self.mean)) for view in tree.branches("views")]
        tree.require(self.views, "views", "one or more")

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        centred = rows - self.mean
        return centred if self.speed is None else centred - centred[:, self.speed, None] * self.slope


class FromOneClass(Detector):
    """Minus the logarithm of the distance. A view's `axes` hold what usual variation takes off its square."""

    def __init__(self, tree: Checked) -> None:
        self._centre = _Centre(tree)
        super().__init__(tree, self._centre.mean.shape, len(self._centre.mean))

    def _answer(self, rows: np.ndarray) -> np.ndarray:
        centred, total = self._centre(rows), np.full(len(rows), 1e-24)
        for view in self._centre.views:
            z = view(centred)
            total += np.square(view.weight * (np.vecdot(z, z) - np.square(z @ view.axes).sum(axis=1)))
        return -0.25 * np.log(total)


class NearestClass(Scorer):
    """A view's `axes` span its classes' `centres`, in units of the spread within a class."""

    def __init__(self, tree: Checked) -> None:
        self.classes_, self._centre = tree.labels("classes"), _Centre(tree)
        self._centres = [
            branch.array("centres", len(self.classes_), view.axes.shape[1], empty=True)
            for branch, view in zip(tree.branches("views"), self._centre.views, strict=True)
        ]
        super().__init__(tree, self._centre.mean.shape, max(centres.size for centres in self._centres))

    def _answer(self, rows: np.ndarray) -> np.ndarray:
        centred, scores = self._centre(rows), np.zeros((len(rows), len(self.classes_)))
        for view, centres in zip(self._centre.views, self._centres, strict=True):
            squares = np.square((view(centred) @ view.axes)[:, None] - centres).sum(axis=2)
            scores += view.weight * (np.exp(-squares / view.reach) if view.reach else -np.log1p(squares))
        return scores
