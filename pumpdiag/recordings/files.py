"""The user's files as one dataset: the same channels, unit and rate throughout, and no signal twice."""

import re
from dataclasses import replace
from functools import partial
from statistics import median_low

from pumpdiag.core.data_settings import DatasetSettings
from pumpdiag.core.errors import PumpdiagError
from pumpdiag.core.store import Store
from pumpdiag.jobs.progress import Progress
from pumpdiag.jobs.threads import thread_map
from pumpdiag.recordings.loading import RATE_TOLERANCE, Loaded, load_entry
from pumpdiag.recordings.manifest import Entry, read_manifest
from pumpdiag.recordings.names import folded
from pumpdiag.recordings.recording import Dataset, Recording
from pumpdiag.recordings.transforms import resampled, scaled, with_channels

_GRAVITY = 9.80665
_UNITS = {
    "g": ("acceleration", _GRAVITY), "mg": ("acceleration", _GRAVITY / 1000),
    "m/s2": ("acceleration", 1), "mm/s2": ("acceleration", 1e-3), "in/s2": ("acceleration", 0.0254),
    "m/s": ("velocity", 1), "mm/s": ("velocity", 1e-3), "in/s": ("velocity", 0.0254),
    "v": ("voltage", 1), "mv": ("voltage", 1e-3),
}  # fmt: skip


def _channel_order(recording: Recording, reference: Recording, by_position: bool) -> list[int]:
    own, common = list(map(folded, recording.channels)), list(map(folded, reference.channels))
    if len(own) == len(common):
        if by_position or own == common or len(own) == 1:
            return list(range(len(own)))
        if sorted(own) == sorted(common) and len(set(own)) == len(own):
            return [own.index(name) for name in common]
    raise PumpdiagError(
        f"{recording.path} has the channels {'|'.join(recording.channels)}, but {reference.path} has "
        f"{'|'.join(reference.channels)}. List the matching ones for each file in the manifest's channels column."
    )


def _same_channels(entries: list[Entry], loaded: list[Loaded], notes: list[str]) -> list[Recording]:
    """A dead sensor in some files would be learnt as a fault, so it is refused. One dead in all is dropped."""
    reference = loaded[0].recording
    orders = [
        _channel_order(item.recording, reference, bool(entry.channels))
        for entry, item in zip(entries, loaded, strict=True)
    ]
    live = []
    for channel, name in enumerate(reference.channels):
        dead = [item.recording for item, order in zip(loaded, orders, strict=True) if item.constant[order[channel]]]
        if not dead:
            live.append(channel)
        elif len(dead) == len(loaded):
            notes.append(f"Channel '{name}' is constant in every recording, and was left out.")
        else:
            raise PumpdiagError(
                f"{dead[0].path}: channel '{name}' is constant ({len(dead)} of {len(loaded)} recordings). Leave out "
                "the recording with dataset.exclude, or the channel with the manifest's channels column."
            )
    if not live:
        raise PumpdiagError("Every channel of every recording is constant, so there is no vibration to learn from.")
    return [with_channels(item.recording, [order[c] for c in live]) for item, order in zip(loaded, orders, strict=True)]


def _same_unit(entries: list[Entry], recordings: list[Recording], notes: list[str]) -> list[Recording]:
    def meaning(unit: str) -> tuple[str, float]:
        name = re.sub(r"[\s^*]", "", unit.casefold()).replace("²", "2").replace("/s/s", "/s2")
        return _UNITS.get(name, (name, 1))

    common = next((entry.unit for entry in entries if entry.unit), "")
    quantity, size = meaning(common)
    result = []
    for entry, recording in zip(entries, recordings, strict=True):
        own_quantity, own_size = meaning(entry.unit or common)
        if own_quantity != quantity:
            raise PumpdiagError(
                f"{recording.path} is in '{entry.unit}', but others are in '{common}'. Convert it with the "
                "manifest's scale column, and give the unit after scaling."
            )
        result.append(scaled(recording, own_size / size))
    if changed := sum(a is not b for a, b in zip(result, recordings, strict=True)):
        notes.append(f"{changed} recording(s) were converted to {common}.")
    return result


def _same_rate(recordings: list[Recording], notes: list[str]) -> list[Recording]:
    """A rate that differs by class would give the label away."""
    rates = [recording.sample_rate_hz for recording in recordings]
    highest_alike = min(rates) * (1 + RATE_TOLERANCE)
    common = median_low(rate for rate in rates if rate <= highest_alike)
    if faster := [rate for rate in rates if rate > highest_alike]:
        notes.append(f"{len(faster)} recording(s) at up to {max(faster):g} Hz were resampled to {common:g} Hz.")
    return [
        resampled(item, common) if item.sample_rate_hz > highest_alike else replace(item, sample_rate_hz=common)
        for item in recordings
    ]


def _without_copies(recordings: list[Recording], notes: list[str]) -> list[Recording]:
    """A copy could be tested on while its original is trained on."""
    originals: dict[str, Recording] = {}
    for recording in recordings:
        original = originals.setdefault(recording.key, recording)
        if original.label != recording.label:
            raise PumpdiagError(
                f"{recording.path} ({recording.label}) holds the same signal as {original.path} "
                f"({original.label}). Correct or remove one of them."
            )
        if original is not recording:
            notes.append(f"{recording.path} holds the same signal as {original.path}, and was left out.")
    return list(originals.values())


def load_files(settings: DatasetSettings, store: Store, jobs: int, progress: Progress) -> Dataset:
    entries = read_manifest(settings)
    reading = thread_map(partial(load_entry, store=store), entries, jobs)
    loaded = progress.track("Reading recordings", reading, len(entries))
    notes = [note for item in loaded for note in item.notes]
    recordings = _same_unit(entries, _same_channels(entries, loaded, notes), notes)
    return Dataset(str(settings.path), _same_rate(_without_copies(recordings, notes), notes), notes=notes)
