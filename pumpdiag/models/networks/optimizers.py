"""Torch's optimizers with Keras 3's defaults, since paper 2 used TensorFlow and gives no learning rates."""

from collections.abc import Iterable
from typing import Any, Literal

import torch
from torch import optim

Optimizer = Literal["adagrad", "adam", "adamax", "nadam", "rmsprop", "sgd"]

_KERAS_DEFAULTS: dict[str, tuple[Any, dict[str, float]]] = {
    "adagrad": (optim.Adagrad, {"lr": 1e-3, "initial_accumulator_value": 0.1, "eps": 1e-7}),
    "adam": (optim.Adam, {"lr": 1e-3, "eps": 1e-7, "fused": True}),
    "adamax": (optim.Adamax, {"lr": 1e-3, "eps": 1e-7}),
    "nadam": (optim.NAdam, {"lr": 1e-3, "eps": 1e-7, "momentum_decay": 1.0}),
    "rmsprop": (optim.RMSprop, {"lr": 1e-3, "alpha": 0.9, "eps": 1e-7}),
    "sgd": (optim.SGD, {"lr": 1e-2}),
}


def make_optimizer(name: str, parameters: Iterable[torch.Tensor], learning_rate: float | None) -> optim.Optimizer:
    kind, defaults = _KERAS_DEFAULTS[name]
    return kind(parameters, **defaults | {"lr": learning_rate or defaults["lr"]})
