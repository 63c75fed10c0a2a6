"""The behavioural suite, in the manner of CheckList (Ribeiro et al. 2020). Its rows are model-labelled."""

import csv
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

SUITE = Path(__file__).with_name("behaviour.tsv")
SAME = 0.05
# VADER's own threshold for neutral. A neutral row may lie four times as far out, for any scorer.
SIDE, NEUTRAL = 0.05, 0.2


def outcomes(score: Callable[[list[str]], np.ndarray]) -> pd.DataFrame:
    """The suite's rows, with their `score` and whether they `passed`."""
    rows = pd.read_csv(SUITE, sep="\t", quoting=csv.QUOTE_NONE, keep_default_na=False)
    own, other = score(rows["text"].tolist()), score(rows["other"].tolist())
    checks = {
        "positive": own > SIDE,
        "negative": own < -SIDE,
        "neutral": np.abs(own) < NEUTRAL,
        "not negative": own > -SIDE,
        "not positive": own < SIDE,
        "above": own > other,
        "same": np.abs(own - other) < SAME,
    }
    return rows.assign(
        score=own, passed=np.select([rows["expect"] == name for name in checks], list(checks.values()), False)
    )


def pass_rates(score: Callable[[list[str]], np.ndarray], half: str) -> pd.Series:
    """For each part. Only the `dev` half may shape the model."""
    rows = outcomes(score)
    return rows[rows["half"] == half].groupby("part", sort=False)["passed"].mean()
