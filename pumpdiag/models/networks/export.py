"""A trained network's layers as the plain convolutions of the `networks` family."""

from typing import Any

from torch import Tensor, nn

from pumpdiag.models.networks.layers import ChannelsFirst, Dropout, MultiScaleLayer


def _layer(weight: Tensor, bias: Any, **settings: Any) -> dict[str, Any]:
    """From a `weight` of (outputs, inputs, taps)."""
    arrays = {"weight": weight.permute(2, 1, 0), "bias": bias}
    plain = {name: tensor.detach().cpu().numpy().copy() for name, tensor in arrays.items()}
    return plain | {"padding": "valid", "pool": 1, "activation": "none"} | settings


def plain_layers(network: nn.Module) -> list[dict[str, Any]]:
    layers: list[dict[str, Any]] = []
    channels_first = False
    for module in network.children():
        if isinstance(module, MultiScaleLayer):
            layers.append(_layer(*module.merged(), padding="same", pool=2, activation=module.activation))
        elif isinstance(module, nn.Conv1d):
            layers.append(_layer(module.weight, module.bias))
        elif isinstance(module, nn.Linear):
            weight, inputs = module.weight, len(layers[-1]["bias"])
            kernel = weight.unflatten(1, (inputs, -1)) if channels_first else weight.unflatten(1, (-1, inputs)).mT
            layers.append(_layer(kernel, module.bias))
        elif isinstance(module, nn.ReLU):
            layers[-1]["activation"] = "relu"
        elif isinstance(module, nn.MaxPool1d):
            layers[-1]["pool"] = module.kernel_size
        elif isinstance(module, ChannelsFirst):
            channels_first = True
        elif not isinstance(module, Dropout | nn.Flatten):
            raise TypeError(f"{type(module).__name__} has no plain form")
    return layers
