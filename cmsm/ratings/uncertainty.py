"""How far an assessment can be trusted: intervals, tests between models, and the noise in the counts."""

from itertools import combinations

import numpy as np
import pandas as pd
from scipy.stats import wilcoxon

from cmsm.ratings.profiles import Array, distribution, kl_divergence, normalise, profile, sum_by

NOISE_DRAWS = 50


def bootstrap_means(values: Array, groups: Array, resamples: int, seed: int) -> Array:
    """Each column's mean over the rows of groups drawn with replacement, for each resample."""
    distinct, group = np.unique(groups, return_inverse=True)
    sums, sizes = sum_by(group, values, len(distinct)), np.bincount(group)
    generator = np.random.default_rng(seed)
    draws = (generator.integers(len(distinct), size=len(distinct)) for _ in range(resamples))
    return np.array([sums[drawn].sum(axis=0) / sizes[drawn].sum() for drawn in draws])


def holm(p_values: Array) -> Array:
    """P-values corrected for their number by Holm's step-down rule."""
    order = np.argsort(p_values)
    corrected = np.empty(len(p_values))
    corrected[order] = np.maximum.accumulate(p_values[order] * np.arange(len(p_values), 0, -1))
    return np.minimum(corrected, 1)


def pairwise_tests(divergences: pd.DataFrame) -> pd.DataFrame:
    """Wilcoxon's signed-rank test between every two columns. `better` has the lower mean."""
    rows = []
    for better, worse in combinations(divergences.mean().sort_values(kind="stable").index, 2):
        gaps = (divergences[worse] - divergences[better]).to_numpy()
        rows.append((better, worse, gaps.mean(), wilcoxon(gaps[gaps != 0]).pvalue if gaps.any() else 1.0))
    tests = pd.DataFrame(rows, columns=["better", "worse", "difference", "p"])
    return tests.assign(p_holm=holm(tests["p"].to_numpy(float)))


def noise_floor(counts: Array, totals: Array, seed: int) -> float:
    """The mean KL of a model that knew each pair's true profile, taken to be the observed one."""
    truth, generator = distribution(profile(counts, totals)), np.random.default_rng(seed)
    draws = (generator.multinomial(counts.sum(axis=1), normalise(truth * totals)) for _ in range(NOISE_DRAWS))
    return float(np.mean([kl_divergence(profile(drawn, totals), truth) for drawn in draws]))
