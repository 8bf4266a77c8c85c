"""The report of an evaluation."""

from collections import Counter
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from pumpdiag.experiments.evaluation import Evaluation, Outcome
from pumpdiag.models.zoo import Role
from pumpdiag.monitoring.decisions import judge
from pumpdiag.reporting.figures import confusion_figure
from pumpdiag.reporting.preselection import SCORE_NAMES, gates_text, scope_findings
from pumpdiag.reporting.report import Report, data_summary, with_published
from pumpdiag.reporting.tables import Table, csv_text
from pumpdiag.validation.metrics import confusion

_TASKS = {"detector": "detection", "classifier": "diagnosis"}


def confusion_frame(truth: np.ndarray, predicted: np.ndarray, order: list[str]) -> pd.DataFrame:
    """Counts, with the classes in the dataset's order. A detector's answers are booleans."""
    if truth.dtype == bool:
        counts = confusion(truth, predicted, [False, True])
        return pd.DataFrame(counts, index=["healthy", "faulty"], columns=["not anomalous", "anomalous"])
    present = {*truth, *predicted}
    labels = [label for label in order if label in present]
    return pd.DataFrame(confusion(truth, predicted, labels), index=labels, columns=labels)


def _decisions_table(result: Evaluation, split: str) -> Table:
    rows = []
    for (label, scenario), windows in result.predictions.groupby(["label", "scenario"], sort=False):
        whole = judge(windows, result.fits.windows.healthy_label, result.fits.settings.rule)
        batches = result.decisions[(result.decisions["label"] == label) & (result.decisions["scenario"] == scenario)]
        wrong = (batches["decision"] == "act") & (batches["status"] != label)
        counts = Counter(batches["decision"].mask(wrong, "act on a wrong fault")).most_common()
        decisions = counts[0][0] if len(batches) == 1 else ", ".join(f"{count} {name}" for name, count in counts)
        rows.append(
            {"Class": label, "Trained on": "yes" if scenario == "known" else "no", "Windows": len(windows)}
            | {"ADR": whole["anomaly_rate"], "MPS": whole["status"], "P_MPS": whole["probability"]}
            | {"Decisions": decisions}
        )
    note = (
        "ADR is the share of anomalous windows, MPS the most probable status, and P_MPS its share of the votes. "
        "There is one decision per batch."
    )
    frame = pd.DataFrame(rows).dropna(axis=1, how="all")
    return Table("decisions", "Decisions by class", frame, result.fits.windows.dataset.name, [note], split)


def _decision_counts(result: Evaluation) -> dict[str, Any]:
    batches = result.decisions
    healthy = batches["label"] == result.fits.windows.healthy_label
    kinds = np.select([healthy, batches["scenario"] == "known"], ["healthy", "known_fault"], "hidden_fault")
    return {
        kind: {"batches": len(own)}
        | {decision: int((own["decision"] == decision).sum()) for decision in ("monitor", "act", "expert")}
        | {"act_on_wrong_fault": int(((own["decision"] == "act") & (own["status"] != own["label"])).sum())}
        for kind, own in batches.groupby(kinds)
    }


def _role_metrics(result: Evaluation, role: Role, outcome: Outcome) -> dict[str, Any]:
    fits, describe = result.fits, result.fits.splitter.describe
    metrics = outcome.scores | {
        "windows": len(outcome.truth),
        "split": describe(outcome.folds),
        "selection_split": describe([fold for ranking in outcome.rankings for fold in ranking.folds]),
        "chosen": [
            {
                "fold": number,
                "model": best.candidate.name,
                "passes_gates": best.passes,
                "validation": best.overall,
            }
            for number, best in enumerate((ranking.best for ranking in outcome.rankings), start=1)
        ],
    }
    if role == "detector":
        folds = [inner for fold in outcome.folds for inner in fits.limit_folds(fold.train)]
        metrics["limit_split"] = describe(folds) if folds else "none: each model's own limit, from its training data"
    return metrics


def _selection_findings(result: Evaluation, role: Role, outcome: Outcome) -> list[str]:
    chosen = Counter(ranking.best.candidate.name for ranking in outcome.rankings).most_common()
    total = len(outcome.rankings)
    names = ", ".join(f"{name} in {count} of {total} folds" if total > 1 else name for name, count in chosen)
    findings = [f"Chosen {role}: {names}."]
    if failed := sum(not ranking.best.passes for ranking in outcome.rankings):
        where = f" in {failed} of {total} folds" if total > 1 else ""
        gates = gates_text(role, result.fits.settings.selection)
        findings.append(f"No {role} passes the gates{where} ({gates}). The nearest was tested all the same.")
    return findings


def evaluation_report(result: Evaluation) -> Report:
    fits, windows = result.fits, result.fits.windows
    data = windows.dataset.name
    folds = next(iter(result.outcomes.values())).folds
    split = fits.splitter.describe(folds)
    about = {"description": split, "folds": len(folds), "shared_groups": fits.splitter.shared_groups(folds)}
    report = Report(metrics={"data": data_summary(windows), "split": about})
    report.findings = scope_findings(fits, list(result.outcomes))
    scores, chosen, notes = [], [], []
    for role, outcome in result.outcomes.items():
        task = _TASKS[role]
        report.metrics[task] = metrics = _role_metrics(result, role, outcome)
        report.findings += _selection_findings(result, role, outcome)
        report.failures += dict.fromkeys(failure for ranking in outcome.rankings for failure in ranking.failures)
        scores += [
            {"Task": task, "Score": SCORE_NAMES[name], "Value": value, "Split": split.partition(" (")[0]}
            for name, value in outcome.scores.items()
            if not np.isnan(value)
        ]
        metric = fits.settings.selection.metric
        chosen += [
            {"Task": task, "Fold": one["fold"], "Model": one["model"]}
            | {f"Validation {SCORE_NAMES[metric]}": one["validation"][metric]}
            | {"Gates": "passed" if one["passes_gates"] else "failed"}
            for one in metrics["chosen"]
        ]
        notes += [f"Detector limits: {metrics['limit_split']}."] if role == "detector" else []
        counts = confusion_frame(outcome.truth, outcome.predicted, windows.labels)
        name, title = (
            "confusion_matrix" + ("_detection" if role == "detector" else ""),
            f"Confusion matrix of {task}",
        )
        frame = counts.reset_index(names="True \\ predicted")
        report.tables.append(Table(name, title, frame, data, split=split, shown=False))
        report.figures[name] = partial(confusion_figure, {"": counts}, title, f"{data}; split {split}")
    selection = metrics["selection_split"]
    report.tables += [
        Table(
            "chosen_models",
            "Models chosen in each fold",
            pd.DataFrame(chosen),
            data,
            split=selection,
            shown=False,
        ),
        Table("scores", "Test scores", pd.DataFrame(scores), data, [f"Selection: {selection}.", *notes], split),
        _decisions_table(result, split),
    ]
    report.metrics["decisions"] = _decision_counts(result)
    if "hidden_fault" in report.metrics["decisions"]:
        report.findings.append("Classes that a fold was not trained on count in the decisions, not in the scores.")
    report.files = {
        "predictions.csv": csv_text(result.predictions),
        "decisions.csv": csv_text(result.decisions),
    }
    report.tables = with_published(report.tables, fits.settings)
    return report
