"""The floor that any method must beat."""

import numpy as np

from cmsm.config import Settings
from cmsm.data.dataset import Dataset
from cmsm.rivals.table import FittedRival


def fit_constant(settings: Settings, training: Dataset, validation: Dataset) -> FittedRival:
    """The training rows' median, which has the least absolute error of any constant."""
    median = float(np.median(training.scores))
    if training.weights is not None:
        median = float(np.quantile(training.scores, 0.5, weights=training.weights, method="inverted_cdf"))
    return FittedRival(lambda rows: np.full(len(rows), median), {"value": median})
