"""The compiled pass from raw UTF-8 to the bytes that the scanner reads.

It copies what stays as it is, and looks all else up: a character by its code point, and a longer sequence (an entity, a
letter with its accents) by its hash. The tables start empty. The pass lists what they lack, `characters.fold` supplies
that, and the pass runs again, so Python sees each distinct character or sequence once.
"""

import string
import threading

import numpy as np

from cmsm.jit import helper, kernel
from cmsm.text import characters
from cmsm.text.bytewise import (
    PADDING,
    WINDOW,
    Bytes,
    Integers,
    between,
    bit_length,
    byte_at,
    chunk_at,
    chunk_of,
    copy_window,
    put_chunk,
    trailing_zeros,
)
from cmsm.text.keys import SEED, empty_table, hash_of, mix, probe

_PLAIN_SECONDS_PER_BYTE = 2e-6
_MAX_SEQUENCE = 96  # bytes
_MAX_NAME = 32
_SEQUENCES_KEPT = 20_000

# A character's entry is its replacement in six bytes, then that one's length in three bits, then these flags.
_LENGTH_SHIFT = 48
_KNOWN, _LONG, _COMPOSES, _ORDERED, _MOJIBAKE, _HALF_FLAG, _LETTER, _EATS_SPACE, _STAYS = (
    1 << bit for bit in range(51, 60)
)
_ENTRIES = np.zeros(1 << 21, np.int64)  # the system hands out only the pages that get used
_INVALID = 0xFFFD
_PADDED = len(PADDING)

_AMPERSAND, _BACKSLASH, _SEMICOLON, _SPACE = b"&\\; "
_AMP, _BYTE_ESCAPE, _UNICODE_ESCAPE = chunk_of("amp;"), chunk_of("\\x"), chunk_of("\\u")
_IN_ENTITY = np.array([chr(byte) in string.ascii_letters + string.digits + "#" for byte in range(256)])
_IS_HEX = np.array([chr(byte) in string.hexdigits for byte in range(256)])


def _entry(character: str) -> int:
    folded = characters.fold(character)
    length = len(folded.encode())
    flags = {
        _KNOWN: True,
        _LONG: length > 6,
        _COMPOSES: characters.composes(character),
        _ORDERED: characters.is_ordered(character),
        _MOJIBAKE: characters.may_start_mojibake(character),
        _HALF_FLAG: characters.is_half_a_flag(character),
        _LETTER: folded.isalpha(),
        _EATS_SPACE: _eats_space(folded),
    }
    flags[_STAYS] = folded == character and not any(flags[flag] for flag in (_COMPOSES, _ORDERED, _MOJIBAKE))
    return sum(flag for flag, is_set in flags.items() if is_set) | (
        0 if length > 6 else length << _LENGTH_SHIFT | chunk_of(folded)
    )


def _eats_space(folded: str) -> bool:
    return folded != "" and (folded[0] == " " or characters.attaches(folded[0]))


class _Sequences(threading.local):
    """`table` leads from a sequence's hash to a place in `pool`: a chunk of length and flags, then the replacement."""

    def __init__(self) -> None:
        self.forget()

    def forget(self) -> None:
        self.count, self.table, self.pool = 0, empty_table(0), b""

    def learn(self, sequences: list[bytes]) -> None:
        rows, pool = [], bytearray(self.pool)
        for sequence in sequences:
            folded = characters.fold(sequence.decode(errors="replace"))
            rows.append([hash_of(sequence), len(pool)])
            pool += (len(folded.encode()) | _EATS_SPACE * _eats_space(folded)).to_bytes(8, "little")
            pool += folded.encode() + bytes(7)  # it is read in chunks
        self.count, self.pool = self.count + len(rows), bytes(pool)
        if 2 * self.count > len(self.table):
            rows += self.table[self.table[:, 0] != 0].tolist()
            self.table = empty_table(self.count)
        for row in rows:
            self.table[probe(self.table, row[0])] = row


