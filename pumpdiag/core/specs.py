"""Estimators from their YAML: `_target_` names a class, and keys without underscores are its parameters."""

import inspect
import sys
from functools import cache
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from pumpdiag.core.checks import check_parameters
from pumpdiag.core.errors import PumpdiagError, suggest
from pumpdiag.core.hashing import digest, file_digest

Spec = dict[str, Any]


@cache
def target_class(target: str) -> Any:
    try:
        return resolve_name(target)
    except (ImportError, AttributeError, ValueError) as error:
        raise PumpdiagError(f"Cannot import _target_ '{target}': {error}.") from None


def parameters(spec: Spec) -> dict[str, Any]:
    return {name: value for name, value in spec.items() if not name.startswith("_")}


def _is_spec(value: Any) -> bool:
    return isinstance(value, dict) and "_target_" in value


def build(spec: Any) -> Any:
    """Specs among the parameters are built too, also inside lists."""
    if isinstance(spec, list):
        return [build(item) for item in spec]
    if not _is_spec(spec):
        return spec
    return target_class(spec["_target_"])(**{name: build(value) for name, value in parameters(spec).items()})


def check(spec: Spec, key: str) -> Any:
    """Build the estimator, or explain what is wrong with the config at `key`."""
    try:
        if not _is_spec(spec):
            raise PumpdiagError("_target_ is missing. Name a class, as in sklearn.svm.SVC.")
        accepted = inspect.signature(target_class(spec["_target_"])).parameters
        if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in accepted.values()):
            for name in parameters(spec).keys() - accepted:
                raise PumpdiagError(f"There is no parameter '{name}'. {suggest(name, accepted)}")
        estimator = build(spec)
        if spec["_target_"].startswith("pumpdiag."):
            check_parameters(estimator)
        elif hasattr(estimator, "_parameter_constraints"):
            estimator._validate_params()
    except (ValueError, TypeError) as error:
        raise PumpdiagError(f"{key}: {error}") from None
    return estimator


@cache
def _source_digest(target: str) -> str:
    file = getattr(sys.modules[target_class(target).__module__], "__file__", None)
    return file_digest(Path(file)) if file else ""


def spec_key(spec: Any) -> str:
    """Changes with the parameters, and with the file that defines the class, which may be the user's."""
    if isinstance(spec, list):
        return digest([spec_key(item) for item in spec])
    if not _is_spec(spec):
        return digest(spec)
    values = {name: spec_key(value) for name, value in parameters(spec).items()}
    return digest(spec["_target_"], _source_digest(spec["_target_"]), values)
