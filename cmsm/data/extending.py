"""Copying a table to a file or to standard output, with numbers computed from its texts in added columns."""

import os
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import chain
from queue import Queue
from threading import Event
from typing import IO, Any

import numpy as np

from cmsm.console import progress_bar
from cmsm.data import writers
from cmsm.data.numbers import is_number
from cmsm.data.streams import suffix_of
from cmsm.data.tables import FORMATS, Table
from cmsm.errors import CmsmError
from cmsm.files import replacing

_WRITERS = {
    "csv": writers.write_delimited,
    "tsv": writers.write_delimited,
    "jsonl": writers.write_json_lines,
    "json": writers.write_json_array,
    "parquet": writers.write_parquet,
    "xlsx": writers.write_xlsx,
}
_PRINTED_AS = {"lines": "tsv", "parquet": "csv", "xlsx": "csv"}


def extend_table(
    table: Table,
    text_column: int,
    added: Sequence[str],
    compute: Callable[[list[str]], Sequence[np.ndarray]],
    out: str | None = None,
    as_json: bool = False,
    verbatim: bool = False,
) -> int:
    """Write every row in order, blank ones included, and return their number. Only a few chunks are in memory."""
    format = _output_format(table, out, as_json)
    names = _column_names(table, text_column, unique=format not in ("csv", "tsv", "xlsx"))
    while {name.casefold() for name in names} & set(added):
        added = [f"cmsm_{name}" for name in added]
    delimiter = "\t" if format == "tsv" else table.delimiter if table.format == "csv" else ","
    decimal_commas = delimiter == ";" and any("," in cell and is_number(cell) for cell in chain(*table.sample))
    with_header = bool(table.header or out)
    output = writers.Output(names, list(added), delimiter, "," if decimal_commas else ".", with_header, verbatim)
    rows = 0

    def batches(bar: Any) -> writers.Batches:
        nonlocal rows
        for chunk in table.chunks(keep_blank=True):
            if chunk.json_lines is not None:
                late = set(chain.from_iterable(chunk.original)).difference(names)
                if lost := (late.intersection(added) if format.startswith("json") else late):
                    line = next(at for at, row in zip(chunk.lines, chunk.original, strict=True) if min(lost) in row)
                    raise CmsmError(
                        f"{table.name}, line {line}: the key {min(lost)!r} comes too late to get a column of its own. "
                        "Add it to the first row."
                    )
            yield chunk, compute(chunk.columns[text_column])
            rows += len(chunk)
            if bar is not None:
                bar.update(len(chunk))

    with _destination(out) as stream, ExitStack() as stack:
        shows_progress = sys.stderr.isatty() and (out or not sys.stdout.isatty())
        bar = stack.enter_context(progress_bar("Scoring", unit=" rows")) if shows_progress else None
        if as_json and not out:
            stream.write(b'{"results": ')
        _write_alongside(partial(_WRITERS[format], stream, output), batches(bar))
        if as_json and not out:
            stream.write(f', "rows": {rows}}}\n'.encode())
        stream.flush()
    return rows


def _write_alongside(write: Callable[[writers.Batches], None], batches: writers.Batches) -> None:
    """Formatting holds the GIL and scoring mostly does not, so one chunk is written while the next is scored."""
    waiting: Queue[Any] = Queue(1)
    stopped = Event()

    def consume() -> None:
        arriving = iter(waiting.get, None)
        try:
            write(arriving)
        finally:
            stopped.set()
            for _ in arriving:  # after a failure, never leave the other thread waiting for room
                pass

    with ThreadPoolExecutor(1) as thread:
        writing = thread.submit(consume)
        try:
            for batch in batches:
                if stopped.is_set():
                    break
                waiting.put(batch)
        finally:
            waiting.put(None)
    writing.result()


def _output_format(table: Table, out: str | None, as_json: bool) -> str:
    if (as_json and not out) or (out and suffix_of(out) == ".json"):
        return "json"
    printed = _PRINTED_AS.get(table.format, table.format)
    if not out or suffix_of(out) in ("", ".txt", ".out"):
        return printed
    if suffix_of(out) not in FORMATS or out.lower().endswith((".xlsm", ".xlsm.gz", ".xlsx.gz", ".parquet.gz")):
        raise CmsmError(f"Cannot write {out}: end its name with .csv, .tsv, .jsonl, .json, .parquet or .xlsx.")
    return FORMATS[suffix_of(out)]


def _column_names(table: Table, text_column: int, unique: bool) -> list[str]:
    if not table.header:
        return ["text" if at == text_column else f"column_{at + 1}" for at in range(table.width)]
    names: list[str] = []
    for at, name in enumerate(table.header):
        while unique and name in names:
            name = f"{name}_{at + 1}"
        names.append(name)
    return names


@contextmanager
def _destination(out: str | None) -> Iterator[IO[bytes]]:
    """A file appears only once it is complete."""
    if not out:
        yield sys.stdout.buffer
        return
    import gzip

    with ExitStack() as stack:
        is_device_or_pipe = os.path.exists(out) and not os.path.isfile(out)
        stream: Any = stack.enter_context(open(out if is_device_or_pipe else stack.enter_context(replacing(out)), "wb"))
        if out.lower().endswith(".gz"):
            stream = stack.enter_context(gzip.GzipFile("", "wb", compresslevel=1, fileobj=stream))
        yield stream
