"""Files, plain or gzipped, as blocks of whole lines; and the limits on what is read."""

import codecs
import gzip
import os
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any
lazy import fcntl

import numpy as np

from cmsm.errors import CmsmError
from cmsm.memory import free_bytes
from cmsm.text.batches import MAX_TEXT_LENGTH

MAX_UNPACKED_BYTES = 2_000_000_000
MAX_ROWS = 20_000_000
BLOCK_BYTES = 1 << 20  # of the first block
ROWS_PER_BLOCK = 32_768  # fewer are slower to parse, and more take more memory to score
STANDARD_INPUT = "-"
_WORKING_BYTES = 250_000_000  # for the blocks under way, and the threads that parse them
_SIGNATURES = {
    b"PAR1\x15": ("a Parquet file", "End its name with .parquet"),
    b"PK\x03\x04": ("an xlsx workbook or a zip archive", "End a workbook's name with .xlsx; unpack an archive"),
    b"\x1f\x8b": ("a gzip file", "Add .gz to its name"),
    b"\xd0\xcf\x11\xe0": ("an old xls workbook", "Save it as xlsx or CSV"),
}

AnyPath = str | os.PathLike[str]


class NotText(CmsmError):
    """The bytes are not text in the encoding that was asked for."""


def suffix_of(path: AnyPath) -> str:
    """The ending that tells the format: `.csv` for `Reviews.CSV.gz`."""
    return os.path.splitext(os.fspath(path).lower().removesuffix(".gz"))[1]


def check_unpacked_size(name: str, size: int) -> None:
    if size > MAX_UNPACKED_BYTES:
        raise CmsmError(f"{name} is over the limit of {MAX_UNPACKED_BYTES:,} bytes after unpacking.")


def check_room(size: int, held: int = 0) -> None:
    """Refuse a table while some memory is left, since Arrow aborts the process when it finds none."""
    if size > BLOCK_BYTES and free_bytes() < size - held + min(size, _WORKING_BYTES):
        raise MemoryError


def check_file_size(path: AnyPath) -> None:
    """Refuse a file that is over the limit, or beyond the free memory, before any of it is held."""
    name = os.fspath(path)
    if os.path.isfile(name):
        with reading(name):
            size = os.path.getsize(name)
            size = _unpacked_size(name, size) if name.lower().endswith(".gz") else size
            check_unpacked_size(name, size)
            check_room(size)


def _unpacked_size(path: str, packed: int) -> int:
    """A gzip file ends with its last member's size, modulo 4 GiB. Unless that is usual for text, unpack and count."""
    with open(path, "rb") as stream:
        stream.seek(max(packed - 4, 0))
        declared = int.from_bytes(stream.read(), "little")
    if packed <= declared <= min(20 * packed, MAX_UNPACKED_BYTES):
        return declared
    with open_bytes(path) as unpacked:
        return unpacked.seek(MAX_UNPACKED_BYTES + 1)


@contextmanager
def reading(name: str) -> Iterator[None]:
    """Turn a failure to read into a message that names the file."""
    try:
        yield
    except (OSError, EOFError, zlib.error) as error:
        raise CmsmError(f"Cannot read {name}: {getattr(error, 'strerror', None) or error}.") from error
    except MemoryError:
        raise CmsmError(f"{name} is too big for the memory that is free.") from None


@contextmanager
def open_bytes(path: AnyPath) -> Iterator[Any]:
    if path == STANDARD_INPUT:
        _widen_pipe(sys.stdin)
        yield sys.stdin.buffer
        return
    with reading(os.fspath(path)):
        stream = gzip.open(path) if os.fspath(path).lower().endswith(".gz") else open(path, "rb")  # noqa: SIM115
    with stream:
        yield stream


def _widen_pipe(stream: Any) -> None:
    """Linux's pipes hold 64 KiB unless asked, too little work at a time to share between threads."""
    if sys.platform == "linux":
        with suppress(OSError):  # not a pipe
            fcntl.fcntl(stream.fileno(), fcntl.F_SETPIPE_SZ, BLOCK_BYTES)


def line_blocks(stream: Any, name: str, encoding: str = "utf-8", eager: bool = False) -> Iterator[bytes]:
    """Runs of whole lines in UTF-8. `eager` hands on what a pipe has, without waiting for more."""
    decoder, is_utf8 = _decoder(encoding), codecs.lookup(encoding).name == "utf-8"
    line, unfinished, started, size = 1, b"", False, BLOCK_BYTES
    while True:
        with reading(name):
            # What ends with a line is not copied again below.
            raw = stream.read1(size) if eager else stream.read(size) + stream.readline(size)
        if not started:
            _check_signature(name, raw)
        try:
            text = "" if is_utf8 and raw.isascii() and not decoder.getstate()[0] else decoder.decode(raw, not raw)
            data = unfinished + (raw if is_utf8 else text.encode())
        except UnicodeError as error:
            if isinstance(error, UnicodeDecodeError):
                line += error.object[: error.start].decode(encoding, "replace").count("\n")
            raise _not_text(name, line, encoding) from None
        if not started:
            data, started = data.removeprefix(codecs.BOM_UTF8), True
            if b"\0" in data[:2]:
                raise _not_text(name, line, encoding)
        end = (data.rfind(b"\n") + 1 or data.rfind(b"\r", 0, -1) + 1) if raw else len(data)
        if len(data) > MAX_TEXT_LENGTH and is_too_long(data.partition(b"\n")[0].partition(b"\r")[0]):
            raise too_long(name, line)
        block, unfinished = data[:end], data[end:]
        if block:
            lines = int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n"))) or block.count(b"\r") or 1
            line, size = line + lines, min(ROWS_PER_BLOCK * len(block) // lines, 4 * BLOCK_BYTES)
            yield block if block.endswith((b"\n", b"\r")) else block + b"\n"
        if not raw:
            return


def line_ends(block: bytes) -> np.ndarray:
    return np.flatnonzero(ends_line(block)) + 1


def ends_line(block: bytes) -> np.ndarray:
    """For each byte, whether it is an LF or a lone CR."""
    data = np.frombuffer(block, np.uint8)
    ends = data == ord("\n")
    if b"\r" in block:
        ends |= (data == ord("\r")) > np.append(ends[1:], False)
    return ends


def is_too_long(row: bytes) -> bool:
    return len(row) > MAX_TEXT_LENGTH and len(row.decode(errors="ignore")) > MAX_TEXT_LENGTH


def _check_signature(name: str, start: bytes) -> None:
    for signature, (kind, remedy) in _SIGNATURES.items():
        if start.startswith(signature):
            raise CmsmError(f"{name} is not a text file, but {kind}. {remedy}.")


def too_long(name: str, line: int) -> CmsmError:
    return CmsmError(f"{name}, line {line}: a row is over the limit of {MAX_TEXT_LENGTH:,} characters.")


def _decoder(encoding: str) -> codecs.IncrementalDecoder:
    try:
        "".encode(encoding)  # also refuses codecs that are not for text, such as zip
        return codecs.getincrementaldecoder(encoding)()
    except LookupError, ValueError:
        raise CmsmError(f"Unknown encoding {encoding!r}. Common ones are utf-8, cp1252 and utf-16.") from None


def _not_text(name: str, line: int, encoding: str) -> CmsmError:
    return NotText(
        f"{name}, line {line}: this is not {encoding} text. "
        "Give the file's encoding with --encoding (such as cp1252 or utf-16), or save it as UTF-8."
    )
