"""Fusion, feature sets and their cache."""

from pumpdiag.features.bands import BandPowers
from pumpdiag.features.base import RawWindows
from pumpdiag.features.signature import Signature
from pumpdiag.features.vmd import VMDFeatures

__all__ = ["BandPowers", "RawWindows", "Signature", "VMDFeatures"]
