"""Paper 1's Algorithm 1: act only where the detector and the classifier agree."""

from typing import Literal

import numpy as np
import pandas as pd

from pumpdiag.core.settings import RuleSettings

Decision = Literal["monitor", "act", "expert"]


def decide(anomaly_rate: float | None, healthy: bool | None, probability: float | None, rule: RuleSettings) -> Decision:
    """`healthy` says whether the most probable status is the healthy one. None marks a missing model."""
    abnormal = anomaly_rate is None or anomaly_rate >= rule.anomaly_rate
    if not abnormal and healthy is not False:
        return "monitor"
    if abnormal and healthy is False and probability is not None and probability >= rule.probability:
        return "act"
    return "expert"


def most_probable(predicted: np.ndarray, healthy_label: str) -> tuple[str, float]:
    """The status with the most votes, and its share of them. A fault wins a tie with the healthy class."""
    labels, votes = np.unique(predicted, return_counts=True)
    best = np.lexsort((labels == healthy_label, -votes))[0]
    return str(labels[best]), float(votes[best] / len(predicted))


def judge(windows: pd.DataFrame, healthy_label: str, rule: RuleSettings) -> dict[str, object]:
    """One decision for the windows, from their `anomalous` and `predicted` columns. Either may be empty."""
    rate = float(windows["anomalous"].mean()) if windows["anomalous"].notna().all() else None
    status, probability = None, None
    if windows["predicted"].notna().all():
        status, probability = most_probable(windows["predicted"].to_numpy(str), healthy_label)
    decision = decide(rate, None if status is None else status == healthy_label, probability, rule)
    return {"anomaly_rate": rate, "status": status, "probability": probability, "decision": decision}


def decide_batches(
    predictions: pd.DataFrame, batch: np.ndarray, healthy_label: str, rule: RuleSettings
) -> pd.DataFrame:
    """One row for each value of `batch`."""
    rows = []
    for _, windows in predictions.groupby(batch, sort=False):
        first = windows.iloc[0]
        about = {"path": first["path"], "start": first["start"], "windows": len(windows)}
        rows.append(about | dict(first[["label", "scenario"]]) | judge(windows, healthy_label, rule))
    return pd.DataFrame(rows)
