"""What an adverb does to adjectives, as a factor on their distance from neutral.

The factor is the Expected Category of adjectives after the adverb, over that of the same adjectives elsewhere. The
counts of positive ones are pooled before an EC is taken, as are those of negative ones, so a single occurrence counts.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from cmsm.errors import CmsmError
from cmsm.ratings.pairs import Pairs
from cmsm.ratings.profiles import INTERVAL, Array, centred, normalise, smoothed_profile
from cmsm.ratings.reading import AnyTable, read_pairs

RESAMPLES = 1000
MOST_OCCURRENCES = 100  # no pair weighs more, or "pretty good" alone would speak for "pretty"
FEWEST_ELSEWHERE = 2  # one occurrence to tell an adjective's side, and one to measure it
FEWEST_FOR_INTERVAL = 5  # adjectives
WIDEST_SIDE = 1.2  # a side with a wider interval is too unsure to be named apart


@dataclass(frozen=True)
class Factor:
    """With the ends of its 95% interval, which are NaN if the data is too little for one."""

    value: float
    low: float
    high: float

    @property
    def effect(self) -> str:
        return "reverses" if self.value < 0 else "weakens" if self.value < 1 else "strengthens"

    @property
    def is_clear(self) -> bool:
        return self.high < 1 or self.low > 1

    def __str__(self) -> str:
        if np.isnan(self.low):
            return f"{self.value:z.2f} (too little data for an interval)"
        return f"{self.value:z.2f} (95% interval {self.low:z.2f} to {self.high:z.2f})"


@dataclass(frozen=True)
class AdverbEffect:
    """As text, it is a sentence. A side on which there is no adjective has a factor of NaN."""

    adverb: str
    overall: Factor
    positive: Factor
    negative: Factor
    adjectives: int

    def __str__(self) -> str:
        positive, negative, overall = self.positive, self.negative, self.overall
        verbs = [side.effect if side.is_clear else "has no clear effect on" for side in (positive, negative)]
        are_apart = positive.high < negative.low or negative.high < positive.low
        are_sure = all(side.high - side.low < WIDEST_SIDE for side in (positive, negative))
        if verbs[0] != verbs[1] and are_apart and are_sure:
            what, factor = f"{verbs[0]} positive adjectives and {verbs[1]} negative ones", f"{positive} and {negative}"
        else:
            doubt = "" if overall.is_clear else ", though not beyond doubt"
            what, factor = f"{overall.effect} adjectives{doubt}", str(overall)
        source = f"{self.adjectives:,} adjective{'s' * (self.adjectives != 1)}"
        return f'"{self.adverb}" {what}: it multiplies their distance from neutral by {factor}, judged from {source}.'


def adverb_effect(table: AnyTable, adverb: str, min_count: int | None = None) -> AdverbEffect:
    """From every adjective that also occurs without the adverb, and after it at least `min_count` times, if given."""
    pairs = read_pairs(table, min_count)
    number = pairs.find_adverb(adverb)
    rows = np.flatnonzero((pairs.adverb == number) & (pairs.frequent | (min_count is None)))
    generator = np.random.default_rng(0)
    pools = _counted_pools(pairs, rows, generator) if pairs.known_counts else _stored_pools(pairs, rows)
    factors = _factors(pools.sum(axis=0), pairs.categories)
    if np.isnan(factors[0]):
        often = f" {pairs.min_count:,} times or more" if min_count else ""
        raise CmsmError(f"The table never has {adverb!r}{often} before a positive or negative adjective that it knows.")
    draws = (generator.integers(len(pools), size=len(pools)) for _ in range(RESAMPLES))
    resampled = pd.DataFrame([_factors(pools[drawn].sum(axis=0), pairs.categories) for drawn in draws])
    on_side = np.asarray(pools[:, 0].any(axis=2))
    enough = np.array([on_side.any(axis=1).sum(), *on_side.sum(axis=0)]) >= FEWEST_FOR_INTERVAL
    enough &= resampled.isna().mean().to_numpy() < INTERVAL[0]  # else their distance elsewhere may well be 0
    lows, highs = np.where(enough, resampled.quantile(list(INTERVAL)), np.nan).tolist()
    overall, positive, negative = map(Factor, factors.tolist(), lows, highs, strict=True)
    return AdverbEffect(pairs.adverbs[number], overall, positive, negative, len(pools))


def _pools(after: Array, elsewhere: Array, polarity: Array) -> Array:
    """What each pair adds to four profiles: [after the adverb, elsewhere] by [positive, negative]."""
    sides = np.stack([polarity, -polarity], axis=1).round(9).clip(min=0)  # a neutral adjective shows nothing
    return np.einsum("pwc,ps->pwsc", np.stack([after, elsewhere], axis=1), sides)


def _stored_pools(pairs: Pairs, rows: Array) -> Array:
    arguments = pairs.adjective_profiles[pairs.adjective[rows]]
    return _pools(pairs.observed[rows], arguments, arguments @ centred(pairs.categories))


def _counted_pools(pairs: Pairs, rows: Array, generator: np.random.Generator) -> Array:
    counts, totals = pairs.counts, pairs.counts.totals
    rest = counts.adjectives[pairs.adjective[rows]] - counts.pairs[rows]
    usable = rest.sum(axis=1) >= FEWEST_ELSEWHERE
    after, rest = counts.pairs[rows[usable]], rest[usable]
    sizes = after.sum(axis=1)
    # One half of an adjective's other occurrences tells its side, and the other half measures it, and then the reverse.
    # With the same counts for both, chance would push rare adjectives outwards, and any adverb would seem to weaken.
    half = np.array([generator.multivariate_hypergeometric(row, row.sum() // 2) for row in rest]).reshape(rest.shape)
    weights = sizes / (1 + sizes / MOST_OCCURRENCES)
    first, second = (
        _pools(
            normalise(after) / totals,
            normalise(measuring) / totals,
            weights * (smoothed_profile(telling, totals) @ centred(pairs.categories)),
        )
        for telling, measuring in ((half, rest - half), (rest - half, half))
    )
    return first + second


def _factors(pools: Array, categories: Array) -> Array:
    """For all adjectives, for positive ones and for negative ones."""
    weights = pools[1].sum(axis=1)
    with np.errstate(divide="ignore", invalid="ignore"):
        after, elsewhere = np.nan_to_num(normalise(pools) @ centred(categories)) * weights * [1, -1]
        after, elsewhere = np.append(after.sum(), after), np.append(elsewhere.sum(), elsewhere)
        return np.where(elsewhere > 0, after / elsewhere, np.nan)
