"""Writing a table's rows back with columns added. `render` may run on several threads, and `write` runs on one."""

import json
import math
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from typing import IO, Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cmsm.data.chunks import Chunk, bytes_of, cell_text, literal, strings, to_arrow, to_numpy
from cmsm.data.typed_formats import MAX_SHEET_ROWS, records_of
from cmsm.display.spreadsheets import FORMULA_STARTS, SIGNED_NUMBER
from cmsm.errors import CmsmError

MAX_SHEET_CELL, MAX_SHEET_DIGITS = 32_767, 15
ROWS_PER_GROUP, BYTES_PER_GROUP = 131_072, 32_000_000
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
    render: Callable[[Output, Chunk, list[pa.Array]], Any]
    write: Callable[[IO[bytes], Output, Iterator[Any]], None]


def _joined(*parts: pa.Array | str, between: str = "") -> pa.Array:
    return pc.binary_join_element_wise(*(literal(p) if isinstance(p, str) else p for p in parts), literal(between))


def _spelt(added: pa.Array, spell: Callable[[pa.Array], pa.Array], decimal_mark: str = ".") -> pa.Array:
    """An added column as text. Numbers get six decimals, or three digits if they are smaller than that shows."""
    if pa.types.is_dictionary(added.type):
        return _spelt(added.dictionary, spell, decimal_mark).take(added.indices)
    if not pa.types.is_floating(added.type):
        return added.cast(pa.string()) if pa.types.is_integer(added.type) else spell(added)
    numbers = to_numpy(added)
    rounded = np.where(np.abs(numbers) < 1e9, numbers.round(6), numbers) + 0.0
    for row in np.flatnonzero((np.abs(numbers) < 1e-4) & (numbers != 0)):
        rounded[row] = float(f"{numbers[row]:.3g}")
    texts = to_arrow(rounded).cast(pa.string())
    return texts if decimal_mark == "." else pc.replace_substring(texts, ".", decimal_mark)


def _guarded(cells: pa.Array) -> pa.Array:
    """`spreadsheet_text` for a column. It is the same object if no cell could start a formula."""
    data, starts = bytes_of(cells)
    if not np.isin(data[starts[:-1][np.diff(starts) > 0]], list("".join(FORMULA_STARTS).encode())).any():
        return cells
    begins = pc.is_in(pc.utf8_slice_codeunits(cells, 0, 1), strings(FORMULA_STARTS))
    risky = pc.and_not(begins, pc.match_substring_regex(cells, f"^(?:{SIGNED_NUMBER.pattern})$"))
    return pc.if_else(risky, _joined("'", cells), cells) if risky.true_count else cells


def _quoted(cells: pa.Array, delimiter: str) -> pa.Array:
    """Only where they must be: Arrow's writer quotes every text, and lines would not come out as they went in."""
    data, starts = bytes_of(cells)
    special = (data == ord(delimiter)) | (data == ord("\n")) | (data == ord("\r"))
    quotes = data == ord('"')
    at_starts = starts[:-1][np.diff(starts) > 0]
    special[at_starts if delimiter == "\t" else ...] |= quotes[at_starts if delimiter == "\t" else ...]
    if not len(places := np.flatnonzero(special)):
        return cells
    needed = to_arrow(np.diff(np.searchsorted(places, starts)) > 0)
    doubled = pc.replace_substring(cells, '"', '""') if quotes.any() else cells
    return pc.if_else(needed, _joined('"', doubled, '"'), cells)


def render_delimited(output: Output, chunk: Chunk, added: list[pa.Array]) -> np.ndarray:
    def spell(cells: pa.Array) -> pa.Array:
        cells = Chunk([cells], ()).text(0)
        return _quoted(cells if output.verbatim else _guarded(cells), output.delimiter)

    is_as_written = chunk.written is not None and output.source_format == "csv" and output.delimiter != "\t"
    if is_as_written and (output.verbatim or all(_guarded(cells) is cells for cells in chunk.columns)):
        own = [pc.ascii_rtrim(chunk.written, "\r\n")]
    else:
        own = list(map(spell, chunk.columns))
    *cells, last = *own, *(_spelt(column, spell, output.decimal_mark) for column in added)
    return bytes_of(_joined(*cells, _joined(last, "\n"), between=output.delimiter))[0]


