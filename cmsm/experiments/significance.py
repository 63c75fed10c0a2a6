"""Paired tests: for cross-validation, where folds share most of their training rows, and for one set of rows."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtr, stdtrit

SIGNIFICANCE = 0.05


@dataclass(frozen=True)
class Difference:
    """A mean difference, the half-width of its interval (95% unless asked), and its two-sided p-value."""

    mean: float
    margin: float
    p: float
    pairs: int


def corrected_t_test(differences: NDArray, test_to_training: float, chance: float = SIGNIFICANCE) -> Difference:
    """The corrected resampled t-test of Nadeau & Bengio (2003).

    The plain test divides the variance by the number of pairs, so repeating folds makes any gap look certain. This
    one adds the ratio of test to training rows to that factor. With a ratio of 0 it is the plain paired test.
    """
    pairs = len(differences)
    if pairs < 2:
        return Difference(float(differences[0]) if pairs else np.nan, np.nan, np.nan, pairs)
    mean = float(differences.mean())
    error = float(np.sqrt(differences.var(ddof=1) * (1 / pairs + test_to_training)))
    p = 2 * stdtr(pairs - 1, -abs(mean) / error) if error else mean == 0
    return Difference(mean, error * float(stdtrit(pairs - 1, 1 - chance / 2)), float(p), pairs)


def jackknife(gap: Callable[[NDArray], float], units: NDArray, most: int, chance: float = SIGNIFICANCE) -> Difference:
    """The t-test for a measure that is no mean over rows, by leaving out each of up to `most` blocks of rows.

    `gap` takes a mask of rows. `units` numbers them from 0, alike where they must stay together.
    """
    whole, count = gap(np.ones(len(units), bool)), int(units.max()) + 1
    if (blocks := min(count, most)) < 2:
        return corrected_t_test(np.array([whole]), 0)
    without = np.array([gap(units % blocks != block) for block in range(blocks)])
    return replace(corrected_t_test(whole + (blocks - 1) * (without.mean() - without), 0, chance), pairs=count)
