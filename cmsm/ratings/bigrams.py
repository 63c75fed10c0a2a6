"""The lecture's first format in memory: how often each tagged bigram occurs in each rating category."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np
import pandas as pd

from cmsm.errors import CmsmError
from cmsm.ratings.pairs import Counts, Pairs
from cmsm.ratings.profiles import Array, as_ratings, centred, profile, smoothed_profile
from cmsm.ratings.settings import MIN_COUNT
from cmsm.ratings.words import find_word, phrase_label

WORD_COLUMNS = ("Word1", "Tag1", "Word2", "Tag2")
NUMBER_COLUMNS = ("Category", "Count", "Total")
MAX_CATEGORIES = 101
MAX_TAGS = 100
ROWS_PER_FRAME = 1_000_000


def run_starts(values: Array) -> Array:
    """Where each run of equal values begins."""
    return np.flatnonzero(np.concatenate([[len(values) > 0], values[1:] != values[:-1]]))


def _sorted_codes(names: Array, *columns: Array) -> tuple[pd.Index, list[Array]]:
    """The distinct names that the columns use, in order, and the columns renumbered to match."""
    used = np.zeros(len(names), bool)
    for column in columns:
        used[column] = True
    numbers = np.zeros(len(names), np.int32)
    numbers[used], distinct = pd.factorize(pd.Index(names[used], dtype="string"), sort=True)
    return pd.Index(distinct, dtype=object), [numbers[column] for column in columns]


class BigramTable:
    """Made by `count_bigrams` and `read_table`. Only counts above zero are held, one entry each."""

    default_min_count = MIN_COUNT

    def __init__(
        self, words: Array, tags: Array, categories: Array, totals: Array, codes: Sequence[Array], counts: Array
    ) -> None:
        """`codes` gives each entry's first word, its tag, the second word, its tag and the category, as places."""
        self.words, (self._word1, self._word2) = _sorted_codes(words, codes[0], codes[2])
        self.tags, tag_codes = _sorted_codes(tags, codes[1], codes[3])
        self._tag1, self._tag2 = (column.astype(np.int8) for column in tag_codes)
        present = np.flatnonzero(totals)[np.argsort(categories[totals > 0])]
        self.categories, self.totals = as_ratings(categories[present]), totals[present]
        places = np.zeros(len(categories), np.int8)
        places[present] = np.arange(len(present))
        self._category, self._counts = places[codes[4]], counts
        # Built now, so that the first query is as quick as any other.
        tag_pairs = self._tag1.astype(np.int32) * len(self.tags) + self._tag2
        self._by_tags = self._sum(tag_pairs, slice(None), len(self.tags) ** 2).reshape(*[len(self.tags)] * 2, -1)
        self.words.get_indexer([""])

    def __len__(self) -> int:
        """The number of distinct tagged bigrams."""
        return len(self._bigrams[1])

    def __repr__(self) -> str:
        return f"<BigramTable of {len(self):,} bigrams in categories {self.categories.tolist()}>"

    def collapse(
        self, word1: str | None = None, tag1: str | None = None, word2: str | None = None, tag2: str | None = None
    ) -> pd.DataFrame:
        """The bigrams that match, summed: Phrase, Category (centred), Count, Total, Freq and Pr."""
        tags = [slice(None) if tag is None else find_word(self.tags, tag, "a tag") for tag in (tag1, tag2)]
        words = [None if word is None else find_word(self.words, word, "a word") for word in (word1, word2)]
        if words == [None, None]:
            counts = self._by_tags[tags[0], tags[1]].reshape(-1, len(self.categories)).sum(axis=0)
        else:
            columns = zip([self._word1, self._word2, self._tag1, self._tag2], [*words, *tags], strict=True)
            (column, code), *others = ((column, code) for column, code in columns if isinstance(code, int))
            entries = np.flatnonzero(column == code)
            for column, code in others:
                entries = entries[column[entries] == code]
            counts = self._sum(np.zeros(len(entries), np.int32), entries, 1)[0]
        if not counts.any():
            raise CmsmError(f"No bigram of the table matches {phrase_label(word1 or '*', tag1, word2 or '*', tag2)!r}.")
        labels = {"Phrase": phrase_label(word1, tag1, word2, tag2), "Category": centred(self.categories)}
        shares = {"Freq": counts / self.totals, "Pr": profile(counts, self.totals)}
        return pd.DataFrame({**labels, "Count": counts, "Total": self.totals, **shares})

    def tag_counts(self, tokens: bool = False) -> Array:
        """Distinct bigrams, or with `tokens` their occurrences, for each first and second tag."""
        if tokens:
            return self._by_tags.sum(axis=2)
        firsts, size = self._bigrams[0][self._bigrams[1]], len(self.tags)
        return np.bincount(self._tag1[firsts] * np.int32(size) + self._tag2[firsts], None, size**2).reshape(size, size)

    def to_frame(self) -> pd.DataFrame:
        """The lecture's columns, with a row for every bigram in every category, zeros included."""
        return pd.concat(self.frames(), ignore_index=True)

    def frames(self) -> Iterator[pd.DataFrame]:
        """`to_frame` in pieces."""
        (order, starts), width = self._bigrams, len(self.categories)
        bounds, step = np.append(starts, len(order)), ROWS_PER_FRAME // width
        words, tags = pd.CategoricalDtype(self.words), pd.CategoricalDtype(self.tags)
        columns = ((self._word1, words), (self._tag1, tags), (self._word2, words), (self._tag2, tags))
        for first in range(0, len(starts), step):
            edges = bounds[first : first + step + 1]
            firsts, size = order[edges[:-1]], len(edges) - 1
            counts = self._sum(np.repeat(np.arange(size), np.diff(edges)), order[edges[0] : edges[-1]], size)
            texts = [pd.Categorical.from_codes(codes[firsts].repeat(width), dtype=kind) for codes, kind in columns]
            numbers = [np.tile(self.categories, size), counts.ravel(), np.tile(self.totals, size)]
            yield pd.DataFrame(dict(zip(WORD_COLUMNS + NUMBER_COLUMNS, [*texts, *numbers], strict=True)), copy=False)

    def pairs(self, min_count: int | None = None) -> Pairs:
        """Adverbs before adjectives, with every adverb's counts as a first word and every adjective's as a second."""
        adverb_tag, adjective_tag = self.tags.get_indexer(["r", "a"])
        after_adverb, of_adjective = self._tag1 == adverb_tag, self._tag2 == adjective_tag
        both = after_adverb & of_adjective
        if not both.any():
            raise CmsmError("The table has no adverb (Tag1 r) before an adjective (Tag2 a).")
        if len(self.categories) < 2:
            raise CmsmError(f"The table has only the rating {self.categories[0]}, and a profile needs two or more.")
        adverbs, adverb_counts = self._grouped(self._word1[after_adverb], after_adverb)
        adjectives, adjective_counts = self._grouped(self._word2[of_adjective], of_adjective)
        keys, pair_counts = self._grouped(self._word1[both] * np.int64(len(self.words)) + self._word2[both], both)
        adverb, adjective = np.divmod(keys, len(self.words))
        min_count = min_count or self.default_min_count
        return Pairs(
            self.categories,
            self.words[adverbs],
            self.words[adjectives],
            np.searchsorted(adverbs, adverb),
            np.searchsorted(adjectives, adjective),
            observed=profile(pair_counts, self.totals),
            frequent=pair_counts.sum(axis=1) >= min_count,
            adjective_profiles=smoothed_profile(adjective_counts, self.totals),
            known_counts=Counts(self.totals, pair_counts, adverb_counts, adjective_counts),
            min_count=min_count,
        )

    def _sum(self, groups: Array, entries: Array | slice, group_count: int) -> Array:
        """Counts of the entries, by group and category."""
        width = len(self.categories)
        sums = np.bincount(groups * width + self._category[entries], self._counts[entries], group_count * width)
        return sums.astype(np.int64).reshape(group_count, width)

    def _grouped(self, keys: Array, entries: Array) -> tuple[Array, Array]:
        distinct, groups = np.unique(keys, return_inverse=True)
        return distinct, self._sum(groups, entries, len(distinct))

    @cached_property
    def _bigrams(self) -> tuple[Array, Array]:
        """The entries in alphabetical order, and where each bigram's begin in that order."""
        first, second = (
            word * np.int64(len(self.tags)) + tag
            for word, tag in ((self._word1, self._tag1), (self._word2, self._tag2))
        )
        keys = first * (len(self.words) * len(self.tags)) + second
        order = np.argsort(keys, kind="stable")
        return order, run_starts(keys[order])
