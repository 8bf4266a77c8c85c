"""The settings of the verbs that start from a model file."""

from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, PositiveFloat, PositiveInt, model_validator

from pumpdiag.core.data_settings import RecordingDefaults
from pumpdiag.core.fields import Section
from pumpdiag.core.settings import RunSettings
from pumpdiag.core.severity_settings import SeveritySettings


def _needed(what: str) -> BeforeValidator:
    def check(value: Any) -> Any:
        if not value:
            raise ValueError(f"give {what}.")
        return value

    return BeforeValidator(check)


ModelPath = Annotated[str, _needed("model=<the model.pumpdiag that evaluate wrote>")]


class Confirmation(Section):
    n: PositiveInt
    m: Annotated[int, Field(ge=1, le=10_000)]

    @model_validator(mode="after")
    def _can_be_met(self) -> Self:
        if self.n > self.m:
            raise ValueError(f"n of the last m batches needs n to be at most m, got {self.n} of {self.m}.")
        return self


class MonitorSettings(RunSettings):
    model: ModelPath
    input: Annotated[str, _needed("input=<a recording, a folder or a manifest>")]
    machine: str | None
    watch: bool
    settle_seconds: PositiveFloat
    poll_seconds: PositiveFloat
    confirm: Confirmation
    dataset: RecordingDefaults
    severity: SeveritySettings


class UpdateSettings(RunSettings):
    model: ModelPath
    labels: Annotated[str, _needed("labels=<a CSV with path and label, such as the expert.csv that monitor wrote>")]
    dataset: RecordingDefaults
