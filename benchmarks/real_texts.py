"""Scored texts from the folder `CMSM_DATA`, which docs/results.md describes."""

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
    everything = Dataset(name, [" ".join(row["text"].split()) for row in rows], scores)
    order = np.random.default_rng(0).permutation(len(rows))
    return everything.take(order[:training]), everything.take(order[training:])


def split_texts(rows: Dataset) -> list[str]:
    """Our tokens with spaces between them: work that fastText is spared."""
    return [" ".join(words) for words in rows.tokens.lists()]
