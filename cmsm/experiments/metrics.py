"""How well predictions match labels. Plain numpy, since importing scipy.stats takes longer than most fits."""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cmsm.errors import CmsmError


def measure(labels: ArrayLike, predicted: ArrayLike, levels: ArrayLike | None = None) -> dict[str, float]:
    """MAE and correlations, NaN where undefined. With `levels`, also MAE and accuracy of the nearest level."""
    labels, predicted = np.asarray(labels, float), np.asarray(predicted, float)
    if not np.isfinite(predicted).all():
        raise CmsmError("Some predictions are not finite. Try a lower --learning-rate.")
    measures = {
        "mae": mean_error(labels, predicted),
        "pearson": pearson(labels, predicted),
        "spearman": pearson(_mean_ranks(labels), _mean_ranks(predicted)),
        "kendall": kendall(labels, predicted),
    }
    if levels is not None:
        nearest = nearest_levels(predicted, np.asarray(levels, float))
        measures |= {"mae_rounded": mean_error(labels, nearest), "accuracy": _accuracy(labels, nearest)}
    return measures


def measure_classes(labels: NDArray, classes: NDArray) -> dict[str, float]:
    """For the levels that a model's own thresholds give."""
    return {"accuracy_classified": _accuracy(labels, classes), "mae_classified": mean_error(labels, classes)}


def _accuracy(labels: NDArray, classes: NDArray) -> float:
    return float(np.mean(labels == classes)) if len(labels) else math.nan


def nearest_levels(scores: NDArray, levels: NDArray) -> NDArray:
    return levels[np.searchsorted((levels[:-1] + levels[1:]) / 2, scores)]


def mean_error(labels: NDArray, predicted: NDArray | float) -> float:
    return float(np.abs(labels - predicted).mean()) if len(labels) else math.nan


def pearson(first: ArrayLike, second: ArrayLike) -> float:
    columns = [np.asarray(values, float) for values in (first, second)]
    if any(len(values) < 2 or np.ptp(values) == 0 for values in columns):
        return math.nan
    # Scaled first: the products of a Gaussian start are so small that their squares vanish.
    return float(np.corrcoef(*((values - values.min()) / np.ptp(values) for values in columns))[0, 1])


def kendall(first: NDArray, second: NDArray) -> float:
    """Kendall's tau-b."""
    first, second = (np.unique(values, return_inverse=True)[1] for values in (first, second))
    joint = first * len(first) + second
    pairs = len(first) * (len(first) - 1) // 2
    tied_first, tied_second, tied_both = map(_tied_pairs, (first, second, joint))
    if pairs in (tied_first, tied_second):
        return math.nan
    untied = pairs - tied_first - tied_second + tied_both
    discordant = _inversions(second[np.argsort(joint)])
    return (untied - 2 * discordant) / math.sqrt((pairs - tied_first) * (pairs - tied_second))


def _mean_ranks(values: NDArray) -> NDArray:
    _, places, counts = np.unique(values, return_inverse=True, return_counts=True)
    return (np.cumsum(counts) - counts / 2)[places]


def _tied_pairs(values: NDArray) -> int:
    counts = np.unique(values, return_counts=True)[1]
    return int((counts * (counts - 1) // 2).sum())


def _inversions(ranks: NDArray) -> int:
    """Pairs in falling order, each counted at the highest bit in which its two ranks differ."""
    total = 0
    for bit in reversed(range(int(ranks.max()).bit_length())):
        prefixes, ones = ranks >> (bit + 1), (ranks >> bit) & 1  # the ranks are sorted by prefix, stably
        ones_before = np.cumsum(ones) - ones
        ones_before -= ones_before[np.searchsorted(prefixes, prefixes)]
        total += int(ones_before[ones == 0].sum())
        ranks = ranks[np.argsort(ranks >> bit, kind="stable")]
    return total
