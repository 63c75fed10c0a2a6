"""Reviews with ratings to a table of bigrams, in one streaming pass."""

import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cmsm.config import build
from cmsm.console import progress_bar, say
from cmsm.data.chunks import Chunk, Source, strings
from cmsm.data.columns import find_score_column, find_text_column
from cmsm.data.labels import odd_label, odd_values
from cmsm.data.streams import AnyPath
from cmsm.data.tables import Table, open_table
from cmsm.errors import CmsmError
from cmsm.jit import thread_count
from cmsm.ratings.bigrams import MAX_CATEGORIES, BigramTable, run_starts
from cmsm.ratings.profiles import Array
from cmsm.ratings.settings import SAMPLE, CountSettings
from cmsm.ratings.tagging import TAGS, tag_words
from cmsm.text.tokens import tokenise
from cmsm.workers import Workers, completed, open_workers

SAMPLE_REVIEWS = Path(__file__).with_name("sample_reviews.csv")
RATING_NAMES = ("rating", "stars", "star rating", "overall")
# The tokeniser drops these, and the dot of "St.", but no bigram may span them.
_BREAKS = ("\n", "\r", "\x85", "\u2028", "\u2029", "<br", "<BR", "•", " * ", ". ")
# One key holds the numbers of two words and of a category.
_WORD_BITS, _CATEGORY_BITS = 28, 7
_LEAST_MERGE = 1_000_000
_ROWS_PER_CHUNK = 2048


def count_bigrams(reviews: AnyPath | pd.DataFrame, **settings: Any) -> BigramTable:
    """Count adjacent adjectives, nouns, adverbs and verbs under each rating.

    `reviews` is a data frame, a file, or "sample". Settings: text_column, rating_column, encoding, step,
    odd_labels, min_count and jobs.
    """
    chosen = build(CountSettings, settings)
    vocabulary, tally = _Vocabulary(), _Tally()
    categories: dict[float, _Category] = {}
    size = chosen.jobs or thread_count()
    with (
        _open_reviews(reviews, chosen) as table,
        _Threads(size) if size > 1 else open_workers(1) as workers,
        progress_bar("Counting", unit=" reviews") as bar,
    ):
        for (texts, _), keys in completed(workers, vocabulary.bigram_keys, _batches(table, chosen, categories)):
            if isinstance(keys, BaseException):
                raise keys
            tally.add(keys)
            bar.update(len(texts))
    tally.merge()
    kept = ~np.isin(tally.keys % (1 << _CATEGORY_BITS), _dropped(categories, chosen.odd_labels))
    tally.keys, tally.counts = tally.keys[kept], tally.counts[kept]
    if not len(tally.keys):
        raise CmsmError(f"{table.name} has no review with two adjectives, nouns, adverbs or verbs side by side.")
    return _as_table(tally, vocabulary, np.array(list(categories)), chosen.min_count)


def mark_breaks(text: str) -> str:
    for mark in _BREAKS:
        text = text.replace(mark, f" . {mark}")
    return text


class _Threads(ThreadPoolExecutor, Workers):
    """The tokeniser runs without the GIL, so threads fill the cores with no copying of texts and one vocabulary."""

    def __init__(self, size: int) -> None:
        super().__init__(size)
        self.size = size


def _open_reviews(reviews: AnyPath | pd.DataFrame, settings: CountSettings) -> Any:
    if not isinstance(reviews, pd.DataFrame):
        path = SAMPLE_REVIEWS if reviews == SAMPLE else reviews
        return open_table(path, settings.encoding, expected=[settings.text_column, settings.rating_column])

    def chunks() -> Iterator[Chunk]:
        for first in range(0, len(reviews), _ROWS_PER_CHUNK):
            part = reviews.iloc[first : first + _ROWS_PER_CHUNK].astype("string").fillna("")
            yield Chunk([strings(cells.tolist()) for _, cells in part.items()], range(first + 1, first + 1 + len(part)))

    source = Source("frame", list(map(str, reviews.columns)), reviews.shape[1], chunks())
    return nullcontext(Table("The data frame", source))


@dataclass
class _Category:
    number: int
    first_place: str
    reviews: int = 0


