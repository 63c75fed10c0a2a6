"""The charts of a report. Each takes frames of results and gives a figure."""

import textwrap
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from cmsm.display.figures import COLOURS, draw_losses, new_figure, plain

PAPER = "The paper's figure"
_PAPER_STYLE: dict[str, Any] = {
    "color": "black",
    "marker": "D",
    "markerfacecolor": "white",
    "markersize": 5,
    "label": PAPER,
}
_AXIS_NAMES = {"test_mae": "Test MAE (lower is better)", "test_pearson": "Test Pearson r (higher is better)"}


def error_bars(summary: pd.DataFrame) -> Figure:
    """Each run's test MAE with its deviation over folds, from the top down."""
    figure, (axes,) = new_figure(size=(8.5, 1.0 + 0.25 * len(summary)))
    places = np.arange(len(summary))
    for metric, label, shift in (("test_mae", "raw", 0), ("test_mae_rounded", "rounded to a level", 0.25)):
        if summary[metric].notna().any():
            spread = summary[f"{metric}_sd"].fillna(0)
            axes.errorbar(summary[metric], places + shift, xerr=spread, fmt="o", markersize=4, label=label)
    if summary["test_mae"].max() > (limit := 3 * summary["test_mae"].median()) > 0:
        axes.set_xlim(0, limit)
    if len(axes.containers) > 1:
        figure.legend(loc="outside upper right", ncols=2, frameon=False)
    axes.set_yticks(places, [plain(label) for label in summary["label"]], fontsize=9)
    axes.set(xlabel=_AXIS_NAMES["test_mae"], ylim=(len(summary) - 0.3, -0.7))
    return figure


def dimensions(lines: Mapping[str, pd.DataFrame], published: pd.DataFrame | None = None) -> Figure:
    """MAE and Pearson's r against m, with bands of one deviation over folds."""
    figure, panels = new_figure(columns=2, size=(9.5, 4.0))
    sizes = sorted({int(m) for runs in lines.values() for m in runs["m"]})
    for axes, (metric, axis_name) in zip(panels, _AXIS_NAMES.items(), strict=True):
        for label, unsorted in lines.items():
            # Of runs that differ only in their repeats, the longest.
            runs = unsorted.sort_values(["m", "finished"]).drop_duplicates("m", keep="last")
            m, mean, spread = (runs[column].to_numpy(float) for column in ("m", metric, f"{metric}_sd"))
            (line,) = axes.plot(m, mean, marker="o", markersize=4, label=plain(label))
            axes.fill_between(m, mean - spread, mean + spread, color=line.get_color(), alpha=0.15, linewidth=0)
        if published is not None:
            axes.plot(published["m"], published[metric], linestyle=":", **_PAPER_STYLE)
        axes.set(xscale="log", xlabel="Size of the matrices, m", ylabel=axis_name)
        axes.set_xticks(sizes, map(str, sizes), fontsize=8)
        axes.xaxis.set_minor_locator(NullLocator())
    columns = 3 if max(map(len, lines)) < 30 else 2
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=columns, frameon=False)
    return figure


def learning_curves(curves: Mapping[str, pd.DataFrame]) -> Figure:
    """A panel for each run, with the median over its folds."""
    columns = min(len(curves), 3)
    rows = -(-len(curves) // columns)
    figure, panels = new_figure(rows, columns, size=(1.0 + 3.2 * columns, 3.2 * rows))
    for axes, (label, curve) in zip(panels, curves.items(), strict=False):
        by_step = curve.groupby(["stage", "iteration"], sort=False)
        medians, folds = by_step[["train_loss", "validation_loss"]].median(), by_step.size()
        draw_losses(axes, medians[2 * folds >= folds.max()].reset_index())
        axes.set_title(textwrap.fill(plain(label), 36, break_long_words=False), fontsize=9)
        axes.legend(frameon=False, fontsize=8, loc="best")
    for axes in panels[len(curves) :]:
        axes.remove()
    return figure


def errors_by_length(table: pd.DataFrame) -> Figure:
    """The first column names the lengths, and each other holds a method's MAE."""
    figure, (axes,) = new_figure(size=(9.5, 3.6))
    for label in table.columns[1:]:
        axes.plot(table.iloc[:, 0], table[label], marker="o", markersize=4, label=plain(label))
    axes.set(xlabel="Words in the phrase", ylabel=_AXIS_NAMES["test_mae"])
    figure.legend(loc="outside right upper", frameon=False, fontsize=8)
    return figure


def phrase_scores(scores: Mapping[str, pd.DataFrame], published: Mapping[str, float]) -> Figure:
    """Phrases in the order of the published scores, with each run's mean and deviation over its folds' models."""
    phrases = sorted(published, key=published.__getitem__)
    figure, (axes,) = new_figure(size=(8.5, 1.6 + 0.3 * len(phrases)))
    places = np.arange(len(phrases))
    axes.axvline(0, color=COLOURS[-1], linewidth=1)
    for number, (label, unordered) in enumerate(scores.items()):
        found, shift = unordered.reindex(phrases), 0.6 * ((number + 0.5) / len(scores) - 0.5)
        spread = found["std"].fillna(0)
        axes.errorbar(found["mean"], places - shift, xerr=spread, fmt="o", markersize=4, label=plain(label))
    axes.plot([published[phrase] for phrase in phrases], places, linestyle="", **_PAPER_STYLE)
    axes.set_yticks(places, [plain(phrase) for phrase in phrases])
    axes.set(xlabel="Score")
    figure.legend(loc="outside lower center", ncols=2, frameon=False, fontsize=9)
    return figure
