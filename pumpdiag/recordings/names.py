"""Names as people type them."""

import re
from collections.abc import Iterable, Sequence

from pumpdiag.core.errors import PumpdiagError, suggest


def folded(name: str) -> str:
    """Equal for names that differ only in letter case and in how words are spaced."""
    return re.sub(r"[\s_]+", "_", name.strip().casefold())


def find(name: str, names: Sequence[str], what: str) -> int:
    """The position of `name`, which must be there exactly once."""
    places = [i for i, other in enumerate(names) if other == name] or [
        i for i, other in enumerate(names) if folded(other) == folded(name)
    ]
    if not places:
        raise PumpdiagError(f"There is no {what} '{name}'. {suggest(name, names)}")
    if len(places) > 1:
        raise PumpdiagError(f"More than one {what} is called '{name}'. Rename one.")
    return places[0]


def one_spelling(names: Iterable[str], preferred: Iterable[str] = ()) -> list[str]:
    """`names`, each in the preferred or else the first spelling of it."""
    spellings = {folded(name): name for name in preferred}
    return [spellings.setdefault(folded(name), name) for name in names]


def same_value(a: str, b: str) -> bool:
    """Equal as names or as numbers."""
    try:
        return folded(a) == folded(b) or float(a) == float(b)
    except ValueError:
        return False
