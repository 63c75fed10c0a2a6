"""A paired test for cross-validation, where folds share most of their training rows."""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr, stdtrit

SIGNIFICANCE = 0.05


@dataclass(frozen=True)
class Difference:
    """A mean difference, the half-width of its 95% interval, and its two-sided p-value."""

    mean: float
    margin: float
    p: float
    pairs: int


def corrected_t_test(differences: np.ndarray, test_to_training: float) -> Difference:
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
    return Difference(mean, error * float(stdtrit(pairs - 1, 0.975)), float(p), pairs)
