"""The papers' networks."""

from typing import Annotated, Literal

import numpy as np
import torch
from pydantic import Field, PositiveFloat, PositiveInt
from torch import nn

from pumpdiag.core.errors import PumpdiagError
from pumpdiag.models.networks.layers import ChannelsFirst, Dropout, MultiScaleLayer
from pumpdiag.models.networks.optimizers import Optimizer
from pumpdiag.models.networks.training import NetworkClassifier

Rate = Annotated[float, Field(ge=0, lt=1)]
Sizes = Annotated[list[PositiveInt], Field(min_length=1)]


class MultiScaleCNN(NetworkClassifier):
    """Paper 2's MS-1D-CNN, or its 1D-CNN where each layer has one kernel size.

    `kernels` and `widths` have an entry per layer, and an entry of `kernels` is a size or a list of parallel
    sizes. With a greater `depth`, the last kernels repeat and the width doubles.
    """

    def __init__(
        self,
        kernels: PositiveInt | Annotated[list[PositiveInt | Sizes], Field(min_length=1)] | None = None,
        widths: PositiveInt | Sizes = 16,
        depth: Annotated[int, Field(ge=1, le=12)] | None = None,
        activation: Literal["relu", "tanh", "softsign", "selu", "elu"] = "relu",
        dropout: Rate = 0.5,
        optimizer: Optimizer = "nadam",
        learning_rate: PositiveFloat | None = None,
        batch_size: PositiveInt = 128,
        epochs: PositiveInt = 60,
        device: str = "auto",
        warm_start: bool = False,
        random_state: int | None = None,
    ) -> None:
        self.kernels = kernels
        self.widths = widths
        self.depth = depth
        self.activation = activation
        self.dropout = dropout
        self.optimizer = optimizer
        self.learning_rate = learning_rate
        self.batch_size = batch_size
        self.epochs = epochs
        self.device = device
        self.warm_start = warm_start
        self.random_state = random_state

    def layers(self) -> list[tuple[int, list[int]]]:
        """Each layer's width and kernel sizes."""
        chosen = self.kernels or [[7, 32], [7, 9, 11, 13]]
        kernels = chosen if isinstance(chosen, list) else [chosen]
        widths = np.atleast_1d(self.widths).tolist()
        layers = []
        for layer in range(self.depth or max(len(kernels), len(widths), 1 if isinstance(chosen, list) else 2)):
            sizes = np.atleast_1d(kernels[min(layer, len(kernels) - 1)]).tolist()
            width = widths[layer] if layer < len(widths) else widths[-1] << (layer - len(widths) + 1)
            if width < len(sizes):
                raise PumpdiagError(f"Layer {layer + 1} has {len(sizes)} kernel sizes, but a width of {width}.")
            layers.append((width, sizes))
        return layers

    def check(self) -> None:
        self.layers()

    def build(self, channels: int, samples: int, classes: int) -> nn.Module:
        layers = self.layers()
        if not samples >> len(layers):
            raise PumpdiagError(f"{len(layers)} layers pool windows of {samples} samples down to nothing.")
        network = nn.Sequential()
        for number, (width, sizes) in enumerate(layers, start=1):
            dropout = self.dropout if number == len(layers) else 0
            network.append(MultiScaleLayer(channels, width, sizes, self.activation, dropout))
            channels = width
        return network.extend([nn.Flatten(), nn.Linear(channels * (samples >> len(layers)), classes)])


class FeatureCNN(NetworkClassifier):
    """Paper 1's 1DCNN (Table 6), which slides along the vector of features."""

    def __init__(
        self,
        dropout: Rate = 0.5,
        optimizer: Optimizer = "adam",
        learning_rate: PositiveFloat | None = None,
        batch_size: PositiveInt = 32,
        epochs: PositiveInt = 30,
        device: str = "auto",
        warm_start: bool = False,
        random_state: int | None = None,
    ) -> None:
        self.dropout = dropout
        self.optimizer = optimizer
        self.learning_rate = learning_rate
        self.batch_size = batch_size
        self.epochs = epochs
        self.device = device
        self.warm_start = warm_start
        self.random_state = random_state

    def build(self, channels: int, samples: int, classes: int) -> nn.Module:
        remaining = ((samples - 8) // 2 - 4) // 2 - 2
        if remaining < 1:
            raise PumpdiagError(f"The 1DCNN needs 28 features or more, got {samples}.")
        return nn.Sequential(
            ChannelsFirst(),
            nn.Conv1d(channels, 16, 9), nn.ReLU(), nn.MaxPool1d(2),
            nn.Conv1d(16, 32, 5), nn.ReLU(), nn.MaxPool1d(2),
            nn.Conv1d(32, 64, 3), nn.ReLU(), nn.Flatten(),
            nn.Linear(64 * remaining, 64), nn.ReLU(), Dropout(self.dropout),
            nn.Linear(64, 32), nn.ReLU(), Dropout(self.dropout),
            nn.Linear(32, classes),
        )  # fmt: skip

    def summary(self, features: int, classes: int) -> list[dict[str, object]]:
        """Each layer's kind, number of parameters and output shape, channels last."""
        x = torch.zeros(1, features, 1)
        rows: list[dict[str, object]] = []
        for layer in self.build(1, features, classes).children():
            x = layer(x)
            if not isinstance(layer, nn.ReLU):
                kind = "Input" if isinstance(layer, ChannelsFirst) else type(layer).__name__
                size = sum(parameter.numel() for parameter in layer.parameters())
                shape = " × ".join(map(str, reversed(x.shape[1:])))
                rows.append({"Layer": len(rows), "Kind": kind, "Parameters": size, "Output": shape})
        return rows
