"""LabVIEW measurement files: delimited text, in segments that may each have a header.

The lvm_read package is not used: it needs several times the memory, and drops the digits that give Delta_X's rounding.
"""

from dataclasses import replace
from decimal import Decimal
from pathlib import Path

from pumpdiag.core.errors import PumpdiagError
from pumpdiag.recordings.readers import _time
from pumpdiag.recordings.readers._cells import head_lines, read_columns
from pumpdiag.recordings.readers._channels import combine
from pumpdiag.recordings.readers._facts import Facts
from pumpdiag.recordings.readers._guards import SPECTRUM, cut_short
from pumpdiag.recordings.readers._layout import Layout, find_layout, is_value, split
from pumpdiag.recordings.readers._table import table_channels
from pumpdiag.recordings.signals import Signals

FORMAT = "LabVIEW"
SUFFIXES = (".lvm",)


def _timing(delta_x: str) -> _time.Timing | None:
    step = Decimal(delta_x.replace(",", ".") or 0)
    rounding = 0.5 * 10 ** int(step.as_tuple().exponent)
    timing = _time.of_step(float(step), rounding)
    if timing and len(step.as_tuple().digits) == 2:  # 0.000020 is 50,000 Hz, and also 51,200
        return replace(
            timing, notes=[f"Delta_X is rounded to {delta_x}, so the rate may be {rounding / float(step):.0%} off."]
        )
    return timing


def read(path: Path, wanted: list[str] | None) -> Signals:
    with path.open("rb") as stream:
        lines = head_lines(stream)
        if not lines[0].startswith("LabVIEW Measurement"):  # written with 'No headers'
            layout = find_layout(lines)
            return combine(table_channels(read_columns(stream, layout), layout.facts), wanted)
        separator = "," if any(line.startswith("Separator,") for line in lines) else "\t"
        last = next((number for number, line in enumerate(lines) if line.startswith("X_Value")), None)
        if last is None:
            raise cut_short("it ends within its header")
        rows = {cells[0]: cells for line in lines[: last + 1] if (cells := split(line, separator))}
        header = [name for name in rows["X_Value"] if name != "Comment"]
        units, steps, counts, dimensions = (
            ["", *rows.get(key, [])[1:], *[""] * len(header)]
            for key in ("Y_Unit_Label", "Delta_X", "Samples", "X_Dimension")
        )
        if any(map(_time.is_frequency, dimensions)):
            raise PumpdiagError(SPECTRUM)

        def is_heading(cells: list[str]) -> bool:
            if cells[0] == "X_Value" and cells != rows["X_Value"]:
                raise PumpdiagError("Its segments hold different channels. Save each recording in its own file.")
            return bool(cells[0]) and not is_value(cells[0])

        commas = any("," in cell for cell in steps + rows.get("Decimal_Separator", []))
        names = ["time" if name == "X_Value" else name for name in header]
        units = ["s" if name == "X_Value" else unit for name, unit in zip(header, units, strict=False)]
        layout = Layout(
            separator, ",." if commas else ".", last + 1, [*names, "Comment"], units, list(range(len(header)))
        )
        columns = read_columns(stream, layout, is_heading)
    found, declared = len(columns[0].values), max(int(count or 0) for count in counts)
    if found < declared:
        raise cut_short(f"{found} of {declared} samples")
    columns = [replace(column, timing=_timing(step)) for column, step in zip(columns, steps, strict=False)]
    return combine(table_channels(columns, Facts()), wanted)
