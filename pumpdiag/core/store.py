"""Results on disk, under keys of their content and settings."""

import pickle
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from pumpdiag.core.files import atomic_writer
from pumpdiag.core.hashing import code_digest

T = TypeVar("T")


@dataclass(frozen=True)
class Store:
    """A private cache. Each version of the code has its own folder, and any of it may be deleted."""

    root: Path

    def _path(self, key: str) -> Path:
        return self.root / code_digest()[:12] / key[:2] / f"{key}.pickle"

    def get(self, key: str) -> Any:
        """The stored value, or None where it is missing or damaged."""
        try:
            with self._path(key).open("rb") as stream:
                return pickle.load(stream)
        except (OSError, EOFError, pickle.UnpicklingError):
            return None

    def put(self, key: str, value: object) -> None:
        with atomic_writer(self._path(key)) as stream:
            pickle.dump(value, stream, protocol=5)

    def fetch(self, key: str, compute: Callable[[], T]) -> T:
        value = self.get(key)
        if value is None:
            value = compute()
            self.put(key, value)
        return value
