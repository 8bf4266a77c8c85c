"""The fit of one candidate on one fold, as a job that carries its data."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from pumpdiag.core.hashing import digest
from pumpdiag.core.settings import Settings
from pumpdiag.experiments.workspace import Workspace
from pumpdiag.jobs.runner import Job
from pumpdiag.models.pooled import PooledClassifier, PooledDetector
from pumpdiag.models.zoo import Candidate, Role
from pumpdiag.validation.calibration import CalibratedDetector, Positions, calibrate
from pumpdiag.validation.metrics import detection_scores, diagnosis_scores
from pumpdiag.validation.splits import Fold, Splitter

Model = CalibratedDetector | PooledClassifier


@dataclass(frozen=True)
class Answers:
    """A model's answers for some windows. A detector's `predicted` says whether each is anomalous."""

    predicted: np.ndarray
    anomaly_scores: np.ndarray | None = None
    probabilities: np.ndarray | None = None
    model: Any = None  # where it was asked to be kept


def answer(model: Model, X: np.ndarray, keep: bool = False) -> Answers:
    kept = model if keep else None
    if isinstance(model, CalibratedDetector):
        scores = model.anomaly_scores(X)
        return Answers(scores > 0, anomaly_scores=scores, model=kept)
    predicted, probabilities = model.predict(X)
    return Answers(predicted, probabilities=probabilities, model=kept)


def _fit_detector(
    make: Callable[[], PooledDetector], healthy: np.ndarray, folds: list[Positions], quantile: float,
    test: np.ndarray, keep: bool,
) -> Answers:  # fmt: skip
    return answer(calibrate(make, healthy, folds, quantile), test, keep)


def _fit_classifier(
    model: PooledClassifier,
    X: np.ndarray,
    y: np.ndarray,
    test: np.ndarray,
    watched: np.ndarray | None,
    keep: bool,
) -> Answers:
    return answer(model.fit(X, y, None if watched is None else (test, watched)), test, keep)


class Fits:
    """Makes the jobs for one dataset and split."""

    def __init__(self, settings: Settings, workspace: Workspace) -> None:
        self.settings, self.workspace = settings, workspace
        self.windows = workspace.windows(settings)
        self.splitter = Splitter(self.windows, settings.split, settings.seed)
        self._limit_folds: dict[str, list[Fold]] = {}

    def truth(self, role: Role, windows: np.ndarray) -> np.ndarray:
        return ~self.windows.healthy[windows] if role == "detector" else self.windows.label[windows]

    def scores(self, role: Role, windows: np.ndarray, predicted: np.ndarray) -> dict[str, float]:
        return (detection_scores if role == "detector" else diagnosis_scores)(self.truth(role, windows), predicted)

    def limit_folds(self, train: np.ndarray) -> list[Fold]:
        """How the healthy training windows are divided to set a limit. Empty where models keep their own."""
        if self.settings.limit.source == "model":
            return []
        healthy = train[self.windows.healthy[train]]
        if (key := digest(healthy)) not in self._limit_folds:
            self._limit_folds[key] = self.splitter.folds(healthy, self.settings.limit.folds)
            if any(len(fold.train) < 2 for fold in self._limit_folds[key]):
                raise self.splitter.too_few(healthy[0])
        return self._limit_folds[key]

    def job(
        self,
        candidate: Candidate,
        train: np.ndarray,
        test: np.ndarray,
        *,
        seed: int | None = None,
        keep: bool = False,
        epochs: int | None = None,
        after: Job | None = None,
    ) -> Job:
        """With `keep`, the answers hold the model, and a network draws its learning curve on `test`.

        A network trains up to `epochs`, going on from the one that `after` kept.
        """
        inputs, labels = self.workspace.inputs(self.windows, candidate), self.windows.label
        seed = self.settings.seed if seed is None else seed
        epochs = epochs or candidate.epochs
        recipe = (candidate.key, self.windows.key, test, seed, keep, epochs)

        if candidate.role == "detector":
            healthy, quantile = train[self.windows.healthy[train]], self.settings.limit.quantile
            folds = [
                (np.searchsorted(healthy, fold.train), np.searchsorted(healthy, fold.test))
                for fold in self.limit_folds(train)
            ]
            make = partial(PooledDetector, candidate.estimator(), candidate.standardize, seed)
            return Job(
                digest(recipe, healthy, folds, quantile),
                lambda _: partial(_fit_detector, make, inputs[healthy], folds, quantile, inputs[test], keep),
            )

        def prepare(earlier: Answers | None) -> Callable[[], Answers]:
            if earlier:
                model = deepcopy(earlier.model)
            else:
                model = PooledClassifier(candidate.estimator(), candidate.standardize, seed)
            if epochs:
                model.estimator.set_params(epochs=epochs, warm_start=True)
            watched = labels[test] if keep and epochs else None
            return partial(_fit_classifier, model, inputs[train], labels[train], inputs[test], watched, keep)

        return Job(digest(recipe, train), prepare, after)
