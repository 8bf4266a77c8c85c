"""Figures. Each names its data under its title.

Importing matplotlib and its automatic layout cost more than the drawing itself. So it is imported on first use, and
the figures here are laid out in inches.
"""

import io
import math
import textwrap
import warnings
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_DOTS_PER_INCH = 110
_LINE_INCHES = 0.17
_LETTER_INCHES = 0.068  # at 8 points
_LONGEST_LABEL = 60
# For scripts that matplotlib's own font lacks, where one is installed.
_SPARE_FONTS = ("Noto Sans CJK SC", "Noto Sans CJK JP", "Microsoft YaHei", "Malgun Gothic", "Arial Unicode MS")


@dataclass(frozen=True)
class Picture:
    png: bytes
    description: str
    pixels: tuple[int, int]


def render(draw: Callable[[], "Figure"]) -> Picture:
    import matplotlib
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.font_manager import fontManager

    installed = {font.name for font in fontManager.ttflist}
    fonts = ["DejaVu Sans", *(name for name in _SPARE_FONTS if name in installed)]
    stream = io.BytesIO()
    # A label may hold dollar signs, and letters that no font here has. The tables spell it out.
    with matplotlib.rc_context({"text.parse_math": False, "font.family": fonts}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure = draw()
        figure.set_dpi(_DOTS_PER_INCH)
        canvas = FigureCanvasAgg(figure)
        canvas.print_png(stream)  # savefig would draw twice where the layout is automatic
    return Picture(stream.getvalue(), " ".join(figure.get_suptitle().split()), canvas.get_width_height())


def _short(label: object, letters: int = _LONGEST_LABEL) -> str:
    """Cut in the middle, since labels often differ only at the end."""
    text = " ".join(str(label).split())
    return text if len(text) <= letters else f"{text[: letters // 2]}…{text[-((letters - 1) // 2) :]}"


def _inches(labels: Iterable[str]) -> float:
    return _LETTER_INCHES * max(sum(1 if letter.isascii() else 1.8 for letter in label) for label in labels)


def new_figure(width: float, height: float, title: str, caption: str) -> "Figure":
    """Its title and caption come on top of `height`."""
    from matplotlib.figure import Figure

    lines = [line for text in (title, caption) for line in textwrap.wrap(text, int(width * 12))]
    total = height + 0.15 + _LINE_INCHES * len(lines)
    figure = Figure((width, total))
    figure.suptitle("\n".join(lines), fontsize=10, y=1 - 0.1 / total)
    return figure


def panels(figure: "Figure", rows: int, columns: int, height: float, right: float = 0.2, **sharing: Any) -> Any:
    """A grid in the lowest `height` inches, with room for each panel's title and the figure's axis labels."""
    width, total = figure.get_size_inches()
    margins = {"left": 0.9 / width, "right": 1 - right / width, "bottom": 0.6 / total, "top": (height - 0.25) / total}
    gaps = {"wspace": 0.05, "hspace": 0.3 / ((height - 0.55) / rows - 0.3)}
    grid: Any = figure.subplots(rows, columns, squeeze=False, gridspec_kw=margins | gaps, **sharing)
    for axes in grid.flat:
        axes.tick_params(labelsize=8)
    return grid


def confusion_figure(matrices: Mapping[str, pd.DataFrame], title: str, caption: str) -> "Figure":
    """One panel for each matrix of counts, shown as shares of each true class."""
    first = next(iter(matrices.values()))
    true, predicted = ([_short(label, 32) for label in labels] for labels in first.axes)
    columns = min(3, len(matrices))
    rows, cell = math.ceil(len(matrices) / columns), 0.5 if len(matrices) == 1 else 0.42
    cell = min(max(cell, 2 / len(predicted)), 12 / len(predicted))
    across, down = cell * len(predicted), cell * len(true)
    names = [textwrap.wrap(_short(name, 2 * _LONGEST_LABEL), int(across / _LETTER_INCHES)) for name in matrices]
    step_x, step_y = across + 0.2, down + 0.15 + _LINE_INCHES * max(map(len, names))
    labels_x, bottom = 0.5 + max(_inches(true), 0.77 * _inches(predicted)), 0.55 + 0.65 * _inches(predicted)
    width = max(labels_x + columns * step_x, 5.5)
    left = labels_x + (width - labels_x - columns * step_x) / 2
    figure = new_figure(width, bottom + rows * step_y, title, caption)

    # One set of axes in inches holds all panels: ticks are the slowest thing that matplotlib makes.
    axes = figure.add_axes((0, 0, 1, 1), xlim=(0, width), ylim=(0, figure.get_figheight()))
    axes.set_axis_off()
    for number, (name, counts) in enumerate(zip(names, matrices.values(), strict=True)):
        xs = left + number % columns * step_x + cell * np.arange(len(predicted) + 1)
        ys = bottom + (rows - 1 - number // columns) * step_y + down - cell * np.arange(len(true) + 1)
        x, y = xs[:-1] + cell / 2, ys[:-1] - cell / 2
        shares = counts.div(counts.sum(axis=1).clip(lower=1), axis=0).to_numpy()
        axes.pcolormesh(xs, ys, shares, cmap="Blues", vmin=0, vmax=1, edgecolors="white", linewidth=0.5)
        axes.text(xs.mean(), ys[0] + 0.04, "\n".join(name), ha="center", va="bottom", fontsize=8)
        for row, column in zip(*np.nonzero(shares * (cell > 0.3)), strict=True):
            colour = "white" if shares[row, column] > 0.55 else "black"
            axes.text(x[column], y[row], f"{shares[row, column]:.2f}", ha="center", va="center", c=colour, fontsize=8)
        for at, label in zip(y, true if number % columns == 0 else [], strict=False):
            axes.text(xs[0] - 0.06, at, label, ha="right", va="center", fontsize=8)
        for at, label in zip(x, predicted if number + columns >= len(matrices) else [], strict=False):
            axes.text(at, ys[-1] - 0.05, label, ha="right", va="top", rotation=40, rotation_mode="anchor", fontsize=8)
    axes.text(left + (columns * step_x - 0.2) / 2, 0.12, "Predicted", ha="center", fontsize=9)
    axes.text(left - labels_x + 0.12, bottom + rows * step_y / 2, "True", va="center", rotation=90, fontsize=9)
    return figure


def scores_figure(scores: Mapping[str, np.ndarray], caption: str) -> "Figure":
    """A row for each class, with a dot for each window's anomaly score."""
    names, height = [_short(label, 32) for label in scores], 0.8 + min(0.4 * len(scores), 12)
    figure = new_figure(7.5, height, "Anomaly scores of the test windows", caption)
    left, total = (0.3 + _inches(names)) / 7.5, figure.get_figheight()
    axes = figure.add_axes((left, 0.6 / total, 0.98 - left, (height - 0.7) / total), ylim=(len(scores) - 0.5, -0.5))
    x = np.concatenate(list(scores.values()))
    y = np.concatenate([row + np.linspace(-0.35, 0.35, len(own)) for row, own in enumerate(scores.values())])
    for side, colour in ((x <= 0, "#1a7f37"), (x > 0, "#cf222e")):
        axes.plot(x[side], y[side], ".", color=colour, markersize=3, alpha=0.5)
    axes.axvline(0, color="black", linewidth=0.8, linestyle="--")
    axes.set_yticks(range(len(names)), names)
    axes.tick_params(labelsize=8)
    axes.set_xlabel("Distance above the limit, in standard deviations of healthy scores", fontsize=9)
    return figure


def curves_figure(curves: Mapping[str, pd.DataFrame], held_out: str, title: str, caption: str) -> "Figure":
    """Loss and accuracy by epoch, for training data and for the `held_out` data."""
    from matplotlib import colormaps

    names = list(map(_short, curves))
    legend, height = 0.8 + _inches(names), max(5.6, 0.4 + _LINE_INCHES * len(names))
    figure = new_figure(8 + legend, height, title, caption)
    grid = panels(figure, 2, 2, height, right=legend, sharex=True, sharey="row")
    colours = colormaps["tab10" if len(curves) <= 10 else "tab20"]
    for row, measure in enumerate(("loss", "accuracy")):
        sides = {"Training": measure, held_out: f"validation_{measure}"}
        for axes, (side, column) in zip(grid[row], sides.items(), strict=True):
            for number, curve in enumerate(curves.values()):
                style = {"color": colours(number % colours.N), "linewidth": 1, "marker": "." * (len(curve) == 1)}
                axes.plot(curve["epoch"].to_numpy(), curve[column].to_numpy(), **style)
            axes.set_title(f"{side} {measure}", fontsize=9, y=1)  # a given y saves a search for a free place
            axes.locator_params(nbins=5)
            axes.locator_params("x", integer=True, min_n_ticks=1)
            axes.grid(alpha=0.3)
    for axes in grid[1]:
        axes.set_xlabel("Epoch", fontsize=9)
    figure.legend(grid[0, 0].lines, names, loc="center right", fontsize=8, frameon=False)
    return figure
