"""The style that all figures share, and the loss curves of one run. No pyplot, so no window and no global state."""

import os
import warnings
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from cmsm.files import replacing

# Okabe and Ito's palette, which colour-blind readers can tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#999999")
DPI = 110
LONGEST_LABEL = 76


def plain(text: object, longest: int = LONGEST_LABEL) -> str:
    """Users' text as a label: `$` starts no formula, and a leading `_` does not hide it from a legend."""
    label = " ".join("".join(letter if letter.isprintable() else " " for letter in str(text)).split())
    if len(label) > longest:
        label = label[: longest - 1] + "…"
    return ("\N{ZERO WIDTH SPACE}" if label.startswith("_") else "") + label.replace("$", r"\$")


def style_axes(axes: Axes) -> Axes:
    axes.spines[["top", "right"]].set_visible(False)
    axes.set_prop_cycle(color=COLOURS)
    axes.grid(color="#e6e6e6", linewidth=0.8)
    axes.set_axisbelow(True)
    return axes


def new_figure(
    rows: int = 1, columns: int = 1, size: tuple[float, float] = (7.0, 4.0), **grid: Any
) -> tuple[Figure, list[Axes]]:
    """A figure of `size` inches and its styled panels, row by row. `grid` goes to `Figure.subplots`."""
    figure = Figure(figsize=size, dpi=DPI, layout="constrained")
    return figure, [style_axes(axes) for axes in figure.subplots(rows, columns, squeeze=False, **grid).flat]


def save_figure(figure: Figure, path: str | os.PathLike[str]) -> None:
    """Write the figure whole or not at all, in the format that the path's ending names."""
    with replacing(path) as scratch, warnings.catch_warnings():
        # A letter that the font lacks is drawn as a box, which says as much as the warning.
        warnings.filterwarnings("ignore", message="Glyph .* missing from")
        figure.savefig(scratch)


def draw_losses(axes: Axes, history: Any) -> None:
    """Training and validation MAE of consecutive stages, with a dot on each stage's best iteration."""
    stages, iterations = np.asarray(history["stage"]), np.asarray(history["iteration"], dtype=float)
    training, validation = (np.asarray(history[name], dtype=float) for name in ("train_loss", "validation_loss"))
    names, elapsed = list(dict.fromkeys(stages)), 0.0
    for stage, colour in zip(names, cycle(COLOURS)):
        rows = stages == stage
        steps = iterations[rows] + elapsed
        prefix = f"{plain(stage)}: " if len(names) > 1 else ""
        axes.plot(steps, training[rows], color=colour, linestyle="--", linewidth=1.2, label=f"{prefix}training")
        if np.isfinite(validation[rows]).any():
            axes.plot(steps, validation[rows], color=colour, label=f"{prefix}validation")
            best = np.nanargmin(validation[rows])
            axes.plot(steps[best], validation[rows][best], "o", color=colour)
        elapsed = steps[-1]
    losses = np.nan_to_num(np.fmax(training, validation), posinf=0)
    if losses[0] > 0:
        # A diverging stage would flatten everything else.
        axes.set_ylim(0, 1.05 * min(losses.max(), 3 * losses[0]))
    axes.xaxis.set_major_locator(MaxNLocator(nbins=6, integer=True))
    axes.set(xlabel="Iteration", ylabel="Mean absolute error")


def loss_curves(history: Any) -> Figure:
    """One run's curves, from a frame or a dict of columns: stage, iteration, train_loss, validation_loss."""
    # Fixed margins: every training run draws this, and a layout engine would draw it twice.
    figure = Figure(figsize=(7.0, 4.0), dpi=DPI)
    axes = style_axes(figure.add_axes((0.12, 0.13, 0.85, 0.83)))
    draw_losses(axes, history)
    axes.legend(frameon=False, loc="upper right")
    return figure
