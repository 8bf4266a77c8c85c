"""The reader for each file ending."""

from collections.abc import Callable
from pathlib import Path

from pumpdiag.core.errors import PumpdiagError
from pumpdiag.recordings.csv_reader import read_csv
from pumpdiag.recordings.mat_reader import read_mat
from pumpdiag.recordings.signals import Signals

READERS: dict[str, Callable[[Path, list[str] | None], Signals]] = {
    ".csv": read_csv,
    ".tsv": read_csv,
    ".txt": read_csv,
    ".mat": read_mat,
}


def suffixes() -> list[str]:
    return list(READERS)


def read_signals(path: Path, channels: list[str] | None = None) -> Signals:
    """The named channels of a file, or all its waveforms. Errors leave it to the caller to name the file."""
    suffix = path.suffix.lower()
    if suffix not in READERS:
        raise PumpdiagError(f"There is no reader for '{suffix}' files. Use one of: {', '.join(READERS)}.")
    return READERS[suffix](path, channels)
