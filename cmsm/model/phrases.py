"""Texts as sentences of known words, which is how full matrices take them."""

from dataclasses import dataclass

import numpy as np

from cmsm.jit import kernel
from cmsm.model.codes import KNOWN, KNOWN_WORDS, READINGS, WORDS, slot_in
from cmsm.model.simd.lanes import Floats
from cmsm.model.vocabulary import Vocabulary
from cmsm.text.bytewise import Integers
from cmsm.text.keys import KIND_BITS, PUNCTUATION, SENTENCE_END
from cmsm.text.tokens import Tokens, take_runs

# A longer run of known tokens is cut, so that no product of full matrices can run away.
MAX_SENTENCE = 64


@dataclass(frozen=True, eq=False)
class Phrases:
    """Text i is `stream[starts[i]:starts[i + 1]]`: for each sentence, its length and then its words' slots."""

    stream: Integers
    starts: Integers

    @classmethod
    def of(cls, tokens: Tokens, vocabulary: Vocabulary) -> Phrases:
        """A word's slot is its place in the vocabulary."""
        codes = vocabulary.codes_of(tokens.word_keys)[tokens.ids]
        return cls.of_codes(codes, tokens.offsets[1:], np.empty((READINGS, len(tokens))))

    @classmethod
    def of_codes(cls, codes: Integers, text_ends: Integers, readings: Floats) -> Phrases:
        stream, starts = np.empty(2 * len(codes), np.int32), np.empty(len(text_ends) + 1, np.int64)
        _arrange.sized(len(codes) * 4e-6)(codes, text_ends, stream, starts, readings)
        return cls(stream[: starts[-1]], starts)

    def __len__(self) -> int:
        return len(self.starts) - 1

    def take(self, rows: Integers) -> Phrases:
        if len(rows) == len(self) and (rows == np.arange(len(self))).all():
            return self
        return Phrases(*take_runs(self.stream, self.starts, rows))


@kernel
def _arrange(codes: Integers, text_ends: Integers, stream: Integers, starts: Integers, readings: Floats) -> None:
    """Drop unknown tokens, and sentences with no known word, so that neither changes a score. Count the words."""
    end = start = 0
    for text in range(len(text_ends)):
        starts[text] = header = end
        length = in_sentence = known = words = 0
        for at in range(start, text_ends[text]):
            is_known, kind = int(codes[at] & KNOWN != 0), codes[at] & KIND_BITS
            stream[header + 1 + length] = slot_in(codes[at])
            length += is_known
            words += int(kind < PUNCTUATION)
            in_sentence += is_known & int(kind < PUNCTUATION)
            if kind == SENTENCE_END or length == MAX_SENTENCE or at == text_ends[text] - 1:
                if in_sentence:
                    stream[header] = length
                    header = end = header + 1 + length
                    known += in_sentence
                length = in_sentence = 0
        start = text_ends[text]
        readings[KNOWN_WORDS, text], readings[WORDS, text] = known, words
    starts[len(text_ends)] = end
