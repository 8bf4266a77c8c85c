"""The reader for each file ending. A reader takes a path and the wanted channels, or None for all."""

from collections.abc import Callable
from pathlib import Path

from pumpdiag.recordings.csv_reader import read_csv
from pumpdiag.recordings.mat_reader import read_mat
from pumpdiag.recordings.recording import Signals

READERS: dict[str, Callable[[Path, list[str] | None], Signals]] = {
    ".csv": read_csv,
    ".tsv": read_csv,
    ".txt": read_csv,
    ".mat": read_mat,
}
