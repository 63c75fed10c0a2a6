"""Why a text scores as it does, and what a modifier does to other words."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from cmsm.errors import CmsmError
from cmsm.model.simd.lanes import Floats
from cmsm.model.vocabulary import Vocabulary
from cmsm.text.scanner import KIND_BITS, PUNCTUATION, Integers
from cmsm.text.tokens import Tokens, tokenise

MAX_TOKENS = 3000  # each needs the whole text scored again
_PROBES, _CURVE_POINTS, _SIMILAR_WORDS = 40, 9, 8

Scorer = Callable[[Tokens], Floats]


@dataclass(frozen=True)
class Step:
    word: str
    known: bool
    prefix_score: float  # of the text up to and including this word
    effect: float  # the text's score minus its score without this word


@dataclass(frozen=True)
class Modifier:
    text: str
    words: list[str]
    alone: Floats  # each word's score
    modified: Floats  # its score after the modifier
    curve: list[tuple[float, float]]  # means of those two, in bands of `alone`
    similar: list[tuple[str, float]]  # words, and how far their effect on others is from the modifier's


def explain_text(score: Scorer, vocabulary: Vocabulary, text: str) -> list[Step]:
    tokens = tokenise([text])
    ids, count = tokens.ids, len(tokens.ids)
    if count > MAX_TOKENS:
        raise CmsmError(f"The text has {count:,} tokens, and at most {MAX_TOKENS:,} can be explained at once.")
    repeated, places = np.broadcast_to(ids, (count, count)), np.arange(count + 1)
    prefixes = score(replace(tokens, ids=repeated[np.tri(count, dtype=bool)], offsets=np.cumsum(places)))
    without = score(replace(tokens, ids=repeated[~np.eye(count, dtype=bool)], offsets=places * (count - 1)))
    known = vocabulary.slots_of(tokens.word_keys[ids]) >= 0
    columns = tokens.lists()[0], known.tolist(), prefixes.tolist(), (prefixes[-1:] - without).tolist()
    return [Step(*step) for step in zip(*columns, strict=True)]


def explain_modifier(score: Scorer, vocabulary: Vocabulary, text: str) -> Modifier:
    asked = tokenise([text])
    if not (vocabulary.slots_of(asked.word_keys) >= 0).any():
        raise CmsmError(f"The model knows no word of {text!r}, so it leaves every score as it is.")
    keys = np.concatenate([vocabulary.keys, asked.word_keys])

    def score_rows(ids: Integers) -> Floats:
        return score(Tokens([], keys, ids.astype(np.int32).ravel(), np.arange(len(ids) + 1) * ids.shape[1]))

    words = np.flatnonzero((vocabulary.keys & KIND_BITS < PUNCTUATION) & ~np.isin(vocabulary.keys, asked.word_keys))
    if not len(words):
        raise CmsmError(f"The model knows no other word for {text!r} to act on.")
    alone = score_rows(words[:, None])
    modified = score_rows(np.column_stack([np.tile(asked.ids + len(vocabulary), (len(words), 1)), words]))

    probes = np.argsort(alone)[np.linspace(0, len(words) - 1, _PROBES).astype(int)]
    _, distinct = np.unique(vocabulary.slots[words], return_index=True)
    pairs = np.column_stack([np.repeat(words[distinct], _PROBES), np.tile(words[probes], len(distinct))])
    distances = np.sqrt(((score_rows(pairs).reshape(-1, _PROBES) - modified[probes]) ** 2).mean(axis=1))
    nearest = np.argsort(distances)[:_SIMILAR_WORDS]
    similar = [(vocabulary.words[words[distinct[place]]], float(distances[place])) for place in nearest]

    bands = np.digitize(alone, np.linspace(alone.min(), alone.max(), _CURVE_POINTS + 1)[1:-1])
    curve = [(float(alone[bands == band].mean()), float(modified[bands == band].mean())) for band in np.unique(bands)]
    return Modifier(text, [vocabulary.words[word] for word in words], alone, modified, curve, similar)
