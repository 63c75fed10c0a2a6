"""Writing a table's rows back with columns added. `render` may run on several threads, and `write` runs on one."""

import json
import math
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from functools import partial
from typing import IO, Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
lazy import openpyxl
lazy import pyarrow.parquet as pq
lazy from openpyxl.cell.cell import KNOWN_TYPES, WriteOnlyCell

from cmsm.data.chunks import Chunk, as_text, cell_text, literal, strings, values_of
from cmsm.data.spelling import guarded, quoted, spelt_rows
from cmsm.data.typed_formats import MAX_SHEET_ROWS, records_of
from cmsm.errors import CmsmError

MAX_SHEET_CELL, MAX_SHEET_DIGITS = 32_767, 15
ROWS_PER_GROUP, BYTES_PER_GROUP = 131_072, 32_000_000
Added = dict[str, pa.Array]
_NOT_IN_XML = re.compile("[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


@dataclass(frozen=True)
class Output:
    """What to write: the names of the table's own columns and of the added ones, and how to spell cells."""

    names: list[str]
    added: list[str]
    source_format: str
    schema: pa.Schema | None = None
    delimiter: str = ","
    decimal_mark: str = "."
    with_header: bool = True
    verbatim: bool = False


class Writer(NamedTuple):
    render: Callable[[Output, Chunk, Added], Any]
    write: Callable[[IO[bytes], Output, Iterator[Any]], None]
    spare_chunks: int = 0  # to go on rendering while `write` is busy with many at once


def render_delimited(output: Output, chunk: Chunk, added: Added) -> np.ndarray:
    def spell(cells: pa.Array) -> pa.Array:
        cells = as_text(cells)
        return quoted(cells if output.verbatim else guarded(cells), output.delimiter)

    is_as_written = chunk.written is not None and output.source_format == "csv" and output.delimiter != "\t"
    if is_as_written and (output.verbatim or all(guarded(cells) is cells for cells in chunk.columns)):
        heads = chunk.written
    else:
        heads = _joined(list(map(spell, chunk.columns)), output.delimiter)
    return spelt_rows(heads, added, [output.delimiter] * len(added) + ["\n"], spell, output.decimal_mark)


def _joined(columns: list[pa.Array], between: str) -> pa.Array:
    return pc.binary_join_element_wise(*columns, literal(between)) if len(columns) > 1 else columns[0]


def write_delimited(stream: IO[bytes], output: Output, rendered: Iterator[Any]) -> None:
    if output.with_header:
        names = Chunk([strings([name]) for name in (*output.names, *output.added)], range(1))
        stream.write(render_delimited(output, names, {}).data)
    write_json_lines(stream, output, rendered)


def _values(output: Output, chunk: Chunk) -> list[list[Any]]:
    """Each column's cells with their types."""
    if chunk.values is None and chunk.written is not None and output.source_format == "jsonl":
        records = records_of("", chunk.written, 1)  # Arrow gives a column one type, so 1 beside 1.5 would become 1.0
        return [[record.get(name) for record in records] for name in output.names]
    return chunk.values or list(map(values_of, chunk.columns))


def _valid_json(value: Any) -> Any:
    """JSON has no NaN and no infinity."""
    if isinstance(value, dict):
        return {key: _valid_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_valid_json, value))
    return value if not isinstance(value, float) or math.isfinite(value) else cell_text(value) or None


def _as_json(values: list[Any]) -> pa.Array:
    encode = json.JSONEncoder(ensure_ascii=False, default=cell_text).encode
    return strings([encode(value if isinstance(value, str) else _valid_json(value)) for value in values])


def render_json(output: Output, chunk: Chunk, added: Added, end: str = "}\n") -> np.ndarray:
    """Each object loses its closing brace, and the added keys follow."""
    if chunk.written is None or output.source_format != "jsonl":
        keyed = zip(_as_json(output.names).to_pylist(), map(_as_json, _values(output, chunk)), strict=True)
        fields = _joined([pc.binary_replace_slice(cells, 0, 0, f"{key}: ") for key, cells in keyed], ", ")
        heads = pc.binary_join_element_wise(literal("{"), fields, literal(", "), literal(""))
    else:
        objects = pc.ascii_trim_whitespace(chunk.written)
        # Python's json also reads blank lines, bare strings, NaN and Infinity.
        if pc.match_substring_regex(objects, r'^$|^"|^\{\s*\}|[:,\[]\s*-?(NaN|Infinity)').true_count:
            objects = _as_json(records_of("", objects, 1))
        opened = pc.binary_replace_slice(objects, -1, sys.maxsize, ", ")
        heads = pc.if_else(pc.equal(objects, literal("{}")), literal("{"), opened)
    first, *others = (f"{key}: " for key in _as_json(list(added)).to_pylist())
    joints = [first, *(f", {key}" for key in others), end]
    return spelt_rows(heads, added, joints, lambda labels: _as_json(labels.to_pylist()))


