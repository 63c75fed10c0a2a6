"""Which words a model knows, and texts as sentences of those words."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cmsm.jit import helper, kernel
from cmsm.text.scanner import (
    HASHTAG,
    KIND_BITS,
    PUNCTUATION,
    SENTENCE_END,
    WORD,
    Integers,
    probe,
)
from cmsm.text.tokens import Tokens, index_keys, take_runs

# A longer run of known tokens is cut, so that no product can run away.
MAX_SENTENCE = 64


@dataclass(frozen=True, eq=False)
class Phrases:
    """Text i is `stream[starts[i]:starts[i + 1]]`: for each sentence, its length and then its words' slots."""

    stream: Integers
    starts: Integers

    def __len__(self) -> int:
        return len(self.starts) - 1

    def take(self, rows: Integers) -> "Phrases":
        if len(rows) == len(self) and (rows == np.arange(len(self))).all():
            return self
        return Phrases(*take_runs(self.stream, self.starts, rows))

    @classmethod
    def join(cls, parts: list["Phrases"]) -> "Phrases":
        lengths = np.concatenate([[0], *(np.diff(part.starts) for part in parts)])
        return cls(np.concatenate([part.stream for part in parts]), np.cumsum(lengths))


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """Words with their scanner keys and the slots of their matrices. Words may share a slot."""

    words: list[str]
    keys: Integers
    slots: Integers

    @classmethod
    def of(cls, *texts: Tokens, earlier: "Vocabulary | None" = None) -> "Vocabulary":
        """The words that occur, each in its own slot, in an order that does not depend on other rows."""
        spelling = {} if earlier is None else dict(zip(earlier.keys.tolist(), earlier.words, strict=True))
        for tokens in texts:
            used = np.flatnonzero(np.bincount(tokens.ids))
            spelling.update(zip(tokens.word_keys[used].tolist(), [tokens.words[word] for word in used], strict=True))
        keys = sorted(spelling)
        return cls([spelling[key] for key in keys], np.array(keys, np.int64), np.arange(len(keys), dtype=np.int32))

    def __len__(self) -> int:
        return len(self.words)

    @cached_property
    def table(self) -> Integers:
        table = index_keys(self.keys)
        taken = table[:, 0] != 0
        table[:, 1] = -1 if not len(self) else np.where(taken, self.slots[table[:, 1]], -1)
        return table

    def slots_of(self, keys: Integers) -> Integers:
        """The slot for each scanner key, or -1."""
        return _slots_of.sized(len(keys) * 2e-6)(self.table, keys)

    def arrange(self, tokens: Tokens) -> Phrases:
        arranger = _arrange_tokens.sized(len(tokens.ids) * 4e-6)
        stream, tallies = arranger(self.table, tokens.word_keys[tokens.ids], tokens.offsets[1:])
        return Phrases(stream, tallies[0])


@helper
def _slot(table: Integers, key: int) -> int:
    slot = table[probe(table, key), 1]
    if slot < 0 and key & KIND_BITS == HASHTAG:
        return table[probe(table, key - HASHTAG + WORD), 1]
    return slot


@helper
def arrange_keys(table: Integers, keys: Integers, text_ends: Integers, stream: Integers, tallies: Integers) -> int:
    """Drop unknown tokens, and sentences with no known word, so that neither changes a score.

    Writes the stream of `Phrases` and returns its length. The three rows of `tallies` get its starts, and how
    many words of each text are known and how many it has.
    """
    end = start = 0
    for text in range(len(text_ends)):
        tallies[0, text] = header = end
        length = in_sentence = known = words = 0
        for at in range(start, text_ends[text]):
            slot, kind = _slot(table, keys[at]), keys[at] & KIND_BITS
            stream[header + 1 + length] = slot
            length += int(slot >= 0)
            words += int(kind < PUNCTUATION)
            in_sentence += int(slot >= 0) & int(kind < PUNCTUATION)
            if kind == SENTENCE_END or length == MAX_SENTENCE or at == text_ends[text] - 1:
                if in_sentence:
                    stream[header] = length
                    header = end = header + 1 + length
                    known += in_sentence
                length = in_sentence = 0
        start = text_ends[text]
        tallies[1, text], tallies[2, text] = known, words
    tallies[0, len(text_ends)] = end
    return end


@kernel
def _slots_of(table: Integers, keys: Integers) -> Integers:
    slots = np.empty(len(keys), np.int32)
    for at in range(len(keys)):
        slots[at] = _slot(table, keys[at])
    return slots


@kernel
def _arrange_tokens(table: Integers, keys: Integers, text_ends: Integers) -> tuple[Integers, Integers]:
    stream, tallies = np.empty(2 * len(keys), np.int32), np.empty((3, len(text_ends) + 1), np.int64)
    return stream[: arrange_keys(table, keys, text_ends, stream, tallies)], tallies
