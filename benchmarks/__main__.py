"""Measures pumpdiag beside its peers, and prints Markdown. Run it on an idle machine."""

import argparse
import platform
from importlib.metadata import version

from joblib import cpu_count

from benchmarks import commands, library, readers, sweep
from benchmarks.accuracy import print_accuracy
from benchmarks.inputs import windows
from benchmarks.measuring import print_timings
from pumpdiag.features import VMDFeatures

TIMINGS = {
    "start": commands.start_rows,
    "verbs": commands.verb_rows,
    "monitor": commands.monitor_rows,
    "scale": commands.scale_rows,
    "sweep": sweep.rows,
    "readers": readers.rows,
    "features": library.feature_rows,
    "models": library.model_rows,
}


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"accuracy, timing, or any of timing's parts: {', '.join(TIMINGS)}")
    parser.add_argument("--quick", action="store_true", help="at toy size, only to see that it runs")
    options = parser.parse_intermixed_args(arguments)
    parts = set(options.parts or ["accuracy", "timing"])
    if unknown := parts - {"accuracy", "timing", *TIMINGS}:
        parser.error(f"there is no part {min(unknown)}")
    VMDFeatures().transform(windows(1)[0])  # numba compiles once per install, so that is timed nowhere
    versions = ", ".join(f"{name} {version(name)}" for name in ("numpy", "scikit-learn", "numba", "torch"))
    print(f"{cpu_count()} cores ({platform.machine()}), Python {platform.python_version()}, {versions}.")
    print("This is a run at toy size, and its figures mean nothing.\n" if options.quick else "")
    if "accuracy" in parts:
        print("## Accuracy\n")
        print_accuracy(options.quick)
    if chosen := [rows for name, rows in TIMINGS.items() if parts & {name, "timing"}]:
        print("## Timings\n\nAll inputs are simulated. In brackets, how many times as long the peer takes.\n")
        print_timings(row for rows in chosen for row in rows(options.quick))


if __name__ == "__main__":
    main()
