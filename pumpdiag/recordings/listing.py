"""A dataset's entries: from a manifest, or from a folder laid out as label/file or label/group/file."""

from dataclasses import dataclass
from itertools import compress
from pathlib import Path

from pumpdiag.core.data_settings import DatasetSettings
from pumpdiag.core.errors import PumpdiagError
from pumpdiag.recordings.folders import files_in, manifest_in
from pumpdiag.recordings.formats import suffixes
from pumpdiag.recordings.manifest import TEXTS, WORKBOOKS, Entry, Located, entries_of, manifest_rows, not_excluded


@dataclass(frozen=True)
class Listing:
    path: Path  # of the manifest, or of the folder that has none
    entries: list[Entry]
    strays: list[Path]  # a folder's files that are no recordings, by their names


def _folder_rows(folder: Path) -> tuple[Located, list[Path]]:
    files, strays = files_in(folder)
    labelled = [file for file in files if file.parent != folder]
    if labelled:
        files, strays = labelled, sorted([*strays, *(file for file in files if file.parent == folder)])
    rows = []
    for file in files:
        relative = file.relative_to(folder)
        label, group, *_ = (*relative.parts[:-1], "", "")
        rows.append((str(file), {"path": relative.as_posix(), "label": label, "group": group}))
    return rows, strays


def list_dataset(path: Path, settings: DatasetSettings) -> Listing:
    path = manifest_in(path) or path
    if not path.exists():
        raise PumpdiagError(f"dataset.path: there is no file or folder {path}.")
    if path.is_file() and path.suffix.lower() not in (*TEXTS, *WORKBOOKS):
        raise PumpdiagError(f"dataset.path must be a manifest saved as CSV, or a folder of recordings, not {path}.")
    located, strays = _folder_rows(path) if path.is_dir() else (manifest_rows(path), [])
    if not located:
        raise PumpdiagError(
            f"{path} holds no recordings. Give a manifest with one row per file, or a folder laid out as "
            f"label/file or label/group/file ({', '.join(suffixes())})."
        )
    labels = [settings.healthy_label, *settings.hidden_labels]
    folder, required = (path, ["path"]) if path.is_dir() else (path.parent, ["path", "label"])
    entries = entries_of(located, folder, settings, labels, required)
    kept = not_excluded([entry.row for entry in entries], settings.exclude)
    return Listing(path, list(compress(entries, kept)), strays)
