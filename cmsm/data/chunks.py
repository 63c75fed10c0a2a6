"""The piece of a table that every format's reader hands on."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any

from cmsm.errors import CmsmError

ROWS_PER_CHUNK = 8192
MAX_COLUMNS = 5000


@dataclass
class Chunk:
    """Consecutive rows, column by column, every cell as text and a missing one as ""."""

    columns: list[list[str]]
    lines: Sequence[int]
    # The same rows with their types, for writing them back: JSON objects, a sheet's rows or an Arrow batch.
    original: Any = None
    # Only from JSON: each object as it was written, or nothing if the objects had no lines of their own.
    json_lines: list[str] | None = None

    def __len__(self) -> int:
        return len(self.lines)

    def rows(self) -> Iterator[tuple[str, ...]]:
        return zip(*self.columns, strict=True)

    def without_blank_rows(self) -> "Chunk":
        if any(all(map(str.strip, column)) for column in self.columns):
            return self
        filled = [any(map(str.strip, row)) for row in self.rows()]
        return Chunk([list(compress(column, filled)) for column in self.columns], list(compress(self.lines, filled)))


@dataclass
class Source:
    """An opened table: its format, its column names if it has any, and its rows."""

    format: str
    header: list[str] | None
    width: int
    chunks: Iterator[Chunk]
    delimiter: str = ","


def check_width(name: str, width: int) -> None:
    if width > MAX_COLUMNS:
        raise CmsmError(f"{name} has {width:,} columns, over the limit of {MAX_COLUMNS:,}.")


def chunk_of_rows(name: str, rows: list[list[str]], lines: Sequence[int], width: int) -> Chunk:
    """Short rows are filled up. A long one is refused, since its cells would land in the wrong columns."""
    if set(map(len, rows)) - {width}:
        for row, line in zip(rows, lines, strict=True):
            if any(map(str.strip, row[width:])):
                raise CmsmError(
                    f"{name}, line {line}: {len(row)} cells in a table of {width} columns. "
                    "A cell that holds the separator needs double quotes around it."
                )
        rows = [row[:width] + [""] * (width - len(row)) for row in rows]
    return Chunk([[row[column] for row in rows] for column in range(width)], lines)
