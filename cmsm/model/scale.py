"""Between the labels' scale and the standard one that matrices are trained on."""

from dataclasses import dataclass

import numpy as np

from cmsm.model.simd.lanes import Floats

UNBOUNDED = 1e300
_BULK = (0.01, 0.99)
_FARTHEST = 2.0  # from the bulk, in multiples of its width


@dataclass(frozen=True)
class Scale:
    """Full matrices score `neutral + unit * product`, kept within `low` and `high`.

    Channel matrices give a polarity from -1 to 1, which spans `low`, `neutral` and `high`.
    """

    neutral: float = 0.0
    unit: float = 1.0
    low: float = -UNBOUNDED
    high: float = UNBOUNDED

    @classmethod
    def of(cls, labels: Floats) -> Scale:
        """The range leaves out labels far from the bulk. Neutral is 0 if it has both signs, else its middle.

        The unit is twice the root mean square distance from neutral, so that one set of rates suits all data.
        """
        first, last = np.quantile(labels, _BULK, method="nearest")
        if last > first:
            labels = labels[np.abs(labels - np.clip(labels, first, last)) / _FARTHEST <= last - first]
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

    def polarities(self, labels: Floats) -> Floats:
        if self.low == self.high:
            return np.zeros(len(labels))
        return np.interp(labels, [self.low, self.neutral, self.high], [-1, 0, 1])

    def labels(self, polarities: Floats) -> Floats:
        return np.interp(polarities, [-1, 0, 1], [self.low, self.neutral, self.high])
