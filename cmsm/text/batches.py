"""Any collection of texts, as batches of the bytes that the scanner reads."""

from collections.abc import Iterable, Mapping
from importlib.util import find_spec
from typing import Any, NamedTuple

import numpy as np
lazy import pyarrow as pa

from cmsm.errors import CmsmError
from cmsm.jit import kernel
from cmsm.text.bytewise import PADDING, Bytes, Integers
from cmsm.text.normalising import normalise

MAX_TEXT_LENGTH = 10_000_000
FEW_TEXTS = 32

_BYTES_PER_BATCH = 1 << 18  # more would need fresh pages of memory, and with fewer, threads wait for the GIL
_MAX_TEXTS_PER_BATCH = 8192
_SHORT_BATCH, _LONG_TEXT = 4000, 250  # bytes
_PADDING = PADDING.decode()


class Batch(NamedTuple):
    """Texts `first` to `first + size` of a list, or of an Arrow array of strings without nulls."""

    source: Any
    first: int
    size: int

    def pack(self) -> bytes:
        return pack(self.source[self.first : self.first + self.size], self.first)


def pack(texts: Any, first: int = 0) -> bytes:
    """The normalised texts, each ended by a zero byte, and then `PADDING`. Errors number the texts from `first`."""
    raw, size = _join_list(texts, first) if type(texts) is list else _join_arrow(texts), len(texts)
    zeros = raw.count(0) if len(raw) < _SHORT_BATCH else len(raw) - np.count_nonzero(np.frombuffer(raw, np.uint8))
    if zeros != size or len(raw) > MAX_TEXT_LENGTH:
        listed = as_list(texts)
        _check(listed, first)
        raw = _join_list([text.replace("\0", " ") for text in listed], first)
    return normalise(raw)


def batches(texts: Iterable[str]) -> list[Batch]:
    """At least one batch. The last one's `first + size` is the number of texts."""
    source = _as_arrow(texts)
    if source is None:
        source = as_list(texts)
        sample = [text for text in source[:: len(source) // FEW_TEXTS + 1] if isinstance(text, str)]
        mean_length = len("".join(sample).encode(errors="replace")) / max(len(sample), 1)
    else:
        mean_length = source.nbytes / len(source)
    size = min(int(_BYTES_PER_BATCH / (mean_length + 1)) + 1, _MAX_TEXTS_PER_BATCH)
    return [Batch(source, first, min(size, len(source) - first)) for first in range(0, len(source) or 1, size)]


def as_list(texts: Iterable[str]) -> list[str]:
    """Any ordered collection of texts, including a table of one column."""
    if type(texts) is list:
        return texts
    if isinstance(texts, set | frozenset):
        raise CmsmError("Expected a list of texts, got a set, which has no order to match scores by. Use a list.")
    column: Any = _only_column(texts)
    if isinstance(texts, str | bytes | Mapping) or not isinstance(column, Iterable):
        raise CmsmError(f"Expected a list of texts, got one {type(texts).__name__}. Put a single text in a list.")
    if hasattr(column, "to_pylist"):
        return column.to_pylist()
    array: Any = column.to_numpy() if hasattr(column, "to_numpy") else column
    if not hasattr(array, "shape"):
        return list(texts)
    if array.shape[1:] not in ((), (1,)) or not hasattr(array, "tolist"):
        raise CmsmError(f"Expected one column of texts, got shape {array.shape}.")
    return array.ravel().tolist()


def _only_column(texts: Any) -> Any:
    """The column of a pandas, polars or Arrow table. Anything else is returned as it is."""
    if not (hasattr(texts, "columns") and hasattr(texts, "shape")):
        return texts
    if texts.shape[1] != 1:
        raise CmsmError(f"Expected one column of texts, got shape {texts.shape}.")
    return texts[getattr(texts, "column_names", texts.columns)[0]]


def _as_arrow(texts: Any) -> Any:
    """The texts as an Arrow array if they are many, and are held as one. Nulls are left for `_check` to name."""
    column = _only_column(texts)
    if not (hasattr(column, "__arrow_c_stream__") or hasattr(column, "__arrow_c_array__")):
        return None
    is_pandas = hasattr(column, "iloc")
    if is_pandas and getattr(column.dtype, "storage", None) != "pyarrow":
        return None
    if not hasattr(column, "__len__") or len(column) <= FEW_TEXTS or not find_spec("pyarrow"):
        return None
    array = pa.array(column.array) if is_pandas else column
    array = pa.chunked_array([array] if isinstance(array, pa.Array) else array)
    array = array.cast(pa.large_string()) if array.type == pa.string_view() else array
    return array if array.type in (pa.string(), pa.large_string()) and not array.null_count else None


def _join_list(texts: list[str], first: int) -> bytes:
    texts = [*texts, _PADDING]
    try:
        # Joining first is quicker, but for long texts: one wide character makes Python widen all the others.
        if len(texts) > FEW_TEXTS and sum(map(len, texts[:8])) > 8 * _LONG_TEXT:
            return b"\0".join(map(str.encode, texts))
        return "\0".join(texts).encode()
    except TypeError, UnicodeEncodeError:
        _check(texts, first)
        return "\0".join(texts).encode(errors="surrogatepass")


def _join_arrow(texts: Any) -> bytes:
    """Arrow's own join takes several calls, each of which waits for the GIL."""
    parts: list[Any] = []
    kind = np.int64 if str(texts.type) == "large_string" else np.int32
    for chunk in filter(len, texts.chunks):
        _, offsets, data = chunk.buffers()
        bounds = np.frombuffer(offsets, kind, chunk.offset + len(chunk) + 1)[chunk.offset :].astype(np.int64)
        parts.append(np.empty(bounds[-1] - bounds[0] + len(chunk), np.uint8))
        spelling = np.frombuffer(memoryview(data or b"").toreadonly(), np.uint8)  # one type, so compiled once
        _end_each.sized(len(parts[-1]) * 1.3e-6)(spelling, bounds, parts[-1])
    return b"".join([*parts, PADDING])


@kernel
def _end_each(data: Bytes, bounds: Integers, joined: Bytes) -> None:
    for row in range(len(bounds) - 1):
        start, length = bounds[row], bounds[row + 1] - bounds[row]
        at = start - bounds[0] + row
        for step in range(length):
            joined[np.uint64(at + step)] = data[np.uint64(start + step)]
        joined[at + length] = 0


def _check(texts: list[Any], first: int) -> None:
    for place, text in enumerate(texts, first):
        if not isinstance(text, str):
            raise CmsmError(f"Item {place} must be text, got {text!r:.80}.") from None
        if len(text) > MAX_TEXT_LENGTH:
            raise CmsmError(f"Item {place} has {len(text):,} characters; the limit is {MAX_TEXT_LENGTH:,}.") from None
