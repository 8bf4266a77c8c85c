"""Fitted models as plain arrays, and a closed list of families that predict from them with numpy alone.

An estimator of pumpdiag's own joins by a method `portable()` that gives a family's tree. docs/model-file.md
describes the trees.
"""

from collections.abc import Callable
from typing import Any

from pumpdiag.models.portable.checked import Checked
from pumpdiag.models.portable.distance import distance
from pumpdiag.models.portable.kernel import kernel
from pumpdiag.models.portable.linear import linear
from pumpdiag.models.portable.networks import Network
from pumpdiag.models.portable.predictors import Predictor
from pumpdiag.models.portable.trees import trees

__all__ = ["FAMILIES", "Checked", "Predictor", "export", "restore", "why_not_portable"]

FAMILIES: dict[str, Callable[[Checked], Predictor]] = {
    "linear": linear,
    "kernel": kernel,
    "trees": trees,
    "distance": distance,
    "networks": Network,
}


def restore(tree: Any) -> Any:
    """A predictor with the attributes that `pooled` looks for on the original, and no others."""
    checked = Checked(tree)
    return FAMILIES[checked.choice("family", FAMILIES)](checked)


def export(estimator: Any) -> dict[str, Any]:
    """The tree of a fitted estimator."""
    from pumpdiag.models.portable import exporters  # imports scikit-learn, which predicting does without

    tree = exporters.export(estimator)
    restore(tree)  # a model that cannot be loaded should fail now, not on the day it is needed
    return tree


def why_not_portable(estimator: Any) -> str | None:
    """Why `export` will refuse this estimator, which need not be fitted yet."""
    from pumpdiag.models.portable import exporters

    return exporters.why_not_portable(estimator)
