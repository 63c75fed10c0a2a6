"""The adverb-adjective pairs of a table, as the arrays that models are fitted to."""

import hashlib
from dataclasses import dataclass, replace

import numpy as np

from cmsm.errors import CmsmError
from cmsm.ratings.profiles import Array, profile, smoothed_profile, sum_by

NO_COUNTS = (
    "A table of profiles, such as advadj-ecs-probs.csv, has no counts or adverb profiles, "
    "so it serves only the EC plots and the models differences and ratios."
)


@dataclass(frozen=True)
class Counts:
    """Occurrences in each category: of all bigrams, of each pair, and of each word in its slot."""

    totals: Array
    pairs: Array
    adverbs: Array
    adjectives: Array


@dataclass(frozen=True)
class Pairs:
    """Pair i is `adverbs[adverb[i]]` before `adjectives[adjective[i]]`. It is `frequent` if it can be judged."""

    categories: Array
    adverbs: Array
    adjectives: Array
    adverb: Array
    adjective: Array
    observed: Array
    frequent: Array
    adjective_profiles: Array
    known_counts: Counts | None = None
    min_count: int | None = None

    @property
    def counts(self) -> Counts:
        if self.known_counts is None:
            raise CmsmError(NO_COUNTS)
        return self.known_counts

    @property
    def adverb_profiles(self) -> Array:
        return smoothed_profile(self.counts.adverbs, self.counts.totals)

    @property
    def digest(self) -> str:
        """Equal for tables that give models the same words and numbers."""
        numbers = vars(self.known_counts).values() if self.known_counts else (self.observed, self.adjective_profiles)
        digest = hashlib.sha256("\0".join([*self.adverbs, *self.adjectives]).encode())
        for array in (self.categories, self.adverb, self.adjective, *numbers):
            digest.update(array.astype("<f8").tobytes())
        return digest.hexdigest()[:16]

    def require_frequent(self, least: int) -> None:
        if (found := int(self.frequent.sum())) >= least:
            return
        message = f"This needs at least {least} adverb-adjective pair(s), and the table has {found}"
        if self.known_counts is None or len(self.adverb) < least:
            raise CmsmError(f"{message}.")
        enough = np.sort(self.counts.pairs.sum(axis=1))[-least]
        raise CmsmError(f"{message} seen {self.min_count:,} times. Lower --min-count to {enough:,} or less.")

    def without(self, rows: Array) -> "Pairs":
        """As if these pairs had never occurred: their counts also leave their words' profiles."""
        kept = np.ones(len(self.adverb), bool)
        kept[rows] = False
        rest = replace(
            self,
            adverb=self.adverb[kept],
            adjective=self.adjective[kept],
            observed=self.observed[kept],
            frequent=self.frequent[kept],
        )
        if (counts := self.known_counts) is None:
            return rest
        adverbs = counts.adverbs - sum_by(self.adverb[rows], counts.pairs[rows], len(self.adverbs))
        adjectives = counts.adjectives - sum_by(self.adjective[rows], counts.pairs[rows], len(self.adjectives))
        return replace(
            rest,
            adjective_profiles=smoothed_profile(adjectives, counts.totals),
            known_counts=Counts(counts.totals, counts.pairs[kept], adverbs, adjectives),
        )

    def folds(self, count: int, seed: int) -> list[Array]:
        """The frequent pairs, dealt at random into `count` folds, or fewer if there are too few pairs."""
        rows = np.random.default_rng(seed).permutation(np.flatnonzero(self.frequent))
        return [rows[first::count] for first in range(min(count, len(rows)))]


def counted_pairs(
    categories: Array,
    adverbs: Array,
    adjectives: Array,
    adverb: Array,
    adjective: Array,
    counts: Counts,
    min_count: int,
) -> Pairs:
    return Pairs(
        categories,
        adverbs,
        adjectives,
        adverb,
        adjective,
        observed=profile(counts.pairs, counts.totals),
        frequent=counts.pairs.sum(axis=1) >= min_count,
        adjective_profiles=smoothed_profile(counts.adjectives, counts.totals),
        known_counts=counts,
        min_count=min_count,
    )
