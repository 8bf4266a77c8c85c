"""Candidates: each is a fusion, a feature set and a model."""

from dataclasses import dataclass
from typing import Any, Literal

from sklearn.base import BaseEstimator, TransformerMixin, is_classifier
from sklearn.utils import get_tags

from pumpdiag.core.errors import PumpdiagError, suggest
from pumpdiag.core.fields import Fusion
from pumpdiag.core.hashing import digest
from pumpdiag.core.settings import Settings
from pumpdiag.core.specs import Spec, build, check, spec_key

Role = Literal["detector", "classifier"]
_RESERVED = ("_target_", "_name_", "_features_", "_standardize_")


@dataclass(frozen=True)
class Candidate:
    model: str  # its name in the config
    name: str  # its name in tables
    role: Role
    spec: Spec
    features: Spec
    fusion: Fusion
    standardize: bool
    epochs: int | None  # for a model that can be trained further

    def estimator(self) -> Any:
        return build(self.spec)

    @property
    def key(self) -> str:
        """Leaves out the epochs: shorter training is the start of longer training."""
        spec = {name: value for name, value in self.spec.items() if not (self.epochs and name == "epochs")}
        return digest(spec_key(spec), spec_key(self.features), self.fusion, self.standardize)


def role_of(model: str, settings: Settings) -> Role:
    """Also checks the model's settings, before any work."""
    if model not in settings.models:
        raise PumpdiagError(f"There is no model '{model}'. {suggest(model, settings.models)}")
    spec = settings.models[model]
    for key in spec:
        if key.startswith("_") and key not in _RESERVED:
            raise PumpdiagError(f"models.{model} has the unknown key '{key}'. {suggest(key, _RESERVED)}")
    own = "_features_" in spec
    key = f"models.{model}._features_" if own else "features"
    extractor = check(spec["_features_"] if own else settings.features, key)
    if not isinstance(extractor, TransformerMixin) or get_tags(extractor).requires_fit:
        raise PumpdiagError(
            f"{key} must be a transformer that needs no fitting, since all folds share its values. "
            "Put fitted steps in the model, as a Pipeline."
        )
    estimator = check(spec, f"models.{model}")
    if isinstance(estimator, BaseEstimator) and is_classifier(estimator):
        return "classifier"
    if isinstance(estimator, BaseEstimator) and hasattr(estimator, "score_samples"):
        return "detector"
    raise PumpdiagError(
        f"models.{model}: {spec['_target_']} is neither a scikit-learn classifier nor a detector with score_samples."
    )


def fusions(settings: Settings, channels: int) -> list[Fusion]:
    """With one channel they are all the same."""
    chosen = [settings.fusion.only] if settings.fusion.only else list(dict.fromkeys(settings.zoo.fusions))
    return chosen[:1] if channels == 1 else chosen


def zoo_models(settings: Settings) -> list[str]:
    return list(dict.fromkeys([*settings.zoo.models, *settings.zoo.add]))


def candidate(model: str, fusion: Fusion, channels: int, settings: Settings) -> Candidate:
    role = role_of(model, settings)
    spec = settings.models[model]
    features = spec.get("_features_", settings.features)
    defaults = build(spec).get_params(deep=False)
    if "device" in defaults and "device" not in spec:
        spec = spec | {"device": settings.device}
    name = str(spec.get("_name_", model))
    return Candidate(
        model,
        name=f"{name} ({fusion})" if channels > 1 else name,
        role=role,
        spec=spec,
        features=features,
        fusion=fusion,
        standardize=bool(spec.get("_standardize_", not features["_target_"].endswith(".RawWindows"))),
        epochs=defaults["epochs"] if getattr(build(spec), "resumable", False) else None,
    )


def candidates(settings: Settings, channels: int) -> list[Candidate]:
    found = [
        candidate(m, fusion, channels, settings) for m in zoo_models(settings) for fusion in fusions(settings, channels)
    ]
    names = [item.name for item in found]
    for item in found:
        if names.count(item.name) > 1:
            raise PumpdiagError(f"Two models are called '{item.name}'. Give models.{item.model} its own _name_.")
    return found
