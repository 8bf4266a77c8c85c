"""Time columns: recognising them, and the sample rate that they give."""

import re

import numpy as np

from pumpdiag.core.errors import PumpdiagError

_TIME = re.compile(
    r"(t|(rel(ative)?_?|elapsed_?)?time(_?stamps?)?|date_?time|zeit|temps|tiempo|tempo|sec(ond)?s?)"
    r"(_(in_)?(?P<unit>s|sec|secs|seconds|ms|msec|milliseconds|us|μs|usec|microseconds|ns|utc))?"
)
_COUNTER = re.compile(r"|index|idx|i|n|no|nr|id|row|sample(_?(index|no|nr|number|id))?|unnamed_\d+")
_GAP_STEPS = 2.5  # Loggers jitter by over half a step; a longer pause means lost samples.


def _words(name: str) -> str:
    return re.sub(r"[\W_]+", "_", name.casefold()).strip("_")


def is_time(name: str) -> bool:
    return _TIME.fullmatch(_words(name)) is not None


def may_be_counter(name: str) -> bool:
    return _COUNTER.fullmatch(_words(name)) is not None


def seconds_per_unit(name: str) -> float | None:
    """From a name such as 'Time (ms)'. None where it gives no unit."""
    match = _TIME.fullmatch(_words(name))
    unit = match and (match["unit"] or (match[1].startswith("sec") and "s"))
    if not unit or unit == "utc":
        return None
    return 1e-6 if unit.startswith(("u", "μ", "micro")) else {"m": 1e-3, "n": 1e-9, "s": 1.0}[unit[0]]


def only_rises(values: np.ndarray) -> bool:
    return bool(len(values) > 1 and (np.diff(values) >= 0).all() and values[-1] > values[0])


def looks_like_time(values: np.ndarray) -> bool:
    """A clock with a hole or a jump back is still a clock, to be reported and not taken for a signal."""
    known = values[~np.isnan(values)]
    return only_rises(known) or bool(len(known) > 1 and (np.diff(known) > 0).mean() > 0.95)


def is_counter(values: np.ndarray) -> bool:
    return bool((np.diff(values) == 1).all())


def sample_rate(seconds: np.ndarray) -> tuple[float, list[str]]:
    """The rate between gaps, and a note on any gaps."""
    steps = np.diff(seconds)
    if not only_rises(seconds):
        sample = int(np.argmax(~(steps >= 0))) + 1
        raise PumpdiagError(f"Time does not rise at sample {sample}. A file holds one recording, in order.")
    # Times rounded to less than the sampling step repeat, so only steps above zero set the scale.
    gaps = steps > _GAP_STEPS * np.median(steps[steps > 0])
    notes = []
    if gaps.any():
        notes.append(
            f"time has {gaps.sum()} gap(s), {steps[gaps].sum():.3g} s in all; the first is at sample "
            f"{np.argmax(gaps) + 1}."
        )
    return float((~gaps).sum() / steps[~gaps].sum()), notes
