"""The MS-1D-CNN as one would write it in PyTorch: a Conv1d per branch, then activation, then pooling."""

import torch
from torch import Tensor, nn


class PlainLayer(nn.Module):
    def __init__(self, inputs: int, width: int, sizes: list[int], activation: str) -> None:
        super().__init__()
        widths = [width // len(sizes)] * len(sizes)
        widths[0] += width - sum(widths)
        pairs = zip(widths, sorted(sizes), strict=True)
        self.branches = nn.ModuleList(nn.Conv1d(inputs, own, size, padding="same") for own, size in pairs)
        self.activation = getattr(nn.functional, activation)

    def forward(self, x: Tensor) -> Tensor:
        joined = torch.cat([branch(x) for branch in self.branches], dim=1)
        return nn.functional.max_pool1d(self.activation(joined), 2)


def plain_network(
    channels: int, samples: int, classes: int, layers: list[tuple[int, list[int]]], activation: str = "relu"
) -> nn.Sequential:
    """Takes (windows, channels, samples)."""
    network = nn.Sequential()
    for width, sizes in layers:
        network.append(PlainLayer(channels, width, sizes, activation))
        channels, samples = width, samples // 2
    return network.extend([nn.Dropout(0.5), nn.Flatten(), nn.Linear(channels * samples, classes)])
