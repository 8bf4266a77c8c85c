"""Convolution, pooling, ReLU and dropout in one pass over a window, and their gradient.

Arrays are channels-last, so the inputs under a kernel are one contiguous run. `spans[c]` is the part of
that run which output channel c uses. Pooling, ReLU and dropout each zero about half of the gradient, so
the backward pass visits only what is left: an eighth of the last layer.
"""

import numpy as np
from numba import njit

from pumpdiag.dsp.memory import aligned_zeros
from pumpdiag.models.networks.vectors import LANES, broadcast, fma, load, splat, store, store_pooled

_TILE = 64  # pooled positions per backward step; their inputs and gradients fit the first-level cache
_GROUP = 4 * LANES  # as many sums as stay in registers
SLACK = _GROUP  # zeros after each row of weights, since a group may overrun the row


@njit(nogil=True, cache=True)
def _copy(source: np.ndarray, target: np.ndarray) -> None:
    for i in range(min(len(source), len(target))):
        target[i] = source[i]


@njit(nogil=True, cache=True)
def forward(
    x: np.ndarray,  # (windows, samples * inputs)
    inputs: int,
    weight: np.ndarray,  # (outputs / LANES, taps * inputs, LANES)
    bias: np.ndarray,  # (outputs,)
    spans: np.ndarray,  # (outputs, 2)
    floor: float,
    drop: int,
    gain: float,
    out: np.ndarray,  # (windows, samples // 2, outputs)
    routes: np.ndarray,  # like out
) -> None:
    windows, pooled, outputs = out.shape
    run = weight.shape[1]
    padded = aligned_zeros(x.shape[1] + run + 6 * inputs, np.float32)
    for window in range(windows):
        _copy(x[window], padded[(run // inputs - 1) // 2 * inputs :])
        for block in range(len(weight)):
            channel = block * LANES
            low, high = run, 0
            for c in range(channel, channel + LANES):
                low, high = min(low, spans[c, 0]), max(high, spans[c, 1])
            for p in range(0, pooled, 3):
                a0 = a1 = a2 = a3 = a4 = a5 = load(bias, channel)
                at = 2 * p * inputs
                for j in range(low, high):
                    w = load(weight, (block * run + j) * LANES)
                    a0 = fma(broadcast(padded, at + j), w, a0)
                    a1 = fma(broadcast(padded, at + j + inputs), w, a1)
                    a2 = fma(broadcast(padded, at + j + 2 * inputs), w, a2)
                    a3 = fma(broadcast(padded, at + j + 3 * inputs), w, a3)
                    a4 = fma(broadcast(padded, at + j + 4 * inputs), w, a4)
                    a5 = fma(broadcast(padded, at + j + 5 * inputs), w, a5)
                to = (window * pooled + p) * outputs + channel
                store_pooled(out, routes, to, (a0, a1), floor, drop, gain)
                if p + 1 < pooled:
                    store_pooled(out, routes, to + outputs, (a2, a3), floor, drop, gain)
                if p + 2 < pooled:
                    store_pooled(out, routes, to + 2 * outputs, (a4, a5), floor, drop, gain)


@njit(nogil=True, cache=True, inline="always")
def _gather(x: np.ndarray, j: int, size: int, places: np.ndarray, values: np.ndarray, count: int,
            sums: np.ndarray, to: int) -> None:  # fmt: skip
    """sums[to : to + size] += value * x[place + j :] for each place, in whole vectors up to a group."""
    a0, a1 = load(sums, to), load(sums, to + LANES)
    a2, a3 = load(sums, to + 2 * LANES), load(sums, to + 3 * LANES)
    for n in range(count):
        g, at = broadcast(values, n), places[n] + j
        a0 = fma(g, load(x, at), a0)
        if size > LANES:
            a1 = fma(g, load(x, at + LANES), a1)
        if size > 2 * LANES:
            a2 = fma(g, load(x, at + 2 * LANES), a2)
        if size > 3 * LANES:
            a3 = fma(g, load(x, at + 3 * LANES), a3)
    store(sums, to, a0)
    store(sums, to + LANES, a1)
    store(sums, to + 2 * LANES, a2)
    store(sums, to + 3 * LANES, a3)


@njit(nogil=True, cache=True, inline="always")
def _scatter(dx: np.ndarray, j: int, size: int, places: np.ndarray, values: np.ndarray, count: int,
             weight: np.ndarray, start: int) -> None:  # fmt: skip
    """dx[place + j :] += value * weight[start : start + size] for each place, likewise."""
    w0, w1 = load(weight, start), load(weight, start + LANES)
    w2, w3 = load(weight, start + 2 * LANES), load(weight, start + 3 * LANES)
    for n in range(count):
        g, at = splat(values[n]), places[n] + j
        store(dx, at, fma(g, w0, load(dx, at)))
        if size > LANES:
            store(dx, at + LANES, fma(g, w1, load(dx, at + LANES)))
        if size > 2 * LANES:
            store(dx, at + 2 * LANES, fma(g, w2, load(dx, at + 2 * LANES)))
        if size > 3 * LANES:
            store(dx, at + 3 * LANES, fma(g, w3, load(dx, at + 3 * LANES)))


@njit(nogil=True, cache=True, fastmath={"reassoc"})
def backward(
    x: np.ndarray,  # (windows, samples * inputs)
    inputs: int,
    weight: np.ndarray,  # (outputs, taps * inputs + SLACK)
    spans: np.ndarray,
    gradient: np.ndarray,  # (windows, samples // 2, outputs)
    routes: np.ndarray,
    dx: np.ndarray,  # like x, or empty where it is not needed
    dweight: np.ndarray,  # like weight and zeroed; meaningless outside each channel's span
    dbias: np.ndarray,  # zeroed
) -> None:
    windows, pooled, outputs = gradient.shape
    row = weight.shape[1]
    left = ((row - SLACK) // inputs - 1) // 2 * inputs
    padded, dpadded = aligned_zeros(x.shape[1] + row, np.float32), aligned_zeros(x.shape[1] + row, np.float32)
    places, values = np.empty(_TILE, np.int64), np.empty(_TILE, np.float32)
    for window in range(windows):
        _copy(x[window], padded[left:])
        for tile in range(0, pooled, _TILE):
            codes, slopes = routes[window, tile : tile + _TILE], gradient[window, tile : tile + _TILE]
            for channel in range(outputs):
                count = np.uint64(0)
                for p in range(len(codes)):  # without a branch, which would be mispredicted half the time
                    places[count] = (2 * (tile + p) + codes[p, channel] - 1) * inputs
                    values[count] = slopes[p, channel]
                    count += np.uint64(codes[p, channel] != 0)
                found = int(np.int64(count))
                total = np.float32(0)
                for n in range(found):
                    total += values[n]
                dbias[channel] += total
                for j in range(spans[channel, 0], spans[channel, 1], _GROUP):
                    size = spans[channel, 1] - j
                    _gather(padded, j, size, places, values, found, dweight, channel * row + j)
                    if len(dx):
                        _scatter(dpadded, j, size, places, values, found, weight, channel * row + j)
        if len(dx):
            _copy(dpadded[left:], dx[window])
            for i in range(len(dpadded)):
                dpadded[i] = 0
