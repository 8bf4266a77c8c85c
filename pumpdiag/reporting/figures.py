"""Figures. Each names its data under its title."""

import math
import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from pumpdiag.recordings.windows import Windows

matplotlib.rcParams["text.parse_math"] = False  # a label may hold dollar signs


def _figure(width: float, height: float, title: str, caption: str) -> Figure:
    figure = Figure((width, height), layout="constrained")
    figure.suptitle("\n".join([title, *textwrap.wrap(caption, int(width * 12))]), fontsize=10)
    return figure


def confusion_figure(matrices: Mapping[str, pd.DataFrame], title: str, caption: str) -> Figure:
    """One panel for each matrix of counts, shown as shares of each true class."""
    first = next(iter(matrices.values()))
    columns = min(3, len(matrices))
    rows, cell = math.ceil(len(matrices) / columns), 0.5 if len(matrices) == 1 else 0.42
    width, height = 2.4 + columns * cell * first.shape[1], 2.6 + rows * (0.3 + cell * len(first))
    figure = _figure(max(width, 5.5), height, title, caption)
    panels: Any = figure.subplots(rows, columns, squeeze=False, sharex=True, sharey=True)
    for axes, (name, counts) in zip(panels.flat, matrices.items(), strict=False):
        shares = counts.div(counts.sum(axis=1).clip(lower=1), axis=0).to_numpy()
        axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
        for (row, column), share in np.ndenumerate(shares):
            if share:
                colour = "white" if share > 0.55 else "black"
                axes.text(column, row, f"{share:.2f}", ha="center", va="center", color=colour, fontsize=8)
        axes.set_xticks(range(counts.shape[1]), counts.columns, rotation=40, ha="right", fontsize=8)
        axes.set_yticks(range(len(counts)), counts.index, fontsize=8)
        axes.set_title(name, fontsize=9)
    for axes in panels.flat[len(matrices) :]:
        axes.set_axis_off()
    figure.supxlabel("Predicted", fontsize=9)
    figure.supylabel("True", fontsize=9)
    return figure


def curves_figure(curves: Mapping[str, pd.DataFrame], held_out: str, title: str, caption: str) -> Figure:
    """Loss and accuracy by epoch, for training data and for the `held_out` data."""
    figure = _figure(11, 6.5, title, caption)
    panels: Any = figure.subplots(2, 2, sharex=True, sharey="row")
    colours: Sequence[Any] = matplotlib.colormaps["tab10" if len(curves) <= 10 else "tab20"].colors  # type: ignore[attr-defined]
    for row, measure in enumerate(("loss", "accuracy")):
        for axes, side, column in zip(
            panels[row], ("Training", held_out), (measure, f"validation_{measure}"), strict=True
        ):
            for number, (name, curve) in enumerate(curves.items()):
                axes.plot(
                    curve["epoch"],
                    curve[column],
                    label=name,
                    color=colours[number % len(colours)],
                    linewidth=1,
                )
            axes.set_title(f"{side} {measure}", fontsize=9)
            axes.grid(alpha=0.3)
    figure.supxlabel("Epoch", fontsize=9)
    figure.legend(*panels[0, 0].get_legend_handles_labels(), loc="outside right center", fontsize=8)
    return figure


def waveforms_figure(windows: Windows) -> Figure:
    """The first window of each class, on its first channel."""
    caption = f"{windows.dataset.name}; channel {windows.channels[0]}"
    figure = _figure(8, 1 + 1.1 * len(windows.labels), "Waveforms", caption)
    panels: Any = figure.subplots(len(windows.labels), squeeze=False, sharex=True)
    seconds = np.arange(windows.length) / windows.sample_rate_hz
    for axes, label in zip(panels.flat, windows.labels, strict=True):
        recording = next(item for item in windows.recordings if item.label == label)
        axes.plot(seconds, windows.samples(recording)[0, 0], linewidth=0.5)
        axes.set_title(label, fontsize=9, loc="left", pad=2)
    figure.supxlabel("Time (s)", fontsize=9)
    figure.supylabel("Acceleration (g)" if windows.dataset.simulated else "Amplitude", fontsize=9)
    return figure
