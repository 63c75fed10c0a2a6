"""Operations on many bytes at once, each a few instructions once compiled (see `intrinsics`).

A chunk is eight bytes as an integer, the first byte lowest. A mask has a bit for each of `WINDOW` bytes, the first
byte's lowest. Compiled, they check no bounds, so texts are followed by `PADDING`.
"""

import struct
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cmsm.jit import extend_numba_with

Bytes = NDArray[np.uint8]
Integers = NDArray[Any]

WINDOW = 64
PADDING = b" " * (WINDOW + 8)
CASE_BIT = 0x20

_CHUNK = struct.Struct("<q")


def chunk_of(spelling: str) -> int:
    return int.from_bytes(spelling.encode(), "little")


def byte_at(text: bytes | Bytes, at: int) -> int:
    return int(text[at])


def chunk_at(text: Any, at: int) -> int:
    return _CHUNK.unpack_from(text, at)[0]


def put_chunk(target: Any, at: int, chunk: int) -> None:
    _CHUNK.pack_into(target, at, chunk)


def copy_window(target: Bytes, end: int, text: bytes, at: int) -> None:
    target[end : end + WINDOW] = _window(text, at)


def between(text: bytes, at: int, low: int, high: int) -> int:
    """The mask of bytes from `low` to `high`."""
    window = _window(text, at)
    return _mask((window >= low) & (window <= high))


def repeated(text: bytes, at: int) -> int:
    """The mask of bytes that equal the next one, but for `CASE_BIT`."""
    return _mask(_window(text, at) | CASE_BIT == _window(text, at + 1) | CASE_BIT)


def trailing_zeros(mask: int) -> int:
    return int(mask & -mask).bit_length() - 1 if mask else WINDOW


def bit_length(mask: int) -> int:
    return (mask & (1 << WINDOW) - 1).bit_length()


def low_product(left: Any, right: int) -> Any:
    """A product of which only the low 64 bits are used. numba's own `*` lets LLVM assume that it never overflows."""
    return left * right


def _window(text: bytes, at: int) -> Bytes:
    return np.frombuffer(text, np.uint8, WINDOW, at)


def _mask(flags: NDArray[np.bool_]) -> int:
    return chunk_at(np.packbits(flags, bitorder="little"), 0)


extend_numba_with("cmsm.text.intrinsics")
