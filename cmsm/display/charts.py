"""The charts of a report. Each takes frames of results and gives a figure."""

import textwrap
from collections.abc import Mapping
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from cmsm.display.figures import COLOURS, draw_losses, new_figure, plain

WIDTH = 6.2  # inches: text can still be read when a phone shrinks the figure to its screen
MOST_BARS = 40
MOST_PANELS = 6
MOST_LINES = len(COLOURS)
FAR_OFF = 3  # times the median error
_PAPER_STYLE: dict[str, Any] = {
    "color": "black",
    "marker": "D",
    "markerfacecolor": "white",
    "markersize": 5,
    "label": "The paper's figure",
}
_AXIS_NAMES = {
    "test_mae": "Test MAE (lower is better)",
    "test_rmse": "Test RMSE (lower is better)",
    "test_pearson": "Test Pearson r (higher is better)",
    "test_f1": "Test macro-F1 (higher is better)",
}


def error_bars(summary: pd.DataFrame, metric: str = "test_mae") -> Figure:
    """Each run's mean and deviation over folds, from the top down."""
    figure, (axes,) = new_figure(size=(WIDTH, _bars_height(summary)))
    _draw_errors(axes, summary, metric)
    return figure


def _wrapped(label: object) -> str:
    return textwrap.fill(plain(label), 36, break_long_words=False)


def _bars_height(summary: pd.DataFrame) -> float:
    lines = max(_wrapped(label).count("\n") + 1 for label in summary["label"])
    return 1.2 + (0.1 + 0.15 * lines) * min(len(summary), MOST_BARS)


def _legend_below(figure: Figure, axes: Axes) -> None:
    handles, labels = axes.get_legend_handles_labels()
    columns = 2 if max(map(len, labels)) < 36 else 1
    figure.legend(handles, labels, loc="outside lower center", ncols=columns, frameon=False, fontsize=9)


def _draw_errors(axes: Axes, summary: pd.DataFrame, metric: str) -> None:
    places, errors = np.arange(len(summary)), summary[metric].to_numpy(float)
    # A method that is far off would squeeze the others together, so it is marked at the edge.
    limit = FAR_OFF * np.nanmedian(errors)
    far = (errors > limit) & (limit > 0) & (metric != "test_f1")
    for column, label, shift in ((metric, "raw", 0), (f"{metric}_rounded", "rounded to a level", 0.25)):
        if column in summary and summary[column].notna().any():
            near = summary[~far]
            spread = near[f"{column}_sd"].fillna(0)
            axes.errorbar(near[column], places[~far] + shift, xerr=spread, fmt="o", markersize=4, label=label)
    for place in places[far]:
        edge: dict[str, Any] = {"xycoords": axes.get_yaxis_transform(), "ha": "right", "va": "center"}
        axes.annotate(f"{errors[place]:.3g} →", (1, place), color=COLOURS[1], fontsize=9, **edge)
    if len(axes.containers) > 1:
        axes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2, frameon=False)
    axes.set_yticks(places, [_wrapped(label) for label in summary["label"]], fontsize=9)
    axes.set(xlabel=_AXIS_NAMES[metric], ylim=(len(summary) - 0.3, -0.7))


def dimensions(lines: Mapping[str, pd.DataFrame], first: str, published: pd.DataFrame | None = None) -> Figure:
    """The `first` metric and Pearson's r against m, with bands of one deviation over folds."""
    figure, panels = new_figure(2, size=(WIDTH, 6.2 + 0.2 * len(lines)))
    for axes, metric in zip(panels, (first, "test_pearson"), strict=True):
        # Of runs that differ only in their repeats, the longest.
        _draw_against_m(axes, {label: runs.sort_values("finished") for label, runs in lines.items()}, metric)
        if published is not None:
            axes.plot(published["m"], published[metric], linestyle=":", **_PAPER_STYLE)
    _legend_below(figure, panels[0])
    return figure


def _draw_against_m(axes: Axes, lines: Mapping[str, pd.DataFrame], metric: str) -> None:
    for (label, unsorted), colour in zip(lines.items(), cycle(COLOURS)):
        runs = unsorted.drop_duplicates("m", keep="last").sort_values("m")
        if runs["m"].isna().all():  # a rival has no m
            axes.axhline(runs[metric].iloc[0], color=colour, linestyle="--", label=plain(label))
            continue
        m, mean, spread = (runs[column].to_numpy(float) for column in ("m", metric, f"{metric}_sd"))
        axes.plot(m, mean, color=colour, marker="o", markersize=4, label=plain(label))
        axes.fill_between(m, mean - spread, mean + spread, color=colour, alpha=0.15, linewidth=0)
    sizes = sorted({int(m) for runs in lines.values() for m in runs["m"].dropna()})
    axes.set(xscale="log", xlabel="Size of the matrices, m", ylabel=_AXIS_NAMES[metric])
    axes.set_xticks(sizes, map(str, sizes), fontsize=8)
    axes.xaxis.set_minor_locator(NullLocator())


