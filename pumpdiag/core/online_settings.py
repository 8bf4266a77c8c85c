"""The settings of the verbs that start from a model file."""

from typing import Annotated, Any

from pydantic import BeforeValidator

from pumpdiag.core.data_settings import RecordingDefaults
from pumpdiag.core.settings import RunSettings


def _needed(what: str) -> BeforeValidator:
    def check(value: Any) -> Any:
        if not value:
            raise ValueError(f"give {what}.")
        return value

    return BeforeValidator(check)


ModelPath = Annotated[str, _needed("model=<the model.pumpdiag that evaluate wrote>")]


class UpdateSettings(RunSettings):
    model: ModelPath
    labels: Annotated[str, _needed("labels=<a CSV with path and label, such as the expert.csv that monitor wrote>")]
    dataset: RecordingDefaults
