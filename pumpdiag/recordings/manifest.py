"""The list of recordings: a manifest CSV, or a folder laid out as label/file or label/group/file."""

import csv
import io
import math
import re
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path

from pumpdiag.core.data_settings import DatasetSettings
from pumpdiag.core.errors import PumpdiagError
from pumpdiag.recordings.formats import suffixes
from pumpdiag.recordings.names import find, folded, one_spelling, same_value

_NUMBERS = ("sample_rate_hz", "scale", "rpm")
_KNOWN = ("path", "label", "group", "channels", "unit", *_NUMBERS)
_BLANKS = ("", "na", "n/a", "#n/a", "nan", "null", "none", "-")

Row = dict[str, str]


@dataclass(frozen=True)
class Entry:
    file: Path
    row: Row
    channels: list[str] | None
    sample_rate_hz: float | None
    rpm: float | None
    scale: float
    unit: str | None


def _column_name(cell: str) -> str:
    name = folded(cell)
    bare = re.sub(r"[\W_]", "", name)
    return next((known for known in _KNOWN if known.replace("_", "") == bare), name)


def _table(path: Path) -> list[tuple[int, list[str]]]:
    """The header and the rows below it, each with its line number."""
    try:
        text = path.read_text(encoding="utf-8-sig")
        for separator in ",;\t|":
            reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=separator != "\t")
            rows = [(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
            for start, (_, cells) in enumerate(rows):
                if {"path", "label"} <= set(map(_column_name, cells)):
                    return [(line, cells) for line, cells in rows[start:] if any(cells)]
    except (UnicodeDecodeError, csv.Error):
        raise PumpdiagError(f"{path} is not UTF-8 text. Save the manifest as 'CSV UTF-8'.") from None
    raise PumpdiagError(f"{path} has no header with the columns 'path' and 'label'. A manifest needs both.")


def _manifest_rows(path: Path) -> list[tuple[str, Row]]:
    (_, header), *body = _table(path)
    names = list(map(_column_name, header))
    for name in filter(None, names):
        if names.count(name) > 1:
            raise PumpdiagError(f"{path} has the column '{name}' twice. Remove one.")
    # Passing over a misspelt group column would put one group on both sides of a split.
    if "group" not in names and (close := get_close_matches("group", names, n=1, cutoff=0.75)):
        raise PumpdiagError(
            f"{path} has a column '{close[0]}' but none called 'group'. Rename it to 'group', or to "
            "something less alike if it means something else."
        )
    rows = []
    for line, cells in body:
        is_comment = cells[0].startswith("#") and not any(cells[1:])
        if is_comment or cells == header:
            continue
        where = f"{path}, line {line}"
        if any(cells[len(names) :]):
            raise PumpdiagError(f"{where} has more cells than the header. Quote cells that hold the separator.")
        row = dict.fromkeys(names, "") | dict(zip(names, cells, strict=False))
        row.pop("", None)
        for required in ("path", "label"):
            if not row[required]:
                raise PumpdiagError(f"{where} has no {required}. Fill it in, or remove the row.")
        rows.append((where, row))
    return rows


def _folder_rows(folder: Path) -> list[tuple[str, Row]]:
    rows = []
    for file in sorted([*folder.glob("*/*"), *folder.glob("*/*/**/*")]):
        relative = file.relative_to(folder)
        if file.suffix.lower() in suffixes() and not any(part.startswith((".", "__")) for part in relative.parts):
            label, *groups = relative.parts[:-1]
            row = {"path": relative.as_posix(), "label": label, "group": groups[0] if groups else ""}
            rows.append((str(file), row))
    return rows


def _number(row: Row, column: str, where: str) -> float | None:
    text = row.get(column, "")
    if text.casefold() in _BLANKS:
        return None
    if re.fullmatch(r"[1-9]\d{0,2}(,\d{3})+" if column == "scale" else r"[1-9]\d{0,2}([.,]\d{3})+", text):
        raise PumpdiagError(f"{where}: {column} '{text}' can be read in two ways. Leave out thousands separators.")
    try:
        value = float(re.sub(r"[\s']", "", text).replace(",", ".").replace("−", "-"))
    except ValueError:
        value = math.nan
    if not math.isfinite(value) or value == 0 or (value < 0 and column != "scale"):
        raise PumpdiagError(f"{where}: {column} must be a plain number above 0, got '{text}'.")
    return value


def not_excluded(rows: list[Row], exclude: dict[str, list[str]] | None) -> list[bool]:
    """Which rows `dataset.exclude` leaves in."""
    kept = [True] * len(rows)
    columns = list(rows[0])
    for name, values in (exclude or {}).items():
        column = columns[find(name, columns, "column for dataset.exclude")]
        for value in values:
            matches = [same_value(row[column], value) for row in rows]
            if not any(matches):
                find(value, sorted({row[column] for row in rows}), f"{column} for dataset.exclude")
            kept = [keep and not match for keep, match in zip(kept, matches, strict=True)]
    if not any(kept):
        raise PumpdiagError("dataset.exclude leaves no recordings.")
    return kept


def _entry(folder: Path, row: Row, where: str, settings: DatasetSettings) -> Entry:
    file = folder / Path(row["path"].replace("\\", "/")).expanduser()
    if not file.is_file():
        raise PumpdiagError(f"{where}: there is no file {file}. Paths are relative to the manifest.")
    numbers = {name: _number(row, name, where) or getattr(settings, name) for name in _NUMBERS}
    row.update({name: f"{value:.10g}" for name, value in numbers.items() if value and name in row})
    channels = row.get("channels") or "|".join(settings.channels or [])
    unit = row.get("unit", "")
    return Entry(
        file,
        row,
        channels=[name.strip() for name in channels.split("|") if name.strip()] or None,
        sample_rate_hz=numbers["sample_rate_hz"],
        rpm=numbers["rpm"],
        scale=numbers["scale"] or 1.0,
        unit=settings.unit if unit.casefold() in _BLANKS else unit,
    )


def read_manifest(settings: DatasetSettings) -> list[Entry]:
    path = Path(settings.path or "").expanduser()
    if (path / "manifest.csv").is_file():
        path /= "manifest.csv"
    if not path.exists():
        raise PumpdiagError(f"dataset.path: there is no file or folder {path}.")
    if path.is_file() and path.suffix.lower() not in ("", ".csv", ".tsv", ".txt"):
        raise PumpdiagError(f"dataset.path must be a manifest saved as CSV, or a folder of recordings, not {path}.")
    located = _folder_rows(path) if path.is_dir() else _manifest_rows(path)
    if not located:
        raise PumpdiagError(
            f"{path} holds no recordings. Give a manifest with one row per file, or a folder laid out as "
            f"label/file or label/group/file ({', '.join(suffixes())})."
        )
    rows = [row for _, row in located]
    for column in rows[0].keys() - {"path", "channels", "unit"}:
        preferred = [settings.healthy_label, *settings.hidden_labels] if column == "label" else []
        for row, value in zip(rows, one_spelling((row[column] for row in rows), preferred), strict=True):
            row[column] = value
    folder = path if path.is_dir() else path.parent
    kept = not_excluded(rows, settings.exclude)
    return [_entry(folder, row, where, settings) for (where, row), keep in zip(located, kept, strict=True) if keep]
