"""MATLAB files of any version."""

import struct
import zlib
from math import prod
from pathlib import Path
from typing import BinaryIO

from pumpdiag.recordings.readers import hdf5
from pumpdiag.recordings.readers._channels import combine
from pumpdiag.recordings.readers._guards import check_size, cut_short
from pumpdiag.recordings.readers._tree import tree_channels
from pumpdiag.recordings.signals import Signals

FORMAT = "MATLAB"
SUFFIXES = (".mat",)
_HEADER_BYTES = 128
_COMPRESSED = 15


def _unpacked_bytes(stream: BinaryIO, size: int) -> int:
    """From the tag that opens each variable, since scipy cannot tell a struct's size without loading it."""
    order = {b"IM": "<", b"MI": ">"}.get(stream.read(_HEADER_BYTES)[-2:])
    if order is None:  # version 4, which is never compressed
        return size
    total, end = 0, _HEADER_BYTES
    while end + 8 <= size:
        stream.seek(end)
        kind, length = struct.unpack(f"{order}II", stream.read(8))
        end += 8 + length
        if end > size:
            raise cut_short(f"{size} of at least {end} bytes")
        if kind == _COMPRESSED:
            _, length = struct.unpack(f"{order}II", zlib.decompressobj().decompress(stream.read(1024), 8))
        total += length
    return total


def read(path: Path, wanted: list[str] | None) -> Signals:
    from h5py import is_hdf5
    from scipy.io import loadmat, whosmat

    if is_hdf5(path):
        return hdf5.read(path, wanted)
    with path.open("rb") as stream:
        check_size(size_bytes=_unpacked_bytes(stream, path.stat().st_size))
        check_size(sum(prod(shape) for _, shape, kind in whosmat(stream) if kind != "sparse"))
        variables = loadmat(stream, simplify_cells=True)
    return combine(tree_channels({name: value for name, value in variables.items() if name[:2] != "__"}), wanted)
