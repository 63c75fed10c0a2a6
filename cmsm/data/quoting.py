"""Where quoted cells begin and end. Arrow takes any quote at its word, and would join rows or drop one in silence."""

import re
from typing import NamedTuple

import numpy as np

from cmsm.data.numbers import is_number
from cmsm.data.streams import ends_line, line_ends
from cmsm.errors import CmsmError

ONE_COLUMN = "\n"  # a CSV file of texts alone, whose commas people seldom quote
MAX_LINES_IN_CELL = 1000
_QUOTED = re.compile(rb'"[^"]*+(?:""[^"]*+)*+"')


class StrayQuote(CmsmError):
    """The arguments are the lines above it in its block, and the fault."""


class Rows(NamedTuple):
    """The whole rows at the start of a block, quoted by the book."""

    data: bytes
    ends: np.ndarray  # the place after each row
    lines: np.ndarray  # how many lines come before each row, and then how many there are
    quotes: np.ndarray  # the places of the quotes that count
    rest: bytes  # a last row that is still open

    def widths(self, delimiter: str) -> np.ndarray:
        if delimiter == ONE_COLUMN:
            return np.ones(len(self.ends), np.int64)
        marks = np.flatnonzero(np.frombuffer(self.data, np.uint8) == ord(delimiter))
        marks = marks[np.searchsorted(self.quotes, marks) % 2 == 0]
        return np.diff(np.searchsorted(marks, self.ends), prepend=0) + 1

    def row(self, number: int | np.integer) -> bytes:
        return self.data[self.ends[number - 1] if number else 0 : self.ends[number]]


def find_rows(block: bytes, delimiter: str, width: int, final: bool, strict: bool) -> Rows:
    """A quote that begins a cell but does not end it is text, or with `strict` an error."""
    data, (quotes, breaks, inside) = np.frombuffer(block, np.uint8), _quotes_and_breaks(block)
    is_edge = np.zeros(256, bool)
    is_edge[list(f"{delimiter}\r\n".encode())] = True
    before = data[quotes - 1]  # a block ends with a line break, so that is also what stands before its start
    beside = np.append(before[::2], data[quotes[1::2] + 1])
    if not is_edge[before].any() and not (is_edge[data[quotes[before == ord(" ")] - 2]].any() and delimiter != "\t"):
        quotes, inside[:] = quotes[:0], False
    elif not ((is_edge[beside] | (beside == ord('"'))).all() and (strict or not inside.any())):
        block = _requoted(block, delimiter, width, final, strict)
        quotes, breaks, inside = _quotes_and_breaks(block)
    outside = np.flatnonzero(~inside)
    end = breaks[outside[-1]] if len(outside) else 0
    rows = Rows(block[:end], breaks[outside], np.append(0, outside + 1), quotes, block[end:])
    for number in np.flatnonzero(np.diff(rows.lines) > 1) if strict else ():
        if _are_whole_rows(rows.row(number), delimiter, width):
            fault = (
                f'a " opens a cell that runs to a " {rows.lines[number + 1] - rows.lines[number] - 1} line(s) on, but '
                'each of these lines looks like a row of its own. Put such a text in double quotes, and write each " '
                "inside it twice. If it is one text, join its lines"
            )
            raise StrayQuote(rows.lines[number], fault)
    return rows


def _quotes_and_breaks(block: bytes) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The places of the quotes and of the lines' ends, and which of those follow an odd number of quotes."""
    data = np.frombuffer(block, np.uint8)
    places = np.flatnonzero(ends_line(block) | (data == ord('"')))
    is_quote = data[places] == ord('"')
    quotes, breaks = np.flatnonzero(is_quote), np.flatnonzero(~is_quote)
    return places[quotes], places[breaks] + 1, (breaks - np.arange(len(breaks))) & 1 == 1


def _are_whole_rows(row: bytes, delimiter: str, width: int) -> bool:
    """Whether each line has all the cells, with numbers in the same columns or else no space after any separator."""
    lines = [line for line in row.decode().splitlines() if line.strip()]
    if len(lines) < 2 or any(line.count(delimiter) != width - 1 for line in lines):
        return False
    numeric, *others = {tuple(map(is_number, line.split(delimiter))) for line in lines}
    return not others and (any(numeric) or (len(lines) > 2 and f"{delimiter} ".encode() not in row))


def _requoted(block: bytes, delimiter: str, width: int, final: bool, strict: bool) -> bytes:
    """The block with quotes put around each cell whose own quotes are text."""
    edges = f"{delimiter}\r\n".encode()
    cell_end = re.compile(b"[%b]" % re.escape(edges))
    mended: list[bytes] = []
    done = 0
    while (quote := block.find(b'"', done)) >= 0:
        start = max(done, *(block.rfind(edge, done, quote) + 1 for edge in edges))
        opens = start == quote or (delimiter not in "\t\n" and not block[start:quote].strip(b" "))
        match = _QUOTED.match(block, quote) if opens else None
        if opens and not match and (strict or (not final and block.count(b"\n", quote) < MAX_LINES_IN_CELL)):
            break
        end = match.end() if match else quote
        after = _find(cell_end, block, end)
        if match and not block[end:after].strip(b" " * strict) and _is_one_cell(block, quote, end, delimiter, width):
            mended += block[done:start], match[0]
        elif opens and strict:
            escapes = ', not as \\" (R\'s write.table needs qmethod = "double")' * (b'\\"' in block[quote:after])
            fault = 'a cell begins with " but does not end with it. Put such a text in double quotes, and write each " '
            raise StrayQuote(len(line_ends(block[:quote])), f"{fault}inside it twice{escapes}")
        else:
            after = _find(cell_end, block, quote)
            mended += block[done:start], b'"', block[start:after].replace(b'"', b'""'), b'"'
        done = after
    return b"".join([*mended, block[done:]])


def _find(pattern: re.Pattern[bytes], block: bytes, start: int) -> int:
    return match.start() if (match := pattern.search(block, start)) else len(block)


def _is_one_cell(block: bytes, start: int, end: int, delimiter: str, width: int) -> bool:
    """Some programs never quote tab-separated cells, so two whole rows with a lone quote each stay two rows."""
    if delimiter != "\t" or b"\n" not in block[start:end]:
        return True
    first, last = (block.rfind(b"\n", 0, place) + 1 for place in (start, end))
    return min(block.count(b"\t", line, block.find(b"\n", line)) for line in (first, last)) < width - 1
