"""Each verb: check everything, claim the folder, do the work, write and show the report."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from pumpdiag.cli.configs import Composer, Overrides
from pumpdiag.cli.grids import check_effect, grid_points, with_grid
from pumpdiag.cli.run_folder import RunFolder, new_folder
from pumpdiag.cli.terminal import TerminalProgress, show
from pumpdiag.core.errors import PumpdiagError
from pumpdiag.core.files import write_text
from pumpdiag.core.hashing import code_digest, digest
from pumpdiag.core.settings import Settings
from pumpdiag.experiments.evaluation import evaluate
from pumpdiag.experiments.preselection import preselect
from pumpdiag.experiments.sweeps import sweep
from pumpdiag.experiments.trials import Point
from pumpdiag.experiments.workspace import Workspace
from pumpdiag.models.zoo import role_of, zoo_models
from pumpdiag.reporting.evaluation import evaluation_report
from pumpdiag.reporting.papers import paper1_report, paper2_report, papers_report
from pumpdiag.reporting.preselection import preselection_report
from pumpdiag.reporting.report import Report, config_text
from pumpdiag.reporting.sweeps import sweep_report

_PAPER2_SWEEPS = (
    "epochs",
    "kernel_scales",
    "activation",
    "kernel_size",
    "batch_size",
    "optimizer",
    "depth",
    "points",
)
_MOST_NOTES = 8


def _check_zoo(settings: Settings, overrides: Overrides) -> None:
    models = zoo_models(settings)
    for model in models:
        role_of(model, settings)
    for key in overrides.values:
        if key.startswith("models.") and (model := key.split(".")[1]) not in models:
            raise PumpdiagError(f"{key} has no effect, since the zoo has no {model}. Add zoo.add={model}.")
    if settings.device not in ("auto", "cpu") and not settings.cluster:
        from pumpdiag.models.networks.training import resolve_device

        resolve_device(settings.device)


def _introduce(settings: Settings, workspace: Workspace) -> None:
    windows, say = workspace.windows(settings), workspace.progress.say
    say(
        f"Data: {windows.dataset.name}. {len(windows.recordings)} recordings of {len(windows.labels)} class(es), "
        f"{len(windows.channels)} channel(s) at {windows.sample_rate_hz:g} Hz. {len(windows)} windows of "
        f"{windows.length} samples, a resolution of {windows.sample_rate_hz / windows.length:.3g} Hz."
    )
    notes = windows.dataset.notes
    for note in notes[:_MOST_NOTES]:
        say(f"Note: {note}")
    if len(notes) > _MOST_NOTES:
        say(f"{len(notes) - _MOST_NOTES} more notes will be in metrics.json.")


def _identity(runs: Sequence[Settings], points: Sequence[Point], workspace: Workspace) -> str:
    def about(settings: Settings) -> object:
        recordings = workspace.dataset(settings).recordings
        return settings.identity(), [(item.key, item.sample_rate_hz, dict(item.columns)) for item in recordings]

    trials = [(digest(about(point.settings)), list(point.seeds)) for point in points]
    return digest(code_digest(), list(map(about, runs)), trials)


def _run(
    verb: str,
    runs: Sequence[Settings],
    points: Sequence[Point],
    workspace: Workspace,
    work: Callable[[], Report],
) -> Report:
    for settings in runs:
        if settings.split.by:
            workspace.windows(settings).column(settings.split.by)
        _introduce(settings, workspace)
    chosen = runs[0].output_dir
    path = Path(chosen).expanduser() if chosen else new_folder(verb)
    folder = RunFolder(path, digest(verb, _identity(runs, points, workspace)))
    folder.claim()
    if len(runs) == 1:
        write_text(path / "config.yaml", config_text(runs[0]))
    report = work()
    folder.claim(has_results=True)
    report.write(path)
    if "best.yaml" in report.files:
        report.findings.append(f"To evaluate the winner: pumpdiag evaluate --config-name {path / 'best.yaml'}")
    report.findings.append(f"Results are in {path}")
    show(report)
    return report


def _paper_folder(settings: Settings, quick: bool) -> str:
    """Each size and each dataset has its own, so that none is in another's way."""
    names = ["quick"] if quick else []
    if settings.dataset.path:
        path = Path(settings.dataset.path).expanduser().resolve()
        stem = path.parent.name if path.stem == "manifest" else path.stem
        names.insert(0, f"{re.sub(r'[^A-Za-z0-9_.]+', '-', stem)}-{digest(str(path))[:6]}")
    return str(Path("outputs/paper", "-".join(names)))


def _papers(composer: Composer, overrides: Overrides, quick: bool) -> Report:
    if given := {"experiment", "sweep"} & overrides.values.keys():
        raise PumpdiagError(f"paper runs both papers in full, and takes no {given.pop()}.")

    def choosing(experiment: str, **groups: str) -> Overrides:
        return replace(overrides, values=overrides.values | groups | {"experiment": experiment + "_quick" * quick})

    first, second = (composer.settings(choosing(name).values, overrides.for_hydra) for name in ("paper1", "paper2"))
    first = first.model_copy(update={"output_dir": first.output_dir or _paper_folder(first, quick)})
    _check_zoo(first, Overrides())
    with Workspace(first, TerminalProgress()) as workspace:
        points = []
        for name in _PAPER2_SWEEPS:
            own = choosing("paper2", sweep=name)
            settings = with_grid(composer.settings(own.values, own.for_hydra), own)
            points += grid_points(composer, own, settings, workspace)

        def work() -> Report:
            paper1 = paper1_report(preselect(first, workspace), evaluate(first, workspace))
            paper2 = paper2_report(sweep(points, workspace), second)
            return papers_report({"paper1": (paper1, first), "paper2": (paper2, second)})

        return _run("paper", [first, second], points, workspace, work)


def run_verb(verb: str, composer: Composer, overrides: Overrides, quick: bool = False) -> Report:
    if verb == "paper":
        return _papers(composer, overrides, quick)
    settings = composer.settings(overrides.values, overrides.for_hydra)
    _check_zoo(settings, Overrides() if verb == "sweep" else overrides)
    with Workspace(settings, TerminalProgress()) as workspace:
        points = []
        if verb == "sweep":
            settings = with_grid(settings, overrides)
            points = grid_points(composer, overrides, settings, workspace)
            check_effect([*overrides.values, *points[0].values], points)
        work = {
            "preselect": lambda: preselection_report(preselect(settings, workspace)),
            "evaluate": lambda: evaluation_report(evaluate(settings, workspace)),
            "sweep": lambda: sweep_report(sweep(points, workspace), settings),
        }
        return _run(verb, [settings], points, workspace, work[verb])
