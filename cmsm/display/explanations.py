"""Figures for `cmsm explain`."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

from cmsm.display.figures import COLOURS, new_figure, plain

_MOST_LABELS = 80
_UP, _DOWN, _GREY = COLOURS[0], COLOURS[1], COLOURS[-1]


def text_figure(
    words: Sequence[str], prefix_scores: Sequence[float], effects: Sequence[float], neutral: float
) -> Figure:
    width = float(np.clip(2 + 0.45 * len(words), 5, 20))
    figure, (path, bars) = new_figure(2, size=(width, 5), sharex=True)
    places = np.arange(len(words))
    path.axhline(neutral, color=_GREY, linewidth=1)
    path.plot(places, prefix_scores, "o-", color="black", markersize=4)
    path.set(ylabel="Score so far", title=plain(" ".join(words)))
    bars.bar(places, effects, color=[_UP if effect > 0 else _DOWN for effect in effects])
    bars.axhline(0, color=_GREY, linewidth=1)
    bars.set_ylabel("Effect on the whole")
    labelled = np.sort(np.argsort(np.abs(effects))[-_MOST_LABELS:])
    bars.set_xticks(labelled, [plain(words[place]) for place in labelled], rotation=90 if len(words) > 8 else 0)
    return figure


def modifier_figure(text: str, alone: NDArray, modified: NDArray, curve: Sequence[tuple[float, float]]) -> Figure:
    figure, (axes,) = new_figure(size=(5.5, 5))
    axes.axline((alone[0], alone[0]), slope=1, color=_GREY, linewidth=1, label="no effect")
    axes.scatter(alone, modified, s=8, alpha=float(np.clip(300 / len(alone), 0.05, 0.6)), color=_UP, linewidths=0)
    axes.plot(*zip(*curve, strict=True), "o-", color=_DOWN, label="mean")
    axes.set(xlabel="A word's score", ylabel=f'Its score after "{plain(text)}"')
    axes.legend(frameon=False)
    return figure
