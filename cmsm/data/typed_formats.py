"""JSON, Parquet and xlsx: formats whose cells have types."""

import json
import re
import warnings
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from itertools import chain, islice
from typing import Any
lazy import zipfile

import numpy as np
import pyarrow as pa
import pyarrow.json
lazy import openpyxl
lazy import pyarrow.parquet as pq
lazy from openpyxl.utils.escape import unescape

from cmsm.console import say
from cmsm.data.chunks import Chunk, Source, cell_text, check_width, to_arrow
from cmsm.data.delimited import lines_of
from cmsm.data.layout import SAMPLE_ROWS, TEXT_NAMES, find_layout, name_key
from cmsm.data.streams import ROWS_PER_BLOCK, check_unpacked_size, reading
from cmsm.errors import CmsmError

MAX_SHEET_ROWS = 1_048_576
BYTES_PER_BATCH = 2_000_000
_JSON_TYPES = {str: pa.string(), int: pa.int64(), float: pa.float64(), bool: pa.bool_(), type(None): pa.null()}


def read_json(name: str, blocks: Iterator[bytes]) -> Source:
    """One object a line, or one array of objects. The keys of the first megabyte are the columns.

    Arrow reads lines with the keys and types of the first ones. It refuses arrays, blank lines and mixed types, and
    cannot say where a fault is, so those are left to Python's `json`.
    """
    first = next(blocks, b"")
    blocks = chain([first] if first else [], blocks)
    if is_array := first.lstrip().startswith(b"["):
        whole = bytearray()
        for block in blocks:
            whole += block
            check_unpacked_size(name, len(whole))
        head = [_record(name, item, at, "item") for at, item in enumerate(_parse_json(name, whole.decode(), 1), 1)]
    elif re.match(rb"\s*\{[ \t]*[\r\n]", first):
        raise CmsmError(f"{name} spreads an object over several lines. Write one object a line, or one array of them.")
    else:
        head = records_of(name, lines_of(first)[:SAMPLE_ROWS], 1)
    if {type(value) for record in head for value in record.values()} in ({dict}, {list}, {dict, list}):
        raise CmsmError(
            f"{name} holds only nested objects or lists. Give each row an object of its own, "
            'as pandas does with to_json(orient="records").'
        )
    schema = None if is_array else _schema_of(head)
    if not is_array and _arrow_columns(first, len(lines_of(first)), schema) is None:
        head = records_of(name, lines_of(first), 1)
    header = list(dict.fromkeys(chain.from_iterable(head))) or ["text"]
    check_width(name, len(header))

    def chunk_of(records: list[dict[str, Any]], lines: range, written: pa.Array | None = None) -> Chunk:
        chunk = Chunk.of_values([[record.get(key) for record in records] for key in header], lines, written)
        chunk.late_keys = {key: at for at, record in zip(lines, records, strict=True) for key in record.keys() - header}
        return chunk

    def chunks(line: int = 1) -> Iterator[Chunk]:
        for block in blocks:
            lines = range(line, line := line + len(written := lines_of(block)))
            columns = _arrow_columns(block, len(lines), schema if schema and schema.names == header else None)
            yield (
                Chunk(columns, lines, written)
                if columns
                else chunk_of(records_of(name, written, lines[0]), lines, written)
            )

    if is_array:
        return Source("jsonl", header, len(header), iter([chunk_of(head, range(1, len(head) + 1))]), unit="item")
    return Source("jsonl", header, len(header), chunks())


def records_of(name: str, lines: pa.Array, first: int) -> list[dict[str, Any]]:
    numbered = enumerate(lines.to_pylist(), first)
    return [_record(name, _parse_json(name, text, line), line) if text.strip() else {} for line, text in numbered]


def _schema_of(records: list[dict[str, Any]]) -> pa.Schema | None:
    kinds: dict[str, set[type]] = {}
    for key, value in chain.from_iterable(map(dict.items, records)):
        kinds.setdefault(key, set()).add(type(value))
    with suppress(KeyError, UnicodeError):  # nested values, or half of an emoji in a key
        widest = {key: min(found, key=[float, *_JSON_TYPES, dict, list].index) for key, found in kinds.items()}
        return pa.schema({key: _JSON_TYPES[kind] for key, kind in widest.items()}) or None
    return None


def _arrow_columns(block: bytes, rows: int, schema: pa.Schema | None) -> list[pa.Array] | None:
    if schema is None:
        return None
    with suppress(pa.ArrowInvalid):
        table = pyarrow.json.read_json(
            pa.py_buffer(block),
            pyarrow.json.ReadOptions(use_threads=False, block_size=len(block) + 1),
            pyarrow.json.ParseOptions(explicit_schema=schema, unexpected_field_behavior="error"),
        )
        if len(table) == rows:
            return [column.combine_chunks() for column in table.columns]
    return None


def _parse_json(name: str, text: str, line: int) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        raise CmsmError(f"{name}, line {line + error.lineno - 1}: not valid JSON ({error.msg}).") from None
    except ValueError, RecursionError:
        raise CmsmError(f"{name}, line {line}: the JSON nests too deeply or holds too long a number.") from None


def _record(name: str, value: Any, number: int, unit: str = "line") -> dict[str, Any]:
    if not isinstance(value, dict | str):
        raise CmsmError(f'{name}, {unit} {number}: expected an object such as {{"text": "not bad", "score": 0.4}}.')
    return {"text": value} if isinstance(value, str) else value


