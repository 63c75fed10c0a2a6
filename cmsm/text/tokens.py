"""Texts as arrays of token ids."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cmsm.jit import kernel
from cmsm.text.folding import TEXTS_PER_BATCH, as_list, pack
from cmsm.text.scanner import PLAIN_SECONDS_PER_BYTE, Bytes, Integers, probe, scan


@dataclass(frozen=True, eq=False)
class Tokens:
    """Text i is `ids[offsets[i]:offsets[i + 1]]`. An id is a place in `words` and `word_keys`."""

    words: list[str]
    word_keys: NDArray[np.int64]
    ids: NDArray[np.int32]
    offsets: NDArray[np.int64]

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def lengths(self) -> NDArray[np.int64]:
        return np.diff(self.offsets)

    def take(self, rows: ArrayLike) -> "Tokens":
        """Some of the texts. `words` stays whole, so it is no vocabulary: use the ids that occur."""
        ids, offsets = take_runs(
            self.ids, self.offsets, np.arange(len(self))[np.asarray(rows) if np.size(rows) else []]
        )
        return replace(self, ids=ids, offsets=offsets)

    def keys(self) -> NDArray[np.uint64]:
        """A hash of each text's token sequence, the same in every process and data set."""
        hashes = np.empty(len(self), np.uint64)
        with np.errstate(over="ignore"):
            _hash_texts.sized(len(self.ids) * 2e-6)(self.word_keys.view(np.uint64), self.ids, self.offsets, hashes)
        return hashes

    def lists(self) -> list[list[str]]:
        spelt = [self.words[token] for token in self.ids.tolist()]
        return [spelt[start:end] for start, end in pairwise(self.offsets.tolist())]


def tokenise(texts: Iterable[str]) -> Tokens:
    texts = as_list(texts)
    words: list[str] = []
    table = empty_table(0)
    word_keys, ids, offsets = [np.empty(0, np.int64)], [np.empty(0, np.int32)], [np.zeros(1, np.int64)]
    total = 0
    for first in range(0, len(texts), TEXTS_PER_BATCH):
        batch = texts[first : first + TEXTS_PER_BATCH]
        packed = pack(batch, first)
        scanner = _scan_with_spelling.sized(len(packed) * PLAIN_SECONDS_PER_BYTE)
        keys, spelling, bounds, text_ends = scanner(packed, len(batch))
        if 2 * (len(words) + len(keys)) > len(table):
            table = index_keys(np.concatenate(word_keys), room=2 * (len(words) + len(keys)))
        batch_ids, new = _number.sized(len(keys) * 2e-6)(table, keys, len(words))
        spelt = spelling.tobytes()
        words += [spelt[start:end].decode() for start, end in zip(bounds[new], bounds[new + 1], strict=True)]
        word_keys.append(keys[new])
        ids.append(batch_ids)
        offsets.append(text_ends + total)
        total += len(keys)
    return Tokens(words, np.concatenate(word_keys), np.concatenate(ids), np.concatenate(offsets))


def empty_table(entries: int) -> Integers:
    return np.zeros((2 << (entries + 1).bit_length(), 2), np.int64)


def index_keys(keys: Integers, room: int = 0) -> Integers:
    """A hash table from distinct keys to their places."""
    table = empty_table(max(len(keys), room))
    _number.sized(len(keys) * 2e-6)(table, keys, 0)
    return table


def take_runs(values: Integers, offsets: Integers, rows: Integers) -> tuple[Integers, Integers]:
    """Rows of a ragged array, as values and offsets."""
    lengths = offsets[rows + 1] - offsets[rows]
    new_offsets = np.concatenate([[0], np.cumsum(lengths)])
    return values[np.repeat(offsets[rows] - new_offsets[:-1], lengths) + np.arange(new_offsets[-1])], new_offsets


@kernel
def _scan_with_spelling(packed: bytes, texts: int) -> tuple[Integers, Bytes, Integers, Integers]:
    keys, bounds = np.empty(len(packed), np.int64), np.empty(len(packed) + 1, np.int64)
    spelling, text_ends = np.empty(2 * len(packed), np.uint8), np.empty(texts, np.int64)
    bounds[0] = 0
    count = scan(packed, keys, spelling, bounds[1:], text_ends)
    return keys[:count], spelling[: bounds[count]], bounds, text_ends


@kernel
def _number(table: Integers, keys: Integers, known: int) -> tuple[Integers, Integers]:
    """Each key's id, giving new keys the next ones, and where those first stand."""
    ids, new = np.empty(len(keys), np.int32), np.empty(len(keys), np.int64)
    added = 0
    for at in range(len(keys)):
        row = probe(table, keys[at])
        if table[row, 0] == 0:
            table[row, 0], table[row, 1] = keys[at], known + added
            new[added] = at
            added += 1
        ids[at] = table[row, 1]
    return ids, new[:added]


@kernel
def _hash_texts(word_keys: Integers, ids: Integers, offsets: Integers, hashes: Integers) -> None:
    for text in range(len(hashes)):
        state = np.uint64(1)
        for at in range(offsets[text], offsets[text + 1]):
            state = (state ^ word_keys[ids[at]]) * np.uint64(0x9E3779B97F4A7C15)
            state ^= state >> np.uint64(29)
        hashes[text] = state
