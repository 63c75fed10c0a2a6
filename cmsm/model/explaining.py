"""Why a text scores as it does, and what a modifier does to other words."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from cmsm.errors import CmsmError
from cmsm.model.codes import EVIDENCE, KNOWN, SCORE, slot_in
from cmsm.model.simd.lanes import Floats
from cmsm.text.bytewise import Integers
from cmsm.text.keys import KIND_BITS, PUNCTUATION, SENTENCE_END

MAX_TOKENS = 10_000  # each needs the whole text scored again
_PROBES, _CURVE_POINTS, _SIMILAR_WORDS = 40, 9, 8
_VARIANTS_AT_ONCE = 128

Reader = Callable[[Integers, Integers], Floats]


@dataclass(frozen=True)
class Step:
    word: str
    known: bool
    prefix_score: float  # of the text up to and including this word
    effect: float  # the text's score minus its score without this word
    weight: float  # the same difference in the evidence, which does not level off at the ends of the scale


@dataclass(frozen=True)
class Sentence:
    text: str  # its tokens
    score: float  # on its own
    effect: float
    weight: float


@dataclass(frozen=True)
class Modifier:
    text: str
    words: list[str]
    alone: Floats  # each word's score
    modified: Floats  # its score after the modifier
    curve: list[tuple[float, float]]  # means of those two, in bands of `alone`
    similar: list[tuple[str, float]]  # words, and how far their effect on others is from the modifier's


def explain_words(read: Reader, words: list[str], codes: Integers) -> list[Step]:
    places = np.arange(len(codes))
    effects, weights = _effects(read, codes, places, places + 1)
    prefixes = _without(read, codes, places + 1, np.full_like(places, len(codes)))[SCORE]
    columns = words, (codes & KNOWN > 0).tolist(), prefixes.tolist(), effects, weights
    return [Step(*step) for step in zip(*columns, strict=True)]


def explain_sentences(read: Reader, words: list[str], codes: Integers) -> list[Sentence]:
    ends = codes & KIND_BITS == SENTENCE_END
    bounds = np.unique(np.r_[0, np.flatnonzero(ends[:-1] & ~ends[1:]) + 1, len(codes)])
    texts = [" ".join(words[start:end]) for start, end in pairwise(bounds)]
    columns = texts, read(codes, bounds[1:])[SCORE].tolist(), *_effects(read, codes, bounds[:-1], bounds[1:])
    return [Sentence(*sentence) for sentence in zip(*columns, strict=True)]


def _effects(read: Reader, codes: Integers, starts: Integers, ends: Integers) -> tuple[list[float], list[float]]:
    if len(codes) > MAX_TOKENS:
        raise CmsmError(f"The text has {len(codes):,} tokens, and at most {MAX_TOKENS:,} can be explained at once.")
    changes = read(codes, np.array([len(codes)])) - _without(read, codes, starts, ends)
    return changes[SCORE].tolist(), changes[EVIDENCE].tolist()


def _without(read: Reader, codes: Integers, starts: Integers, ends: Integers) -> Floats:
    """Readings of the text with each stretch left out in turn."""
    places, parts = np.arange(len(codes)), []
    for first in range(0, max(len(starts), 1), _VARIANTS_AT_ONCE):
        some = slice(first, first + _VARIANTS_AT_ONCE)
        kept = (places < starts[some, None]) | (places >= ends[some, None])
        parts.append(read(np.broadcast_to(codes, kept.shape)[kept], np.cumsum(kept.sum(axis=1))))
    return np.concatenate(parts, axis=1)


def explain_modifier(read: Reader, text: str, asked: Integers, others: list[str], codes: Integers) -> Modifier:
    """`asked` are the codes of `text`, and `codes` those of the other words."""
    if not (asked & KNOWN).any():
        raise CmsmError(f"The model knows no word of {text!r}, so it leaves every score as it is.")
    places = np.flatnonzero(codes & KIND_BITS < PUNCTUATION)
    if not len(places):
        raise CmsmError(f"The model knows no other word for {text!r} to act on.")
    words, codes = [others[place] for place in places], codes[places]

    def score_rows(rows: Integers) -> Floats:
        return read(rows.ravel(), np.arange(1, len(rows) + 1) * rows.shape[1])[SCORE]

    alone = score_rows(codes[:, None])
    modified = score_rows(np.column_stack([np.tile(asked, (len(codes), 1)), codes]))

    probes = np.argsort(alone)[np.linspace(0, len(codes) - 1, _PROBES).astype(int)]
    _, distinct = np.unique(slot_in(codes), return_index=True)
    pairs = np.column_stack([np.repeat(codes[distinct], _PROBES), np.tile(codes[probes], len(distinct))])
    distances = np.sqrt(((score_rows(pairs).reshape(-1, _PROBES) - modified[probes]) ** 2).mean(axis=1))
    similar = [(words[distinct[place]], float(distances[place])) for place in np.argsort(distances)[:_SIMILAR_WORDS]]

    bands = np.digitize(alone, np.linspace(alone.min(), alone.max(), _CURVE_POINTS + 1)[1:-1])
    curve = [(float(alone[bands == band].mean()), float(modified[bands == band].mean())) for band in np.unique(bands)]
    return Modifier(text, words, alone, modified, curve, similar)
