"""Full matrices, as the paper has them: a text scores the mean over its sentences of their product's corner."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from cmsm.jit import kernel
from cmsm.model.blocks import unfold
from cmsm.model.code_table import code_table, codes_in
from cmsm.model.codes import EVIDENCE, INTENSITY, KNOWN, READINGS, SCORE, code_of, slot_in
from cmsm.model.phrases import MAX_SENTENCE, Phrases
from cmsm.model.recurrence import forward
from cmsm.model.scale import Scale
from cmsm.model.simd.lanes import MAX_LANES, Floats, Size, size_of
from cmsm.model.vocabulary import Vocabulary
from cmsm.text.bytewise import Bytes, Integers
from cmsm.text.scanner import scan_packed

# In multiples of the most extreme label, so that one wild sentence cannot outvote a whole document.
SENTENCE_LIMIT = 3.0
_PLAIN_SECONDS_PER_ROW = 3e-6


@dataclass(frozen=True, eq=False)
class FullMatrices:
    m: int
    vocabulary: Vocabulary
    scale: Scale
    slots: NDArray[np.int32]  # of each word; words may share one
    blocks: NDArray[np.float32]  # slot, block, row, column

    def check(self) -> None:
        count, blocks, rows, columns = self.blocks.shape
        if not (rows == columns <= MAX_LANES and 0 < blocks * rows <= self.m):
            raise ValueError("its matrices are malformed")
        if not (self.slots.shape == (len(self.vocabulary),) and ((self.slots >= 0) & (self.slots < count)).all()):
            raise ValueError("its words and matrices do not match")

    def encode(self, keys: Integers, spelling: Bytes, bounds: Integers) -> Integers:
        return codes_in(self._table, keys)[0]

    def read(self, codes: Integers, text_ends: Integers) -> Floats:
        readings, scale = np.empty((READINGS, len(text_ends))), self.scale
        phrases = Phrases.of_codes(codes, text_ends, readings)
        limit = SENTENCE_LIMIT * scale.reach / scale.unit if scale.bounded else float(np.finfo(np.float32).max)
        scorer = _mean_corners.sized(len(phrases.stream) * self.m * _PLAIN_SECONDS_PER_ROW)
        rows = np.empty(MAX_SENTENCE * self.m, np.float32)
        scorer(*self._arguments, rows, limit, phrases.stream, phrases.starts, readings[EVIDENCE])
        readings[SCORE], readings[INTENSITY] = scale.apply(readings[EVIDENCE]), 0
        return readings

    def read_packed(self, packed: bytes, texts: int) -> Floats:
        *tokens, text_ends = scan_packed(packed, texts)
        return self.read(self.encode(*tokens), text_ends)

    def states(self, codes: Integers, text_ends: Integers) -> Floats:
        """The mean over sentences of the product's first row, block after block."""
        phrases = Phrases.of_codes(codes, text_ends, np.empty((READINGS, len(text_ends))))
        states = np.zeros((len(text_ends), self.m))
        _mean_rows(*self._arguments, phrases.stream, phrases.starts, states)
        return states

    def matrix(self, code: int) -> Floats:
        return unfold(self.blocks[slot_in(code)], self.m) if code & KNOWN else np.eye(self.m)

    @cached_property
    def _table(self) -> Bytes:
        return code_table(self.vocabulary.keys, code_of(KNOWN, self.slots.astype(np.int64), 0, 0))

    @property
    def _arguments(self) -> tuple[Floats, Size, int]:
        _, blocks, size, _ = self.blocks.shape
        return self.blocks.reshape(-1), size_of(size), blocks


@kernel
def _mean_corners(
    matrices: Floats,
    size: Size,
    blocks: int,
    rows: Floats,
    limit: float,
    stream: Integers,
    starts: Integers,
    products: Floats,
) -> None:
    """Each text's mean over its sentences, which are each the mean over blocks."""
    for text in range(len(products)):
        at, summed, sentences = starts[text], 0.0, 0
        while at < starts[text + 1]:
            end = at + 1 + stream[at]
            product = forward(matrices, size, blocks, stream[at + 1 : end], rows) / blocks
            if product == product:  # an overflow has no sign left to count
                summed += limit if product > limit else -limit if product < -limit else product
                sentences += 1
            at = end
        products[text] = summed / max(sentences, 1)


@kernel
def _mean_rows(matrices: Floats, size: Size, blocks: int, stream: Integers, starts: Integers, states: Floats) -> None:
    width = blocks * len(size)
    rows, words = np.empty((MAX_SENTENCE + 1) * width, np.float32), np.zeros(MAX_SENTENCE + 1, np.int32)
    for text in range(len(states)):
        at, sentences = starts[text], 0
        while at < starts[text + 1]:
            length, sentences = stream[at], sentences + 1
            for position in range(length):
                words[position] = stream[at + 1 + position]
            forward(matrices, size, blocks, words[: length + 1], rows)  # the row before one more word is the whole's
            for entry in range(width):
                states[text, entry] += (rows[length * width + entry] - states[text, entry]) / sentences
            at += length + 1
