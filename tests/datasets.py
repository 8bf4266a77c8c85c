"""Small datasets on disk, for the tests of how recordings are loaded."""

from pathlib import Path

import numpy as np

from tests.helpers import write_dataset

MANIFEST = Path("data/manifest.csv")


NOISE = np.random.default_rng(0).standard_normal((4, 2, 1024))


def dataset(*changes):
    write_dataset([{"samples": NOISE[i], "label": "normal"} | change for i, change in enumerate(changes)])
    return MANIFEST


def write_csv(path, columns, rate=1000):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    table = np.column_stack([np.arange(1024) / rate, *columns.values()])
    np.savetxt(path, table, delimiter=",", header=",".join(["time", *columns]), comments="")


def centred(samples):
    return samples - samples.mean(axis=-1, keepdims=True)


LONG = np.random.default_rng(1).standard_normal((2, 12_000))
