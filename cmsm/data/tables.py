"""One streaming reader for users' tables: CSV, TSV, plain lines, JSON lines, Parquet and xlsx."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from itertools import chain

import numpy as np

from cmsm.console import say
from cmsm.data import streams
from cmsm.data.chunks import Chunk, Source
from cmsm.data.delimited import has_tab_columns, read_delimited, read_lines
from cmsm.data.layout import (
    RARER_SCORE_NAMES,
    SAMPLE_ROWS,
    SCORE_NAMES,
    TEXT_NAMES,
    holds_words,
    is_identifier,
    is_numeric,
    name_key,
)
from cmsm.data.numbers import NumberColumn
from cmsm.data.streams import STANDARD_INPUT, AnyPath
from cmsm.data.typed_formats import read_json, read_parquet, read_xlsx
from cmsm.errors import CmsmError

FORMATS = {
    **{".csv": "csv", ".tsv": "tsv", ".tab": "tsv", ".jsonl": "jsonl", ".ndjson": "jsonl", ".json": "jsonl"},
    **{".parquet": "parquet", ".pq": "parquet", ".xlsx": "xlsx", ".xlsm": "xlsx"},
}
_POS_PATTERN = re.compile(r"[^\s\da-z](\+[^\s\da-z])*")
_FOREIGN = (".xls", ".ods", ".numbers", ".zip", ".bz2", ".xz", ".zst", ".7z", ".pdf", ".docx", ".cmsm")


class Table:
    """An open table. `header` is None if it has no column names; `chunks` can be gone through once."""

    def __init__(self, name: str, source: Source, whole: bool) -> None:
        self.name, self.format, self.delimiter = name, source.format, source.delimiter
        self.header, self.width = source.header, source.width
        self._chunks = self._within_limits(source.chunks) if whole else source.chunks
        self._number_columns: dict[int, NumberColumn] = defaultdict(NumberColumn)

    def chunks(self, keep_blank: bool = False) -> Iterator[Chunk]:
        for chunk in self._chunks:
            if len(chunk := chunk if keep_blank else chunk.without_blank_rows()):
                yield chunk

    @cached_property
    def sample(self) -> list[list[str]]:
        """The first cells of each column. Looking at them uses up no rows."""
        seen, filled = [], None
        for chunk in self._chunks:
            seen.append(chunk)
            if len(filled := chunk.without_blank_rows()) or len(seen) > 2:
                break
        self._chunks = chain(seen, self._chunks)
        return [column[:SAMPLE_ROWS] for column in filled.columns] if filled else [[] for _ in range(self.width)]

    @cached_property
    def has_scl_opp_columns(self) -> bool:
        """Term, score, parts of speech such as R+A, and frequency, with no header."""
        if self.header or self.width < 4:
            return False
        _, scores, patterns, frequencies = self.sample[:4]
        return is_numeric(scores) and is_numeric(frequencies) and all(map(_POS_PATTERN.fullmatch, patterns))

    def numbers(self, chunk: Chunk, column: int) -> np.ndarray:
        """The column as finite numbers, or an error that names the line."""
        return self._number_columns[column].read(
            chunk.columns[column], lambda row: f"{self.name}, line {chunk.lines[row]}: column {self.label(column)}"
        )

    def label(self, column: int) -> str:
        return repr(self.header[column]) if self.header and self.header[column] else str(column + 1)

    def named(self, *names: str) -> list[int]:
        """The columns with any of these names, ignoring case, spaces and punctuation."""
        keys = set(map(name_key, names)) - {""}
        return [column for column, name in enumerate(self.header or ()) if name_key(name) in keys]

    def column(self, chosen: str, option: str) -> int:
        """The column that a user chose with `option`, by name or by number from 1."""
        found = [column for column, name in enumerate(self.header or ()) if name == chosen] or self.named(chosen)
        if not found and chosen.isdecimal() and len(chosen) < 9 and 1 <= int(chosen) <= self.width:
            found = [int(chosen) - 1]
        if len(found) != 1:
            fault = "several columns named" if found else "no column"
            raise CmsmError(f"{self.name} has {fault} {chosen!r} ({option}). {self._listing()}")
        return found[0]

    def text_column(self, chosen: str | None = None, besides: int = -1) -> int:
        """The chosen column, else the one with a familiar name, else the only one that holds words."""
        if chosen is not None:
            return self.column(chosen, "--text-column")
        if (self.width == 1 and besides < 0) or self.has_scl_opp_columns:
            return 0
        found = [column for column in self.named("text") if column != besides]
        if len(found) != 1:
            # A column named sentence or comments may only number or count them.
            found = [at for at in found or self.named(*TEXT_NAMES) if at != besides and holds_words(self.sample[at])]
        return self._only(found, "texts", "--text-column", numeric=False, besides=besides)

    def score_column(
        self, chosen: str | None = None, names: Sequence[str] = SCORE_NAMES, option: str = "--score-column"
    ) -> int:
        """The chosen column, else the one with a familiar name, else the only one that holds numbers."""
        if chosen is not None:
            return self.column(chosen, option)
        found = self.named(*names) or self.named(*RARER_SCORE_NAMES)
        found = [column for column in found if is_numeric(self.sample[column])] or found
        return self._only(found, "scores", option, numeric=True)

    def _only(self, named: list[int], role: str, option: str, numeric: bool, besides: int = -1) -> int:
        if len(named) == 1:
            return named[0]
        others = {besides, *self.named("split"), *(self.named(*TEXT_NAMES) if numeric else ())}
        filled = [column for column, cells in enumerate(self.sample) if any(map(str.strip, cells))]
        if not filled:
            raise CmsmError(f"{self.name} has no rows.")
        others.update(at for at in filled if is_identifier(self.header[at] if self.header else "", self.sample[at]))
        if self.header and not self.header[0]:
            others.add(0)  # the row numbers that pandas and R write
        fits = is_numeric if numeric else holds_words
        found = named or [at for at in filled if at not in others and fits(self.sample[at])]
        if len(found) != 1:
            fault = f"more than one column could hold the {role}" if found else f"found no column of {role}"
            raise CmsmError(f"{self.name}: {fault}. Choose one with {option}. {self._listing()}")
        if self.header and len(filled) > 2:
            say(f"{self.name}: taking the {role} from column {self.label(found[0])}; {option} chooses another.")
        return found[0]

    def _listing(self) -> str:
        def describe(column: int) -> str:
            if self.header and self.header[column]:
                return f"{column + 1} {self.header[column][:40]!r}"
            return f"{column + 1} (begins {next(iter(self.sample[column]), '')[:30]!r})"

        return f"Its columns: {', '.join(map(describe, range(min(self.width, 50))))}."

    def _within_limits(self, chunks: Iterator[Chunk]) -> Iterator[Chunk]:
        rows = size = 0
        for chunk in chunks:
            if (rows := rows + len(chunk)) > streams.MAX_ROWS:
                raise CmsmError(f"{self.name} is over the limit of {streams.MAX_ROWS:,} rows.")
            size += sum(sum(map(len, column)) for column in chunk.columns)
            streams.check_unpacked_size(self.name, size)  # what a packed file declares can be far too little
            yield chunk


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
    name, suffix = streams.display_name(path), streams.suffix_of(path)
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
            blocks = streams.text_blocks(stream, name, encoding, eager)
            first = next(blocks, "")
            blocks = chain([first], blocks)
            if format == "jsonl" or (not format and first.lstrip().startswith('{"')):
                source = read_json(name, blocks)
            elif format == "lines" or (lines and not format and (eager or not has_tab_columns(first))):
                source = read_lines(blocks)
            else:
                source = read_delimited(name, blocks, format or ("tsv" if lines else "csv"), names)
        yield Table(name, source, whole)


def table_of_texts(texts: list[str]) -> Table:
    return Table("the texts", Source("lines", None, 1, iter([Chunk([texts], range(1, len(texts) + 1))])), whole=False)


def read_texts(path: AnyPath, encoding: str = "utf-8", text_column: str | None = None) -> list[str]:
    """The texts of a table, or the lines of a plain file, without the blank ones."""
    with (
        open_table(path, encoding, expected=[text_column], lines=text_column is None, whole=True) as table,
        streams.reading(os.fspath(path)),
    ):
        column = table.text_column(text_column)
        return [text for chunk in table.chunks() for text in map(str.strip, chunk.columns[column]) if text]
