"""The piece of a table that every format's reader hands on, and ways between Arrow, numpy and Python.

`pyarrow.array` and `pyarrow.scalar` import pandas, which would double the time that `cmsm score` takes to start.
"""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cmsm.errors import CmsmError

MAX_COLUMNS = 5000


@dataclass
class Chunk:
    """Consecutive rows, as an Arrow array for each column."""

    columns: list[pa.Array]
    lines: range | np.ndarray
    written: pa.Array | None = None  # each row as the CSV or JSON lines file has it
    values: list[list[Any]] | None = None  # each column's cells, where they need not share a type
    late_keys: dict[str, int] | None = None  # JSON keys that have no column, and a line with each
    _texts: dict[int, pa.Array] = field(default_factory=dict)

    @classmethod
    def of_values(cls, values: list[list[Any]], lines: range, written: pa.Array | None = None) -> Chunk:
        return cls([strings(list(map(cell_text, column))) for column in values], lines, written, values)

    def __len__(self) -> int:
        return len(self.lines)

    def text(self, column: int) -> pa.Array:
        if column not in self._texts:
            self._texts[column] = as_text(self.columns[column])
        return self._texts[column]

    def without_blank_rows(self) -> Chunk:
        filled = np.zeros(len(self), bool)
        for column in sorted(range(len(self.columns)), key=lambda at: self.columns[at].nbytes):
            filled |= np.diff(bytes_of(trimmed(self.text(column)))[1]) > 0
            if filled.all():
                return self
        # Arrow cannot filter every type. Bytes stay bytes, since they may be no text.
        columns = [cells.cast(pa.binary()) if is_bytes(cells) else as_text(cells) for cells in self.columns]
        return Chunk([cells.filter(to_arrow(filled)) for cells in columns], np.array(self.lines)[filled])


@dataclass
class Source:
    """An opened table: its format, its column names if it has any, and its rows."""

    format: str
    header: list[str] | None
    width: int
    chunks: Iterator[Chunk]
    delimiter: str = ","
    schema: pa.Schema | None = None  # of a Parquet file
    unit: str = "line"  # what the chunks' `lines` count


def check_width(name: str, width: int) -> None:
    if width > MAX_COLUMNS:
        raise CmsmError(f"{name} has {width:,} columns, over the limit of {MAX_COLUMNS:,}.")


def is_bytes(cells: pa.Array) -> bool:
    kind = cells.type.value_type if pa.types.is_dictionary(cells.type) else cells.type
    return kind in (pa.binary(), pa.large_binary(), pa.binary_view()) or pa.types.is_fixed_size_binary(kind)


def as_text(cells: pa.Array) -> pa.Array:
    """Every cell as text, and a missing one as ""."""
    if pa.types.is_dictionary(cells.type):
        cells = cells.dictionary_decode()
    if cells.type in (pa.float32(), pa.float64()):
        cells = pc.if_else(pc.is_nan(cells), pa.nulls(len(cells), cells.type), cells)
    elif not (pa.types.is_integer(cells.type) or cells.type in (pa.string(), pa.large_string(), pa.string_view())):
        return strings(list(map(cell_text, values_of(cells))))
    cells = cells if cells.type == pa.string() else cells.cast(pa.string())
    return pc.coalesce(cells, literal("")) if cells.null_count else cells


def trimmed(texts: pa.Array) -> pa.Array:
    """Without white space around the cells. Looking at their ends is quicker than Arrow's copy of them all."""
    data, starts = bytes_of(texts)
    ends = (data.view(np.int8).take(places, mode="clip") for places in (starts[:-1], starts[1:] - 1))
    return pc.utf8_trim_whitespace(texts) if len(data) and min(map(np.min, ends)) <= ord(" ") else texts


def values_of(cells: pa.Array) -> list[Any]:
    try:
        return cells.to_pylist()
    except OverflowError:  # Python has no dates after the year 9999
        return cells.cast(pa.string()).to_pylist()


def cell_text(value: Any) -> str:
    if value is None or value != value:
        return ""
    if isinstance(value, bool):
        return "TRUE" if value else "FALSE"  # a spreadsheet turns these two words into truth values
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    return json.dumps(value, ensure_ascii=False, default=str) if isinstance(value, list | dict) else str(value)


def pieces(data: bytes | np.ndarray, ends: np.ndarray) -> pa.Array:
    """UTF-8 bytes cut into strings that end at these places, without a copy."""
    offsets = np.append(0, ends).astype(np.int32)
    return pa.Array.from_buffers(pa.string(), len(ends), [None, pa.py_buffer(offsets), pa.py_buffer(data)])


def strings(texts: Sequence[str]) -> pa.Array:
    # JSON can hold half of an emoji, which UTF-8 cannot; it becomes the escape that it was written as.
    encoded = [text.encode(errors="backslashreplace") for text in texts]
    return pieces(b"".join(encoded), np.cumsum(list(map(len, encoded))))


@cache
def literal(text: str) -> pa.Scalar:
    return strings([text])[0]


def bytes_of(texts: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """All the bytes of an array of strings, and where in them each string begins and the last one ends."""
    _, offsets, data = texts.buffers()
    starts = np.frombuffer(offsets, np.int32, len(texts) + 1, 4 * texts.offset)
    return np.frombuffer(data or b"", np.uint8)[starts[0] : starts[-1]], starts - starts[0]


def to_arrow(numbers: np.ndarray) -> pa.Array:
    if numbers.dtype == bool:
        return to_arrow(numbers.view(np.uint8)).cast(pa.bool_())
    buffers = [None, pa.py_buffer(np.ascontiguousarray(numbers))]
    return pa.Array.from_buffers(pa.from_numpy_dtype(numbers.dtype), len(numbers), buffers)


def to_numpy(numbers: pa.Array | pa.ChunkedArray) -> np.ndarray:
    if isinstance(numbers, pa.ChunkedArray):
        numbers = numbers.combine_chunks()
    return to_numpy(numbers.cast(pa.uint8())).view(bool) if numbers.type == pa.bool_() else np.from_dlpack(numbers)
