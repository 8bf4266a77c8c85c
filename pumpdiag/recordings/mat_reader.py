"""Recordings in MATLAB files, version 7.3 included. Fields of a struct are named as in `bearing.gs`."""

import re
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from scipy.io import loadmat
from scipy.io.matlab import MatReadError

from pumpdiag.core.errors import PumpdiagError
from pumpdiag.recordings import time_axis
from pumpdiag.recordings.names import find
from pumpdiag.recordings.signals import Signals

_RATE = re.compile(r"fs|sr|sampl(e|ing)_?(rate|freq(uency)?)(_?hz)?", re.IGNORECASE)
_SHORTEST_SIGNAL = 16  # Anything shorter is a setting, such as a list of gains.


def _arrays(node: Any, name: str = "") -> Iterator[tuple[str, np.ndarray]]:
    """Every real array below `node`, with MATLAB's order of axes."""
    if isinstance(node, Mapping):
        for key in sorted(key for key in node if not key.startswith(("__", "#"))):
            yield from _arrays(node[key], f"{name}.{key}" if name else key)
    elif isinstance(node, h5py.Dataset):
        if node.attrs.get("MATLAB_class") not in (b"char", b"logical") and "MATLAB_empty" not in node.attrs:
            yield from _arrays(np.squeeze(np.transpose(node[()])), name)
    elif isinstance(node, np.ndarray | int | float | np.number) and np.asarray(node).dtype.kind in "fiu":
        yield name, np.asarray(node, float)


def _variables(path: Path) -> dict[str, np.ndarray]:
    try:
        if h5py.is_hdf5(path):
            with h5py.File(path) as file:
                return dict(_arrays(file))
        return dict(_arrays(loadmat(path, simplify_cells=True)))
    except (MatReadError, ValueError, OSError, TypeError, IndexError, KeyError, zlib.error) as error:
        raise PumpdiagError(f"This is not a whole MATLAB file ({error}). Export or copy it again.") from None


def read_mat(path: Path, wanted: list[str] | None) -> Signals:
    rates, times = set(), []
    signals: dict[str, np.ndarray] = {}
    members: dict[str, list[str]] = {}  # the channels that each name stands for
    for name, array in _variables(path).items():
        field = name.rsplit(".", 1)[-1]
        if array.size == 1 and _RATE.fullmatch(field) and 0 < array.item() < np.inf:
            rates.add(array.item())
        if array.ndim not in (1, 2) or max(array.shape) < _SHORTEST_SIGNAL:
            continue
        if array.ndim == 1 and time_axis.is_time(field) and time_axis.only_rises(array):
            times.append((field, array))
            continue
        rows = list(np.atleast_2d(array.T if array.shape[0] > array.shape[-1] else array))
        if len(rows) > 1 and time_axis.looks_like_time(rows[0]):
            times.append(("", rows.pop(0)))
        parts = [name] if array.ndim == 1 else [f"{name}.{i + 1}" for i in range(len(rows))]
        signals |= dict(zip(parts, rows, strict=True))
        members |= {part: [part] for part in parts} | {name: parts}
    if not signals:
        raise PumpdiagError("The file holds no waveform: no real vector or matrix, alone or in a struct.")

    choices = list(members)
    names = [part for name in wanted or signals for part in members[choices[find(name, choices, "variable")]]]
    lengths = {len(signals[name]) for name in names}
    # A number that opens the names, as in X098_DE_time and X099_DE_time, tells recordings apart.
    numbers = {match[1] for name in names if (match := re.match(r"[A-Za-z](\d{2,})_", name))}
    if len(lengths) > 1 or (len(numbers) > 1 and not wanted):
        listing = ", ".join(f"{name} ({len(signals[name])} samples)" for name in names[:8])
        raise PumpdiagError(
            f"The signals do not form one recording: {listing}. Name the right ones in the manifest's "
            "channels column, joined by |."
        )

    samples = np.array([signals[name] for name in names])
    if len(rates) == 1:
        return Signals(samples, names, rates.pop())
    for field, values in times:
        unit = time_axis.seconds_per_unit(field)
        if len(values) in lengths and (unit or not time_axis.is_counter(values)):
            rate, notes = time_axis.sample_rate(values * (unit or 1))
            return Signals(samples, names, rate, unit is None, notes)
    return Signals(samples, names)
