"""Short vectors that live in processor registers once compiled (see `intrinsics`).

LLVM leaves loops of eight steps scalar, so kernels name their vectors. A vector's length is that of the tuple
`size`, which is part of its type and so is known when compiling. Vectors add, and multiply by each
other or by a number on the left.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cmsm.jit import extend_numba_with

MAX_LANES = 999  # numba takes no longer tuple

Floats = NDArray[Any]
Size = tuple[int, ...]


def size_of(lanes: int) -> Size:
    return (0,) * lanes


def aligned(*shape: int, dtype: type = np.float32) -> Floats:
    """An empty array that starts at a cache line, so that no vector lies across two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    room = np.empty(size + 64, np.uint8)
    return room[-room.ctypes.data % 64 :][:size].view(dtype).reshape(shape)


def fetch(array: Floats, at: int, size: Size) -> Floats:
    return array[at : at + len(size)].copy()


def store(array: Floats, at: int, vector: Floats) -> None:
    array[at : at + len(vector)] = vector


def zeros(like: Floats, size: Size) -> Floats:
    return np.zeros(len(size), like.dtype)


def total(vector: Floats) -> float:
    """The sum, added in any order."""
    return vector.sum()


def limit(vector: Floats, bound: float) -> Floats:
    """Each lane kept within `-bound` and `bound`."""
    return np.minimum(np.maximum(vector, -bound), bound)


def root(vector: Floats) -> Floats:
    return np.sqrt(vector)


extend_numba_with("cmsm.model.simd.intrinsics")
