"""A detector together with its limit."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from pumpdiag.models.pooled import PooledDetector

Positions = tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True)
class CalibratedDetector:
    members: list[PooledDetector]
    limit: float
    spread: float

    def anomaly_scores(self, X: np.ndarray) -> np.ndarray:
        """Above 0 is anomalous. The unit is the spread of healthy scores, so that folds can be pooled."""
        return (np.mean([member.scores(X) for member in self.members], axis=0) - self.limit) / self.spread


def calibrate(
    make: Callable[[], PooledDetector], healthy: np.ndarray, folds: Sequence[Positions], quantile: float
) -> CalibratedDetector:
    """Fit one member per fold, and take the limit from the windows that each did not see.

    The members are kept, since a refit on all windows would score on another scale than the limit's.
    With no folds, one model is fitted and keeps its own limit, as in paper 1.
    """
    if folds:
        members = [make().fit(healthy[train]) for train, _ in folds]
        scores = np.concatenate(
            [member.scores(healthy[test]) for member, (_, test) in zip(members, folds, strict=True)]
        )
        limit = None
    else:
        members = [make().fit(healthy)]
        scores, limit = members[0].scores(healthy), members[0].own_limit
    if limit is None:
        limit = float(np.quantile(scores, quantile, method="higher"))
    return CalibratedDetector(members, limit, float(scores.std()) or 1.0)
