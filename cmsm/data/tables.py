"""One streaming reader for users' tables: CSV, TSV, plain lines, JSON lines, Parquet and xlsx."""

import math
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from itertools import chain, islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cmsm.console import say
from cmsm.data import delimited, streams
from cmsm.data.chunks import Chunk, Source, cell_text, is_bytes, to_numpy, trimmed, values_of
from cmsm.data.labels import Place, decode_numbers
from cmsm.data.layout import SAMPLE_ROWS, name_key
from cmsm.data.streams import STANDARD_INPUT, AnyPath
from cmsm.data.typed_formats import read_json, read_parquet, read_xlsx
from cmsm.errors import CmsmError
from cmsm.jit import map_on_threads
from cmsm.text.batches import MAX_TEXT_LENGTH

FORMATS = {
    **{".csv": "csv", ".tsv": "tsv", ".tab": "tsv", ".jsonl": "jsonl", ".ndjson": "jsonl", ".json": "jsonl"},
    **{".parquet": "parquet", ".pq": "parquet", ".xlsx": "xlsx", ".xlsm": "xlsx"},
}
_FOREIGN = (".xls", ".ods", ".numbers", ".zip", ".bz2", ".xz", ".zst", ".7z", ".pdf", ".docx", ".cmsm")


class Table:
    """An open table. `header` is None if it has no column names.

    Its `chunks` can be gone through once, unless it is `whole`: then it holds all rows that are not blank.
    """

    def __init__(self, name: str, source: Source, whole: bool = False) -> None:
        self.name, self.format, self.delimiter, self.schema = name, source.format, source.delimiter, source.schema
        self.header, self.width, self.unit, self.whole = source.header, source.width, source.unit, whole
        self._chunks: Iterable[Chunk] = map(self._check_lengths, source.chunks)
        if whole:
            with streams.reading(name):
                self._chunks = list(_filled(self._within_limits(self._chunks)))

    def chunks(self, keep_blank: bool = False) -> Iterator[Chunk]:
        return filter(len, self._chunks) if keep_blank or self.whole else _filled(self._chunks)

    @cached_property
    def sample(self) -> list[list[str]]:
        """How some cells of each column begin: the first, then others from all that is read. It uses up no rows."""
        seen = list(self._chunks) if self.whole else self._peek()
        step = sum(map(len, seen)) // SAMPLE_ROWS + 1
        rows = [(chunk, row) for chunk in seen for row in range(0, len(chunk), step)]
        first = [(chunk, row) for chunk in seen[:1] for row in range(min(len(chunk), SAMPLE_ROWS // 4))]
        rows = first + rows[math.ceil(len(first) / step) :]
        return [
            [cell_text(*values_of(chunk.columns[at].slice(row, 1)))[:1000] for chunk, row in rows]
            for at in range(self.width)
        ]

    def _peek(self) -> list[Chunk]:
        """The first rows that are not blank, if they come soon."""
        read: list[Chunk] = []
        for chunk in islice(self._chunks, 3):
            read.append(chunk)
            if len(chunk.without_blank_rows()):
                break
        self._chunks = chain(read, self._chunks)
        return list(_filled(read))

    def text(self, column: int, chunk: Chunk) -> pa.Array:
        """A column that is put to use. In one that is only passed on, bytes need not be text."""
        for row, cell in enumerate(chunk.columns[column].to_pylist() if is_bytes(chunk.columns[column]) else ()):
            if cell and cell.decode(errors="ignore").encode() != cell:
                raise CmsmError(f"{self.place(column, chunk)(row)} holds bytes that are not UTF-8 text.")
        return chunk.text(column)

    def cells(self, column: int) -> pa.ChunkedArray:
        """A whole table's column as text, without white space around the cells."""
        parts = map_on_threads(lambda chunk: trimmed(self.text(column, chunk)), list(self.chunks()))
        return pa.chunked_array(parts, pa.string())

    def place(self, column: int, chunk: Chunk | None = None) -> Place:
        """Names a cell by its row in the chunk, or in the whole table."""

        def place(row: int) -> str:
            lines = np.concatenate([each.lines for each in ([chunk] if chunk else self.chunks())])
            return f"{self.name}, {self.unit} {lines[row]}: column {self.label(column)}"

        return place

    def numbers(self, column: int, chunk: Chunk | None = None) -> np.ndarray:
        """The column of the chunk, or of the whole table, as finite numbers; or an error that names the line."""
        cells = self.text(column, chunk) if chunk else self.cells(column)
        numbers = plain_numbers(cells)
        return decode_numbers(*distinct(cells), self.place(column, chunk)) if numbers is None else numbers

    def label(self, column: int) -> str:
        return repr(self.header[column]) if self.header and self.header[column] else str(column + 1)

    def named(self, *names: str) -> list[int]:
        """The columns with any of these names, ignoring case, spaces and punctuation."""
        keys = set(map(name_key, names)) - {""}
        return [column for column, name in enumerate(self.header or ()) if name_key(name) in keys]

    def matching(self, chosen: str) -> list[int]:
        """The columns that a user may mean, by name or by number from 1."""
        found = [column for column, name in enumerate(self.header or ()) if name == chosen] or self.named(chosen)
        is_number = chosen.isdecimal() and len(chosen) < 9 and 1 <= int(chosen) <= self.width
        return found or ([int(chosen) - 1] if is_number else [])

    def column(self, chosen: str, option: str) -> int:
        if len(found := self.matching(chosen)) != 1:
            fault = "several columns named" if found else "no column"
            raise CmsmError(f"{self.name} has {fault} {chosen!r} ({option}). {self.listing()}")
        return found[0]

    def listing(self) -> str:
        def describe(column: int) -> str:
            if self.header and self.header[column]:
                return f"{column + 1} {self.header[column][:40]!r}"
            return f"{column + 1} (begins {next(iter(self.sample[column]), '')[:30]!r})"

        return f"Its columns: {', '.join(map(describe, range(min(self.width, 50))))}."

    def _check_lengths(self, chunk: Chunk) -> Chunk:
        for at, column in enumerate(chunk.columns):
            if (
                column.nbytes > MAX_TEXT_LENGTH
                and (lengths := to_numpy(pc.utf8_length(chunk.text(at)))).max() > MAX_TEXT_LENGTH
            ):
                raise streams.too_long(self.name, chunk.lines[int(lengths.argmax())])
        return chunk

    def _within_limits(self, chunks: Iterable[Chunk]) -> Iterator[Chunk]:
        rows = size = 0
        for chunk in chunks:
            if (rows := rows + len(chunk)) > streams.MAX_ROWS:
                raise CmsmError(f"{self.name} is over the limit of {streams.MAX_ROWS:,} rows.")
            size += sum(column.nbytes for column in chunk.columns)
            streams.check_unpacked_size(self.name, size)  # what a packed file declares can be far too little
            streams.check_room(size, held=size)
            yield Chunk(chunk.columns, chunk.lines)


def _filled(chunks: Iterable[Chunk]) -> Iterator[Chunk]:
    return filter(len, map(Chunk.without_blank_rows, chunks))


def plain_numbers(cells: pa.Array | pa.ChunkedArray) -> np.ndarray | None:
    """The cells' numbers, if all are finite and written as a program would."""
    with suppress(pa.ArrowInvalid):
        numbers = to_numpy(cells.cast(pa.float64()))
        return numbers if np.isfinite(numbers).all() else None
    return None


def distinct(cells: pa.Array | pa.ChunkedArray) -> tuple[list[str], np.ndarray]:
    """The different cells, and each row's place among them."""
    values = pc.unique(cells)
    return values.to_pylist(), to_numpy(pc.index_in(cells, values))


@contextmanager
def open_table(
    path: AnyPath,
    encoding: str = "utf-8",
    *,
    expected: Iterable[str | None] = (),
    format: str | None = None,
    lines: bool = False,
    whole: bool = False,
) -> Iterator[Table]:
    """Open a file, or standard input as "-". The ending tells the format unless `format` does.

    `expected` names columns that help to find the header. With `lines`, a file of no known ending has one text
    a line. A caller that keeps all rows in memory says `whole`, which applies the limits on size and rows.
    """
    name, suffix = "standard input" if path == STANDARD_INPUT else os.fspath(path), streams.suffix_of(path)
    names = [column for column in expected if column]
    if not format and suffix in _FOREIGN:
        raise CmsmError(
            f"{name}: {suffix} files are not read. Save the table as CSV, TSV, JSON lines, Parquet or xlsx."
        )
    format = format or FORMATS.get(suffix)
    if whole:
        streams.check_file_size(path)
    with streams.open_bytes(path) as stream:
        if format == "parquet":
            source = read_parquet(name, stream)
        elif format == "xlsx":
            source = read_xlsx(name, stream, names)
        else:
            eager = path == STANDARD_INPUT and (format == "lines" or (lines and not format))
            blocks = streams.line_blocks(stream, name, encoding, eager)
            first = next(blocks, b"")
            blocks = chain([first] if first else [], blocks)
            labelled = format not in ("lines", "jsonl") and delimited.labelled_lines_pattern(first)
            if labelled and lines and not whole:
                say(f"{name}: the label on each line counts as words. To set it apart, give --text-column text.")
            if format == "jsonl" or (not format and first.lstrip().startswith(b'{"')):
                with streams.reading(name):
                    source = read_json(name, blocks)
            elif labelled and (whole or not lines):
                source = delimited.read_labelled_lines(name, blocks, labelled)
            elif format == "lines" or (lines and not format and (eager or not delimited.has_tab_columns(first))):
                source = delimited.read_lines(blocks)
            else:
                source = delimited.read_delimited(name, blocks, format or ("tsv" if lines else "csv"), names)
        yield Table(name, source, whole)
