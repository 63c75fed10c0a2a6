"""Where on the scores one level of a graded scale gives way to the next."""

import numpy as np

from cmsm.model.simd.lanes import Floats

_PRIOR_ROWS = 5.0


def learn_thresholds(levels: Floats, scores: Floats, labels: Floats) -> Floats:
    """Each threshold is where "this level or lower" becomes less likely than "higher", by a logistic fit.

    That gives the median level, which has the least absolute error. A prior worth a few rows draws each
    threshold to the middle between its levels, which is where it stays without rows.
    """
    step = (levels[-1] - levels[0]) / (len(levels) - 1)
    middles = (levels[1:] + levels[:-1]) / 2
    thresholds = [middle + step * _crossing((scores - middle) / step, labels > middle) for middle in middles]
    return np.maximum.accumulate(thresholds)


def _crossing(distances: Floats, above: Floats) -> float:
    inputs = np.stack([np.r_[distances, -0.5, 0.5], np.ones(len(distances) + 2)], axis=1)
    outcomes, weights = np.r_[above, 0.2, 0.8], np.r_[np.ones(len(distances)), _PRIOR_ROWS, _PRIOR_ROWS]
    line = np.zeros(2)
    for _ in range(12):  # Newton's method
        chances = (1 + np.tanh(np.einsum("ri,i", inputs, line) / 2)) / 2
        curvature = np.einsum("r,ri,rj", weights * chances * (1 - chances), inputs, inputs) + 1e-9 * np.eye(2)
        line += np.linalg.solve(curvature, np.einsum("r,ri", weights * (outcomes - chances), inputs))
    slope, offset = line
    return float(-offset / slope) if slope > 0 else 0.0
