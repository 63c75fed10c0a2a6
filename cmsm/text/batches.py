"""Any collection of texts, as batches of the bytes that the scanner reads."""

from collections.abc import Iterable, Mapping
from importlib.util import find_spec
from typing import Any, NamedTuple

import numpy as np

from cmsm.errors import CmsmError
from cmsm.text.bytewise import PADDING
from cmsm.text.normalising import normalise

MAX_TEXT_LENGTH = 10_000_000

_BYTES_PER_BATCH = 1 << 17  # so that a batch's tokens are still in the processor's cache when they are used
_MAX_TEXTS_PER_BATCH = 8192
_FEW_TEXTS, _FEW_IF_LONG = 32, 512
_PADDING = PADDING.decode()


class Batch(NamedTuple):
    """Texts `first` to `first + size` of a list, or of an Arrow array of strings without nulls."""

    source: Any
    first: int
    size: int

    def pack(self) -> bytes:
        """The normalised texts, each ended by a zero byte, and then `PADDING`. Any thread may call it."""
        source, first, size = self
        texts = source[first : first + size]
        raw = _join_list(texts, first) if type(texts) is list else _join_arrow(texts)
        zeros = raw.count(0) if size < _FEW_TEXTS else len(raw) - np.count_nonzero(np.frombuffer(raw, np.uint8))
        if zeros != size or len(raw) > MAX_TEXT_LENGTH:
            listed = source[first : first + size] if type(source) is list else texts.to_pylist()
            _check(listed, first)
            raw = _join_list([text.replace("\0", " ") for text in listed], first)
        return normalise(raw)


def batches(texts: Iterable[str]) -> list[Batch]:
    """At least one batch. The last one's `first + size` is the number of texts."""
    if type(texts) is list and len(texts) <= _FEW_TEXTS:
        return [Batch(texts, 0, len(texts))]
    source = _as_arrow(texts)
    if source is None:
        source = as_list(texts)
        sample = [len(text) for text in source[:: len(source) // _FEW_TEXTS + 1] if isinstance(text, str)]
        mean_length = sum(sample) / max(len(sample), 1)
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
    if not hasattr(column, "__len__") or len(column) <= _FEW_TEXTS or not find_spec("pyarrow"):
        return None
    import pyarrow as pa

    array = pa.array(column.array) if is_pandas else column
    array = pa.chunked_array([array] if isinstance(array, pa.Array) else array)
    is_text = array.type in (pa.string(), pa.large_string(), pa.string_view())
    return array if is_text and not array.null_count else None


def _join_list(texts: list[str], first: int) -> bytes:
    texts.append(_PADDING)
    try:
        # Joining first is quicker, but for long texts: one wide character makes Python widen all the others.
        if _FEW_TEXTS < len(texts) < _FEW_IF_LONG:
            return b"\0".join(map(str.encode, texts))
        return "\0".join(texts).encode()
    except (TypeError, UnicodeEncodeError):
        _check(texts, first)
        return "\0".join(texts).encode(errors="surrogatepass")


def _join_arrow(texts: Any) -> bytes:
    import pyarrow as pa
    import pyarrow.compute as pc

    column = texts.cast(pa.large_string()) if texts.type == pa.string_view() else texts
    # From buffers, since Arrow imports pandas to convert any Python object.
    zero = pa.StringArray.from_buffers(1, pa.py_buffer(np.array([0, 1], np.int32)), pa.py_buffer(b"\0"))
    joined = []
    for chunk in filter(len, column.chunks):
        bounds = pa.Array.from_buffers(pa.int64(), 2, [None, pa.py_buffer(np.array([0, len(chunk)], np.int64))])
        as_one_list = pa.LargeListArray.from_arrays(bounds, chunk)
        joined.append(pc.binary_join(as_one_list, zero.cast(column.type)[0])[0].as_buffer())
    return b"\0".join([*joined, PADDING])


def _check(texts: list[Any], first: int) -> None:
    for place, text in enumerate(texts, first):
        if not isinstance(text, str):
            raise CmsmError(f"Item {place} must be text, got {text!r:.80}.") from None
        if len(text) > MAX_TEXT_LENGTH:
            raise CmsmError(f"Item {place} has {len(text):,} characters; the limit is {MAX_TEXT_LENGTH:,}.") from None
