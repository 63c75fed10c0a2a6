"""CSV, TSV and plain lines."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from itertools import accumulate, chain, repeat

from cmsm.data.chunks import Chunk, Source, check_width, chunk_of_rows
from cmsm.data.layout import SAMPLE_ROWS, TEXT_NAMES, find_layout, name_key
from cmsm.data.numbers import is_number
from cmsm.data.streams import split_lines
from cmsm.errors import CmsmError
from cmsm.text.folding import MAX_TEXT_LENGTH

DELIMITERS = "\t;,|"
ONE_COLUMN = "\n"  # a CSV file of texts alone, whose commas people seldom quote
MAX_LINES_IN_CELL = 1000
_QUOTED = r'"([^"]*+(?:""[^"]*+)*+)"'
_TAB_CELL = re.compile(rf"{_QUOTED}(?=[\t\n])|[^\t\n]*")
_WHOLE_LINE = re.compile(rf"{_QUOTED}(?=\n)|[^\n]*")
_SEPARATOR_HINT = re.compile(r"sep=(.)\n")

# The rows of a block, the number of lines that each took, and the text of a last row that is still open.
Parsed = tuple[list[list[str]], Sequence[int], str]


def read_lines(blocks: Iterator[str]) -> Source:
    """One text a line, whatever the line holds."""

    def chunks() -> Iterator[Chunk]:
        line = 1
        for texts in map(split_lines, blocks):
            yield Chunk([texts], range(line, line + len(texts)))
            line += len(texts)

    return Source("lines", None, 1, chunks(), "\t")


def read_delimited(name: str, blocks: Iterator[str], format: str, expected: Collection[str]) -> Source:
    first, line = next(blocks, ""), 1
    if hint := _SEPARATOR_HINT.match(first):
        delimiter, first, line = hint[1], first[hint.end() :], 2
    else:
        delimiter = _find_delimiter(_sample(first), format, expected)
    rows, spans = _sample_rows(_sample(first), delimiter)
    check_width(name, max(map(len, rows), default=0))
    layout = find_layout(name, rows, expected)
    skipped = sum(spans[: layout.first_row])
    body = chain([first.split("\n", skipped)[-1]], blocks)
    chunks = _chunks(name, body, delimiter, layout.width, line + skipped)
    written_with = "," if delimiter == ONE_COLUMN else delimiter
    return Source("tsv" if delimiter == "\t" else "csv", layout.header, layout.width, chunks, written_with)


def has_tab_columns(block: str) -> bool:
    """Whether all of the first lines, and at least two, have the same number of inner tabs."""
    counts = [line.strip().count("\t") for line in split_lines(_sample(block)) if line.strip()]
    return len(counts) > 1 and min(counts) == max(counts) > 0


def _sample(block: str) -> str:
    return block[: len(block) - len(block.split("\n", 5 * SAMPLE_ROWS)[-1])]


def _sample_rows(sample: str, delimiter: str) -> tuple[list[list[str]], Sequence[int]]:
    """A lenient reading of the first rows: faults are reported once the layout is known."""
    if delimiter in ("\t", ONE_COLUMN):
        widths = Counter(line.count(delimiter) + 1 for line in split_lines(sample) if delimiter in line)
        return _parse_tabs(sample, delimiter, max(widths, key=widths.__getitem__, default=1), final=True)[:2]
    rows = list(_csv_reader(sample, delimiter, strict=False))
    return rows, _spans(rows)


def _find_delimiter(sample: str, format: str, expected: Collection[str]) -> str:
    """The separator that gives most rows the same number of cells."""
    no_separator = "\t" if format == "tsv" else ONE_COLUMN
    first_line = sample.lstrip().partition("\n")[0]
    if not set(first_line) & set(DELIMITERS) and name_key(first_line) in (*TEXT_NAMES, *map(name_key, expected)):
        return no_separator

    def merit(delimiter: str) -> tuple[float, bool]:
        if delimiter not in sample:
            return 0, False
        rows = [row for row in _sample_rows(sample, delimiter)[0][:SAMPLE_ROWS] if any(map(str.strip, row))]
        widths = Counter(len(row) for row in rows if len(row) > 1)
        agreeing = max(widths.values(), default=0) / max(len(rows), 1)
        has_numbers = 2 * sum(any(map(is_number, row)) for row in rows if len(row) > 1) > widths.total()
        named = any(len(row) > 1 and name_key(cell) in TEXT_NAMES for row in rows[:1] for cell in row)
        # Commas in a list of sentences are no columns: without numbers or names, nearly every row must agree.
        plausible = named or agreeing > (0.4 if delimiter == "\t" or (has_numbers and widths.total() > 1) else 0.9)
        return (agreeing + named, has_numbers) if plausible else (0, False)

    merits = {delimiter: merit(delimiter) for delimiter in DELIMITERS}
    if format == "tsv" and merits["\t"][0]:
        return "\t"
    best = max(merits, key=merits.__getitem__)
    return best if merits[best][0] and (format != "tsv" or merits[best][1]) else no_separator


def _chunks(name: str, blocks: Iterator[str], delimiter: str, width: int, line: int) -> Iterator[Chunk]:
    open_row = ""
    for block in chain(blocks, [None]):
        text = open_row + (block or "")
        if not text:
            continue
        if columns := _split_plain(text, delimiter, width):
            yield Chunk(columns, range(line, line + len(columns[0])))
            line += len(columns[0])
            continue
        if delimiter in ("\t", ONE_COLUMN):
            rows, spans, open_row = _parse_tabs(text, delimiter, width, final=block is None)
        else:
            rows, spans, open_row = _parse_csv(name, text, delimiter, line)
        *lines, line = accumulate(spans, initial=line)
        if open_row and (block is None or len(open_row) > MAX_TEXT_LENGTH):
            raise CmsmError(
                f'{name}, line {line}: a " opens a cell, and none closes it within {MAX_TEXT_LENGTH:,} characters.'
            )
        if rows:
            yield chunk_of_rows(name, rows, lines, width)


def _split_plain(text: str, delimiter: str, width: int) -> list[list[str]] | None:
    """The columns of a block with no quoted cell and no ragged row, several times faster than parsing it."""
    if '"' in text and (delimiter not in ("\t", ONE_COLUMN) or re.search('(?<![^\t\n])"', text)):
        return None
    if delimiter in ",;|" and (delimiter + " " in text or "\n " in text or text[0] == " "):
        return None
    if set(map(str.count, split_lines(text), repeat(delimiter))) != {width - 1}:
        return None
    cells = text[:-1].replace("\n", delimiter).split(delimiter)
    return [cells[column::width] for column in range(width)]


def _csv_reader(text: str, delimiter: str, strict: bool) -> Iterator[list[str]]:
    csv.field_size_limit(max(csv.field_size_limit(), 3 * MAX_TEXT_LENGTH))
    return csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=strict)


def _spans(rows: list[list[str]]) -> list[int]:
    return [1 + "".join(row).count("\n") for row in rows]


def _parse_csv(name: str, text: str, delimiter: str, line: int) -> Parsed:
    rows: list[list[str]] = []
    try:
        rows.extend(_csv_reader(text, delimiter, strict=True))
    except csv.Error as error:
        spans = _spans(rows)
        if "unexpected end of data" in str(error):
            return rows, spans, text.split("\n", sum(spans))[-1]
        raise CmsmError(
            f'{name}, line {line + sum(spans)}: a cell begins with " but does not end with it. '
            'Put such a text in double quotes, and write each " inside it twice.'
        ) from None
    return rows, [1] * len(rows) if len(rows) == text.count("\n") else _spans(rows), ""


def _parse_tabs(text: str, delimiter: str, width: int, final: bool) -> Parsed:
    """Some programs quote tab-separated cells and some never do, so a quote counts only where it clearly is one."""
    lines = split_lines(text)
    rows: list[list[str]] = []
    spans: list[int] = []
    at = 0
    while at < len(lines):
        line, span = lines[at], 1
        row = _tab_cells(line + "\n", delimiter) if '"' in line else line.split(delimiter)
        if line.count('"') % 2 and (line[0] == '"' or '\t"' in line):
            ahead = range(at + 1, min(at + MAX_LINES_IN_CELL, len(lines)))
            end = next((index for index in ahead if lines[index].count('"') % 2), None)
            if end is None and not final and ahead.stop == len(lines):
                rest = "\n".join(lines[at:]) + "\n"
                if len(rest) <= MAX_TEXT_LENGTH:
                    return rows, spans, rest
            # Two whole rows that each have a lone quote are not the ends of one cell.
            if end and (delimiter == ONE_COLUMN or min(line.count("\t"), lines[end].count("\t")) < width - 1):
                joined = _tab_cells("\n".join(lines[at : end + 1]) + "\n", delimiter)
                if len(joined) == width and _spans([joined]) == [end + 1 - at]:
                    row, span = joined, end + 1 - at
        rows.append(row)
        spans.append(span)
        at += span
    return rows, spans, ""


def _tab_cells(text: str, delimiter: str) -> list[str]:
    pattern, cells, at = _TAB_CELL if delimiter == "\t" else _WHOLE_LINE, [], 0
    while match := pattern.match(text, at):
        cells.append(match[0] if match[1] is None else match[1].replace('""', '"'))
        if text[match.end()] == "\n":
            break
        at = match.end() + 1
    return cells
