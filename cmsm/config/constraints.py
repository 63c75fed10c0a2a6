"""Constraints on full matrices. Each changes a (word, row, column) array in place, at the start and after each pass."""

from collections.abc import Callable
from typing import Any


def _triangular(matrices: Any) -> None:
    for row in range(1, matrices.shape[1]):
        matrices[:, row, :row] = 0


CONSTRAINTS: dict[str, Callable[[Any], None]] = {"triangular": _triangular}
