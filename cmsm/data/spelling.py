"""Whole columns as the text that a CSV or JSON file holds."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cmsm.data.chunks import bytes_of, pieces, strings, to_numpy
from cmsm.display.spreadsheets import FORMULA_STARTS, SIGNED_NUMBER
from cmsm.jit import helper, kernel

_LONGEST_NUMBER = len("-123456789.123456")
_ZERO, _MINUS, _QUOTE, _TAB, _LF, _CR = np.frombuffer(b'0-"\t\n\r', np.uint8)
_DIGITS = (np.arange(1000)[:, None] // [100, 10, 1] % 10 + _ZERO).astype(np.uint8)
_STARTS_FORMULA = np.array([chr(byte) in FORMULA_STARTS for byte in range(256)])
_PLAIN_SECONDS_A_BYTE = 5e-7


def guarded(cells: pa.Array) -> pa.Array:
    """`spreadsheet_text` for a column. It is the same object if no cell could start a formula."""
    data, starts = bytes_of(cells)
    if not len(data) or not _STARTS_FORMULA[data.take(starts[:-1], mode="clip")].any():
        return cells
    begins = pc.is_in(pc.utf8_slice_codeunits(cells, 0, 1), strings(FORMULA_STARTS))
    risky = pc.and_not(begins, pc.match_substring_regex(cells, f"^(?:{SIGNED_NUMBER.pattern})$"))
    if not risky.true_count:
        return cells
    return pc.if_else(risky, pc.binary_replace_slice(cells, 0, 0, "'"), cells)


def quoted(cells: pa.Array, delimiter: str) -> pa.Array:
    """Only where they must be: Arrow's writer quotes every text, and lines would not come out as they went in."""
    data, starts = bytes_of(cells)
    out, ends = np.empty(2 * (len(data) + len(cells)), np.uint8), np.empty(len(cells), np.int32)
    _quote.sized(_PLAIN_SECONDS_A_BYTE * len(out))(data, starts, ord(delimiter), out, ends)
    return pieces(out, ends)


@kernel
def _quote(data: Any, starts: Any, delimiter: int, out: Any, ends: Any) -> None:
    at = 0
    for row in range(len(ends)):
        start, end, breaks, quotes = starts[row], starts[row + 1], False, False
        for step in range(end - start):
            byte = data[np.uint64(start + step)]
            breaks |= (byte == np.uint8(delimiter)) | (byte == _LF) | (byte == _CR)
            quotes |= byte == _QUOTE
        if breaks or (quotes and (delimiter != _TAB or data[start] == _QUOTE)):
            out[at] = _QUOTE
            for place in range(start, end if quotes else start):
                if data[place] == _QUOTE:  # it ends this run and begins the next, and so is written twice
                    at, start = _copy(data, start, place + 1, out, at + 1) - 1, place
            at = _copy(data, start, end, out, at + 1) + 1
            out[at - 1] = _QUOTE
        else:
            at = _copy(data, start, end, out, at)
        ends[row] = at


def spelt_rows(
    heads: pa.Array,
    added: Mapping[str, pa.Array],
    joints: Sequence[str],
    spell: Callable[[pa.Array], pa.Array],
    mark: str = ".",
) -> np.ndarray:
    """The bytes of each head without its line break, each added cell behind its joint, and then the last joint.

    Numbers get up to six decimals behind `mark`, and a tiny score three digits. `spell` is for classes that are words.
    """
    words, shape, room = list(joints), (len(joints), len(heads)), 0
    word_of, numbers = np.empty(shape, np.int32), np.full(shape, np.nan)
    word_of[:] = np.arange(len(joints))[:, None]
    for at, (name, column) in enumerate(added.items()):
        texts = []
        if pa.types.is_dictionary(column.type):
            word_of[at], labels = len(words) + to_numpy(column.indices), column.dictionary
            is_number = pa.types.is_floating(labels.type) or pa.types.is_integer(labels.type)
            texts = (pc.replace_substring(labels.cast(pa.string()), ".", mark) if is_number else spell(labels)).tolist()
        else:
            numbers[at] = to_numpy(column)
        if pa.types.is_floating(column.type) and "probability_" not in name:
            size = np.abs(numbers[at])
            rows = np.flatnonzero((size >= 1e9) | ((size < 1e-4) & (size > 0)))
            texts = [format(score, ".3g" if abs(score) < 1 else "").replace(".", mark) for score in numbers[at, rows]]
            word_of[at, rows], numbers[at, rows] = len(words) + np.arange(len(rows)), np.nan
        words += [joints[at] + text for text in texts]
        room += max((len(text.encode()) for text in texts), default=0) + _LONGEST_NUMBER
    data, starts = bytes_of(heads)
    out = np.empty(len(data) + len(heads) * (room + len("".join(joints).encode())), np.uint8)
    write = _write_rows.sized(_PLAIN_SECONDS_A_BYTE * len(out))
    return out[: write(data, starts, *bytes_of(strings(words)), word_of, numbers, ord(mark), out)]


@kernel
def _write_rows(
    heads: Any, starts: Any, words: Any, word_starts: Any, word_of: Any, numbers: Any, mark: int, out: Any
) -> int:
    """A cell is a word, and then its number unless that is NaN. Arrow's casts and joins take five times as long."""
    at = 0
    for row in range(len(starts) - 1):
        end = starts[row + 1]
        while end > starts[row] and (heads[end - 1] == _LF or heads[end - 1] == _CR):
            end -= 1
        at = _copy(heads, starts[row], end, out, at)
        for column in range(len(numbers)):
            word, number = word_of[column, row], numbers[column, row]
            place, last = word_starts[np.uint64(word)], word_starts[np.uint64(word + 1)]
            if last - place == 1:  # a separator, for which a loop takes long to start
                out[np.uint64(at)], at = words[np.uint64(place)], at + 1
            else:
                at = _copy(words, place, last, out, at)
            if number == number:
                at = _write_number(number, mark, out, at)
    return at


@helper
def _copy(source: Any, start: int, end: int, out: Any, at: int) -> int:
    for step in range(end - start):
        out[np.uint64(at + step)] = source[np.uint64(start + step)]
    return at + int(end - start)


@helper
def _write_number(number: float, mark: int, out: Any, at: int) -> int:
    """With six decimals, less the zeros at their end."""
    if number < 0:
        out[at] = _MINUS
        at += 1
    ten, thousand, million = np.uint64(10), np.uint64(1000), np.uint64(1_000_000)
    millionths = np.uint64(abs(number) * 1e6 + 0.5)
    whole, fraction, point, power = millionths // million, millionths % million, at + 1, ten
    while whole >= power:
        point, power = point + 1, power * ten
    for step in range(point - at):
        out[np.uint64(point - 1 - step)], whole = _DIGITS[whole % ten, 2], whole // ten
    if not fraction:
        return point
    out[np.uint64(point)], end = mark, point + 7
    for step in range(3):
        out[np.uint64(point + 1 + step)] = _DIGITS[fraction // thousand, step]
        out[np.uint64(point + 4 + step)] = _DIGITS[fraction % thousand, step]
    while out[np.uint64(end - 1)] == _ZERO:
        end -= 1
    return end
