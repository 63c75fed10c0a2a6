"""The lecture's second format in memory: each adverb-adjective pair's profile beside its adjective's."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from cmsm.errors import CmsmError
from cmsm.ratings.pairs import NO_COUNTS, Pairs
from cmsm.ratings.profiles import Array, centred, normalise, profile, sum_by


@dataclass(frozen=True, eq=False, repr=False)
class ProfileTable:
    """Row i is `adverbs[i]` before `adjectives[i]`, with the profiles `bigrams[i]` and `arguments[i]`."""

    categories: Array
    adverbs: Array
    adjectives: Array
    bigrams: Array
    arguments: Array

    @classmethod
    def of(cls, pairs: Pairs) -> "ProfileTable":
        """The frequent pairs, with profiles as counted."""
        pairs.require_frequent(1)
        adverb, adjective = pairs.adverb[pairs.frequent], pairs.adjective[pairs.frequent]
        arguments = profile(pairs.counts.adjectives[adjective], pairs.counts.totals)
        words = pairs.adverbs[adverb], pairs.adjectives[adjective]
        return cls(pairs.categories, *words, pairs.observed[pairs.frequent], arguments)

    def __len__(self) -> int:
        return len(self.adverbs)

    def __repr__(self) -> str:
        return f"<ProfileTable of {len(self):,} pairs in categories {self.categories.tolist()}>"

    def to_frame(self) -> pd.DataFrame:
        """The columns of advadj-ecs-probs.csv. B and A columns are named after the ratings."""
        columns = {"Word1": self.adverbs, "Tag1": "r", "Word2": self.adjectives, "Tag2": "a"}
        for name, letter, profiles in (("BigramEC", "B", self.bigrams), ("ArgumentEC", "A", self.arguments)):
            columns[name] = profiles @ centred(self.categories)
            columns |= {f"{letter}{rating:.12g}": profiles[:, at] for at, rating in enumerate(self.categories)}
        return pd.DataFrame(columns)

    def pairs(self, min_count: int | None = None) -> Pairs:
        if min_count is not None:
            raise CmsmError(f"min_count cannot be applied. {NO_COUNTS}")
        adverbs, adverb = np.unique(self.adverbs, return_inverse=True)
        adjectives, adjective = np.unique(self.adjectives, return_inverse=True)
        arguments = normalise(sum_by(adjective, self.arguments, len(adjectives)))
        frequent = np.ones(len(self), bool)
        return Pairs(self.categories, adverbs, adjectives, adverb, adjective, self.bigrams, frequent, arguments)