_sequences = _Sequences()


def normalise(raw: bytes) -> bytes:
    """Both end in `PADDING`. Zero bytes stay as they are, and so does the case of ASCII letters."""
    if raw.isascii() and _AMPERSAND not in raw and _BACKSLASH not in raw:
        return raw
    known, room = _sequences, 2 * len(raw) + _PADDED
    missing = np.empty((len(raw), 2), np.int64)
    while True:
        folded = np.empty(room, np.uint8)
        run = _normalise.sized(len(raw) * _PLAIN_SECONDS_PER_BYTE)
        end, misses = run(raw, _ENTRIES, known.table, known.pool, folded, missing)
        if misses:
            starts, ends = missing[:misses].T
            for code in set(ends[starts < 0].tolist()):
                _ENTRIES[code] = _entry(chr(code if code < 0x110000 else _INVALID))
            known.learn(list({raw[start:end] for start, end in missing[:misses][starts >= 0].tolist()}))
        if end < 0:
            room *= 2
        elif not misses:
            if known.count > _SEQUENCES_KEPT:
                known.forget()
            return folded[:end].tobytes()


def warm_up() -> None:
    _normalise.compiled()
    normalise("é".encode() + PADDING)


@helper
def _first_two(chunk: int) -> int:
    return (chunk & 0x1F) << 6 | chunk >> 8 & 0x3F


@helper
def _decode(raw: bytes, at: int) -> tuple[int, int]:
    """The code point that starts here with a byte above 127, and its width."""
    chunk = chunk_at(raw, at)
    two = _first_two(chunk)
    if chunk & 0xC0E0 == 0x80C0:
        return two, 2
    three = two << 6 | chunk >> 16 & 0x3F
    if chunk & 0xC0C0F0 == 0x8080E0:
        return three, 3
    if chunk & 0xC0C0C0F8 == 0x808080F0:
        return (three & 0x7FFF) << 6 | chunk >> 24 & 0x3F, 4
    return _INVALID, 1


@helper
def _escapes_end(raw: bytes, start: int) -> int:
    """The end of a run of entities and of escapes such as \\u2019, or the place after a lone "&" or backslash."""
    end, in_entity = start, False
    while end < start + _MAX_SEQUENCE:
        opening = chunk_at(raw, end) & 0xFFFF
        if in_entity or opening & 0xFF == _AMPERSAND:
            name = at = end if in_entity else end + 1
            while _IN_ENTITY[byte_at(raw, at)] and at < name + _MAX_NAME:
                at += 1
            if at > name and byte_at(raw, at) == _SEMICOLON:
                end, in_entity = at + 1, chunk_at(raw, name) & 0xFFFFFFFF == _AMP  # "&amp;#39;" was escaped twice
            elif in_entity:
                in_entity = False
            else:
                break
        else:
            at, last = end + 2, end + (4 if opening == _BYTE_ESCAPE else 6 if opening == _UNICODE_ESCAPE else 0)
            while at < last and _IS_HEX[byte_at(raw, at)]:
                at += 1
            if at != last:
                break
            end = last
    return max(end, start + 1)


@helper
def _run_end(raw: bytes, at: int, entries: Integers, flags: int, limit: int) -> int:
    """The end of the characters from here that have one of the flags."""
    while at < limit and byte_at(raw, at) > 127:
        code, width = _decode(raw, at)
        if not entries[np.uint64(code)] & flags:
            break
        at += width
    return at


