"""Reads one manifest entry, once for each content and settings."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from pumpdiag.core.errors import PumpdiagError
from pumpdiag.core.hashing import digest, file_digest
from pumpdiag.core.store import Store
from pumpdiag.recordings.formats import read_signals
from pumpdiag.recordings.manifest import Entry
from pumpdiag.recordings.recording import Recording, without_offset
from pumpdiag.recordings.signals import Signals

RATE_TOLERANCE = 0.005
_LOWEST_RATE_HZ = 50  # Below this, a time column is likely in another unit than seconds.


@dataclass(frozen=True)
class Loaded:
    recording: Recording
    constant: list[bool]  # for each channel
    notes: list[str]


def _rate(stated: float | None, signals: Signals) -> float:
    own = signals.sample_rate_hz
    if own is None:
        if stated is None:
            raise PumpdiagError(
                "The file gives no sample rate. Add a sample_rate_hz column to the manifest, or set "
                "dataset.sample_rate_hz."
            )
        return stated
    if stated is None:
        if signals.rate_is_in_doubt and own < _LOWEST_RATE_HZ:
            raise PumpdiagError(
                f"Read as seconds, the time column gives only {own:.4g} Hz. Name its unit in the header, as in "
                "'time (ms)', or give sample_rate_hz."
            )
        return float(f"{own:.6g}")
    units = (1, 1e3, 1e6, 1e9) if signals.rate_is_in_doubt else (1,)
    if not any(abs(stated / (own * unit) - 1) <= RATE_TOLERANCE for unit in units):
        raise PumpdiagError(
            f"sample_rate_hz is {stated:g}, but the file's own rate is {own:.6g} Hz. Correct it or leave it out."
        )
    return stated


def _read(entry: Entry) -> Signals:
    signals = read_signals(entry.file, entry.channels)
    unusable = ~(np.abs(signals.samples * entry.scale) < 1e15)
    if unusable.any():
        channel, sample = np.argwhere(unusable)[0]
        raise PumpdiagError(
            f"Channel '{signals.channels[channel]}', sample {sample} is {signals.samples[channel, sample]:g}, "
            "which is no measurement. Repair the file, or leave it out with dataset.exclude."
        )
    return signals


def _samples(entry: Entry, store: Store, key: str) -> np.ndarray:
    def read_again() -> np.ndarray:
        samples = without_offset(_read(entry).samples * entry.scale)
        if digest(samples) != key:
            raise PumpdiagError(f"{entry.file} changed during the run. Run the command again.")
        return samples

    return store.fetch(key, read_again)


def load_entry(entry: Entry, store: Store) -> Loaded:
    def summarise() -> tuple[Signals, int, list[bool], str]:
        signals = _read(entry)
        samples = without_offset(signals.samples * entry.scale)
        store.put(key := digest(samples), samples)
        outline = replace(signals, samples=np.empty(0))
        return outline, samples.shape[1], (np.ptp(signals.samples, axis=1) == 0).tolist(), key

    suffix = entry.file.suffix.lower()
    try:
        source = digest("outline", file_digest(entry.file), suffix, entry.channels, entry.scale)
        signals, length, constant, key = store.fetch(source, summarise)
        rate = _rate(entry.sample_rate_hz, signals)
    except PumpdiagError as error:
        if isinstance(error.__cause__, OSError):  # the cache is at fault, not this file
            raise
        raise PumpdiagError(f"{entry.file}: {error}") from None
    row = entry.row
    recording = Recording(
        row["path"], row["label"], row.get("group") or None, rate, tuple(signals.channels), length,
        key, partial(_samples, entry, store, key), entry.rpm, row,
    )  # fmt: skip
    return Loaded(recording, constant, [f"{row['path']}: {note}" for note in signals.notes])
