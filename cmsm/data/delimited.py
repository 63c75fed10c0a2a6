"""CSV, TSV and plain lines. Arrow parses the cells; this finds the separator and each row's line."""

import re
from collections import Counter, deque
from collections.abc import Collection, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from cmsm.data.chunks import MAX_COLUMNS, Chunk, Source, check_width, pieces, to_numpy
from cmsm.data.layout import SAMPLE_ROWS, TEXT_NAMES, find_layout, is_label, name_key
from cmsm.data.quoting import ONE_COLUMN, Rows, StrayQuote, find_rows
from cmsm.data.streams import is_too_long, line_ends
from cmsm.errors import CmsmError
from cmsm.jit import thread_count
from cmsm.text.batches import MAX_TEXT_LENGTH

DELIMITERS = "\t;,|"
_MAX_PARSERS = 3  # finding rows keeps no more busy
# Lines with a label on them: fastText's, with the label first or last, and those of the Financial PhraseBank.
_LABELLED_LINES = (
    r"^\s*__label__(?P<label>[^\s\xa0,]+)(?:[\s\xa0]+(?P<text>.*))?$",
    r"^(?P<text>.*[^,;])\s__label__(?P<label>\S+)\s*$",
    r"^(?P<text>.*)@(?P<label>positive|neutral|negative)\s*$",
)


def lines_of(block: bytes) -> pa.Array:
    return pc.ascii_rtrim(pieces(block, line_ends(block)), "\r\n")


def read_lines(blocks: Iterator[bytes]) -> Source:
    """One text a line, whatever the line holds."""

    def chunks(line: int = 1) -> Iterator[Chunk]:
        for texts in map(lines_of, blocks):
            yield Chunk([texts], range(line, line := line + len(texts)))

    return Source("lines", None, 1, chunks(), "\t")


def labelled_lines_pattern(block: bytes) -> str | None:
    lines = [line.decode() for line in _sample(block).splitlines() if line.strip()]
    fitting = (form for form in _LABELLED_LINES if lines and re.match(form, lines[0]))
    return next((form for form in fitting if 2 * sum(bool(re.match(form, line)) for line in lines) > len(lines)), None)


def read_labelled_lines(name: str, blocks: Iterator[bytes], pattern: str) -> Source:
    def chunks() -> Iterator[Chunk]:
        for chunk in map(Chunk.without_blank_rows, read_lines(blocks).chunks):
            found = pc.extract_regex(chunk.columns[0], pattern)
            texts, labels = found.field("text"), found.field("label")
            if (wrong := to_numpy(pc.or_(found.is_null(), pc.match_substring(texts, "__label__")))).any():
                raise CmsmError(f"{name}, line {chunk.lines[int(wrong.argmax())]}: a line must have exactly one label.")
            yield Chunk([texts, labels], chunk.lines)

    return Source("tsv", ["text", "label"], 2, chunks(), "\t")


def read_delimited(name: str, blocks: Iterator[bytes], format: str, expected: Collection[str]) -> Source:
    first, line = next(blocks, b""), 1
    if hint := re.match(rb"sep=([\t -~])(\r\n|\n|\r)", first):
        delimiter, first, line = hint[1].decode(), first[hint.end() :], 2
    else:
        delimiter = _find_delimiter(_sample(first), format, expected)
    rows, lines = _sample_rows(_sample(first), delimiter)
    check_width(name, max(map(len, rows), default=0))
    layout = find_layout(name, rows, expected)
    skipped = int(lines[layout.first_row])
    body = chain([first[line_ends(first)[skipped - 1] if skipped else 0 :]], blocks)
    chunks = _chunks(name, body, delimiter, layout.width, line + skipped)
    written_with = "," if delimiter == ONE_COLUMN else delimiter
    return Source("tsv" if delimiter == "\t" else "csv", layout.header, layout.width, chunks, written_with)


def has_tab_columns(block: bytes) -> bool:
    """Whether all of the first lines, and at least two, have the same number of inner tabs."""
    counts = [line.strip().count(b"\t") for line in _sample(block).splitlines() if line.strip()]
    return len(counts) > 1 and min(counts) == max(counts) > 0


def _sample(block: bytes) -> bytes:
    return block[: line_ends(block)[: 2 * SAMPLE_ROWS].max(initial=0)]


def _sample_rows(sample: bytes, delimiter: str) -> tuple[list[list[str]], np.ndarray]:
    """A lenient reading of the first rows, and the lines before each: faults are reported once the layout is known."""
    tabs = Counter(line.count(b"\t") for line in sample.splitlines() if b"\t" in line)
    rows = find_rows(sample, delimiter, max(tabs, key=tabs.__getitem__, default=0) + 1, final=True, strict=False)
    widths = rows.widths(delimiter)[:SAMPLE_ROWS].tolist()
    if not widths or max(widths) > MAX_COLUMNS:
        return [["?"] * min(width, 2 * MAX_COLUMNS) for width in widths], rows.lines
    columns = _parse(b"".join(_fitted(rows, delimiter, max(widths), widths)), delimiter, max(widths))
    cells = zip(*(column.to_pylist() for column in columns), strict=True)
    return [list(row[:width]) for row, width in zip(cells, widths, strict=True)], rows.lines


