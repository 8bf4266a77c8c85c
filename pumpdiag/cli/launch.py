"""From a verb's arguments to its run. The numerical libraries load only once the settings are known to be sound."""

from argparse import Namespace
from collections.abc import Callable
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

from omegaconf import OmegaConf

from pumpdiag.cli.configs import Command, Composer, Overrides, parse_overrides
from pumpdiag.core.errors import PumpdiagError
from pumpdiag.core.settings import RunSettings, Settings


def _sweep_defaults(overrides: Overrides, composer: Composer) -> dict[str, Any]:
    """What `sweep` assumes where the command line is silent."""
    if composer.name != "base":
        return {}
    given = overrides.values
    defaults: dict[str, Any] = {} if given.get("experiment") else {"dataset": "centrifugal"}
    varied = overrides.axes.keys() - {"seed"}
    if "sweep" in given:
        return defaults
    if not (varied or "sweep.model" in given):
        own = given.get("experiment") and composer.config({"experiment": given["experiment"]}).get("sweep")
        return defaults if own else defaults | {"sweep": "kernel_scales"}
    keys = [*overrides.axes, *given]
    named = [key.split(".")[1] for key in keys if key.startswith("models.")]
    on_features = ["svm"] if any(key.partition(".")[0] == "features" for key in keys) else []
    return defaults | {"sweep": "custom", "sweep.model": [*named, *on_features, "ms_cnn"][0]}


def _check_names(settings: RunSettings) -> None:
    """Of models and of files. The verbs would find the same mistakes, but seconds later."""
    paths = {key: getattr(settings, key, None) for key in ("model", "input", "labels")}
    if isinstance(settings, Settings):
        paths["dataset.path"] = settings.dataset.path
        for model in (*settings.zoo.models, *settings.zoo.add, *([settings.sweep.model] if settings.sweep else [])):
            settings.spec_of(model)
    for key, path in paths.items():
        if path and not Path(path).expanduser().exists():
            raise PumpdiagError(f"{key}: there is no file or folder {path}.")


def prepare(verb: str, root: str, options: Namespace) -> Callable[[], int]:
    """The work, which gives the exit status."""
    composer = Composer(options.config_dir, options.config_name, root)
    overrides = parse_overrides(options.overrides)
    if verb == "sweep":
        overrides.values = _sweep_defaults(overrides, composer) | overrides.values
    elif overrides.axes:
        key = next(iter(overrides.axes))
        raise PumpdiagError(f"{key} has several values. Use `pumpdiag sweep` to try each, or {key}=[a,b] for a list.")
    if options.cfg:
        config = OmegaConf.create(composer.config(overrides.values, overrides.for_hydra))
        part = OmegaConf.select(config, options.package or "")
        print(OmegaConf.to_yaml(part).rstrip() if OmegaConf.is_config(part) else part)
        return lambda: 0
    command = Command(composer, overrides, getattr(options, "quick", False))
    if verb == "paper":  # its overrides may be of keys that only an experiment brings
        _check_names(composer.settings(overrides.values | {"experiment": "paper1"}, overrides.for_hydra))
    else:
        _check_names(command.settings)
    return partial(import_module(f"pumpdiag.cli.verbs.{verb}").run, command)
