"""The whole framework on windows that it has not seen: preselect, fit, test and decide."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from pumpdiag.core.errors import PumpdiagError
from pumpdiag.core.settings import Settings
from pumpdiag.experiments.fits import Answers, Fits
from pumpdiag.experiments.preselection import Ranking, rank, usable_roles
from pumpdiag.experiments.workspace import Workspace
from pumpdiag.jobs.runner import Failure
from pumpdiag.models.zoo import Role
from pumpdiag.monitoring.decisions import decide_batches
from pumpdiag.validation.metrics import area_under_roc
from pumpdiag.validation.protocols import Round, evaluation_rounds
from pumpdiag.validation.splits import Fold


@dataclass(frozen=True)
class Outcome:
    """One role over all rounds, on its test windows of known classes."""

    rankings: list[Ranking]  # one per round
    folds: list[Fold]
    truth: np.ndarray
    predicted: np.ndarray
    scores: dict[str, float]


@dataclass(frozen=True)
class Evaluation:
    fits: Fits
    outcomes: dict[Role, Outcome]
    predictions: pd.DataFrame
    decisions: pd.DataFrame


def _asked(round_: Round, role: Role) -> np.ndarray:
    return np.unique(np.concatenate([round_.plans[role].final.test, round_.known, round_.hidden]))


def _frame(windows: np.ndarray, answers: Answers) -> pd.DataFrame:
    if answers.anomaly_scores is None:
        return pd.DataFrame({"predicted": answers.predicted}, index=windows)
    return pd.DataFrame({"anomaly_score": answers.anomaly_scores, "anomalous": answers.predicted}, index=windows)


def _test(fits: Fits, rounds: list[Round], rankings: dict[Role, list[Ranking]]) -> dict[Role, pd.DataFrame]:
    """Fit each round's chosen models, and collect their answers by window."""
    jobs = {
        role: [
            fits.job(ranking.best.candidate, round_.plans[role].final.train, _asked(round_, role))
            for round_, ranking in zip(rounds, own, strict=True)
        ]
        for role, own in rankings.items()
    }
    results = fits.workspace.runner.run([job for own in jobs.values() for job in own], "Testing the chosen models")
    if reasons := {result.reason for result in results.values() if isinstance(result, Failure)}:
        raise PumpdiagError("\n  ".join(["A chosen model failed on its whole training set:", *sorted(reasons)]))
    return {
        role: pd.concat(_frame(_asked(round_, role), results[job.key]) for round_, job in zip(rounds, own, strict=True))
        for role, own in jobs.items()
    }


def _outcome(fits: Fits, role: Role, rounds: list[Round], rankings: list[Ranking], answers: pd.DataFrame) -> Outcome:
    folds = [round_.plans[role].final for round_ in rounds]
    tested = np.concatenate([fold.test for fold in folds])
    truth, own = fits.truth(role, tested), answers.loc[tested]
    predicted = own["anomalous"].to_numpy(bool) if role == "detector" else own["predicted"].to_numpy(str)
    scores = fits.scores(role, tested, predicted)
    if role == "detector":
        scores["roc_auc"] = area_under_roc(truth, own["anomaly_score"].to_numpy())
        if not truth.any():  # never raising the alarm would look perfect
            scores |= {"balanced_accuracy": np.nan, "accuracy": np.nan}
    return Outcome(rankings, folds, truth, predicted, scores)


def _predictions(fits: Fits, rounds: list[Round], answers: dict[Role, pd.DataFrame]) -> pd.DataFrame:
    places = pd.concat(
        pd.DataFrame({"fold": number, "scenario": scenario}, index=windows)
        for number, round_ in enumerate(rounds, start=1)
        for scenario, windows in (("known", round_.known), ("hidden_fault", round_.hidden))
    )
    table = places.sort_index().join([fits.windows.table(), *answers.values()])
    columns = ["path", "start", "fold", "label", "predicted", "anomaly_score", "anomalous", "scenario"]
    return table.reindex(columns=columns).astype({"anomalous": "Int8", "start": int, "fold": int})


def _batches(fits: Fits, predictions: pd.DataFrame) -> np.ndarray:
    """A batch is a stretch of one recording, judged by one round's models."""
    seconds = predictions["start"].to_numpy() / fits.windows.sample_rate_hz
    stretch = seconds // (fits.settings.batch_seconds or np.inf)
    parts = [fits.windows.recording[predictions.index], predictions["fold"], stretch]
    return np.unique(np.column_stack(parts), axis=0, return_inverse=True)[1].ravel()


def evaluate(settings: Settings, workspace: Workspace) -> Evaluation:
    fits = Fits(settings, workspace)
    rounds = evaluation_rounds(fits.splitter)
    roles = usable_roles(fits, list(rounds[0].plans))
    ranked = rank(fits, [(role, round_.plans[role].validation) for role in roles for round_ in rounds])
    rankings = {role: [ranking for ranking in ranked if ranking.role == role] for role in roles}
    answers = _test(fits, rounds, rankings)
    outcomes = {role: _outcome(fits, role, rounds, rankings[role], answers[role]) for role in roles}
    predictions = _predictions(fits, rounds, answers)
    decisions = decide_batches(predictions, _batches(fits, predictions), fits.windows.healthy_label, settings.rule)
    return Evaluation(fits, outcomes, predictions, decisions)
