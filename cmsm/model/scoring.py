"""From sentences of known words to scores on the labels' scale."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from cmsm.jit import helper, kernel
from cmsm.model.recurrence import forward
from cmsm.model.simd.lanes import Floats, Size
from cmsm.model.vocabulary import MAX_SENTENCE, arrange_keys
from cmsm.text.scanner import Integers, scan

UNBOUNDED = 1e300
# In multiples of the most extreme label, so that one wild sentence cannot outvote a whole document.
SENTENCE_LIMIT = 3.0


@dataclass(frozen=True)
class Scale:
    """A text scores `neutral + unit * product`, kept within `low` and `high`."""

    neutral: float = 0.0
    unit: float = 1.0
    low: float = -UNBOUNDED
    high: float = UNBOUNDED

    @classmethod
    def of(cls, labels: Floats) -> "Scale":
        """Neutral is 0 where labels have both signs, else the middle of their range.

        The unit is twice their root mean square distance from it, so that one set of rates suits all data.
        """
        low, high = float(labels.min()), float(labels.max())
        neutral = 0.0 if low < 0 < high else low / 2 + high / 2
        reach = cls(neutral, 1.0, low, high).reach
        return cls(neutral, 2 * reach * float(np.sqrt(np.mean(((labels - neutral) / reach) ** 2))) or 1.0, low, high)

    @property
    def bounded(self) -> bool:
        return self.high < UNBOUNDED

    @property
    def reach(self) -> float:
        """How far the most extreme label is from neutral."""
        return max(self.high - self.neutral, self.neutral - self.low) or 1.0

    def standardise(self, labels: Floats) -> Floats:
        return (labels - self.neutral) / self.unit

    def apply(self, products: Floats) -> Floats:
        return np.clip(self.neutral + self.unit * products, self.low, self.high)

    @cached_property
    def numbers(self) -> tuple[float, ...]:
        """As `score_stream` takes them."""
        limit = SENTENCE_LIMIT * self.reach / self.unit if self.bounded else float(np.finfo(np.float32).max)
        return float(self.neutral), float(self.unit), float(self.low), float(self.high), limit


class Weights(NamedTuple):
    """A model as the kernels take it. It is passed unpacked, which numba handles faster."""

    matrices: Floats
    size: Size
    blocks: int
    scale: tuple[float, ...]


@helper
def _score_texts(weights: Weights, stream: Integers, starts: Integers, rows: Floats, scores: Floats) -> None:
    """Each text's mean over its sentences, which are each the mean over blocks."""
    matrices, size, blocks, (neutral, unit, low, high, limit) = weights
    for text in range(len(scores)):
        at, summed, sentences = starts[text], 0.0, 0
        while at < starts[text + 1]:
            end = at + 1 + stream[at]
            product = forward(matrices, size, blocks, stream[at + 1 : end], rows) / blocks
            if product == product:  # an overflow has no sign left to count
                summed += min(max(product, -limit), limit)
                sentences += 1
            at = end
        scores[text] = min(max(neutral + unit * summed / max(sentences, 1), low), high)


@kernel
def score_stream(
    matrices: Floats, size: Size, blocks: int, scale: tuple[float, ...], stream: Integers, starts: Integers
) -> Floats:
    scores, rows = np.empty(len(starts) - 1), np.empty(MAX_SENTENCE * blocks * len(size), matrices.dtype)
    _score_texts(Weights(matrices, size, blocks, scale), stream, starts, rows, scores)
    return scores


@kernel
def score_packed(
    matrices: Floats, size: Size, blocks: int, scale: tuple[float, ...], table: Integers, packed: bytes, results: Floats
) -> None:
    """From `pack`ed texts to a row of scores, and if `results` has three rows, of known words and all words."""
    texts = results.shape[1]
    keys, spelling_ends = np.empty(len(packed), np.int64), np.empty(len(packed), np.int64)
    text_ends, tallies = np.empty(texts, np.int64), np.empty((3, texts + 1), np.int64)
    count = scan(packed, keys, np.empty(2 * len(packed), np.uint8), spelling_ends, text_ends)
    stream, rows = (
        np.empty(2 * count, np.int32),
        np.empty(min(count + 1, MAX_SENTENCE) * blocks * len(size), matrices.dtype),
    )
    arrange_keys(table, keys, text_ends, stream, tallies)
    _score_texts(Weights(matrices, size, blocks, scale), stream, tallies[0], rows, results[0])
    for row in range(1, len(results)):
        for text in range(texts):
            results[row, text] = tallies[row, text]
