"""What a pretrained transformer makes of texts, each computed once and kept on disk."""

import hashlib
import re
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cmsm.console import progress_bar, say
from cmsm.errors import CmsmError, import_extra
from cmsm.files import cache_folder

Vectors = NDArray[np.float32]

_TEXTS_PER_COMMIT, _TEXTS_PER_BATCH = 4096, 64
_LONGEST = 512  # tokens, for a tokeniser that states no limit


def embed(model: str, texts: Sequence[str]) -> Vectors:
    """A sentence-transformers model's unit-length row for each text."""
    prompt = "query: " if re.search(r"(^|[/-])e5-", model) else ""  # E5 was trained with it, and its files don't say so
    return _cached(_identity(model), [prompt + text for text in texts], partial(_embed, model))


def classifier_outputs(model: str, texts: Sequence[str]) -> Vectors:
    """A fine-tuned transformer's one score for each text, or its probability of each class."""
    return _cached(f"{_identity(model)}-outputs", texts, partial(_classify, model))


@cache
def is_classifier(model: str) -> bool:
    transformers = import_extra("transformers", "teacher")
    try:
        architectures = transformers.AutoConfig.from_pretrained(model).architectures or ()
    except OSError, ValueError:  # sentence-transformers has short names and layouts of its own, and words the error
        return False
    return any(name.endswith("ForSequenceClassification") for name in architectures)


def _cached(identity: str, texts: Sequence[str], compute: Callable[[list[str]], Vectors]) -> Vectors:
    """The cache holds digests of the texts, not the texts."""
    path = cache_folder() / "embeddings" / f"{identity}.sqlite"
    path.parent.mkdir(parents=True, exist_ok=True)
    digests = {text: hashlib.sha256(text.encode(errors="replace")).digest()[:16] for text in texts}
    with closing(sqlite3.connect(path, timeout=600)) as store:
        store.execute("CREATE TABLE IF NOT EXISTS vectors (digest BLOB PRIMARY KEY, vector BLOB)")

        def stored(text: str) -> bytes | None:
            row = store.execute("SELECT vector FROM vectors WHERE digest = ?", (digests[text],)).fetchone()
            return row and row[0]

        vectors = {text: stored(text) for text in digests}
        missing = sorted((text for text, vector in vectors.items() if vector is None), key=len)
        with progress_bar("Asking the transformer", len(missing), "text") as bar:
            for first in range(0, len(missing), _TEXTS_PER_COMMIT):
                batch = missing[first : first + _TEXTS_PER_COMMIT]
                vectors.update(zip(batch, map(bytes, compute(batch).astype(np.float16)), strict=True))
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


def _embed(model: str, texts: list[str]) -> Vectors:
    encoder = _encoder(model)
    if (limit := encoder.max_seq_length) and len(texts[-1]) > limit:
        _token_ids(model, encoder.tokenizer, texts[-1:], limit)
    return encoder.encode(texts, batch_size=2 * _TEXTS_PER_BATCH, normalize_embeddings=True, show_progress_bar=False)


def _classify(model: str, texts: list[str]) -> Vectors:
    torch, (tokeniser, network) = import_extra("torch", "teacher"), _classifier(model)
    ids = _token_ids(model, tokeniser, texts, min(tokeniser.model_max_length, _LONGEST))
    order = np.argsort([len(text) for text in ids], kind="stable")  # so that no time goes on padding
    outputs = np.empty((len(texts), network.config.num_labels), np.float32)
    for rows in np.split(order, range(_TEXTS_PER_BATCH, len(order), _TEXTS_PER_BATCH)):
        with torch.inference_mode():
            logits = network(**tokeniser.pad({"input_ids": [ids[row] for row in rows]}, return_tensors="pt")).logits
        outputs[rows] = (logits.float().softmax(1) if logits.shape[1] > 1 else logits.float()).numpy()
    return outputs


def _token_ids(model: str, tokeniser: Any, texts: list[str], limit: int) -> list[list[int]]:
    ids = tokeniser(texts, truncation=True, max_length=limit)["input_ids"]
    if max(map(len, ids)) == limit:
        _say_once(f"{model} reads only the first {limit} tokens of a text, and some texts are longer.")
    return ids


_say_once = cache(say)


@contextmanager
def _loading(model: str) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError) as error:
        raise CmsmError(f"Cannot load the pretrained model {model!r}: {str(error).splitlines()[0]}") from error


@cache
def _encoder(model: str) -> Any:
    library = import_extra("sentence_transformers", "teacher")
    with _loading(model):
        return library.SentenceTransformer(model)


@cache
def _classifier(model: str) -> tuple[Any, Any]:
    library = import_extra("transformers", "teacher")
    with _loading(model):
        network = library.AutoModelForSequenceClassification.from_pretrained(model, dtype="auto")
        return library.AutoTokenizer.from_pretrained(model), network.eval()
