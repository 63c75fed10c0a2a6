"""The lecture's second format in memory: each adverb-adjective pair's profile beside its adjective's."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from cmsm.errors import CmsmError
from cmsm.ratings.pairs import NO_COUNTS, Pairs
from cmsm.ratings.profiles import Array, centred, normalise, sum_by


@dataclass(frozen=True, eq=False, repr=False)
class ProfileTable:
    """Row i is `adverbs[i]` before `adjectives[i]`, with the profiles `bigrams[i]` and `arguments[i]`."""

    categories: Array
    adverbs: Array
    adjectives: Array
    bigrams: Array
    arguments: Array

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
        adverb, adverbs = pd.Index(self.adverbs, dtype=object).factorize(sort=True)
        adjective, adjectives = pd.Index(self.adjectives, dtype=object).factorize(sort=True)
        arguments = normalise(sum_by(adjective, self.arguments, len(adjectives)))
        frequent = np.ones(len(self), bool)
        return Pairs(self.categories, adverbs, adjectives, adverb, adjective, self.bigrams, frequent, arguments)
