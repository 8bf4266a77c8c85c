"""Where the numbers in a text file start, and how they are separated."""

import csv
import re
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise

from pumpdiag.core.errors import PumpdiagError
from pumpdiag.recordings.time_axis import is_time

_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?|[-+]?(nan|inf)", re.IGNORECASE | re.ASCII)
CLOCK = re.compile(r"(\d{1,4}[-/.]\d\d?[-/.]\d{1,4}[ T])?\d\d?:\d\d:\d\d([.,]\d+)?(Z|[-+]\d\d:?\d\d)?")
WHITESPACE = " "


@dataclass(frozen=True)
class Layout:
    separator: str
    decimal: str
    first_line: int  # of the numbers, from 0
    width: int
    header: list[str] | None
    units: list[str]  # a row between the header and the numbers, or blanks


def split(line: str, separator: str) -> list[str]:
    """The cells of a line, without the empty ones at its end."""
    line = line.replace("\t", " ").strip() if separator == WHITESPACE else line
    cells = [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def is_value(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell) or CLOCK.fullmatch(cell))


def _value_columns(cells: list[str]) -> frozenset[int]:
    return frozenset(i for i, cell in enumerate(cells) if is_value(cell))


def _choose_separator(lines: list[str]) -> str:
    """The first that cuts most lines into several cells. Commas come late, since they may be decimal."""
    for separator in ";\t|":
        if 2 * sum(separator in line.strip() for line in lines) > len(lines):
            return separator
    spaced = [split(line, WHITESPACE) for line in lines]
    if 2 * sum(len(cells) > 1 and all(map(is_value, cells)) for cells in spaced) > len(lines):
        return WHITESPACE if not any(", " in line for line in lines) else ","
    return ","


def _is_one_decimal_column(body: list[list[str]], above: list[str]) -> bool:
    """Whether lines such as '-0,25' are one number each, not two."""
    if not all(re.fullmatch(r"[-+]?\d+(,\d+(e[-+]?\d+)?)?", ",".join(row), re.IGNORECASE) for row in body):
        return False
    pairs = [row for row in body if len(row) == 2]
    if 2 * len(pairs) <= len(body) or len(above) == 2:
        return False
    if len(above) == 1 or any(whole == "-0" or re.match(r"0\d", part) for whole, part in pairs):
        return True
    if all(int(a[0]) < int(b[0]) for a, b in pairwise(pairs)):
        return False
    raise PumpdiagError(
        f"'{','.join(pairs[0])}' may be one number with a decimal comma, or two numbers. "
        "Add a header that names the columns."
    )


def find_layout(lines: list[str], separator: str | None = None) -> Layout:
    """`lines` are the file's first few hundred."""
    filled = [(i, line) for i, line in enumerate(lines) if line.strip(' \t,;|"\r') and len(line) < 100_000]
    if not filled:
        raise PumpdiagError("The file is empty.")
    separator = separator or _choose_separator([line for _, line in filled[len(filled) // 2 :]])
    rows = [(i, split(line, separator)) for i, line in filled]
    late = [cells for _, cells in rows[len(rows) // 2 :]]
    columns = Counter(_value_columns(cells) for cells in late).most_common(1)[0][0]
    width = Counter(map(len, late)).most_common(1)[0][0]
    if not columns:
        raise PumpdiagError("Found no columns of numbers. Save the file as UTF-8 text, one sample per line.")

    def has_a_hole(cells: list[str]) -> bool:
        """A first sample with a bad cell is reported later, and must not pass for a header."""
        found = _value_columns(cells) & columns
        if len(cells) > width or 2 * len(found) < len(columns):
            return False
        looks_measured = 2 * len(found) > len(columns) and not all(cells[i].isdigit() for i in found)
        return min(columns) in found or (looks_measured and not is_time(cells[min(columns)]))

    start = next(n for n, (_, cells) in enumerate(rows) if columns <= _value_columns(cells))
    while start and has_a_hole(rows[start - 1][1]):
        start -= 1
    above = [cells for _, cells in rows[max(0, start - 2) : start] if not _value_columns(cells) >= columns]
    body = [cells for _, cells in rows[start:]]
    if separator == "," and _is_one_decimal_column(body, above[-1] if above else []):
        return find_layout(lines, ";")

    headers = [cells for cells in above if len(cells) == width]
    units = [""] * width
    if len(headers) == 2 and all(re.fullmatch(r"|[(\[].*[)\]]|[mµμu]?[sgV]|sec|mm?/s.*", c) for c in headers[1]):
        units = headers.pop()
    header = headers[-1] if headers else None
    if header is None and width > 1 and list(map(str, range(width))) == body[0]:  # an unnamed pandas table
        start += 1
    commas = any("," in cell for cells in body for cell in cells[:width] if _NUMBER.fullmatch(cell))
    return Layout(separator, "," if commas else ".", rows[start][0], width, header, units)
