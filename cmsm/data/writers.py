"""Writing a table's rows back, chunk by chunk, with columns of numbers added."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import IO, Any

import numpy as np

from cmsm.data.chunks import Chunk
from cmsm.data.digits import format_rows
from cmsm.data.typed_formats import MAX_SHEET_ROWS, cell_text
from cmsm.display.spreadsheets import FORMULA_STARTS, spreadsheet_text
from cmsm.errors import CmsmError

MAX_SHEET_CELL = 32_767
ROWS_PER_GROUP = 100_000
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")

Batches = Iterator[tuple[Chunk, Sequence[np.ndarray]]]


@dataclass(frozen=True)
class Output:
    """What to write: the names of the table's own columns and of the added ones, and how to spell cells."""

    names: list[str]
    added: list[str]
    delimiter: str = ","
    decimal_mark: str = "."
    with_header: bool = True
    verbatim: bool = False


def write_delimited(stream: IO[bytes], output: Output, batches: Batches) -> None:
    delimiter = output.delimiter
    if output.with_header:
        _send(stream, [delimiter.join(_delimited_cells([*output.names, *output.added], output)), "\n"])
    for chunk, numbers in batches:
        pieces = [[delimiter] * len(chunk)] * (2 * len(chunk.columns))
        pieces[::2] = [_delimited_cells(column, output) for column in chunk.columns]
        pieces[-1] = format_rows(numbers, [delimiter] * len(numbers), "\n", output.decimal_mark)
        _send(stream, _interleave(pieces))


def _delimited_cells(cells: list[str], output: Output) -> list[str]:
    """Quoted where they must be, and behind an apostrophe where a spreadsheet would see a formula."""
    joined = "".join(cells)
    if not output.verbatim and (starts := "".join(start for start in FORMULA_STARTS if start in joined)):
        cells = [spreadsheet_text(cell) if cell and cell[0] in starts else cell for cell in cells]
    delimiter = output.delimiter
    if "\n" in joined or "\r" in joined:
        special = re.compile(f'[\n\r"{re.escape(delimiter)}]').search
        return ['"' + cell.replace('"', '""') + '"' if special(cell) else cell for cell in cells]
    if delimiter == "\t":  # a quote further in is harmless here, so that lines can come out as they went in
        if "\t" in joined or '"' in joined:
            return ['"' + c.replace('"', '""') + '"' if "\t" in c or c[:1] == '"' else c for c in cells]
    elif delimiter in joined or '"' in joined:
        return ['"' + c.replace('"', '""') + '"' if delimiter in c or '"' in c else c for c in cells]
    return cells


def _interleave(columns: list[list[str]]) -> list[str]:
    pieces = [""] * (len(columns) * len(columns[0]))
    for place, column in enumerate(columns):
        pieces[place :: len(columns)] = column
    return pieces


def _send(stream: IO[bytes], pieces: list[str]) -> None:
    # JSON input can hold half of an emoji, which UTF-8 cannot; it goes out as the escape that it came in.
    stream.write("".join(pieces).encode(errors="backslashreplace"))
    stream.flush()


def write_json_lines(stream: IO[bytes], output: Output, batches: Batches) -> None:
    for chunk, numbers in batches:
        _send(stream, _json_pieces(output, chunk, numbers, "}\n"))


def write_json_array(stream: IO[bytes], output: Output, batches: Batches) -> None:
    opening = "["
    for chunk, numbers in batches:
        pieces = _json_pieces(output, chunk, numbers, "},\n")
        pieces[-1] = pieces[-1].removesuffix(",\n")
        _send(stream, [opening, *pieces])
        opening = ",\n"
    _send(stream, ["[]\n" if opening == "[" else "]\n"])


