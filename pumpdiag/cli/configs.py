"""From the command line and YAML to typed settings. Hydra goes no further than this."""

import copy
import re
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from typing import Any

from hydra import compose, initialize_config_module
from hydra.core.config_store import ConfigStore
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override
from hydra.errors import HydraException
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException
from pydantic import ValidationError
from yaml import YAMLError

from pumpdiag.cli.config_files import GROUPS, ConfigFiles
from pumpdiag.core.checks import explain
from pumpdiag.core.errors import PumpdiagError, suggest
from pumpdiag.core.online_settings import MonitorSettings, UpdateSettings
from pumpdiag.core.settings import RunSettings, Settings

MOST_TRIALS = 2000
_OPEN_SECTIONS = (
    "dataset.exclude.",
    "features.",
    "bearing.",
    "zoo.fusion_of.",
    "sweep.grid.",
)  # their keys are checked later, by their users
_TEXT_KEYS = (
    "dataset.path",
    "dataset.folder",
    "output_dir",
    "cache_dir",
    "cluster",
    "model",
    "input",
    "labels",
    "machine",
)
_WORD = re.compile(r"""'[^']*'|"[^"]*"|[^][{},:='"]+""")
_ROOTS: dict[str, type[RunSettings]] = {"base": Settings, "monitor": MonitorSettings, "update": UpdateSettings}


@contextmanager
def _plain_errors(kind: type[RunSettings]) -> Iterator[None]:
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except ValidationError as error:
        raise PumpdiagError(explain(error, model=kind)) from None
    except (HydraException, OmegaConfBaseException, YAMLError, UnicodeDecodeError) as error:
        text = str(error).split("Config search path")[0].split("See https")[0].split("full_key")[0]
        raise PumpdiagError(f"In the config: {' '.join(text.split())}") from None


@dataclass
class Overrides:
    values: dict[str, Any] = field(default_factory=dict)  # key=value, for groups too
    axes: dict[str, list[Any]] = field(default_factory=dict)  # key=a,b,c
    for_hydra: list[str] = field(default_factory=list)  # +key, ~key and group@package


def _quoted(word: re.Match[str]) -> str:
    """Hydra's grammar takes letters beyond ASCII only in quotes."""
    return word[0] if word[0].isascii() or word[0][0] in "'\"" else f"'{word[0].strip()}'"


def _parse_one(text: str) -> Override:
    try:
        return OverridesParser.create().parse_override(_WORD.sub(_quoted, text))
    except HydraException:
        raise PumpdiagError(
            f"Cannot read '{text}'. Write key=value, and quote a value with spaces or signs: \"key='a b'\"."
        ) from None


def parse_overrides(texts: Sequence[str]) -> Overrides:
    found = Overrides()
    for text in texts:
        key, _, value = text.partition("=")
        # Paths may hold brackets, commas and backslashes, which mean something else to Hydra.
        if key in _TEXT_KEYS and value not in ("", "null") and not value.startswith(("'", '"', "${")):
            found.values[key] = value
            continue
        override = _parse_one(text)
        key = override.key_or_group
        if override.is_sweep_override():
            if not (override.is_choice_sweep() or override.is_range_sweep()):
                raise PumpdiagError(f"'{text}' is no list of values. Use key=a,b,c or key=range(start,stop).")
            items = list(islice(override.sweep_string_iterator(), MOST_TRIALS + 1))
            if len(items) > MOST_TRIALS:
                raise PumpdiagError(f"{key} has too many values. A sweep has at most {MOST_TRIALS:,} trials.")
            found.axes[key] = [_parse_one(f"key={item}").value() for item in items]
        elif override.is_delete() or override.package or (override.is_add() and key not in GROUPS and "." not in key):
            found.for_hydra.append(text)
        else:
            found.values[key] = override.value()
    return found


def _keys(values: Mapping[str, Any], prefix: str = "") -> Iterator[str]:
    for key, value in values.items():
        yield f"{prefix}{key}"
        if isinstance(value, dict) and key != "published":
            yield from _keys(value, f"{prefix}{key}.")


def _assign(config: dict[str, Any], key: str, value: Any) -> None:
    *parents, last = key.split(".")
    known = set(_keys(config))
    in_a_model = len(parents) >= 2 and parents[0] == "models" and ".".join(parents) in known
    if not (key in known or in_a_model or key.startswith(_OPEN_SECTIONS)):
        if key == "dataset.path" and "dataset.name" in known:
            raise PumpdiagError("dataset.path needs dataset=files.")
        same_ending = sorted(name for name in known if name.endswith(f".{key}"))
        hint = f"Did you mean {' or '.join(map(repr, same_ending))}?" if same_ending else suggest(key, sorted(known))
        raise PumpdiagError(f"Unknown key '{key}'. {hint}")
    for parent in parents:
        if not isinstance(config.get(parent), dict):
            config[parent] = {}
        config = config[parent]
    both_sections = isinstance(value, dict) and isinstance(config.get(last), dict)
    config[last] = config[last] | value if both_sections else value


class Composer(ConfigFiles):
    def __init__(self, folders: Sequence[str] = (), name: str | None = None, root: str = "base") -> None:
        super().__init__(folders, name, root)
        self.kind = _ROOTS[root]
        self._composed: dict[tuple[str, ...], dict[str, Any]] = {}

    def _compose(self, arguments: tuple[str, ...]) -> dict[str, Any]:
        if arguments not in self._composed:
            # Every file in a models folder is there to be named in a zoo.
            defaults = [
                *({f"models@models.{name}": name} for name in self.choices("models") if self.groups),
                self.name,
                "_self_",
            ]
            search = {"searchpath": [f"file://{folder}" for folder in self.folders]}
            ConfigStore.instance().store("pumpdiag_root", {"defaults": defaults, "hydra": search})
            with initialize_config_module("pumpdiag.conf", version_base=None):
                config = compose("pumpdiag_root", list(arguments))
            self._composed[arguments] = dict(OmegaConf.to_container(config))  # type: ignore[arg-type]
        return copy.deepcopy(self._composed[arguments])

    def config(self, values: Mapping[str, Any], for_hydra: Sequence[str] = ()) -> dict[str, Any]:
        """The config with its overrides in place, and its interpolations resolved."""
        groups = {key: value for key, value in values.items() if key in self.groups and not isinstance(value, dict)}
        for group, choice in groups.items():
            if not (str(choice) in self.choices(group) or (choice is None and group in ("sweep", "experiment"))):
                raise PumpdiagError(f"There is no {group} '{choice}'. {suggest(choice, self.choices(group))}")
        with _plain_errors(self.kind):
            chosen = (f"{group}='{choice}'" for group, choice in groups.items() if choice is not None)
            config = self._compose((*chosen, *for_hydra))
            for key, value in values.items():
                if key not in groups:
                    _assign(config, key, value)
            published = config.pop("published", {})  # large, and free of interpolations
            resolved: Any = OmegaConf.to_container(OmegaConf.create(config), resolve=True, throw_on_missing=True)
        return resolved | ({"published": published} if published else {})

    def settings(self, values: Mapping[str, Any], for_hydra: Sequence[str] = ()) -> Any:
        config = self.config(values, for_hydra)
        with _plain_errors(self.kind):
            return self.kind.model_validate(config)


@dataclass(frozen=True)
class Command:
    composer: Composer
    overrides: Overrides
    quick: bool = False

    @cached_property
    def settings(self) -> Any:
        return self.composer.settings(self.overrides.values, self.overrides.for_hydra)
