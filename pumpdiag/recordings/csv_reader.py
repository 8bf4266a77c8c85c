"""Recordings in delimited text: one sample per line, one channel per column."""

import io
from pathlib import Path

import numpy as np
import pandas as pd

from pumpdiag.core.errors import PumpdiagError
from pumpdiag.recordings import time_axis
from pumpdiag.recordings.csv_layout import CLOCK, WHITESPACE, Layout, find_layout, is_value, split
from pumpdiag.recordings.names import find
from pumpdiag.recordings.signals import Signals

_HEAD_LINES = 400


def _parse(text: str, layout: Layout) -> pd.DataFrame:
    """The rows that hold anything, indexed by line number. Cells past the usual width are left out."""
    body = text.split("\n", layout.first_line)[-1]
    if layout.separator == "," and layout.decimal == ",":  # the cells are quoted
        body = "\n".join(";".join(split(line, ",")) for line in body.split("\n"))
    separator = {WHITESPACE: r"\s+", ",": ";" if layout.decimal == "," else ","}.get(layout.separator)
    try:
        table = pd.read_csv(
            io.BytesIO(body.encode()),
            sep=separator or layout.separator,
            decimal=layout.decimal,
            header=None,
            names=range(layout.width),
            usecols=range(layout.width),
            skipinitialspace=True,
            skip_blank_lines=False,
            low_memory=False,
        )
    except pd.errors.ParserError as error:
        raise PumpdiagError(f"Cannot read it as a table: {error}") from None
    table.index += layout.first_line + 1
    return table.dropna(how="all")


def _as_numbers(column: pd.Series, decimal: str) -> pd.Series:
    """NaN where a cell is no number."""
    if column.dtype.kind in "fiu":
        return column
    return pd.to_numeric(column.astype(str).str.strip().str.replace(decimal, "."), errors="coerce")


def _without_text_rows(table: pd.DataFrame, layout: Layout) -> pd.DataFrame:
    """Drop repeated headers, comments, and the totals or notes below the last sample."""
    if all(dtype.kind in "fiu" for dtype in table.dtypes):
        return table
    text = table.astype(object).fillna("").astype(str).apply(lambda column: column.str.strip())
    remarks = text[0].str.startswith("#") & ~text[0].str.match(r"#[A-Z/0]+[!?]?$")  # not Excel's #VALUE!
    text = text[~(remarks | (text == (layout.header or "")).all(axis=1) | (text == "").all(axis=1))]
    end = len(text)
    if is_value(text.iat[0, 0]):
        while end and text.iat[end - 1, 0] and not is_value(text.iat[end - 1, 0]):
            end -= 1
    return table.loc[text.index[:end]]


def _numbers(column: pd.Series, name: str, decimal: str) -> np.ndarray:
    values = _as_numbers(column, decimal).to_numpy(float)
    if not np.isfinite(values).all():
        sample = int(np.argmax(~np.isfinite(values)))
        cell = column.iloc[sample]
        found = "is empty or NaN" if pd.isna(cell) else f"is '{cell}', not a finite number"
        raise PumpdiagError(
            f"Channel '{name}', sample {sample} (line {column.index[sample]}) {found}. "
            "Repair the file, or leave it out with dataset.exclude."
        )
    return values


def _clock_seconds(column: pd.Series) -> np.ndarray:
    """Only the time of day is read, so the spelling of the date does not matter."""
    parts = column.astype(str).str.replace(",", ".").str.extract(r"(\d\d?):(\d\d):(\d\d\.?\d*)").astype(float)
    return np.unwrap(parts.to_numpy() @ [3600, 60, 1], period=86_400)


def read_csv(path: Path, wanted: list[str] | None) -> Signals:
    # Only names and units can hold letters outside ASCII, so another code page cannot change a number.
    text = path.read_text(encoding="utf-8-sig", errors="replace").replace("−", "-")
    if "\0" in text[:1000]:
        raise PumpdiagError("This is not UTF-8 text. Save it as 'CSV UTF-8'.")
    layout = find_layout(text.split("\n", _HEAD_LINES)[:_HEAD_LINES])
    table = _without_text_rows(_parse(text, layout), layout)
    if len(table) < 2:
        raise PumpdiagError("The file has fewer than two samples. It needs one sample per line.")

    rate, doubt, notes = None, False, list[str]()
    columns: list[int] = []
    for place in range(layout.width):
        name = layout.header[place] if layout.header else ""
        first = str(table[place].iloc[0]).strip()
        values = _as_numbers(table[place], layout.decimal).to_numpy(float)
        leads = not columns and place < layout.width - 1
        if CLOCK.fullmatch(first):
            if rate is None and time_axis.only_rises(seconds := _clock_seconds(table[place])):
                rate, notes = time_axis.sample_rate(seconds)
        elif np.isnan(values).all() and not (wanted and name in wanted):
            continue  # text, or nothing
        elif time_axis.may_be_counter(name) and leads and time_axis.is_counter(values):
            continue
        elif time_axis.is_time(name) or (leads and time_axis.looks_like_time(values)):
            unit = time_axis.seconds_per_unit(f"{name if time_axis.is_time(name) else 't'} {layout.units[place]}")
            if rate is None and (unit or not time_axis.is_counter(values)):
                seconds = _numbers(table[place], name or "time", layout.decimal) * (unit or 1)
                (rate, notes), doubt = time_axis.sample_rate(seconds), unit is None
        else:
            columns.append(place)
    if not columns:
        raise PumpdiagError("The file has no signal beside its time column.")

    names = [(layout.header and layout.header[place]) or f"ch{i + 1}" for i, place in enumerate(columns)]
    chosen = [find(name, names, "channel") for name in wanted] if wanted else range(len(names))
    samples = np.array([_numbers(table[columns[i]], names[i], layout.decimal) for i in chosen])
    return Signals(samples, [names[i] for i in chosen], rate, doubt, notes)
