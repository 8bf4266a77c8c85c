"""Arrays in, arrays out."""

from pumpdiag.dsp.decomposition import Decomposition, vmd

__all__ = ["Decomposition", "vmd"]