def write_json_lines(stream: IO[bytes], output: Output, rendered: Iterator[Any]) -> None:
    for rows in rendered:
        stream.write(rows.data)
        stream.flush()


def write_json_array(stream: IO[bytes], output: Output, rendered: Iterator[Any]) -> None:
    opening = b"["
    for rows in rendered:
        stream.writelines([opening, rows[:-2].data])
        opening = b",\n"
    stream.write(b"[]\n" if opening == b"[" else b"]\n")


def render_parquet(output: Output, chunk: Chunk, added: Added) -> pa.RecordBatch:
    """Columns that came from Parquet keep their types, and pandas its index; all others are text."""
    own = chunk.columns if output.schema else [chunk.text(at) for at in range(len(output.names))]
    new = [cells.dictionary_decode() if pa.types.is_dictionary(cells.type) else cells for cells in added.values()]
    fields = output.schema or [pa.field("", pa.string())] * len(own)
    fields = [field.with_name(name) for field, name in zip(fields, output.names, strict=True)]
    fields += [pa.field(name, cells.type) for name, cells in zip(added, new, strict=True)]
    return pa.record_batch([*own, *new], schema=pa.schema(fields, output.schema and output.schema.metadata))


def write_parquet(stream: IO[bytes], output: Output, rendered: Iterator[Any]) -> None:
    group = [next(rendered)]
    repeating = [field.name for field in group[0].schema if field.type != pa.float64()]  # scores seldom repeat
    with pq.ParquetWriter(stream, group[0].schema, use_dictionary=repeating) as writer:
        for batch in rendered:
            if sum(map(len, group)) >= ROWS_PER_GROUP or sum(rows.nbytes for rows in group) > BYTES_PER_GROUP:
                writer.write_table(pa.Table.from_batches(group))
                group = []
            group.append(batch)
        writer.write_table(pa.Table.from_batches(group))


def render_xlsx(output: Output, chunk: Chunk, added: Added) -> Iterator[tuple[Any, ...]]:
    return zip(chunk.lines, *_values(output, chunk), *(column.to_pylist() for column in added.values()), strict=True)


def write_xlsx(stream: IO[bytes], output: Output, rendered: Iterator[Any]) -> None:
    """Text is stored as text, so it needs no apostrophe. So is a number with more digits than a spreadsheet keeps."""

    def cell_for(value: Any, line: int) -> Any:
        is_long = isinstance(value, int | Decimal) and len(Decimal(value).as_tuple().digits) > MAX_SHEET_DIGITS
        is_text = isinstance(value, str | bytes) or (isinstance(value, float) and not math.isfinite(value))
        if isinstance(value, KNOWN_TYPES) and not (is_long or is_text or getattr(value, "tzinfo", None)):
            return value
        text = cell_text(value).encode(errors="backslashreplace").decode()
        text = _NOT_IN_XML.sub(lambda match: f"_x{ord(match[0]):04X}_", text)
        if len(text) > MAX_SHEET_CELL:
            raise CmsmError(f"Line {line} has a cell over xlsx's limit of {MAX_SHEET_CELL:,} characters. Write CSV.")
        if not text.startswith(("=", "#")):
            return text or None
        cell = WriteOnlyCell(sheet, text)
        cell.data_type = "s"
        return cell

    workbook = openpyxl.Workbook(write_only=True)
    sheet = workbook.create_sheet("scores")
    try:
        sheet.append([cell_for(name, 1) for name in (*output.names, *output.added)])
        for count, (line, *row) in enumerate((row for rows in rendered for row in rows), 2):
            if count > MAX_SHEET_ROWS:
                raise CmsmError(f"An xlsx sheet holds at most {MAX_SHEET_ROWS:,} rows. Write CSV or Parquet.")
            sheet.append([cell_for(value, line) for value in row])
    except BaseException:
        with suppress(Exception):
            sheet.close()  # or its half-written XML prints a traceback at exit
        raise
    workbook.save(stream)


WRITERS = {
    "csv": Writer(render_delimited, write_delimited),
    "tsv": Writer(render_delimited, write_delimited),
    "jsonl": Writer(render_json, write_json_lines),
    "json": Writer(partial(render_json, end="},\n"), write_json_array),
    "parquet": Writer(render_parquet, write_parquet, spare_chunks=6),
    "xlsx": Writer(render_xlsx, write_xlsx),
}
