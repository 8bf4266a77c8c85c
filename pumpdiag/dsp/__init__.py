"""Arrays in, arrays out."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pumpdiag.dsp.decomposition import Decomposition, vmd

__all__ = ["Decomposition", "vmd"]


def __getattr__(name: str) -> Any:
    """Imports numba only for those who decompose."""
    if name not in __all__:
        raise AttributeError(name)
    from pumpdiag.dsp import decomposition

    return getattr(decomposition, name)
