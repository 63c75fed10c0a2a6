"""Copying a table to a file or to standard output, with what is computed from its texts in added columns."""

import gzip
import os
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import chain
from queue import Queue
from threading import Event
from typing import IO, Any

import pyarrow as pa

from cmsm.console import progress_bar
from cmsm.data.chunks import Chunk, strings
from cmsm.data.numbers import is_number
from cmsm.data.streams import suffix_of
from cmsm.data.tables import FORMATS, Table
from cmsm.data.writers import WRITERS, Output
from cmsm.errors import CmsmError
from cmsm.files import replacing
from cmsm.jit import thread_count

_PRINTED_AS = {"lines": "tsv", "parquet": "csv", "xlsx": "csv"}
_MAX_THREADS = 8  # one thread reads and one writes, and they keep no more than these busy


def extend_table(
    table: Table,
    text_column: int,
    compute: Callable[[pa.Array], dict[str, pa.Array]],
    out: str | None = None,
    as_json: bool = False,
    verbatim: bool = False,
) -> int:
    """Write every row in order, blank ones included, and return their number. Only a few chunks are in memory."""
    format = _output_format(table, out, as_json)
    names = _column_names(table, text_column, unique=format not in ("csv", "tsv", "xlsx"))
    added = list(compute(strings([])))
    while {name.casefold() for name in names} & {name.casefold() for name in added}:
        added = [f"cmsm_{name}" for name in added]
    delimiter = "\t" if format == "tsv" else table.delimiter if table.format == "csv" else ","
    mark = "," if delimiter == ";" and any("," in cell and is_number(cell) for cell in chain(*table.sample)) else "."
    output = Output(names, added, table.format, table.schema, delimiter, mark, bool(table.header or out), verbatim)
    writer, rows = WRITERS[format], 0

    def render(chunk: Chunk) -> Any:
        results = compute(table.text(text_column, chunk))
        return writer.render(output, chunk, dict(zip(added, results.values(), strict=True)))

    def chunks(bar: Any) -> Iterator[Chunk]:
        nonlocal rows
        for chunk in table.chunks(keep_blank=True):
            for key, line in (chunk.late_keys or {}).items():
                if key in added or not format.startswith("json"):
                    raise CmsmError(
                        f"{table.name}, line {line}: the key {key!r} comes too late to get a column of its own. "
                        "Add it to the first row."
                    )
            yield chunk
            rows += len(chunk)
            if bar is not None:
                bar.update(len(chunk))
        if not rows and format == "parquet":  # which needs its columns' types all the same
            yield Chunk(
                [pa.array([], field.type) for field in table.schema or ()] or [strings([])] * len(names), range(0)
            )

    with _destination(out) as stream, ExitStack() as stack:
        shows_progress = sys.stderr.isatty() and (out or not sys.stdout.isatty())
        bar = stack.enter_context(progress_bar("Scoring", unit=" rows")) if shows_progress else None
        if as_json and not out:
            stream.write(b'{"results": ')
        _pipeline(chunks(bar), render, partial(writer.write, stream, output), writer.spare_chunks)
        if as_json and not out:
            stream.write(f', "rows": {rows}}}\n'.encode())
        stream.flush()
    return rows


def _pipeline(chunks: Iterator[Chunk], render: Callable[[Chunk], Any], write: Callable[..., None], spare: int) -> None:
    """This thread reads, several render, and one writes each chunk as soon as it and those before it are ready."""
    threads = min(thread_count(), _MAX_THREADS)
    waiting: Queue[Future[Any] | None] = Queue(threads + spare)
    stopped = Event()

    def consume() -> None:
        arriving = iter(waiting.get, None)
        try:
            write(future.result() for future in arriving if future)
        finally:
            stopped.set()
            for _ in arriving:  # after a failure, never leave the other thread waiting for room
                pass

    with ThreadPoolExecutor(1) as writer, ThreadPoolExecutor(threads) as renderers:
        writing = writer.submit(consume)
        try:
            for chunk in chunks:
                if stopped.is_set():
                    break
                waiting.put(renderers.submit(render, chunk))
        finally:
            waiting.put(None)
    writing.result()


def _output_format(table: Table, out: str | None, as_json: bool) -> str:
    if (as_json and not out) or (out and suffix_of(out) == ".json"):
        return "json"
    printed = _PRINTED_AS.get(table.format, table.format)
    if not out or suffix_of(out) in ("", ".txt", ".out"):
        return printed
    format = FORMATS.get(suffix_of(out))
    if not format or suffix_of(out) == ".xlsm" or (format in ("parquet", "xlsx") and out.lower().endswith(".gz")):
        raise CmsmError(f"Cannot write {out}: end its name with .csv, .tsv, .jsonl, .json, .parquet or .xlsx.")
    return format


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
    with ExitStack() as stack:
        is_device_or_pipe = os.path.exists(out) and not os.path.isfile(out)
        stream: Any = stack.enter_context(open(out if is_device_or_pipe else stack.enter_context(replacing(out)), "wb"))
        if out.lower().endswith(".gz"):
            stream = stack.enter_context(gzip.GzipFile("", "wb", compresslevel=1, fileobj=stream))
        yield stream
