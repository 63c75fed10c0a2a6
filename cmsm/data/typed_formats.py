"""JSON lines, Parquet and xlsx: formats whose cells have types, read as text like any other table."""

import json
import warnings
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, islice
from typing import Any

from cmsm.console import say
from cmsm.data.chunks import ROWS_PER_CHUNK, Chunk, Source, check_width, chunk_of_rows
from cmsm.data.layout import SAMPLE_ROWS, TEXT_NAMES, find_layout, name_key
from cmsm.data.streams import check_unpacked_size, reading, split_lines, too_long
from cmsm.errors import CmsmError
from cmsm.text.folding import MAX_TEXT_LENGTH

MAX_SHEET_ROWS = 1_048_576
BYTES_PER_BATCH = 4_000_000

# Objects, their line numbers and their lines.
JsonBatches = Iterator[tuple[list[dict[str, Any]], range, list[str]]]


def cell_text(value: Any) -> str:
    if value is None or value != value:
        return ""
    if isinstance(value, bool):
        return "TRUE" if value else "FALSE"  # a spreadsheet turns these two words into truth values
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    return json.dumps(value, ensure_ascii=False, default=str) if isinstance(value, list | dict) else str(value)


def _as_text(values: list[Any]) -> list[str]:
    kinds = set(map(type, values))
    if kinds <= {int, float} and "nan" not in (texts := list(map(str, values))):
        return texts
    return values if kinds == {str} else list(map(cell_text, values))


def _check_lengths(name: str, chunk: Chunk) -> Chunk:
    for column in chunk.columns:
        if max(map(len, column), default=0) > MAX_TEXT_LENGTH:
            raise too_long(name, chunk.lines[column.index(max(column, key=len))])
    return chunk


def read_json(name: str, blocks: Iterator[str]) -> Source:
    """One object a line, or one array of objects. The keys of the first megabyte are the columns."""
    first = next(blocks, "")
    is_array = first.lstrip().startswith("[")
    batches = (_array_batches if is_array else _line_batches)(name, chain([first], blocks))
    head = next(batches, ([], range(0), []))
    if {type(value) for record in head[0] for value in record.values()} in ({dict}, {list}, {dict, list}):
        raise CmsmError(
            f"{name} holds only nested objects or lists. Give each row an object of its own, "
            'as pandas does with to_json(orient="records").'
        )
    header = list(dict.fromkeys(chain.from_iterable(head[0]))) or ["text"]
    check_width(name, len(header))

    def chunks() -> Iterator[Chunk]:
        for records, lines, texts in chain([head], batches):
            yield Chunk([_as_text([record.get(key) for record in records]) for key in header], lines, records, texts)

    return Source("jsonl", header, len(header), chunks())


def _parse_json(name: str, text: str, line: int) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        raise CmsmError(f"{name}, line {line + error.lineno - 1}: not valid JSON ({error.msg}).") from None
    except (ValueError, RecursionError):
        raise CmsmError(f"{name}, line {line}: the JSON nests too deeply or holds too long a number.") from None


def _as_records(name: str, values: list[Any], lines: Sequence[int]) -> list[dict[str, Any]]:
    if set(map(type, values)) <= {dict}:
        return values
    for value, line in zip(values, lines, strict=True):
        if not isinstance(value, dict | str):
            raise CmsmError(f'{name}, line {line}: expected an object such as {{"text": "not bad", "score": 0.4}}.')
    return [{"text": value} if isinstance(value, str) else value for value in values]


def _line_batches(name: str, blocks: Iterator[str]) -> JsonBatches:
    line = 1
    for texts in map(split_lines, blocks):
        lines = range(line, line + len(texts))
        try:
            values = json.loads(f"[{','.join(texts)}]")  # one call for the block is three times as fast
        except (ValueError, RecursionError):
            values = []
        if len(values) != len(texts):
            values = [
                _parse_json(name, text, at) if text.strip() else {} for text, at in zip(texts, lines, strict=True)
            ]
        yield _as_records(name, values, lines), lines, texts
        line = lines.stop