def write_delimited(stream: IO[bytes], output: Output, rendered: Iterator[Any]) -> None:
    if output.with_header:
        names = Chunk([strings([name]) for name in (*output.names, *output.added)], [1])
        stream.write(render_delimited(output, names, []).data)
    write_json_lines(stream, output, rendered)


def _values(output: Output, chunk: Chunk) -> list[list[Any]]:
    """Each column's cells with their types."""
    if chunk.values is None and chunk.written is not None and output.source_format == "jsonl":
        records = records_of("", chunk.written, 1)  # Arrow gives a column one type, so 1 beside 1.5 would become 1.0
        return [[record.get(name) for record in records] for name in output.names]
    return chunk.values or [column.to_pylist() for column in chunk.columns]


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


def render_json(output: Output, chunk: Chunk, added: list[pa.Array], end: str = "}\n") -> np.ndarray:
    def fields(names: list[str], columns: list[pa.Array]) -> list[pa.Array | str]:
        keys = (f", {key}: " for key in _as_json(names).to_pylist())
        return [part for pair in zip(keys, columns, strict=True) for part in pair]

    if chunk.written is None or output.source_format != "jsonl":
        heads = pc.binary_replace_slice(
            _joined(*fields(output.names, list(map(_as_json, _values(output, chunk))))), 0, 2, "{"
        )
    else:
        objects = pc.ascii_trim_whitespace(chunk.written)
        if pc.match_substring_regex(objects, r'^$|^"|[:,\[]\s*-?(NaN|Infinity)').true_count:
            objects = _as_json(records_of("", objects, 1))
        heads = pc.ascii_rtrim_whitespace(pc.binary_slice(objects.view(pa.binary()), 0, -1).view(pa.string()))
    first, *others = fields(
        output.added, [_spelt(column, lambda cells: _as_json(cells.to_pylist())) for column in added]
    )
    comma = pc.if_else(pc.equal(heads, literal("{")), literal(first[2:]), literal(first))
    return bytes_of(_joined(heads, comma, *others, end))[0]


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


def render_parquet(output: Output, chunk: Chunk, added: list[pa.Array]) -> pa.RecordBatch:
    """Columns that came from Parquet keep their types, and pandas its index; all others are text."""
    own = chunk.columns if output.schema else [chunk.text(at) for at in range(len(output.names))]
    added = [column.dictionary_decode() if pa.types.is_dictionary(column.type) else column for column in added]
    fields = output.schema or [pa.field("", pa.string())] * len(own)
    fields = [field.with_name(name) for field, name in zip(fields, output.names, strict=True)]
    fields += [pa.field(name, column.type) for name, column in zip(output.added, added, strict=True)]
    return pa.record_batch([*own, *added], schema=pa.schema(fields, output.schema and output.schema.metadata))


def write_parquet(stream: IO[bytes], output: Output, rendered: Iterator[Any]) -> None:
    import pyarrow.parquet

    group = [next(rendered)]
    # Scores and texts seldom repeat, and finding that out again for each row group would take a third of the time.
    repeating = [field.name for field in group[0].schema if _repeats(group[0][field.name])]
    with pyarrow.parquet.ParquetWriter(stream, group[0].schema, use_dictionary=repeating) as writer:
        for batch in rendered:
            if sum(map(len, group)) >= ROWS_PER_GROUP or sum(rows.nbytes for rows in group) > BYTES_PER_GROUP:
                writer.write_table(pa.Table.from_batches(group))
                group = []
            group.append(batch)
        writer.write_table(pa.Table.from_batches(group))


def _repeats(column: pa.Array) -> bool:
    with suppress(pa.ArrowNotImplementedError):
        return 2 * len(pc.unique(column)) <= len(column)
    return True


def render_xlsx(output: Output, chunk: Chunk, added: list[pa.Array]) -> Iterator[tuple[Any, ...]]:
    return zip(chunk.lines, *_values(output, chunk), *(column.to_pylist() for column in added), strict=True)


def write_xlsx(stream: IO[bytes], output: Output, rendered: Iterator[Any]) -> None:
    """Text is stored as text, so it needs no apostrophe. So is a number with more digits than a spreadsheet keeps."""
    import openpyxl
    from openpyxl.cell.cell import KNOWN_TYPES, WriteOnlyCell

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
    "json": Writer(lambda *rows: render_json(*rows, end="},\n"), write_json_array),
    "parquet": Writer(render_parquet, write_parquet),
    "xlsx": Writer(render_xlsx, write_xlsx),
}
