"""Putting a lexicon or a second data set on the main data's scale, so that its labels keep their meaning."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from cmsm.data.dataset import Dataset
from cmsm.data.labels import label_key, polarity, sentiment_words
from cmsm.errors import CmsmError

Scale = tuple[float, float, float]  # lowest, neutral, highest

_NUMBER = r"([-+]?\d+(?:\.\d+)?)"
_STATED = re.compile(rf"(.+)@{_NUMBER}(?:\.\.{_NUMBER})?\.\.{_NUMBER}")
_WHOLE_SCALES = ((0, 1), (0, 4), (1, 5), (0, 10), (1, 10))


def split_scale(source: str) -> tuple[str, Scale | None]:
    """The name and the scale of FILE@LOW..HIGH or FILE@LOW..NEUTRAL..HIGH."""
    if os.path.exists(source) or not (match := _STATED.fullmatch(source)):
        return source, None
    return match[1], stated_scale([float(number) for number in match.groups()[1:] if number])


def stated_scale(numbers: Sequence[float]) -> Scale:
    """From (low, high) or (low, neutral, high)."""
    if len(numbers) not in (2, 3) or list(numbers) != sorted(numbers) or numbers[0] == numbers[-1]:
        raise CmsmError(f"A scale is its lowest, perhaps its neutral, and its highest label, in order; got {numbers}.")
    low, high = numbers[0], numbers[-1]
    return low, numbers[1] if len(numbers) == 3 else 0.0 if low < 0 < high else (low + high) / 2, high


def sides_of(lexicon: Dataset) -> str | None:
    """For `Dataset.sides`: whether words with unsigned scores are praise, blame or both, if enough are known."""
    if lexicon.names or lexicon.scale or not len(lexicon) or lexicon.scores.min() < 0:
        return None
    known = [score for text in lexicon.texts if len(text) < 30 and (score := sentiment_words().get(text.lower()))]
    if len(known) < max(2, len(lexicon) / 20):
        return None
    praise = np.mean(np.array(known) > 0)
    return "praise" if praise >= 0.9 else "blame" if praise <= 0.1 else "both"


def on_scale(other: Dataset, low: float, neutral: float, high: float, names: Sequence[Any] | None = None) -> Dataset:
    """`other` with its scores on the given scale, whose word labels are `names`. An unclear scale is an error."""
    if not len(other):
        return other
    target = low, neutral, high
    if other.names:
        scores = _words_on(other.names, target, names or ())[other.scores.astype(np.int64)]
    elif own := other.scale or _scale_of(other, target, beside_words=bool(names)):
        if other.scores.min() < own[0] or other.scores.max() > own[2]:
            raise CmsmError(f"{_span(other)}, which is outside its stated scale of {own[0]:g} to {own[2]:g}.")
        scores = _moved(other.scores, own, target)
    else:
        scores = other.scores
    moved = replace(other, scores=scores, names=None, scale=None, sides=None)
    moved.tokens = other.tokens
    return moved


def _moved(scores: np.ndarray, own: Scale, target: Scale) -> np.ndarray:
    """Neutral goes to neutral, and each end to its end."""
    below, above = ((target[end] - target[1]) / ((own[end] - own[1]) or 1.0) for end in (0, 2))
    return target[1] + (scores - own[1]) * np.where(scores < own[1], below, above)


def _words_on(own: Sequence[Any], target: Scale, names: Sequence[Any]) -> np.ndarray:
    """A word of the main data keeps its place. Other usual words go by their meaning, and the rest spread evenly."""
    strengths = np.array(list(map(polarity, own)), np.float64)
    if np.isnan(strengths).any():
        strengths = np.linspace(-1, 1, len(own))
    reach = np.abs(strengths).max() or 1.0
    places = {known: at for at, name in enumerate(names) for known in (label_key(name), polarity(name))}
    places.pop(None, None)
    spread = _moved(strengths, (-reach, 0, reach), target)
    return np.array(
        [
            places.get(label_key(name), places.get(polarity(name), score))
            for name, score in zip(own, spread, strict=True)
        ]
    ).astype(np.float64)


def _is_whole(least: float, most: float) -> bool:
    """Whether labels begin near 0 or 1, as a whole scale does and as four and five stars do not."""
    return least <= 0.3 * most


def _scale_of(other: Dataset, target: Scale, beside_words: bool) -> Scale | None:
    """The scale that the labels show, or None if it is the target's."""
    low, neutral, high = target
    least, most = float(other.scores.min()), float(other.scores.max())
    margin, reach = (high - low) / 8, max(most, -least)
    inside = low - margin <= least and most <= high + margin
    whole, from_zero = stated_scale([least, most]) if least < most else None, (-reach, 0.0, reach)
    if least < 0:
        return None if inside and low < 0 and (reach > max(high, -low) / 2 or -1 <= low < high <= 1) else from_zero
    if other.sides == "praise":
        return None if inside and least >= neutral and not beside_words else from_zero
    if other.sides == "blame":
        if inside and most <= neutral:
            return None
    elif inside and least <= low + margin and most >= high - margin:
        return None
    elif low > 0 and not _is_whole(low, high) and least <= low and high == most:
        return None  # the main data is the one that uses only the top of the scale
    elif whole and (other.sides == "both" or np.unique(other.scores).tolist() == [0, 1]):
        return None if inside and least > low + margin and least < neutral < most else whole
    elif not inside or beside_words:
        if whole and (_is_whole(least, most) or (beside_words and most - least == high - low)):
            return whole
    elif low < 0:
        if not (whole and _is_whole(least, most)):
            return None
    elif (round(least), round(most)) in _WHOLE_SCALES and most <= high / 2:
        return whole
    elif most > neutral or not whole:  # labels that stay in the lower half look just like those of a shorter scale
        return None
    raise CmsmError(
        f"{_span(other)}, and the main data from {low:g} to {high:g}, so it is unclear which of them are praise. "
        f"State its scale after its name: {other.name}@{min(least, 1):g}..{max(most, 5):g} for one with neutral in the "
        f"middle, or {other.name}@0..0..{most:g} (lowest, neutral, highest) if all are praise. "
        "In Python, add it to the pair, as in also=[(texts, scores, (1, 5))], or give a lexicon as a file."
    )


def _span(other: Dataset) -> str:
    return f"{other.name} has labels from {other.scores.min():g} to {other.scores.max():g}"
