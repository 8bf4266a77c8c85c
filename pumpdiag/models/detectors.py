"""Anomaly detectors. As in scikit-learn, a higher `score_samples` is more normal, and `offset_` is the limit."""

from typing import Annotated, Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field, PositiveFloat, PositiveInt
from scipy.linalg import cholesky, eigh, solve_triangular
from scipy.sparse.linalg import eigsh
from sklearn.base import BaseEstimator, OutlierMixin
from sklearn.covariance import ledoit_wolf
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.svm import OneClassSVM
from sklearn.utils.validation import check_is_fitted, validate_data

from pumpdiag.core.checks import check_parameters

Quantile = Annotated[float, Field(gt=0, le=1)]
_ROWS_AT_ONCE = 2048
_LARGEST_DENSE_PROBLEM = 300  # beyond this, iterating for a few eigenvectors is quicker


class BaseDetector(OutlierMixin, BaseEstimator):
    quick = True
    offset_: float

    def _fit(self, X: np.ndarray) -> float:
        """Fit, and give the model's own limit."""
        raise NotImplementedError

    def _score(self, X: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def fit(self, X: ArrayLike, y: Any = None) -> Self:
        check_parameters(self)
        self.offset_ = float(self._fit(validate_data(self, X, dtype=np.float64, ensure_min_samples=2)))
        return self

    def score_samples(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        rows = validate_data(self, X, dtype=np.float64, reset=False)
        return np.concatenate([self._score(rows[i : i + _ROWS_AT_ONCE]) for i in range(0, len(rows), _ROWS_AT_ONCE)])

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        return self.score_samples(X) - self.offset_

    def predict(self, X: ArrayLike) -> np.ndarray:
        return np.where(self.decision_function(X) < 0, -1, 1)


def _thinned(X: np.ndarray, most: int, seed: int | None) -> np.ndarray:
    """Kernel methods grow with the square of the samples."""
    return X if len(X) <= most else X[np.sort(np.random.default_rng(seed).choice(len(X), most, replace=False))]


class AKPCA(BaseDetector):
    """Kernel PCA, scored by the squared prediction error (SPE) of paper 1's equation 6.

    `gamma` defaults to 1 / features.
    """

    def __init__(
        self,
        n_components: PositiveInt = 10,
        kernel: Literal["rbf", "linear"] = "rbf",
        gamma: PositiveFloat | None = None,
        quantile: Quantile = 0.95,
        max_samples: Annotated[int, Field(ge=2)] = 2000,
        random_state: int | None = None,
    ) -> None:
        self.n_components = n_components
        self.kernel = kernel
        self.gamma = gamma
        self.quantile = quantile
        self.max_samples = max_samples
        self.random_state = random_state

    def _kernel(self, X: np.ndarray) -> np.ndarray:
        return pairwise_kernels(X, self.samples_, self.kernel, filter_params=True, gamma=self.gamma)

    def _fit(self, X: np.ndarray) -> float:
        self.samples_ = _thinned(X, self.max_samples, self.random_state)
        gram = self._kernel(self.samples_)
        self.kernel_means_ = gram.mean(axis=0)
        centred = gram - self.kernel_means_ - self.kernel_means_[:, None] + self.kernel_means_.mean()
        size = len(gram)
        count = min(self.n_components, size - 1)
        if size <= max(_LARGEST_DENSE_PROBLEM, 10 * count) or not centred.any():
            values, vectors = eigh(centred, subset_by_index=(size - count, size - 1))
        else:
            values, vectors = eigsh(centred, count, v0=np.random.default_rng(0).standard_normal(size), tol=1e-10)
        useful = values > 1e-10 * max(values.max(), 1e-10)
        self.projection_ = vectors[:, useful] / np.sqrt(values[useful])
        return np.quantile(-self._error(self.samples_, gram), 1 - self.quantile)

    def _error(self, X: np.ndarray, gram: np.ndarray) -> np.ndarray:
        own = 1 if self.kernel == "rbf" else (X**2).sum(axis=1)
        # The projection's columns sum to zero, so only the training means need taking off.
        components = (gram - self.kernel_means_) @ self.projection_
        return own - 2 * gram.mean(axis=1) + self.kernel_means_.mean() - (components**2).sum(axis=1)

    def _score(self, X: np.ndarray) -> np.ndarray:
        return -self._error(X, self._kernel(X))


class OCSVM(BaseDetector):
    """A one-class SVM with an RBF kernel. Its weights sum to 1, so scores do not grow with the training set."""

    def __init__(
        self,
        nu: Quantile = 0.05,
        gamma: PositiveFloat | None = None,
        max_samples: Annotated[int, Field(ge=2)] = 10_000,
        random_state: int | None = None,
    ) -> None:
        self.nu = nu
        self.gamma = gamma
        self.max_samples = max_samples
        self.random_state = random_state

    def _fit(self, X: np.ndarray) -> float:
        svm = OneClassSVM(nu=self.nu, gamma=self.gamma or "auto").fit(_thinned(X, self.max_samples, self.random_state))
        total = svm.dual_coef_.sum()
        self.support_vectors_, self.weights_ = svm.support_vectors_, svm.dual_coef_[0] / total
        return svm.offset_[0] / total

    def _score(self, X: np.ndarray) -> np.ndarray:
        return pairwise_kernels(X, self.support_vectors_, "rbf", gamma=self.gamma) @ self.weights_


class Mahalanobis(BaseDetector):
    """The distance from the healthy mean, with a Ledoit-Wolf covariance. Unlike a kernel, it never saturates."""

    def __init__(self, quantile: Quantile = 0.95) -> None:
        self.quantile = quantile

    def _fit(self, X: np.ndarray) -> float:
        self.mean_ = X.mean(axis=0)
        covariance, _ = ledoit_wolf(X)
        ridge = 1e-6 * (covariance.diagonal().mean() or 1)  # two samples give no shrinkage at all
        self.cholesky_ = cholesky(covariance + ridge * np.eye(len(covariance)), lower=True)
        return np.quantile(self._score(X), 1 - self.quantile)

    def _score(self, X: np.ndarray) -> np.ndarray:
        return -np.linalg.norm(solve_triangular(self.cholesky_, (X - self.mean_).T, lower=True), axis=0)
