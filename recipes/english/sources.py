"""All that `english` may learn from, as frames of `text` and `score`, on a scale of -1 to 1."""

import csv
import os
from functools import cache
from pathlib import Path

import pandas as pd

from cmsm.config import DataSettings
from cmsm.data.sources import load_dataset
from cmsm.errors import CmsmError

HERE = Path(__file__).parent
# What one step of each file's labels is worth. A three-level label says "clearly", not "extremely".
STEPS = {
    "tweeteval": 0.7,
    "goemotions": 0.7,
    "tweet-extraction": 0.7,
    "pros-cons": 0.6,
    "newsmtsc": 0.5,
    "poems": 0.6,
    "counterfactual-imdb": 0.8,
    "cebab": 0.45,
    "afinn": 0.22,
    "afinn-emoticons": 0.22,
    "opinion-lexicon": 0.5,
}
_SST_STEP = 0.45


def open_file(name: str) -> pd.DataFrame:
    path = Path(os.environ.get("CMSM_DATA", "."), "open", f"{name}.jsonl.gz")
    if not path.is_file():
        raise CmsmError(f"There is no file {path}. Set CMSM_DATA to the folder that docs/english.md describes.")
    return pd.read_json(path, lines=True, dtype={"text": str})


@cache
def labelled(name: str) -> pd.DataFrame:
    if name.startswith("written"):
        return pd.concat(map(written, sorted((HERE / name).glob("*.tsv"))), ignore_index=True)
    if name == "sst":
        sst = load_dataset(DataSettings("sst"))
        assert sst.parts
        trees = sst.take(sst.parts.train)
        return pd.DataFrame({"text": trees.texts, "score": (trees.scores - 2) * _SST_STEP})
    rows = open_file(name)
    return pd.DataFrame({"text": rows["text"], "score": rows["score"] * STEPS[name]})


def written(path: Path) -> pd.DataFrame:
    """Model-labelled rows."""
    return pd.read_csv(path, sep="\t", quoting=csv.QUOTE_NONE, keep_default_na=False)[["text", "score"]]
