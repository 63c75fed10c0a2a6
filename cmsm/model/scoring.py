"""From sentences of known words to scores on the labels' scale."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cmsm.compiled import kernel
from cmsm.model.lanes import Floats, Size
from cmsm.model.recurrence import forward
from cmsm.model.vocabulary import MAX_SENTENCE
from cmsm.text.scanner import Integers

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
        """Neutral is 0 where labels have both signs, else the middle of their range. A typical one is half a unit off."""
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


@kernel
def score_stream(
    matrices: Floats, size: Size, blocks: int, scale: tuple[float, ...], stream: Integers, starts: Integers
) -> Floats:
    """Each text's mean over its sentences, which are each the mean over blocks."""
    neutral, unit, low, high, limit = scale
    scores = np.empty(len(starts) - 1)
    rows = np.empty(MAX_SENTENCE * blocks * len(size), matrices.dtype)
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
    return scores
