import numpy as np
import pytest

from cmsm import ratings
from cmsm.errors import CmsmError
from cmsm.ratings.effects import AdverbEffect, Factor

TOTALS = np.array([1, 1, 2, 3, 5]) * 100_000


@pytest.mark.parametrize(
    ("adverb", "effect"), [("very", "strengthens"), ("somewhat", "weakens"), ("hardly", "reverses")]
)
def test_an_adverb_that_scales_slopes_is_named_for_it(scaling, adverb, effect):
    for table in (scaling, ratings.as_profile_table(scaling)):
        found = ratings.adverb_effect(table, adverb)
        assert found.overall.low < found.overall.value < found.overall.high and found.adjectives == 16
        assert str(found).startswith(f'"{adverb}" {effect} adjectives: ')


def language(bigram_frame, positive, negative):
    """3,000 rare adjectives, each seen once after an adverb that multiplies the slopes of each side."""
    generator, counts = np.random.default_rng(0), {}
    for number, slope in enumerate(generator.normal(0, 0.5, 3000)):
        for first, factor, size in (("is/v", 1, 8), ("so/r", positive if slope > 0 else negative, 1)):
            weights = np.exp(factor * slope * np.arange(-2, 3)) * TOTALS
            counts[f"{first} adj{number}/a"] = generator.multinomial(size, weights / weights.sum())
    return bigram_frame(counts, TOTALS)


def test_rare_pairs_and_uneven_categories_bring_no_bias(bigram_frame):
    found = ratings.adverb_effect(language(bigram_frame, 1, 1), "so")
    assert 0.8 < found.overall.low < 1 < found.overall.high < 1.2


def test_an_interval_around_one_leaves_the_effect_in_doubt():
    unsure = Factor(0.9, 0.7, 1.1)
    assert str(AdverbEffect("quite", unsure, unsure, unsure, 20)) == (
        '"quite" weakens adjectives, though not beyond doubt: it multiplies their distance from neutral by 0.90 '
        "(95% interval 0.70 to 1.10), judged from 20 adjectives."
    )


def test_sides_that_differ_are_named_apart(bigram_frame):
    assert "reverses positive adjectives and weakens" in str(
        ratings.adverb_effect(language(bigram_frame, -1, 0.6), "so")
    )


def test_too_few_adjectives_give_no_interval_and_none_give_an_error(scaling, bigram_frame):
    assert "too little data for an interval" in str(ratings.adverb_effect(scaling, "rarely"))
    with pytest.raises(CmsmError, match="never has 'so'"):
        ratings.adverb_effect(bigram_frame({"so/r good/a": [1, 2, 3, 4, 5]}, TOTALS), "so")