def _json_pieces(output: Output, chunk: Chunk, numbers: Sequence[np.ndarray], end: str) -> list[str]:
    """Each row's object without its closing brace, then the added fields."""
    first, *others = (f"{json.dumps(name)}: " for name in output.added)
    tails = format_rows(numbers, [first, *(f", {name}" for name in others)], end)
    if chunk.json_lines and all(chunk.original) and all([line[-1:] == "}" for line in chunk.json_lines]):  # noqa: C419
        heads = [line[:-1] + ", " for line in chunk.json_lines]
    elif chunk.original is None:
        quote = json.encoder.encode_basestring
        template = "{" + "".join(f"{quote(name).replace('%', '%%')}: %s, " for name in output.names)
        heads = [template % row for row in zip(*(map(quote, column) for column in chunk.columns), strict=True)]
    else:
        encode = json.JSONEncoder(ensure_ascii=False, default=str).encode
        records = chunk.original
        if chunk.json_lines is None:
            records = [dict(zip(output.names, row, strict=True)) for row in _typed_rows(output, chunk)]
        heads = [encode(record)[:-1] + ", " if record else "{" for record in records]
    return _interleave([heads, tails])


def _typed_rows(output: Output, chunk: Chunk) -> Iterator[Sequence[Any]]:
    if chunk.original is None:
        return chunk.rows()
    if chunk.json_lines is not None:
        return ([record.get(name) for name in output.names] for record in chunk.original)
    if isinstance(chunk.original, list):
        return iter(chunk.original)
    columns = ([None if value != value else value for value in column.to_pylist()] for column in chunk.original.columns)
    return zip(*columns, strict=True)


def write_parquet(stream: IO[bytes], output: Output, batches: Batches) -> None:
    """Columns that came from Parquet keep their types; all others are text."""
    import pyarrow
    import pyarrow.parquet

    def as_arrow(chunk: Chunk, numbers: Sequence[np.ndarray]) -> Any:
        if isinstance(chunk.original, pyarrow.RecordBatch):
            columns = chunk.original.columns
        else:
            columns = [
                pyarrow.array([cell.encode(errors="backslashreplace") for cell in column], pyarrow.string())
                for column in chunk.columns
            ]
        return pyarrow.record_batch([*columns, *numbers], names=[*output.names, *output.added])

    no_rows = Chunk([[] for _ in output.names], []), [np.empty(0)] * len(output.added)
    group = [as_arrow(*next(batches, no_rows))]
    with pyarrow.parquet.ParquetWriter(stream, group[0].schema) as writer:
        for batch in batches:
            if sum(map(len, group)) >= ROWS_PER_GROUP or len(group) > 16:
                writer.write_table(pyarrow.Table.from_batches(group))
                group = []
            group.append(as_arrow(*batch))
        writer.write_table(pyarrow.Table.from_batches(group))


def write_xlsx(stream: IO[bytes], output: Output, batches: Batches) -> None:
    """Text is stored as text, so it needs no apostrophe."""
    from openpyxl.cell.cell import KNOWN_TYPES, WriteOnlyCell

    def cell_for(value: Any, line: int) -> Any:
        if isinstance(value, KNOWN_TYPES) and not isinstance(value, str | bytes) and not getattr(value, "tzinfo", None):
            return str(value) if isinstance(value, int) and abs(value) > 2**53 else value
        text = _NOT_IN_XML.sub("\ufffd", cell_text(value))
        if len(text) > MAX_SHEET_CELL:
            raise CmsmError(f"Line {line} has a cell over xlsx's limit of {MAX_SHEET_CELL:,} characters. Write CSV.")
        if not text.startswith(("=", "#")):
            return text or None
        cell = WriteOnlyCell(sheet, text)
        cell.data_type = "s"
        return cell

    with _new_sheet(stream) as sheet:
        sheet.append([cell_for(name, 1) for name in (*output.names, *output.added)])
        rows = 1
        for chunk, numbers in batches:
            if (rows := rows + len(chunk)) > MAX_SHEET_ROWS:
                raise CmsmError(f"An xlsx sheet holds at most {MAX_SHEET_ROWS:,} rows. Write CSV or Parquet.")
            added = zip(*(column.tolist() for column in numbers), strict=True)
            for line, row, values in zip(chunk.lines, _typed_rows(output, chunk), added, strict=True):
                sheet.append([*(cell_for(value, line) for value in row), *values])


@contextmanager
def _new_sheet(stream: IO[bytes]) -> Iterator[Any]:
    import openpyxl

    workbook = openpyxl.Workbook(write_only=True)
    sheet = workbook.create_sheet("scores")
    try:
        yield sheet
    except BaseException:
        with suppress(Exception):
            sheet.close()  # or its half-written XML prints a traceback at exit
        raise
    workbook.save(stream)
