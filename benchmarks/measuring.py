"""How calls and commands are timed, and how the results are written."""

import sys
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from subprocess import DEVNULL, PIPE, Popen
from typing import Any

import psutil

SIZES = ["Tiny", "Usual", "Ten times that"]
_ENOUGH_SECONDS = 1
_MOST_REPEATS = 5
_POLL_SECONDS = 0.1


@dataclass(frozen=True)
class Row:
    """Without cells, a heading."""

    what: str
    cells: Sequence[str] = ()  # one for each size
    peer: str = ""


@dataclass(frozen=True)
class Usage:
    seconds: float
    peak_bytes: int  # resident, summed over the process and its workers


def timed(call: Callable[[], Any]) -> tuple[float, Any]:
    started = time.perf_counter()
    result = call()
    return time.perf_counter() - started, result


def best(call: Callable[[], Any]) -> float:
    """Seconds. Quick calls are repeated, and a slow one is not, so its imports and compilation must come before."""
    times: list[float] = []
    while sum(times) < _ENOUGH_SECONDS and len(times) < _MOST_REPEATS:
        times.append(timed(call)[0])
    return min(times)


def _peak_bytes(process: psutil.Process) -> int:
    """Watches until the process has gone."""
    peak = 0
    while process.is_running():
        with suppress(psutil.Error):
            peak = max(peak, sum(one.memory_info().rss for one in (process, *process.children(recursive=True))))
        time.sleep(_POLL_SECONDS)
    return peak


def command(*arguments: str, statuses: Sequence[int] = (0,), one_core: bool = False) -> Usage:
    """`pumpdiag` in a process of its own, start-up included."""
    started, line = time.perf_counter(), [sys.executable, "-m", "pumpdiag", *arguments]
    with ThreadPoolExecutor(1) as watcher, Popen(line, stdout=DEVNULL, stderr=PIPE, errors="replace") as child:
        process = psutil.Process(child.pid)
        if one_core and hasattr(process, "cpu_affinity"):  # macOS has none
            process.cpu_affinity(process.cpu_affinity()[:1])
        peak = watcher.submit(_peak_bytes, process)
        _, errors = child.communicate()
        seconds = time.perf_counter() - started
    if child.returncode not in statuses:
        raise RuntimeError(f"pumpdiag {' '.join(arguments)} ended with status {child.returncode}:\n{errors}")
    return Usage(seconds, peak.result())


def places(folder: Path, output: str = "out") -> list[str]:
    """A new folder is an empty cache."""
    return [f"cache_dir={folder / 'cache'}", f"output_dir={folder / output}", "device=cpu"]


def _figure(value: float, digits: int) -> str:
    return f"{value:,.0f}" if value >= 10 ** (digits - 1) else f"{value:.{digits}g}"


def cell(seconds: float, peer_seconds: float | None = None) -> str:
    """In brackets, how many times as long the peer takes."""
    own = f"{_figure(seconds * 1000, 2)} ms" if seconds < 0.1 else f"{_figure(seconds, 2)} s"
    return own if peer_seconds is None else f"{own} ({_figure(peer_seconds / seconds, 2)}×)"


def listed(sizes: Sequence[float]) -> str:
    return " / ".join(f"{size:,}" for size in sizes)


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """As Markdown, each row as soon as it is measured."""
    for row in chain([header, ["---"] * len(header)], rows):
        print("|", " | ".join(row), "|", flush=True)
    print()


def print_timings(rows: Iterable[Row]) -> None:
    def padded(cells: Sequence[str]) -> list[str]:
        return [*cells, *[""] * (len(SIZES) - len(cells))]

    lines = ([row.what if row.cells else f"**{row.what}**", *padded(row.cells), row.peer] for row in rows)
    print_table(["", *SIZES, "Peer"], lines)
