"""The adverb-adjective pairs of a table, as the arrays that models are fitted to."""

import hashlib
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from cmsm.errors import CmsmError
from cmsm.ratings.profiles import Array, smoothed_profile, sum_by
from cmsm.ratings.words import find_word, untagged

MAX_ADVERBS = 20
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
    adverbs: pd.Index
    adjectives: pd.Index
    adverb: Array
    adjective: Array
    observed: Array
    frequent: Array
    adjective_profiles: Array
    known_counts: Counts | None = None
    min_count: int | None = None

    @property
    def counts(self) -> Counts:
        assert self.known_counts, "what needs counts refuses a table without them"
        return self.known_counts

    @property
    def digest(self) -> str:
        """Equal for tables that give models the same words and numbers."""
        numbers = vars(self.known_counts).values() if self.known_counts else (self.observed, self.adjective_profiles)
        digest = hashlib.sha256("\0".join([*self.adverbs, *self.adjectives]).encode())
        for array in (self.categories, self.adverb, self.adjective, *numbers):
            digest.update(array.astype("<f8").tobytes())
        return digest.hexdigest()[:16]

    def find_phrase(self, phrase: str) -> tuple[list[int], int]:
        """The numbers of a phrase's adverbs and of its adjective."""
        words = str(phrase).split()
        if not 2 <= len(words) <= MAX_ADVERBS + 1:
            raise CmsmError(f"Expected 1 to {MAX_ADVERBS} adverbs and an adjective ('not very good'), got {phrase!r}.")
        return list(map(self.find_adverb, words[:-1])), find_word(self.adjectives, untagged(words[-1]), "an adjective")

    def find_adverb(self, typed: str) -> int:
        return find_word(self.adverbs, untagged(typed), "an adverb")

    def require_frequent(self, least: int) -> None:
        if (found := int(self.frequent.sum())) >= least:
            return
        message = f"This needs at least {least} adverb-adjective pair(s), and the table has {found}"
        if self.known_counts is None or len(self.adverb) < least:
            raise CmsmError(f"{message}.")
        enough = np.sort(self.counts.pairs.sum(axis=1))[-least]
        raise CmsmError(f"{message} seen {self.min_count:,} times. Lower --min-count to {enough:,} or less.")

    def without(self, rows: Array) -> Pairs:
        """As if these pairs had never occurred: their counts also leave their words' profiles."""
        kept = np.ones(len(self.adverb), bool)
        kept[rows] = False
        by_pair = {name: getattr(self, name)[kept] for name in ("adverb", "adjective", "observed", "frequent")}
        if (counts := self.known_counts) is None:
            return replace(self, **by_pair)
        adverbs = counts.adverbs - sum_by(self.adverb[rows], counts.pairs[rows], len(self.adverbs))
        adjectives = counts.adjectives - sum_by(self.adjective[rows], counts.pairs[rows], len(self.adjectives))
        rest = Counts(counts.totals, counts.pairs[kept], adverbs, adjectives)
        return replace(self, **by_pair, adjective_profiles=smoothed_profile(adjectives, rest.totals), known_counts=rest)

    def folds(self, count: int, seed: int) -> list[Array]:
        """The frequent pairs, dealt at random into `count` folds, or fewer if there are too few pairs."""
        rows = np.random.default_rng(seed).permutation(np.flatnonzero(self.frequent))
        return [rows[first::count] for first in range(min(count, len(rows)))]