def _find_delimiter(sample: bytes, format: str, expected: Collection[str]) -> str:
    """The separator beside a familiar name in the first line, else that which gives most rows the same width."""
    no_separator = "\t" if format == "tsv" else ONE_COLUMN
    first_line, second_line, *_ = *(line.lstrip().decode() for line in sample.splitlines() if line.strip()), "", ""
    if not set(first_line) & set(DELIMITERS) and name_key(first_line) in (*TEXT_NAMES, *map(name_key, expected)):
        return no_separator
    below = set(second_line) & set(DELIMITERS)  # another separator there shows a title such as "Reviews, 2024"
    for delimiter in "\t" if format == "tsv" and b"\t" in sample else DELIMITERS:
        names = {name_key(cell) for cell in first_line.split(delimiter) if cell.count('"') % 2 == 0}
        if delimiter in first_line and delimiter in (below or DELIMITERS) and names & set(TEXT_NAMES):
            return delimiter
    if re.fullmatch(r'"[^"]*"( "[^"]*")+', first_line):
        return " "  # as R's write.table does it

    def merit(delimiter: str) -> tuple[float, bool]:
        if delimiter.encode() not in sample:
            return 0, False
        rows = [row for row in _sample_rows(sample, delimiter)[0] if any(map(str.strip, row))]
        widths = Counter(len(row) for row in rows if len(row) > 1)
        agreeing = max(widths.values(), default=0) / max(len(rows), 1)
        has_labels = 2 * sum(any(map(is_label, row)) for row in rows if len(row) > 1) > widths.total()
        # Commas in a list of sentences are no columns: without labels, nearly every row must agree.
        plausible = agreeing > (0.4 if delimiter == "\t" or (has_labels and widths.total() > 2) else 0.9)
        return (agreeing, has_labels) if plausible else (0, False)

    merits = {delimiter: merit(delimiter) for delimiter in DELIMITERS}
    if format == "tsv" and merits["\t"][0]:
        return "\t"
    best = max(merits, key=merits.__getitem__)
    return best if merits[best][0] and (format != "tsv" or merits[best][1]) else no_separator


def _chunks(name: str, blocks: Iterator[bytes], delimiter: str, width: int, line: int) -> Iterator[Chunk]:
    """Arrow parses some blocks on other threads while this one finds the rows of the next."""
    parsing: deque[Future[Chunk]] = deque()
    with ThreadPoolExecutor(ahead := min(thread_count(), _MAX_PARSERS)) as threads:
        for rows, lines in _whole_rows(name, blocks, delimiter, width, line):
            parsing.append(threads.submit(_chunk, name, rows, lines, delimiter, width))
            if len(parsing) > ahead:
                yield parsing.popleft().result()
        yield from map(Future.result, parsing)


def _whole_rows(
    name: str, blocks: Iterator[bytes], delimiter: str, width: int, line: int
) -> Iterator[tuple[Rows, range | np.ndarray]]:
    rest, strict = b"", delimiter not in ("\t", ONE_COLUMN)
    for block in chain(blocks, [None]):
        try:
            rows = find_rows(rest + (block or b""), delimiter, width, block is None, strict)
        except StrayQuote as error:
            raise CmsmError(f"{name}, line {line + error.args[0]}: {error.args[1]}.") from None
        if len(rows.ends):
            lines = range(line, line + len(rows.ends)) if len(rows.ends) == rows.lines[-1] else line + rows.lines[:-1]
            yield rows, lines
        line, rest = line + int(rows.lines[-1]), rows.rest
        if rest and (block is None or is_too_long(rest)):
            fault = f'a " opens a cell, and none closes it within {MAX_TEXT_LENGTH:,} characters'
            raise CmsmError(f"{name}, line {line}: {fault}.")


def _chunk(name: str, rows: Rows, lines: range | np.ndarray, delimiter: str, width: int) -> Chunk:
    """Short rows are filled up. A long one is refused, since its cells would land in the wrong columns."""
    with suppress(pa.ArrowInvalid):
        is_plain = delimiter in ",;|" and np.diff(rows.ends, prepend=0).min() > len("\r\n")  # no blank line
        return Chunk(_parse(rows.data, delimiter, width), lines, pieces(rows.data, rows.ends) if is_plain else None)
    widths = rows.widths(delimiter)
    for number in np.flatnonzero(widths > width):
        extra = rows.row(number).rsplit(delimiter.encode(), widths[number] - width)[1:]
        if any(cell.strip() not in (b"", b'""') for cell in extra):
            raise CmsmError(
                f"{name}, line {lines[number]}: {widths[number]} cells in a table of {width} columns. "
                "A cell that holds the separator needs double quotes around it."
            )
    return Chunk(_parse(b"".join(_fitted(rows, delimiter, width, widths.tolist())), delimiter, width), lines)


def _fitted(rows: Rows, delimiter: str, width: int, widths: list[int]) -> Iterator[bytes]:
    mark = delimiter.encode()
    for number, cells in enumerate(widths):
        yield rows.row(number).rstrip(b"\r\n").rsplit(mark, max(cells - width, 0))[0] + mark * (width - cells) + b"\n"


def _parse(data: bytes, delimiter: str, width: int) -> list[pa.Array]:
    if delimiter == ONE_COLUMN:  # Arrow wants a separator, so it gets one that does not occur
        delimiter = next((chr(code) for code in range(1, 128) if code not in data + b'\r\n"'), ",")
    names = list(map(str, range(width)))
    table = pyarrow.csv.read_csv(
        pa.py_buffer(data),
        pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=len(data) + 1),
        pyarrow.csv.ParseOptions(delimiter=delimiter, newlines_in_values=True, ignore_empty_lines=False),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
    )
    return [column.chunk(0) if column.num_chunks == 1 else column.combine_chunks() for column in table.columns]