def _array_batches(name: str, blocks: Iterator[str]) -> JsonBatches:
    """An array has to be read whole. Its items are numbered as if each had a line."""
    pieces, size = [], 0
    with reading(name):
        for block in blocks:
            pieces.append(block)
            check_unpacked_size(name, size := size + len(block))
        values = _parse_json(name, "".join(pieces), 1)
    lines = range(1, len(values) + 1)
    yield _as_records(name, values, lines), lines, []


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
    import pyarrow.parquet

    with _reading_as(name, "Parquet"):
        file = pyarrow.parquet.ParquetFile(stream)
        header = file.schema_arrow.names
        sizes = [file.metadata.row_group(index).total_byte_size for index in range(file.num_row_groups)]
    check_unpacked_size(f"A row group of {name}", max(sizes, default=0))
    batch_size = min(max(BYTES_PER_BATCH * file.metadata.num_rows // max(sum(sizes), 1), 1), ROWS_PER_CHUNK)

    def chunks() -> Iterator[Chunk]:
        batches, line = file.iter_batches(batch_size), 1
        while True:
            with _reading_as(name, "Parquet"):
                if (batch := next(batches, None)) is None:
                    return
                columns = [_arrow_text(column) for column in batch.columns]
            yield _check_lengths(name, Chunk(columns, range(line, line + len(batch)), batch))
            line += len(batch)

    return Source("parquet", header, len(header), chunks())


def _arrow_text(column: Any) -> list[str]:
    import pyarrow

    if pyarrow.types.is_floating(column.type) or pyarrow.types.is_integer(column.type):
        column = column.cast(pyarrow.string())  # keeps a 32-bit 0.1 as 0.1
    return _as_text(column.to_pylist())


def read_xlsx(name: str, stream: Any, expected: Collection[str]) -> Source:
    """The first visible sheet that holds a table. A formula gives the value that was saved with it."""
    import zipfile

    import openpyxl

    with _reading_as(name, "xlsx"):
        check_unpacked_size(name, sum(member.file_size for member in zipfile.ZipFile(stream).infolist()))
        workbook = openpyxl.load_workbook(stream, read_only=True, data_only=True)
        sheets = [sheet for sheet in workbook.worksheets if sheet.sheet_state == "visible"]
        for sheet in sheets:
            sheet.reset_dimensions()  # some programs write a wrong size, which would cut rows off
        samples = [[_as_text(list(row)) for row in islice(sheet.values, SAMPLE_ROWS)] for sheet in sheets]
        chosen = max(range(len(sheets)), key=lambda index: _table_likeness(samples[index]))
    if len(sheets) > 1:
        say(f"{name}: reading the sheet {sheets[chosen].title!r}.")
    width = max((at + 1 for row in samples[chosen] for at, cell in enumerate(row) if cell), default=1)
    check_width(name, width)
    layout = find_layout(name, [(row + [""] * width)[:width] for row in samples[chosen]], expected)

    def chunks() -> Iterator[Chunk]:
        rows, line = islice(sheets[chosen].values, layout.first_row, MAX_SHEET_ROWS), layout.first_row + 1
        while True:
            with _reading_as(name, "xlsx"):
                if not (values := list(islice(rows, ROWS_PER_CHUNK // 8))):
                    return
            lines = range(line, line + len(values))
            chunk = chunk_of_rows(name, [list(map(cell_text, row)) for row in values], lines, width)
            chunk.original = [(*row, *[None] * width)[:width] for row in values]
            yield _check_lengths(name, chunk)
            line = lines.stop

    return Source("xlsx", layout.header, width, chunks())


def _table_likeness(rows: list[list[str]]) -> tuple[bool, bool]:
    filled = [[cell for cell in row if cell] for row in rows if any(row)]
    is_table = any(len(row) > 1 for row in filled) or any(name_key(row[0]) in TEXT_NAMES for row in filled[:1])
    return is_table, bool(filled)
