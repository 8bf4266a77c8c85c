"""Detectors and classifiers, as scikit-learn estimators. The networks are in pumpdiag.models.networks."""

from pumpdiag.models.detectors import AKPCA, OCSVM, Mahalanobis
from pumpdiag.models.svm import LinearSVM
from pumpdiag.models.views import ViewDiscriminant, ViewDistance

__all__ = ["AKPCA", "OCSVM", "LinearSVM", "Mahalanobis", "ViewDiscriminant", "ViewDistance"]
