"""The kernel-scale sweep against the same networks in plain PyTorch: python -m benchmarks.sweep [--full]"""

import argparse
import subprocess
import sys
import tempfile
import time
import warnings

import numpy as np
import torch
from joblib import cpu_count
from torch.nn.functional import cross_entropy

from benchmarks.plain_network import plain_network
from pumpdiag.cli.configs import Composer, Overrides
from pumpdiag.cli.grids import grid_points
from pumpdiag.experiments.trials import Trial
from pumpdiag.experiments.workspace import Workspace
from pumpdiag.models.networks.optimizers import make_optimizer

SWEEP = {"dataset": "centrifugal", "sweep": "kernel_scales"}
SAMPLED_EPOCHS = 4


def command_seconds(*overrides: str) -> float:
    """The whole command from an empty cache: start-up, simulation, training, tables and figures."""
    with tempfile.TemporaryDirectory() as folder:
        places = [f"cache_dir={folder}/cache", f"output_dir={folder}/out", "device=cpu"]
        started = time.perf_counter()
        subprocess.run(
            [sys.executable, "-m", "pumpdiag", "sweep", *overrides, *places], check=True, capture_output=True
        )
        return time.perf_counter() - started


def plain_epoch_seconds(trial: Trial, epochs: int) -> list[float]:
    """Like the sweep, each epoch trains and then scores the validation windows."""
    windows, settings = trial.fits.windows, trial.candidate.estimator()
    inputs = trial.fits.workspace.inputs(windows, trial.candidate)[:, 0]
    x = torch.from_numpy(inputs / inputs[trial.validation.train].std())
    y = torch.from_numpy(np.unique(windows.label, return_inverse=True)[1])
    train, validation = torch.from_numpy(trial.validation.train), torch.from_numpy(trial.validation.test)
    network = plain_network(*x.shape[1:], len(windows.labels), settings.layers())
    optimizer = make_optimizer(settings.optimizer, network.parameters(), None)
    seconds = []
    for _ in range(epochs):
        started = time.perf_counter()
        network.train()
        for batch in train[torch.randperm(len(train))].split(settings.batch_size):
            optimizer.zero_grad()
            cross_entropy(network(x[batch]), y[batch]).backward()
            optimizer.step()
        network.eval()
        with torch.no_grad():
            for batch in validation.split(settings.batch_size):
                cross_entropy(network(x[batch]), y[batch])
        seconds.append(time.perf_counter() - started)
    return seconds


def plain_seconds(full: bool) -> float:
    """Training alone, one fit after another, on all threads."""
    torch.set_num_threads(cpu_count())
    composer, total = Composer(), 0.0
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        overrides = Overrides(SWEEP | {"cache_dir": folder})
        settings = composer.settings(overrides.values)
        with Workspace(settings) as workspace:
            for point in grid_points(composer, overrides, settings, workspace):
                trial = Trial(point, workspace)
                epochs = trial.candidate.epochs
                seconds = plain_epoch_seconds(trial, epochs if full else SAMPLED_EPOCHS)
                total += sum(seconds) if full else epochs * np.median(seconds[1:])
    return total


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--full", action="store_true", help="train the plain networks for all their epochs")
    full = parser.parse_args().full
    command_seconds("models.ms_cnn.epochs=1", "simulator.windows=2")  # numba compiles once per install
    print(f"\nNine networks, 60 epochs, simulated centrifugal rig, {cpu_count()} cores.\n")
    print("| | Seconds | vs plain PyTorch |\n|---|---|---|")
    plain = plain_seconds(full)
    how = "all epochs" if full else f"scaled up from {SAMPLED_EPOCHS} epochs of each network"
    print(f"| Plain PyTorch, training alone ({how}) | {plain:.0f} | 1× |", flush=True)
    for name, halving in (("every trial in full", "false"), ("with early dropping", "true")):
        seconds = command_seconds(f"sweep.halving={halving}")
        print(f"| `pumpdiag sweep`, {name} | {seconds:.0f} | {plain / seconds:.1f}× |", flush=True)


if __name__ == "__main__":
    main()
