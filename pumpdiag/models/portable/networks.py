"""Networks as a chain of convolutions. A dense layer is one whose kernel is as long as its input."""

from collections.abc import Callable

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from pumpdiag.models.portable.checked import Checked
from pumpdiag.models.portable.predictors import Classifier, softmax

_MOST_VALUES = 2**28  # in one layer, for one window
_SELU_ALPHA, _SELU_SCALE = 1.6732632423543772, 1.0507009873554805


def _elu(x: np.ndarray, alpha: float = 1.0) -> np.ndarray:
    return np.maximum(x, 0) + alpha * np.expm1(np.minimum(x, 0))


# All of them only rise, so pooling may come first.
_ACTIVATIONS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "none": lambda x: x,
    "relu": lambda x: np.maximum(x, 0, out=x),
    "tanh": np.tanh,
    "softsign": lambda x: x / (1 + np.abs(x)),
    "elu": _elu,
    "selu": lambda x: _SELU_SCALE * _elu(x, _SELU_ALPHA),
}


class _Layer:
    """Takes and gives (windows, samples, channels)."""

    def __init__(self, tree: Checked, samples: int, channels: int) -> None:
        weight = tree.array("weight", None, channels, None, dtype=np.float32)
        taps, _, self.channels = weight.shape
        self.bias = tree.array("bias", self.channels, dtype=np.float32)
        self.activation = _ACTIVATIONS[tree.choice("activation", _ACTIVATIONS)]
        self.pool = tree.integer("pool", 1, 2)
        same = tree.choice("padding", ("same", "valid")) == "same"
        self.padding = ((taps - 1) // 2, taps // 2) if same else (0, 0)
        self.samples = (samples + sum(self.padding) - taps + 1) // self.pool
        tree.require(self.samples > 0, "weight", f"short enough for its input of {samples} samples")
        # The positions that are pooled share one row of inputs, which halves the copying.
        shifts = [((shift, self.pool - 1 - shift), (0, 0), (0, 0)) for shift in range(self.pool)]
        self.matrices = np.stack([np.pad(weight, shift).reshape(-1, self.channels) for shift in shifts])
        self.width = self.samples * (self.matrices.shape[1] + self.pool * self.channels)
        tree.require(self.width <= _MOST_VALUES, "", f"a layer of at most {_MOST_VALUES:,} values for a window")

    def __call__(self, x: np.ndarray) -> np.ndarray:
        windows, _, inputs = x.shape
        run = self.matrices.shape[1]
        padded = np.pad(x, ((0, 0), self.padding, (0, 0)))
        runs = sliding_window_view(padded.reshape(windows, padded.shape[1] * inputs), run, axis=1)
        rows = np.ascontiguousarray(runs[:, :: self.pool * inputs]).reshape(-1, run)
        pooled = (rows @ self.matrices).max(axis=0)
        pooled += self.bias
        return self.activation(pooled).reshape(windows, self.samples, self.channels)


class Network(Classifier):
    def __init__(self, tree: Checked) -> None:
        self.classes_ = tree.labels("classes")
        self._scale = np.float32(tree.number("scale", positive=True))
        channels, samples = (tree.integer(key, 1, _MOST_VALUES) for key in ("channels", "samples"))
        self._shape = channels, samples
        self._layers = []
        for branch in tree.branches("layers"):
            self._layers.append(layer := _Layer(branch, samples, channels))
            channels, samples = layer.channels, layer.samples
        ends_well = self._layers and (samples, channels) == (1, len(self.classes_))
        tree.require(ends_well, "layers", "a chain that ends in one value for each class")
        shape = self._shape[1:] if self._shape[0] == 1 else self._shape
        super().__init__(tree, shape, max(layer.width for layer in self._layers))

    def _answer(self, rows: np.ndarray) -> np.ndarray:
        x = rows.astype(np.float32).reshape(len(rows), *self._shape).swapaxes(1, 2) / self._scale
        for layer in self._layers:
            x = layer(x)
        return softmax(x[:, 0].astype(np.float64))
