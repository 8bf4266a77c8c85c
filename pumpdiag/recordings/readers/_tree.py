"""From a tree of named arrays to channels. The field `gs` of the struct or group `bearing` is `bearing.gs`."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import numpy as np

from pumpdiag.core.errors import PumpdiagError
from pumpdiag.recordings.readers import _guards, _time
from pumpdiag.recordings.readers._channels import Channel
from pumpdiag.recordings.readers._facts import Facts, is_fact, is_unit_key, stated
from pumpdiag.recordings.readers._table import elapsed
from pumpdiag.recordings.signals import Blocks

Key = tuple[str, ...]

SHORTEST_SIGNAL = 16  # Anything shorter is a setting, such as a list of gains.
_MOST_CHANNELS = 1024
_GLANCE = 1024  # samples that tell a time axis from a signal
_NAMES = re.compile(r"(channel|column)_?(names|labels)|channels|columns|names")


@dataclass(frozen=True)
class Stored:
    """An array that stays in its file. `read` takes a numpy index."""

    shape: tuple[int, ...]
    dtype: np.dtype
    read: Callable[[Any], np.ndarray]
    attributes: dict[str, Any] = field(default_factory=dict)

    def column(self, name: str) -> "Stored":
        return Stored(self.shape, self.dtype[name], lambda index: self.read(index)[name])


def _leaves(node: Any, key: Key) -> Iterator[tuple[Key, Any]]:
    """Each is a number, a text, a list of texts, or a Stored array of real numbers."""
    if isinstance(node, Mapping):
        for name in sorted(node):
            yield from _leaves(node[name], (*key, name))
    elif isinstance(node, str | bytes):
        yield key, (node if isinstance(node, str) else node.decode(errors="replace")).strip()
    elif isinstance(node, list):
        items = [leaf for place, item in enumerate(node) for leaf in _leaves(item, (*key, str(place + 1)))]
        are_texts = items and all(isinstance(value, str) and name[:-1] == key for name, value in items)
        yield from [(key, [value for _, value in items])] if are_texts else items
    elif isinstance(node, np.ndarray | np.number | int | float):
        array = np.asarray(node)
        yield from _leaves(Stored(array.shape, array.dtype, array.__getitem__), key)
    elif isinstance(node, Stored):
        size = np.prod(node.shape, dtype=float)
        yield from _leaves(node.attributes, key)
        for name in node.dtype.names or ():
            yield from _leaves(node.column(name), (*key, name))
        if node.dtype.kind in "fiuMm" and size > 1:
            yield key, node
        elif node.dtype.kind in "fiuSUO" and 0 < size <= _MOST_CHANNELS:
            values = np.ravel(node.read(())).tolist()
            if node.dtype.kind in "fiu":
                yield key, values[0]
            else:
                yield from _leaves(values[0] if size == 1 else values, key)


def _rows(array: Stored) -> Blocks | None:
    """A vector or matrix, with time along its longest axis."""
    sizes = sorted(size for size in array.shape if size != 1)
    if len(sizes) > 2 or sizes[-1] < SHORTEST_SIGNAL or (len(sizes) == 2 and sizes[0] > _MOST_CHANNELS):
        return None
    axis, count = int(np.argmax(array.shape)), sizes[0] if len(sizes) == 2 else 1

    def read(span: slice) -> np.ndarray:
        block = np.moveaxis(array.read((slice(None),) * axis + (span,)), axis, -1)
        return block.reshape(count, block.shape[-1])

    return Blocks((count, sizes[-1]), read)


def _shared(a: Key, b: Key) -> int:
    return next((depth for depth, (x, y) in enumerate(zip(a, b, strict=False)) if x != y), min(len(a), len(b)))


def _part(key: Key) -> str:
    """A number that opens the names, as in X098_DE_time and X099RPM, tells recordings apart."""
    match = re.match(r"[A-Za-z](\d{2,})(_|RPM)", "".join(key[:1]))
    return match[1] if match else ""


class _Tree:
    def __init__(self, root: Any) -> None:
        leaves = dict(_leaves(root, ()))
        self.arrays = {key: rows for key, leaf in leaves.items() if isinstance(leaf, Stored) and (rows := _rows(leaf))}
        self.settings = {key: leaf for key, leaf in leaves.items() if key and not isinstance(leaf, Stored)}
        self.facts = {key: value for key, value in self.settings.items() if is_fact(key[-1], value)}
        self.branches = {key[:depth] for key in self.arrays for depth in range(len(key) + 1)}
        self.axis = cache(self._axis)

    def near(self, key: Key, others: Iterable[Key]) -> list[list[Key]]:
        """Those of `others` that can be about `key`, nearest first: not those in a branch with other signals."""
        by_depth: dict[int, list[Key]] = {}
        for other in others:
            depth = _shared(key, other[:-1])
            is_above = depth == len(other) - 1
            if (is_above or other[: depth + 1] not in self.branches) and _part(other) in ("", _part(key)):
                by_depth.setdefault(depth, []).append(other)
        return [by_depth[depth] for depth in sorted(by_depth, reverse=True)]

    def about(self, key: Key) -> Facts:
        levels = [stated((other[-1], self.facts[other]) for other in keys) for keys in self.near(key, self.facts)]
        return Facts(*(next(filter(None, (getattr(level, name) for level in levels)), None) for name in vars(Facts())))

    def texts(self, key: Key, is_wanted: Callable[[str], Any], first_row: int) -> list[str] | None:
        """One name or unit for each row of the array. That of a time column may be left out."""
        count = self.arrays[key].shape[0]
        for keys in self.near(key, [other for other in self.settings if is_wanted(other[-1])]):
            for texts in map(self.settings.get, keys):
                if isinstance(texts, list) and len(texts) in (count, count - first_row):
                    return [""] * (count - len(texts)) + texts
        return None

    def _axis(self, key: Key, name: str) -> _time.Timing | None:
        rows = self.arrays[key]
        most = _guards.MAX_VALUES // max(2, rows.shape[0])
        times = rows[0, :most]
        unit = self.settings.get((*key, "unit"), self.settings.get((*key, "units"), name))
        timing = (
            _time.of_axis(elapsed(times).values, "s") if times.dtype.kind in "Mm" else _time.of_axis(times, str(unit))
        )
        if timing and rows.shape[1] > most:
            timing.notes.append(f"gaps were looked for in the first {most} samples only.")
        return timing


def _leads_with_time(rows: Blocks) -> bool:
    return _time.looks_like_time(rows[0, :_GLANCE].astype(float)) and _time.looks_like_time(
        rows[0, : _guards.MAX_VALUES // 8 // rows.shape[0]].astype(float)
    )


def tree_channels(root: Any) -> list[Channel]:
    """`root` is made of mappings, lists, arrays, Stored arrays, numbers and texts."""
    tree = _Tree(root)
    times, frequencies, signals = [], set(), []
    for key, rows in tree.arrays.items():
        name = key[-1] if key and rows.shape[0] == 1 else ""
        is_axis = name and (
            _time.is_time(name) or _time.is_frequency(name) or _time.may_be_counter(name) or name == "f"
        )
        if rows[0, :1].dtype.kind in "Mm" or (is_axis and _time.is_time(name) and _leads_with_time(rows)):
            times.append(key)
        elif is_axis and _time.may_be_counter(name) and _time.is_counter(rows[0, :_GLANCE]):
            continue
        elif is_axis and not _time.may_be_counter(name) and _leads_with_time(rows):
            frequencies.add(rows.shape[1])
        else:
            signals.append(key)
    signals = [key for key in signals if tree.arrays[key].shape[1] not in frequencies]
    if frequencies and not signals:
        raise PumpdiagError(_guards.SPECTRUM)

    channels = []
    for key in signals:
        rows, facts = tree.arrays[key], tree.about(key)
        count, length = rows.shape
        first_row = int(count > 1 and _leads_with_time(rows))
        names = tree.texts(key, lambda name: _NAMES.fullmatch(_time.words(name)), first_row)
        units = tree.texts(key, is_unit_key, first_row)
        beside = [other for keys in tree.near(key, times) for other in keys if tree.arrays[other].shape[1] == length]
        if first_row:
            axis = tree.axis(key, (units and units[0]) or (names[0] if names else ""))
        else:
            axis = tree.axis(beside[0], beside[0][-1]) if beside else None
        whole, timing = ".".join(key), _time.agreed(facts.timing, axis)
        for row in range(first_row, count):
            numbered = f"{whole}.{row - first_row + 1}" if whole and count > 1 else whole
            aliases = (numbered, whole, "/".join(key), "/" + "/".join(key)) if key else ()
            unit = units[row] if units else facts.unit
            channels.append(
                Channel(names[row] if names else numbered, rows, row, unit, timing, facts.rpm, aliases, _part(key))
            )
    return channels