def sweep_plot(cells: pd.DataFrame, metric: str = "test_mae") -> Figure | None:
    """The metric against m where m varies, else cell by cell, in a panel for each data set and split.

    `cells` has the columns label, data, split, m (missing for a rival), the metric and its `_sd`.
    """
    scored = cells.astype({metric: float, f"{metric}_sd": float}).dropna(subset=metric)
    groups = [group for _, group in scored.groupby(["data", "split"], sort=False)][:MOST_PANELS]
    if not groups:
        return None
    lines = [_lines_over_m(group) for group in groups]
    heights = [4.0 if each else _bars_height(group) for group, each in zip(groups, lines, strict=True)]
    figure, panels = new_figure(len(groups), size=(8.0, sum(heights)), height_ratios=heights)
    for axes, group, each in zip(panels, groups, lines, strict=True):
        if each:
            _draw_against_m(axes, each, metric)
            axes.legend(frameon=False, fontsize=9, loc="upper left", bbox_to_anchor=(1, 1))
        else:
            _draw_errors(axes, group.sort_values(metric, ascending=metric != "test_f1").head(MOST_BARS), metric)
        axes.set_title(plain("{data}, split {split}".format(**group.iloc[0])), loc="left", fontsize=10)
    return figure


def _lines_over_m(cells: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """The cells that differ only in m, by their label without it. Empty if a plot against m would not show all."""
    families = cells["label"].str.replace(r",? ?\bm ?= ?\d+", "", regex=True).str.strip().replace("", "mean")
    lines = {str(family): runs for family, runs in cells.groupby(families, sort=False)}
    varies = any(runs["m"].nunique() > 1 for runs in lines.values())
    hidden = any(runs["m"].duplicated().any() for runs in lines.values())
    return lines if varies and not hidden and len(lines) <= MOST_LINES else {}


def learning_curves(curves: Mapping[str, pd.DataFrame]) -> Figure:
    """A panel for each run, with the median over its folds."""
    columns = min(len(curves), 2)
    rows = -(-len(curves) // columns)
    figure, panels = new_figure(rows, columns, size=(WIDTH, 3.0 * rows))
    for axes, (label, curve) in zip(panels, curves.items(), strict=False):
        by_step = curve.groupby(["stage", "iteration"], sort=False)
        medians, folds = by_step[["train_loss", "validation_loss"]].median(), by_step.size()
        draw_losses(axes, medians[2 * folds >= folds.max()].reset_index())
        axes.set_title(_wrapped(label), fontsize=9)
        axes.legend(frameon=False, fontsize=8, loc="best")
    for axes in panels[len(curves) :]:
        axes.remove()
    return figure


def errors_by_length(table: pd.DataFrame) -> Figure:
    """The first column names the lengths, and each other holds a method's MAE."""
    figure, (axes,) = new_figure(size=(WIDTH, 3.2 + 0.2 * table.shape[1]))
    for label in table.columns[1:]:
        axes.plot(table.iloc[:, 0], table[label], marker="o", markersize=4, label=plain(label))
    axes.set(xlabel="Words in the phrase", ylabel=_AXIS_NAMES["test_mae"])
    _legend_below(figure, axes)
    return figure


def phrase_scores(scores: Mapping[str, pd.DataFrame], published: Mapping[str, float]) -> Figure:
    """Phrases in the order of the published scores, with each run's mean and deviation over its folds' models."""
    phrases = sorted(published, key=published.__getitem__)
    figure, (axes,) = new_figure(size=(WIDTH, 1.6 + 0.3 * len(phrases)))
    places = np.arange(len(phrases))
    axes.axvline(0, color=COLOURS[-1], linewidth=1)
    for number, (label, unordered) in enumerate(scores.items()):
        found, shift = unordered.reindex(phrases), 0.6 * ((number + 0.5) / len(scores) - 0.5)
        spread = found["std"].fillna(0)
        axes.errorbar(found["mean"], places - shift, xerr=spread, fmt="o", markersize=4, label=plain(label))
    axes.plot([published[phrase] for phrase in phrases], places, linestyle="", **_PAPER_STYLE)
    axes.set_yticks(places, [plain(phrase) for phrase in phrases])
    axes.set(xlabel="Score")
    _legend_below(figure, axes)
    return figure