@helper
def _unchanged_length(raw: bytes, at: int, entries: Integers) -> int:
    """Of what can be copied from this ASCII byte on: up to the last ASCII byte before any that needs a closer look.

    Letters of two bytes, as in Arabic and Russian, mostly stay as they are. Going by a mask, none waits for another.
    """
    high, leads = between(raw, at, 128, 255), between(raw, at, 0xC2, 0xDF) & between(raw, at, 0x80, 0xBF) >> 1
    escapes = between(raw, at, _AMPERSAND, _AMPERSAND) | between(raw, at, _BACKSLASH, _BACKSLASH)
    stop = trailing_zeros(escapes | high & ~(leads | leads << 1))
    while leads:
        place = trailing_zeros(leads)
        chunk, leads = chunk_at(raw, at + place), leads & leads - 1
        may_be_stretched = (chunk ^ chunk >> 16) & 0xFFFFFFFF == 0
        if place > stop or may_be_stretched or not entries[np.uint64(_first_two(chunk))] & _STAYS:
            stop = min(stop, place)
            break
    return bit_length(~high if stop == WINDOW else ~(high | -1 << stop))


@kernel
def _normalise(
    raw: bytes, entries: Integers, table: Integers, pool: bytes, folded: Bytes, missing: Integers
) -> tuple[int, int]:
    """Returns the length written, or -1 for want of room, and how many rows of `missing` it filled.

    Such a row is -1 and a code point, or the start and end of a sequence.
    """
    at = end = misses = 0
    base = base_end = at  # where the character that a mark would join starts, in `raw` and in `folded`
    previous = last_written = written_before = at  # entries
    size, room = len(raw) - _PADDED, len(folded) - 2 * _PADDED
    while at < size:
        if end > room:
            return -1, misses
        byte, start = byte_at(raw, at), at
        if byte > 127:
            code, width = _decode(raw, at)
            entry = int(entries[np.uint64(code)]) & ~_STAYS  # a capital must equal its small letter
            at += width
            if not entry & (_COMPOSES | _ORDERED):
                base, base_end = start, end
            if not entry & (_LONG | _COMPOSES | _MOJIBAKE | _HALF_FLAG | previous & _ORDERED):
                if entry == 0:
                    missing[misses, 0], missing[misses, 1] = -1, code
                    misses += 1
                if entry & _EATS_SPACE and end > 0 and byte_at(folded, end - 1) == _SPACE:
                    end, base_end = end - 1, min(base_end, end - 1)
                previous, length = entry, entry >> _LENGTH_SHIFT & 7
                if length and not (entry == last_written and entry == written_before and entry & _LETTER):
                    put_chunk(folded, end, entry)
                    end, last_written, written_before = end + length, entry, last_written
                continue
            flags, limit = _COMPOSES | _ORDERED, at + _MAX_SEQUENCE
            if entry & _MOJIBAKE:
                flags = _KNOWN
            elif entry & _HALF_FLAG:
                flags, limit = _HALF_FLAG, at + 1
            start, end, at = base, base_end, _run_end(raw, at, entries, flags, limit)
        elif (byte == _AMPERSAND) | (byte == _BACKSLASH):
            at = _escapes_end(raw, at)
        else:
            length = min(_unchanged_length(raw, at, entries), size - at)
            copy_window(folded, end, raw, at)
            at, end, previous, last_written = at + length, end + length, 0, 0
            in_text = int(byte_at(raw, at - 1) != 0)
            base, base_end = at - in_text, end - in_text
            continue

        state = SEED
        for place in range(start, at):
            state = mix(state, byte_at(raw, place))
        row = probe(table, state)
        if table[row, 0] == 0:
            missing[misses, 0], missing[misses, 1] = start, at
            misses += 1
        else:
            entry = chunk_at(pool, table[row, 1])
            length = entry & 0xFFFF
            if end + length > room:
                return -1, misses
            if entry & _EATS_SPACE and end > 0 and byte_at(folded, end - 1) == _SPACE:
                end -= 1
            for place in range(0, length, 8):
                put_chunk(folded, end + place, chunk_at(pool, table[row, 1] + 8 + place))
            end += length
        base, base_end, previous, last_written = at, end, 0, 0
    for place in range(0, _PADDED, 8):
        put_chunk(folded, end + place, chunk_at(raw, size + place))
    return end + _PADDED, misses