@contextmanager
def _reading_as(name: str, format: str) -> Iterator[None]:
    """The libraries raise errors of many types for a damaged file."""
    try:
        with reading(name), warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about styles and extensions, which are not read
            yield
    except CmsmError:
        raise
    except Exception as error:
        raise CmsmError(f"{name} is not a readable {format} file: {error}") from error


def read_parquet(name: str, stream: Any) -> Source:
    with _reading_as(name, "Parquet"):
        file = pq.ParquetFile(stream, pre_buffer=False, buffer_size=BYTES_PER_BATCH)
        schema, index = _with_range_index(_with_plain_names(file.schema_arrow), file.metadata.num_rows)
        sizes = [file.metadata.row_group(group).total_byte_size for group in range(file.num_row_groups)]
    if not schema.names:
        raise CmsmError(f"{name} has no columns.")
    check_unpacked_size(f"A row group of {name}", max(sizes, default=0))
    batch_size = min(max(BYTES_PER_BATCH * file.metadata.num_rows // max(sum(sizes), 1), 1), ROWS_PER_BLOCK)

    def chunks(row: int = 0) -> Iterator[Chunk]:
        batches = file.iter_batches(batch_size, use_threads=False)
        while True:
            with _reading_as(name, "Parquet"):
                if (batch := next(batches, None)) is None:
                    return
                batch.validate(full=True)  # or texts that are not UTF-8 would pass
            ids = index[row : row + len(batch)]
            added = [to_arrow(np.arange(ids.start, ids.stop, ids.step))] if index else []
            yield Chunk([*batch.columns, *added], range(row + 1, (row := row + len(batch)) + 1))

    return Source("parquet", schema.names, len(schema), chunks(), schema=schema)


def _with_plain_names(schema: pa.Schema) -> pa.Schema:
    """pandas notes if it named the columns by numbers or tuples, and could not read a copy with a column `score`."""
    notes = schema.pandas_metadata or {}
    if [level["pandas_type"] for level in notes.get("column_indexes", ())] in ([], ["unicode"]):
        return schema
    return _with_notes(schema, notes | {"column_indexes": []})


def _with_notes(schema: pa.Schema, notes: dict[str, Any]) -> pa.Schema:
    return schema.with_metadata(schema.metadata | {b"pandas": json.dumps(notes)})


def _with_range_index(schema: pa.Schema, rows: int) -> tuple[pa.Schema, range]:
    """pandas stores an index of consecutive ids as a note on the schema. It becomes a column, as any other index is."""
    notes = schema.pandas_metadata or {}
    index = next(iter(notes.get("index_columns", ())), None)
    ids = range(index["start"], index["stop"], index["step"]) if isinstance(index, dict) else range(0)
    if not index or not ids or len(ids) != rows or (index["name"] is None and ids == range(rows)):
        return schema, range(0)
    field = "__index_level_0__" if index["name"] in (None, *schema.names) else str(index["name"])
    column = {
        "name": index["name"],
        "field_name": field,
        "pandas_type": "int64",
        "numpy_type": "int64",
        "metadata": None,
    }
    notes |= {"index_columns": [field], "columns": [*notes["columns"], column]}
    return _with_notes(schema.append(pa.field(field, pa.int64())), notes), ids


def read_xlsx(name: str, stream: Any, expected: Collection[str]) -> Source:
    """The first visible sheet that holds a table. A formula gives the value that was saved with it."""
    with _reading_as(name, "xlsx"):
        check_unpacked_size(name, sum(member.file_size for member in zipfile.ZipFile(stream).infolist()))
        workbook = openpyxl.load_workbook(stream, read_only=True, data_only=True)
        sheets = [sheet for sheet in workbook.worksheets if sheet.sheet_state == "visible"]
        for sheet in sheets:
            sheet.reset_dimensions()  # some programs write a wrong size, which would cut rows off
        samples = [[[unescape(cell_text(v)) for v in row] for row in islice(s.values, SAMPLE_ROWS)] for s in sheets]
        chosen = max(range(len(sheets)), key=lambda index: _table_likeness(samples[index]))
    if len(sheets) > 1:
        say(f"{name}: reading the sheet {sheets[chosen].title!r}.")
    width = max((at + 1 for row in samples[chosen] for at, cell in enumerate(row) if cell), default=1)
    check_width(name, width)
    layout = find_layout(name, [(row + [""] * width)[:width] for row in samples[chosen]], expected)

    def cells(row: tuple[Any, ...], line: int) -> list[Any]:
        if any(cell_text(value).strip() for value in row[width:]):
            raise CmsmError(f"{name}, line {line}: there is a cell to the right of the table's {width} columns.")
        return [unescape(value) if isinstance(value, str) else value for value in (*row, *[None] * width)[:width]]

    def chunks(line: int = layout.first_row + 1) -> Iterator[Chunk]:
        rows = islice(sheets[chosen].values, layout.first_row, MAX_SHEET_ROWS)
        while True:
            with _reading_as(name, "xlsx"):
                if not (values := list(islice(rows, 1024))):
                    return
            lines = range(line, line := line + len(values))
            yield Chunk.of_values(list(map(list, zip(*map(cells, values, lines, strict=True), strict=True))), lines)

    return Source("xlsx", layout.header, width, chunks())


def _table_likeness(rows: list[list[str]]) -> tuple[bool, bool]:
    filled = [[cell for cell in row if cell] for row in rows if any(row)]
    is_table = any(len(row) > 1 for row in filled) or any(name_key(row[0]) in TEXT_NAMES for row in filled[:1])
    return is_table, bool(filled)
