"""Paper 1's preselection: rank the candidates by validation, and hold the best to the gates."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pumpdiag.core.errors import PumpdiagError
from pumpdiag.core.settings import SelectionSettings, Settings
from pumpdiag.experiments.fits import Fits
from pumpdiag.experiments.workspace import Workspace
from pumpdiag.jobs.runner import Failure
from pumpdiag.models.zoo import Candidate, Role, candidates
from pumpdiag.validation.protocols import selection_folds
from pumpdiag.validation.splits import Fold


@dataclass(frozen=True)
class Standing:
    candidate: Candidate
    per_fold: list[dict[str, float]]
    overall: dict[str, float]  # over the folds' windows together, since one fold may lack some classes
    passes: bool


@dataclass(frozen=True)
class Ranking:
    role: Role
    folds: list[Fold]
    standings: list[Standing]  # in the zoo's order
    failures: list[str]
    best: Standing  # of those that pass the gates, or of all where none does


@dataclass(frozen=True)
class Preselection:
    fits: Fits
    rankings: list[Ranking]


def passes_gates(scores: dict[str, float], gates: SelectionSettings) -> bool:
    misses_too_many = scores.get("false_negative_rate", 0) > gates.max_false_negative_rate
    return scores[gates.metric] > gates.min_score and not misses_too_many


def _best(standings: list[Standing], metric: str) -> Standing:
    """Ties go to the zoo's order."""

    def merit(standing: Standing) -> tuple[bool, float]:
        # With no faults to miss, the fewest alarms would choose the blindest detector.
        untested = np.isnan(standing.overall.get("false_negative_rate", 0)) and standing.passes
        return standing.passes, 1.0 if untested else round(standing.overall[metric], 9)

    return max(standings, key=merit)


def rank(fits: Fits, contests: Sequence[tuple[Role, list[Fold]]]) -> list[Ranking]:
    """One ranking for each contest. All their fits run as one batch."""
    zoo = candidates(fits.settings, len(fits.windows.channels))
    entries = [
        [(item, [fits.job(item, fold.train, fold.test) for fold in folds]) for item in zoo if item.role == role]
        for role, folds in contests
    ]
    jobs = [job for contest in entries for _, own in contest for job in own]
    results = fits.workspace.runner.run(jobs, "Validating candidates")

    rankings = []
    for (role, folds), contest in zip(contests, entries, strict=True):
        standings, failures = [], []
        for item, own in contest:
            answers = [results[job.key] for job in own]
            if reasons := dict.fromkeys(one.reason for one in answers if isinstance(one, Failure)):
                failures += [f"{item.name}: {reason}" for reason in reasons]
                continue
            per_fold = [fits.scores(role, fold.test, one.predicted) for fold, one in zip(folds, answers, strict=True)]
            tested = np.concatenate([fold.test for fold in folds])
            overall = fits.scores(role, tested, np.concatenate([one.predicted for one in answers]))
            standings.append(Standing(item, per_fold, overall, passes_gates(overall, fits.settings.selection)))
        if not standings:
            raise PumpdiagError("\n  ".join([f"Every {role} failed:", *failures]))
        rankings.append(Ranking(role, folds, standings, failures, _best(standings, fits.settings.selection.metric)))
    return rankings


def usable_roles(fits: Fits, allowed: Sequence[Role]) -> list[Role]:
    """Those that both the data and the zoo have."""
    offered = {item.role for item in candidates(fits.settings, len(fits.windows.channels))}
    if not offered.intersection(allowed):
        raise PumpdiagError(f"This data needs a {' or a '.join(allowed)}, and zoo.models has none.")
    return [role for role in allowed if role in offered]


def preselect(settings: Settings, workspace: Workspace) -> Preselection:
    fits = Fits(settings, workspace)
    folds = selection_folds(fits.splitter)
    return Preselection(fits, rank(fits, [(role, folds[role]) for role in usable_roles(fits, list(folds))]))
