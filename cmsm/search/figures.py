"""How a search went, and which settings mattered."""

from collections.abc import Mapping

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from cmsm.display.figures import COLOURS, new_figure, plain


def search_history(trials: pd.DataFrame) -> Figure:
    """From columns number, outcome and mae. For a pruned trial, mae is its estimate over all folds."""
    figure, (axes,) = new_figure(size=(8.0, 4.2))
    complete, pruned = (trials[trials.outcome == outcome] for outcome in ("complete", "pruned"))
    # A few hopeless trials would flatten the rest, so they stand at the top edge.
    best = complete.mae.min()
    top = max(complete.mae.max(), min(trials.mae.max(), best + 4 * (trials.mae.median() - best)))

    def mark(rows: pd.DataFrame, marker: str, colour: str, label: str, at_edge: bool = False) -> None:
        heights, scale = ([0.98] * len(rows), axes.get_xaxis_transform()) if at_edge else (rows.mae, axes.transData)
        if len(rows):
            axes.plot(rows.number, heights, marker, color=colour, markersize=5, transform=scale, label=label)

    mark(pruned[pruned.mae <= top], ".", COLOURS[-1], "pruned (estimate)")
    mark(pruned[pruned.mae > top], "^", COLOURS[-1], "off scale", at_edge=True)
    mark(trials[trials.mae.isna()], "x", COLOURS[1], "no result", at_edge=True)
    mark(complete, "o", COLOURS[0], "all folds")
    best_so_far = trials.mae.where(trials.outcome == "complete").cummin().ffill()
    axes.step(trials.number, best_so_far, where="post", color=COLOURS[0], linewidth=1.2, label="best so far")
    for defaults in complete.mae[complete.number == 0]:
        axes.axhline(defaults, color=COLOURS[4], linestyle="--", linewidth=1.2, label="defaults")
    axes.margins(y=0.1)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axes.set(xlabel="Trial", ylabel="Validation MAE")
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
