"""The values of a stored tree, each checked as it is taken."""

import sys
from collections.abc import Collection
from typing import Any

import numpy as np

from pumpdiag.core.errors import PumpdiagError


class Checked:
    def __init__(self, tree: Any, place: str = "") -> None:
        self.tree, self.place = tree, place
        self.require(isinstance(tree, dict), "", "a mapping")

    def __contains__(self, key: str) -> bool:
        return self.tree.get(key) is not None

    def require(self, holds: Any, key: str, expected: str) -> None:
        if not holds:
            name = f"{self.place}{key}".rstrip(".") or "it"
            raise PumpdiagError(f"The saved model is malformed: {name} must be {expected}. Make a new one.")

    def choice(self, key: str, choices: Collection[str]) -> str:
        value = self.tree.get(key)
        self.require(isinstance(value, str) and value in choices, key, f"one of {', '.join(choices)}")
        return value

    def number(self, key: str, positive: bool = False) -> float:
        value = self.tree.get(key)
        self.require(isinstance(value, int | float) and abs(value) <= sys.float_info.max, key, "a finite number")
        self.require(value > 0 or not positive, key, "above zero")
        return float(value)

    def integer(self, key: str, lowest: int, highest: int) -> int:
        value = self.tree.get(key)
        self.require(type(value) is int and lowest <= value <= highest, key, f"an integer from {lowest} to {highest}")
        return value

    def array(self, key: str, *shape: int | None, dtype: type = np.float64, empty: bool = False) -> np.ndarray:
        """Finite numbers. A size of None may be any."""
        value = self.tree.get(key)
        kinds, what = ("iu", "integers") if np.issubdtype(dtype, np.integer) else ("iuf", "numbers")
        self.require(isinstance(value, np.ndarray) and value.dtype.kind in kinds, key, f"an array of {what}")
        fits = value.ndim == len(shape) and all(size in (None, n) for size, n in zip(shape, value.shape, strict=True))
        sizes = " × ".join("n" if size is None else str(size) for size in shape)
        self.require(fits and (value.size or empty), key, f"of shape {sizes}, not {value.shape}")
        value = value.astype(dtype, copy=False)
        self.require(np.isfinite(value).all(), key, "finite")
        return value

    def labels(self, key: str) -> np.ndarray:
        value = self.tree.get(key)
        alike = isinstance(value, list) and set(map(type, value)) in ({str}, {int}, {float}, {bool})
        self.require(alike and len(set(value)) == len(value), key, "a list of different labels")
        # Text of a fixed width would take the longest label's memory for each of them.
        return np.array(value, dtype=object if isinstance(value[0], str) else None)

    def branches(self, key: str) -> list["Checked"]:
        value = self.tree.get(key, [])
        self.require(isinstance(value, list), key, "a list")
        return [Checked(item, f"{self.place}{key}.{number}.") for number, item in enumerate(value)]
