"""How a search went, and which settings mattered."""

from collections.abc import Mapping

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from cmsm.display.figures import COLOURS, new_figure, plain
from cmsm.experiments.metrics import Criterion


def search_history(trials: pd.DataFrame, criterion: Criterion) -> Figure:
    """From columns number, outcome and the criterion's, which for a pruned trial is its estimate over all folds."""
    figure, (axes,) = new_figure(size=(8.0, 4.2))
    values, losses = trials[criterion.name], criterion.sign * trials[criterion.name]
    complete, pruned = trials.outcome == "complete", trials.outcome == "pruned"
    # A few hopeless trials would flatten the rest, so they stand at the edge.
    best, edge = losses[complete].min(), 0.98 if criterion.sign > 0 else 0.02
    worst = max(losses[complete].max(), min(losses.max(), best + 4 * (losses.median() - best)))

    def mark(rows: pd.Series, marker: str, colour: str, label: str, at_edge: bool = False) -> None:
        heights, scale = (
            ([edge] * rows.sum(), axes.get_xaxis_transform()) if at_edge else (values[rows], axes.transData)
        )
        if rows.any():
            axes.plot(trials.number[rows], heights, marker, color=colour, markersize=5, transform=scale, label=label)

    mark(pruned & (losses <= worst), ".", COLOURS[-1], "pruned (estimate)")
    mark(pruned & (losses > worst), "^" if criterion.sign > 0 else "v", COLOURS[-1], "off scale", at_edge=True)
    mark(values.isna(), "x", COLOURS[1], "no result", at_edge=True)
    mark(complete, "o", COLOURS[0], "all folds")
    best_so_far = criterion.sign * losses.where(complete).cummin().ffill()
    axes.step(trials.number, best_so_far, where="post", color=COLOURS[0], linewidth=1.2, label="best so far")
    if complete.iloc[0]:
        axes.axhline(values.iloc[0], color=COLOURS[4], linestyle="--", linewidth=1.2, label="defaults")
    axes.margins(y=0.1)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axes.set(xlabel="Trial", ylabel=f"Validation {criterion.title}")
    figure.legend(loc="outside upper center", ncols=6, frameon=False, handletextpad=0.4, columnspacing=1.2)
    return figure


def setting_importance(shares: Mapping[str, float]) -> Figure:
    """Shares that sum to one. Without any, the figure says why."""
    figure, (axes,) = new_figure(size=(7.0, 1.2 + 0.35 * max(len(shares), 2)))
    if not shares:
        axes.text(0.5, 0.5, "Too few different trials to tell which settings matter.", ha="center")
        axes.set_axis_off()
        return figure
    names = sorted(shares, key=shares.__getitem__)
    bars = axes.barh([plain(name) for name in names], [shares[name] for name in names], height=0.65)
    axes.bar_label(bars, fmt="{:.0%}", padding=3)
    axes.margins(x=0.1)
    axes.yaxis.grid(False)
    axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.set(xlabel="Share of the variation in the trials' rank on the first fold")
    return figure
