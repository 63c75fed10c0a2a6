"""Sentence embeddings from a sentence-transformers model, each computed once and kept on disk."""

import hashlib
import sqlite3
from collections.abc import Sequence
from contextlib import closing
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cmsm.console import progress_bar
from cmsm.errors import CmsmError, import_extra
from cmsm.files import cache_folder

_TEXTS_PER_COMMIT = 1024


def embed(model: str, texts: Sequence[str]) -> NDArray[np.float32]:
    """One unit-length row for each text. The cache holds digests of the texts, not the texts."""
    path = cache_folder() / "embeddings" / f"{_identity(model)}.sqlite"
    path.parent.mkdir(parents=True, exist_ok=True)
    digests = {text: hashlib.sha256(text.encode(errors="replace")).digest()[:16] for text in texts}
    with closing(sqlite3.connect(path, timeout=600)) as store:
        store.execute("CREATE TABLE IF NOT EXISTS vectors (digest BLOB PRIMARY KEY, vector BLOB)")

        def stored(text: str) -> bytes | None:
            row = store.execute("SELECT vector FROM vectors WHERE digest = ?", (digests[text],)).fetchone()
            return row and row[0]

        vectors = {text: stored(text) for text in digests}
        missing = sorted((text for text, vector in vectors.items() if vector is None), key=len)
        with progress_bar("Embedding", len(missing), "text") as bar:
            for first in range(0, len(missing), _TEXTS_PER_COMMIT):
                batch = missing[first : first + _TEXTS_PER_COMMIT]
                encoded = _encoder(model).encode(
                    batch, batch_size=128, normalize_embeddings=True, show_progress_bar=False
                )
                vectors.update(zip(batch, map(bytes, encoded.astype(np.float16)), strict=True))
                with store:
                    rows = [(digests[text], vectors[text]) for text in batch]
                    store.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?)", rows)
                bar.update(len(batch))
    flat = np.frombuffer(b"".join([vectors[text] or b"" for text in texts]), np.float16)
    return flat.reshape(len(texts), -1 if len(texts) else 0).astype(np.float32)


def _identity(model: str) -> str:
    """A folder's files can change under the same name."""
    files = sorted(path for path in Path(model).rglob("*") if path.is_file())
    stamps = [(str(path.resolve()), path.stat().st_size, path.stat().st_mtime_ns) for path in files]
    return hashlib.sha256(repr(stamps or model.removeprefix("sentence-transformers/")).encode()).hexdigest()[:16]


@cache
def _encoder(model: str) -> Any:
    library = import_extra("sentence_transformers", "teacher")
    try:
        return library.SentenceTransformer(model)
    except (OSError, ValueError) as error:
        raise CmsmError(f"Cannot load the embedding model {model!r}: {str(error).splitlines()[0]}") from error
