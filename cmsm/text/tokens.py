"""Texts as arrays of token ids."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cmsm.jit import kernel, map_on_threads, thread_count
from cmsm.text.batches import Batch, batches
from cmsm.text.bytewise import Integers
from cmsm.text.keys import PUNCTUATION, empty_table, key_of, probe
from cmsm.text.scanner import scan_packed

_BATCHES_PER_THREAD = 16
# Tokeniser 1 had no such token, and its models must still know their rows.
_HYPHEN_KEY = np.uint64(key_of("-", PUNCTUATION))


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

    def take(self, rows: ArrayLike) -> Tokens:
        """Some of the texts. `words` stays whole, so it is no vocabulary: use the ids that occur."""
        places = np.arange(len(self))[np.asarray(rows) if np.size(rows) else []]
        ids, offsets = take_runs(self.ids, self.offsets, places)
        taken = replace(self, ids=ids, offsets=offsets)
        if "_keys" in vars(self):
            vars(taken)["_keys"] = self._keys[places]
        return taken

    def keys(self) -> NDArray[np.uint64]:
        """A hash of each text's tokens but hyphens, the same in every process and data set."""
        return self._keys.copy()

    @cached_property
    def _keys(self) -> NDArray[np.uint64]:
        hashes = np.empty(len(self), np.uint64)
        with np.errstate(over="ignore"):
            _hash_texts.sized(len(self.ids) * 2e-6)(self.word_keys.view(np.uint64), self.ids, self.offsets, hashes)
        return hashes

    def lists(self) -> list[list[str]]:
        spelt = [self.words[token] for token in self.ids.tolist()]
        return [spelt[start:end] for start, end in pairwise(self.offsets.tolist())]


def tokenise(texts: Iterable[str]) -> Tokens:
    """Threads look batches up among the words so far. Between rounds, new words get ids in the order of first use."""
    waiting = batches(texts)
    words: list[str] = []
    table = empty_table(0)
    word_keys, ids, offsets = [np.empty(0, np.int64)], np.empty(0, np.int32), [np.zeros(1, np.int64)]
    done = total = 0
    while done < len(waiting):
        taken = waiting[done : done + min(done + 1, _BATCHES_PER_THREAD * thread_count())]
        for part in map_on_threads(partial(_look_up, table), taken):
            if 2 * (len(words) + len(part.keys)) >= len(table):
                table = index_keys(np.concatenate(word_keys), room=len(words) + len(part.keys))
            part.ids[part.unknown], new = _number(table, part.keys, len(words))
            spans = zip(part.starts[new].tolist(), part.ends[new].tolist(), strict=True)
            words += [part.spelling[start:end].decode() for start, end in spans]
            word_keys.append(part.keys[new])
            if total + len(part.ids) > len(ids):  # in place, where joining parts at the end would double the memory
                ids.resize(total + total // 8 + len(part.ids), refcheck=False)
            ids[total : total + len(part.ids)] = part.ids
            offsets.append(part.text_ends + total)
            total += len(part.ids)
        done += len(taken)
    ids.resize(total, refcheck=False)
    return Tokens(words, np.concatenate(word_keys), ids, np.concatenate(offsets))


class _Part(NamedTuple):
    """A batch. The last four describe the tokens at the places `unknown`, which have no id yet."""

    ids: Integers
    text_ends: Integers
    unknown: Integers
    keys: Integers
    spelling: bytes
    starts: Integers
    ends: Integers


def _look_up(table: Integers, batch: Batch) -> _Part:
    keys, spelling, bounds, text_ends = scan_packed(batch.pack(), batch.size)
    ids = np.empty(len(keys), np.int32)
    _find.sized(len(keys) * 2e-6)(table, keys, ids, -1)
    unknown, spelt = np.flatnonzero(ids < 0), spelling[: bounds[len(keys)]].tobytes()
    return _Part(ids, text_ends, unknown, keys[unknown], spelt, bounds[unknown], bounds[unknown + 1])


def _number(table: Integers, keys: Integers, next_id: int) -> tuple[Integers, Integers]:
    """Each key's id, giving new keys the next ones, and where those first stand."""
    ids = np.empty(len(keys), np.int32)
    _find.sized(len(keys) * 2e-6)(table, keys, ids, next_id)
    return ids, np.flatnonzero(np.diff(np.maximum.accumulate(np.maximum(ids, next_id - 1)), prepend=next_id - 1))


def index_keys(keys: Integers, room: int = 0) -> Integers:
    """A hash table from distinct keys to their places."""
    table = empty_table(max(len(keys), room))
    _find.sized(len(keys) * 2e-6)(table, keys, np.empty(len(keys), np.int32), 0)
    return table


def take_runs(values: Integers, offsets: Integers, rows: Integers) -> tuple[Integers, Integers]:
    """Rows of a ragged array, as values and offsets."""
    starts = offsets[rows]
    new_offsets = np.concatenate([[0], np.cumsum(offsets[rows + 1] - starts)])
    taken = np.empty(new_offsets[-1], values.dtype)
    _copy_runs.sized(len(taken) * 5e-7)(values, starts, taken, new_offsets)
    return taken, new_offsets


@kernel
def _copy_runs(values: Integers, starts: Integers, taken: Integers, offsets: Integers) -> None:
    for row in range(len(starts)):
        shift = starts[row] - offsets[row]
        for at in range(offsets[row], offsets[row + 1]):
            taken[np.uint64(at)] = values[np.uint64(at + shift)]


@kernel
def _find(table: Integers, keys: Integers, ids: Integers, next_id: int) -> None:
    """Write each key's id. A new key is added with the next id or, if `next_id` is -1, only gets that."""
    for at in range(len(keys)):
        row = np.uint64(probe(table, keys[at]))
        if table[row, 0] != 0:
            ids[at] = table[row, 1]
        else:
            ids[at] = next_id
            if next_id >= 0:
                table[row, 0], table[row, 1] = keys[at], next_id
                next_id += 1


@kernel
def _hash_texts(word_keys: Integers, ids: Integers, offsets: Integers, hashes: Integers) -> None:
    for text in range(len(hashes)):
        state = np.uint64(1)
        for at in range(offsets[text], offsets[text + 1]):
            if word_keys[ids[at]] != _HYPHEN_KEY:
                state = (state ^ word_keys[ids[at]]) * np.uint64(0x9E3779B97F4A7C15)
                state ^= state >> np.uint64(29)
        hashes[text] = state
