"""Pictures that a training run keeps. Their margins are fixed, since a layout engine would draw each twice."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

from cmsm.display.figures import DPI, plain

MATRICES_IN_A_ROW = 4
MOST_COUNTED_CLASSES = 12  # beyond this, a cell is too small for its number


def confusion_plot(counts: NDArray[np.int64], classes: Sequence[str]) -> Figure:
    """`counts` has a row for each true class, and a column for each predicted one. Shades are shares of a row."""
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    names = [plain(name, 18) for name in classes]
    long_names = max(map(len, names)) * len(names) > 40
    margin, side = 0.6 + 0.085 * max(map(len, names)), 3.8
    width, height = margin + side + 0.2, (margin if long_names else 0.65) + side + 0.4
    figure = Figure(figsize=(width, height), dpi=DPI)
    axes = figure.add_axes((margin / width, 1 - (side + 0.4) / height, side / width, side / height))
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    if len(names) <= MOST_COUNTED_CLASSES:
        for (row, column), count in np.ndenumerate(counts):
            colour = "white" if shares[row, column] > 0.55 else "black"
            axes.text(column, row, f"{count:,}", ha="center", va="center", color=colour, size=min(11, 80 / len(names)))
    axes.set_xticks(range(len(names)), names, rotation=90 if long_names else 0)
    axes.set_yticks(range(len(names)), names)
    axes.set(xlabel="Predicted class", ylabel="True class", title=f"{np.trace(counts):,} of {counts.sum():,} right")
    return figure


def word_matrices(matrices: Mapping[str, NDArray[np.float64]]) -> Figure:
    """Each matrix under its title, less the identity, which would hide what was learnt. They share one colour scale."""
    changes = {title: matrix - np.eye(len(matrix)) for title, matrix in matrices.items()}
    sizes = np.abs(list(changes.values()))
    limit = float(np.quantile(sizes[sizes > 0], 0.99)) if sizes.any() else 1.0
    columns, rows = min(len(changes), MATRICES_IN_A_ROW), -(-len(changes) // MATRICES_IN_A_ROW)
    width, height = 1.9 * columns + 1.0, 2.0 * rows + 0.1
    figure = Figure(figsize=(width, height), dpi=DPI)
    # One panel for all: making and drawing axes is most of a figure's cost.
    axes = figure.add_axes((0.01, 0.05 / height, 1.9 * columns / width, 2.0 * rows / height))
    for place, (title, change) in enumerate(changes.items()):
        row, column = divmod(place, columns)
        left, right, bottom, top = column + 0.06, column + 0.94, row + 0.98, row + 0.144
        style: dict[str, Any] = {"cmap": "RdBu", "vmin": -limit, "vmax": limit, "interpolation": "nearest"}
        image = axes.imshow(change, extent=(left, right, bottom, top), aspect="auto", **style)
        axes.text(column + 0.5, top - 0.03, plain(title, 24), ha="center", size=10)
    axes.set(xlim=(0, columns), ylim=(rows, 0))
    axes.set_axis_off()
    scale = figure.add_axes((1 - 0.88 / width, 0.1, 0.12 / width, 0.8))
    figure.colorbar(image, scale, label="Matrix less the identity").ax.tick_params(labelsize=8)
    return figure
