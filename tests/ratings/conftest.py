from itertools import product

import numpy as np
import pandas as pd
import pytest

from cmsm import ratings

COLUMNS = ["Word1", "Tag1", "Word2", "Tag2", "Category", "Count", "Total"]


@pytest.fixture(scope="session")
def bigram_frame():
    """Makes a frame in the lecture's format from {"very/r good/a": counts} and each category's total."""

    def make(counts, totals):
        rows = [
            (*phrase.replace("/", " ").split(), category, count, total)
            for phrase, row in counts.items()
            for category, (count, total) in enumerate(zip(row, totals, strict=True), 1)
        ]
        return pd.DataFrame(rows, columns=COLUMNS)

    return make


@pytest.fixture(scope="session")
def scaling_frame(bigram_frame):
    """A language in which each adverb multiplies the slope of an adjective's log-profile."""
    adverbs = {"very": 1.7, "not": -0.8, "quite": 1.0, "somewhat": 0.5, "hardly": -0.3, "so": 1.4}
    adjectives = {"good": 0.5, "bad": -0.5} | {f"adj{at}": slope for at, slope in enumerate(np.linspace(-0.7, 0.7, 14))}
    totals, generator = np.array([1, 1, 2, 3, 5]) * 100_000, np.random.default_rng(0)

    def draw(slope, size):
        weights = np.exp(slope * np.arange(-2, 3)) * totals
        return generator.multinomial(size, weights / weights.sum())

    counts = {f"is/v {word}/a": draw(slope, 5000) for word, slope in adjectives.items()}
    for adverb, adjective in product(adverbs, adjectives):
        counts[f"{adverb}/r {adjective}/a"] = draw(adverbs[adverb] * adjectives[adjective], 300)
    counts["rarely/r good/a"] = [1, 0, 0, 1, 0]
    return bigram_frame(counts, totals)


@pytest.fixture(scope="session")
def scaling(scaling_frame):
    return ratings.read_table(scaling_frame)