def _batches(
    table: Table, settings: CountSettings, categories: dict[float, _Category]
) -> Iterator[tuple[list[str], Array]]:
    """Texts with their categories' numbers, which `categories` gives out as new ratings appear."""
    chosen = settings.rating_column
    named = [] if chosen else table.named(*RATING_NAMES)
    rating_at = named[0] if len(named) == 1 else find_score_column(table, chosen, option="--rating-column")
    text_at = find_text_column(table, settings.text_column, [rating_at])
    if table.name != str(SAMPLE_REVIEWS):
        say(f"{table.name}: texts from column {table.label(text_at)}, ratings from column {table.label(rating_at)}.")
    for chunk in table.chunks():
        ratings = table.numbers(rating_at, chunk)
        if settings.step:
            ratings = (np.floor(np.round(ratings / settings.step, 9) + 0.5) * settings.step).round(9)
        distinct, firsts, places, counts = np.unique(ratings, True, True, True)
        if len({*categories, *distinct.tolist()}) > MAX_CATEGORIES:
            raise CmsmError(
                f"{table.name}: column {table.label(rating_at)} has over {MAX_CATEGORIES} different ratings. "
                "Round them with --step, or choose another column with --rating-column."
            )
        for rating, first, count in zip(distinct.tolist(), firsts, counts, strict=True):
            if rating not in categories:
                categories[rating] = _Category(len(categories), table.place(rating_at, chunk)(first))
            categories[rating].reviews += count
        texts = table.text(text_at, chunk).to_pylist()
        yield texts, np.array([categories[rating].number for rating in distinct])[places]


def _dropped(categories: dict[float, _Category], odd_labels: str) -> list[int]:
    """The numbers of the categories to leave out. One rating of 999 would move the centre of the whole scale."""
    ratings = np.array(sorted(categories))
    is_odd = odd_values(ratings, np.array([categories[rating].reviews for rating in ratings]))
    if odd_labels == "keep" or not is_odd.any():
        return []
    odd = [categories[rating] for rating in ratings[is_odd]]
    reviews = sum(category.reviews for category in odd)
    if odd_labels == "refuse":
        raise odd_label(odd[0].first_place, ratings[is_odd][0], ratings[~is_odd], reviews, "--odd-labels {}")
    say(f"Leaving out {reviews:,} review(s) with odd ratings.")
    return [category.number for category in odd]


class _Vocabulary:
    """Numbers the words that can join a bigram, from 1. Any other token is 0."""

    def __init__(self) -> None:
        self.words, self.tags = [""], [0]
        self._numbers: dict[str, int] = {}
        self._lock = threading.Lock()

    def bigram_keys(self, batch: tuple[list[str], Array]) -> Array:
        texts, categories = batch
        tokens = tokenise(list(map(mark_breaks, texts)))
        numbers = self._number(tokens.words)[tokens.ids]
        joins = numbers > 0
        joins[:-1] &= numbers[1:] > 0
        joins[tokens.offsets[1:][tokens.lengths > 0] - 1] = False
        first = np.flatnonzero(joins)
        per_text = np.diff(np.searchsorted(first, tokens.offsets))
        bigrams = numbers[first].astype(np.int64) << _WORD_BITS | numbers[first + 1]
        return bigrams << _CATEGORY_BITS | np.repeat(categories, per_text)

    def _number(self, words: list[str]) -> Array:
        with self._lock:
            numbers = np.array([self._numbers.get(word, -1) for word in words], np.int32)
            new = np.flatnonzero(numbers < 0).tolist()
            for place, tag in zip(new, tag_words([words[place] for place in new]), strict=True):
                numbers[place] = self._numbers[words[place]] = len(self.words) if tag else 0
                if tag:
                    self.words.append(words[place])
                    self.tags.append(TAGS.index(tag))
        return numbers


class _Tally:
    """Distinct keys and their counts. New keys wait until they are as many as the old, which keeps merging cheap."""

    def __init__(self) -> None:
        self.keys, self.counts = np.empty(0, np.int64), np.empty(0, np.int64)
        self._waiting: list[Array] = []

    def add(self, keys: Array) -> None:
        self._waiting.append(keys)
        if sum(map(len, self._waiting)) > max(len(self.keys), _LEAST_MERGE):
            self.merge()

    def merge(self) -> None:
        keys, counts = np.unique(np.concatenate([self.keys[:0], *self._waiting]), return_counts=True)
        self._waiting = []
        keys, counts = np.concatenate([self.keys, keys]), np.concatenate([self.counts, counts])
        order = np.argsort(keys, kind="stable")
        starts = run_starts(keys := keys[order])
        self.keys, self.counts = keys[starts], np.add.reduceat(counts[order], starts)


def _as_table(tally: _Tally, vocabulary: _Vocabulary, ratings: Array, min_count: int) -> BigramTable:
    bigram, category = np.divmod(tally.keys, 1 << _CATEGORY_BITS)
    totals = np.bincount(category, tally.counts, len(ratings)).astype(np.int64)
    starts = run_starts(bigram)
    sizes = np.add.reduceat(tally.counts, starts)
    if sizes.max() < min_count:
        raise CmsmError(f"No bigram is seen {min_count:,} times (--min-count); the commonest is seen {sizes.max():,}.")
    kept = np.repeat(sizes >= min_count, np.diff(starts, append=len(bigram)))
    first, second = np.divmod(bigram[kept], 1 << _WORD_BITS)
    words, tags = np.array(vocabulary.words, object), np.array(vocabulary.tags, np.int8)
    codes = (first, tags[first], second, tags[second], category[kept])
    return BigramTable(words, np.array(TAGS, object), ratings, totals, codes, tally.counts[kept])
