"""Progress and results: drawn in a terminal, and plain lines when piped."""

import re
import sys
import time
from datetime import timedelta

from rich import box
from rich.console import Console
from rich.progress import BarColumn, TaskID, TextColumn
from rich.progress import Progress as RichProgress
from rich.table import Table as RichTable
from rich.text import Text

from pumpdiag.jobs.progress import Progress
from pumpdiag.reporting.report import Report
from pumpdiag.reporting.tables import Table

_SECONDS_TO_FIRST_LINE = 5
_SECONDS_BETWEEN_LINES = 20


def printable(text: str) -> str:
    """A label or a file's name must not steer the terminal."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "?", text)


class TerminalProgress(Progress):
    def __init__(self) -> None:
        self.console = Console(stderr=True, highlight=False, markup=False, emoji=False)
        self.bar: RichProgress | None = None

    def say(self, message: str) -> None:
        self.console.print(printable(message), soft_wrap=True)

    def start(self, title: str, steps: int, work: float, reused: int | None = None) -> None:
        self.title, self.steps, self.work = title, steps, work
        self.steps_done, self.work_done = 0, 0.0
        self.started = time.monotonic()
        self.last_line = self.started - _SECONDS_BETWEEN_LINES + _SECONDS_TO_FIRST_LINE
        if reused is not None and (steps or reused):
            self.say(f"{title}; {steps} job(s) to run" + (f", {reused} already stored." if reused else "."))
        if self.console.is_terminal and steps:
            columns = TextColumn(title, markup=False), BarColumn(), TextColumn("{task.description}")
            self.bar = RichProgress(*columns, console=self.console, transient=True)
            self.bar.add_task(f"0/{steps}", total=work)
            self.bar.start()

    def advance(self, work: float = 1) -> None:
        self.steps_done, self.work_done = self.steps_done + 1, self.work_done + work
        now = time.monotonic()
        left = timedelta(seconds=round((now - self.started) * (self.work / self.work_done - 1)))
        # The first step also pays for compiling and for starting the workers.
        status = f"{self.steps_done}/{self.steps}" + (
            f", about {left} left" if self.steps_done > 1 or self.steps < 10 else ""
        )
        if self.bar:
            self.bar.update(TaskID(0), completed=self.work_done, description=status)
        elif self.steps_done < self.steps and now - self.last_line > _SECONDS_BETWEEN_LINES:
            self.last_line = now
            self.say(f"  {self.title}; {status}")

    def finish(self) -> None:
        if self.bar:
            self.bar.stop()
        self.bar = None


def _draw(console: Console, table: Table) -> None:
    header, *rows = table.cells
    style = box.SIMPLE_HEAD if console.is_terminal else None
    drawn = RichTable(box=style, pad_edge=False, show_edge=False, collapse_padding=console.is_terminal)
    for name, dtype in zip(header, table.frame.dtypes, strict=True):
        drawn.add_column(Text(name), justify="right" if dtype.kind in "fiu" else "left", overflow="fold")
    for row in rows:
        drawn.add_row(*(Text(printable(cell)) for cell in row))
    console.print(f"\n{table.title}", style="bold", soft_wrap=True)
    console.print(drawn)
    console.print(printable(" ".join(table.remarks)), style="dim", soft_wrap=True)


def show(report: Report, *closing: str) -> None:
    console = Console(width=None if sys.stdout.isatty() else 1000, highlight=False, markup=False, emoji=False)
    for table in report.tables:
        if table.shown:
            _draw(console, table)
    lines = ["", *report.findings, *[""] * bool(report.findings), *report.opening, *closing]
    console.print(printable("\n".join(lines)), soft_wrap=True)
