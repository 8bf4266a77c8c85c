from pathlib import Path

import numpy as np
import pandas as pd
from scipy.io import savemat

SMALL_RIG = ("simulator.runs=3", "simulator.healthy_runs=6", "simulator.windows=4", "split.folds=3")
SMALL_SWEEP = ("simulator.runs=3", "simulator.windows=2", "dataset.set=A", "dataset.window=250")
VIEWS = "zoo.models=[view_distance,view_lda]"


def tones(frequencies, samples, rng, noise=0.1):
    t = np.arange(samples)
    waves = sum(rng.uniform(0.5, 1) * np.sin(2 * np.pi * f * t + rng.uniform(0, 6)) for f in frequencies)
    return waves + noise * rng.standard_normal(samples)


def write_dataset(rows, folder="data"):
    """Each row has `samples`, and the manifest's columns. Gives the overrides that select the dataset."""
    Path(folder).mkdir(exist_ok=True)
    manifest = []
    for number, row in enumerate(rows):
        savemat(f"{folder}/{number}.mat", {"x": np.atleast_2d(row["samples"]).T})
        columns = {key: value for key, value in row.items() if key != "samples"}
        manifest.append({"path": f"{number}.mat", "sample_rate_hz": 1000} | columns)
    pd.DataFrame(manifest).to_csv(f"{folder}/manifest.csv", index=False)
    return "dataset=files", f"dataset.path={folder}/manifest.csv", "dataset.window=256"


def pumps(labels=("normal", "worn"), groups=3, files=2, windows=6, seed=0):
    """Rows in which each label has a tone of its own."""
    rng = np.random.default_rng(seed)
    return [
        {"samples": tones([0.05, 0.12 + 0.1 * number], 256 * windows, rng, 0.3), "label": label}
        | {"group": f"{label}{group}", "rpm": 1000 + 500 * file}
        for number, label in enumerate(labels)
        for group in range(groups)
        for file in range(files)
    ]


def mounted(faults, groups=6, windows=10, seed=0):
    """A recording per group, each with its own gain. `faults` has the tones that each label adds to the shaft's."""
    rng, t = np.random.default_rng(seed), np.arange(256 * windows)

    def samples(added):
        waves = sum(np.sin(2 * np.pi * f * t + rng.uniform(0, 6)) for f in (0.025, *added))
        return rng.uniform(0.9, 1.1) * (waves + 0.1 * rng.standard_normal(len(t)))

    return [
        {"samples": samples(added), "label": label, "group": f"{label}{group}", "rpm": 1500}
        for label, added in faults.items()
        for group in range(groups)
    ]


def results(folder):
    """Every file that must repeat exactly."""
    files = (path for path in Path(folder).rglob("*") if path.suffix in (".csv", ".json", ".md", ".tex"))
    return {path.relative_to(folder): path.read_bytes() for path in files}
