"""Scored texts from the folder `CMSM_DATA` and from a manual. docs/results.md describes both."""

import gzip
import json
import os
from itertools import islice
from pathlib import Path

import numpy as np

from cmsm.data.dataset import Dataset

NEWS, TWEETS, REVIEWS = "open/newsmtsc", "open/tweeteval", "reviews/tripadvisor"


def training_and_test(name: str, training: int, test: int) -> tuple[Dataset, Dataset]:
    """The file's first rows, shuffled. Each text is put on one line, as fastText needs."""
    path = Path(os.environ.get("CMSM_DATA", "."), f"{name}.jsonl.gz")
    if not path.exists():
        raise SystemExit(f"Set CMSM_DATA to a folder with {name}.jsonl.gz (docs/results.md).")
    with gzip.open(path) as lines:
        rows = [json.loads(line) for line in islice(lines, training + test)]
    scores = np.array([row.get("score", row.get("rating")) for row in rows], float)
    return _dealt(Dataset(name, [" ".join(row["text"].split()) for row in rows], scores), training)


def manual_paragraphs(language: str, between_lines: str) -> tuple[Dataset, Dataset]:
    """The Debian Reference, for languages in which we have no reviews. A label is the third of the book it is in."""
    path = Path(f"/usr/share/debian-reference/debian-reference.{language}.txt.gz")
    if not path.exists():
        raise FileNotFoundError(f"install Debian's package debian-reference-{language}")
    blocks = gzip.decompress(path.read_bytes()).decode().split("\n\n")
    joined = (between_lines.join(map(str.strip, block.splitlines())) for block in blocks)
    prose = [text for text in joined if text.endswith((".", "。")) and not text.isascii() and "|" not in text]
    everything = Dataset(language, prose, np.arange(len(prose)) * 3 // len(prose) * 1.0)
    return _dealt(everything, 2 * len(prose) // 3)


def _dealt(everything: Dataset, training: int) -> tuple[Dataset, Dataset]:
    order = np.random.default_rng(0).permutation(len(everything))
    return everything.take(order[:training]), everything.take(order[training:])


def split_texts(rows: Dataset) -> list[str]:
    """Our tokens with spaces between them: work that fastText is spared."""
    return [" ".join(words) for words in rows.tokens.lists()]
