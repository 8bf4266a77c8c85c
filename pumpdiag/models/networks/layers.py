"""The layers of the networks. Signals are channels-last: (windows, samples, channels)."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from pumpdiag.models.networks import kernels
from pumpdiag.models.networks.vectors import LANES

# All of them only rise, so pooling first gives the same result for half the work.
ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "relu": functional.relu,
    "tanh": torch.tanh,
    "softsign": functional.softsign,
    "selu": functional.selu,
    "elu": functional.elu,
}


class ChannelsFirst(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        return x.mT


class Dropout(nn.Module):
    """Dropout from one random byte per value, so its rate has steps of 1/256.

    The training loop sets `rng`. The masks are thus the same on every device and after a resume.
    """

    def __init__(self, rate: float) -> None:
        super().__init__()
        self.threshold = min(round(rate * 256), 255)
        self.rng = np.random.default_rng(0)

    @property
    def drop(self) -> int:
        """Values whose byte is below this are dropped."""
        return self.threshold if self.training else 0

    @property
    def gain(self) -> float:
        return 256 / (256 - self.drop)

    def noise(self, shape: Sequence[int]) -> np.ndarray:
        if not self.drop:
            return np.zeros(shape, np.uint8)
        size = int(np.prod(shape))
        return self.rng.bit_generator.random_raw(-(-size // 8)).view(np.uint8)[:size].reshape(shape)

    def forward(self, x: Tensor) -> Tensor:
        if not self.drop:
            return x
        kept = torch.from_numpy(self.noise(x.shape) >= self.drop).to(x.device)
        return x * kept.to(x.dtype).mul_(self.gain)


def _array(tensor: Tensor) -> np.ndarray:
    return tensor.detach().contiguous().numpy()


class _Fused(torch.autograd.Function):
    """The numba kernels as one differentiable step. `weight` is (outputs, taps, inputs)."""

    @staticmethod
    def forward(
        ctx: Any, x: Tensor, weight: Tensor, bias: Tensor, spans: np.ndarray, floor: float, dropout: Dropout
    ) -> Tensor:
        windows, samples, inputs = x.shape
        outputs = len(weight)
        extra = -outputs % LANES
        shape = (windows, samples // 2, outputs + extra)
        routes = dropout.noise((*shape[:2], outputs))
        if extra:
            routes = np.pad(routes, ((0, 0), (0, 0), (0, extra)))
            spans = np.pad(spans, ((0, extra), (0, 0)), mode="edge")
        blocks = functional.pad(weight.flatten(1), (0, 0, 0, extra)).unflatten(0, (-1, LANES)).mT
        out = torch.empty(shape)
        flat = _array(x).reshape(windows, -1)
        kernels.forward(
            flat, inputs, _array(blocks), _array(functional.pad(bias, (0, extra))), spans,
            floor, dropout.drop, dropout.gain, out.numpy(), routes,
        )  # fmt: skip
        ctx.save_for_backward(weight)
        ctx.state = flat, spans, routes, dropout.gain
        return out[:, :, :outputs]

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        (weight,), (flat, spans, routes, gain) = ctx.saved_tensors, ctx.state
        outputs, taps, inputs = weight.shape
        rows = functional.pad(weight.flatten(1) * gain, (0, kernels.SLACK))
        dx = torch.empty(len(flat) if ctx.needs_input_grad[0] else 0, flat.shape[1])
        drows, dbias = torch.zeros_like(rows), torch.zeros(outputs)
        kernels.backward(
            flat,
            inputs,
            _array(rows),
            spans,
            _array(gradient),
            routes,
            dx.numpy(),
            drows.numpy(),
            dbias.numpy(),
        )
        dweight = drows[:, : taps * inputs].reshape(weight.shape) * gain
        return dx.unflatten(1, (-1, inputs)) if len(dx) else None, dweight, dbias * gain, None, None, None


class MultiScaleLayer(nn.Module):
    """Parallel convolutions with "same" padding, then the activation, pooling by two and dropout.

    `width` is split evenly over the kernel sizes, with the remainder to the smallest.
    """

    def __init__(self, inputs: int, width: int, sizes: Sequence[int], activation: str, dropout: float) -> None:
        super().__init__()
        self.sizes = sorted(sizes)
        widths = [width // len(sizes)] * len(sizes)
        widths[0] += width % len(sizes)
        self.branches = nn.ModuleList(nn.Conv1d(inputs, w, k) for w, k in zip(widths, self.sizes, strict=True))
        self.activation = activation
        self.dropout, self.no_dropout = Dropout(dropout), Dropout(0)
        self.offsets = [(self.sizes[-1] - 1) // 2 - (size - 1) // 2 for size in self.sizes]
        taps = np.column_stack([self.offsets, np.add(self.offsets, self.sizes)])
        self.spans = np.repeat(taps * inputs, widths, axis=0).astype(np.int64)

    def merged(self) -> tuple[Tensor, Tensor]:
        """The branches as one kernel, each padded with zeros to the largest size."""
        branches: list[Any] = list(self.branches)
        weights = [
            functional.pad(branch.weight, (offset, self.sizes[-1] - size - offset))
            for branch, size, offset in zip(branches, self.sizes, self.offsets, strict=True)
        ]
        return torch.cat(weights), torch.cat([branch.bias for branch in branches])

    def forward(self, x: Tensor) -> Tensor:
        weight, bias = self.merged()
        if x.device.type != "cpu" or x.dtype != torch.float32:
            padded = functional.pad(x.mT, ((self.sizes[-1] - 1) // 2, self.sizes[-1] // 2))
            pooled = functional.max_pool1d(functional.conv1d(padded, weight, bias), 2).mT
        elif self.activation == "relu":
            return _Fused.apply(x, weight.mT, bias, self.spans, 0.0, self.dropout)
        else:
            pooled = _Fused.apply(x, weight.mT, bias, self.spans, -np.inf, self.no_dropout)
        return self.dropout(ACTIVATIONS[self.activation](pooled))
