"""The data and the folds of `cmsm cv`, for use with any other tool."""

import os
from dataclasses import replace
from typing import Any

import numpy as np
lazy import pandas as pd

from cmsm.config import DataSettings, build
from cmsm.data.dataset import Parts
from cmsm.data.sources import load_dataset
from cmsm.data.splits import fold_count, make_fold


def load_data(name_or_path: str | os.PathLike[str], **settings: Any) -> pd.DataFrame:
    """A data frame of `text` and `score`, read with the given data settings.

    Word labels are in `label`, and `score` is then their place from 0. Weights are in `weight`.
    """
    dataset = load_dataset(build(DataSettings, {**settings, "data": name_or_path}))
    frame = pd.DataFrame({"text": dataset.texts, "score": dataset.scores})
    if dataset.names:
        frame["label"] = np.array(dataset.names)[dataset.scores.astype(np.int64)]
    if dataset.weights is not None:
        frame["weight"] = dataset.weights
    return frame


def folds(name_or_path: str | os.PathLike[str], **settings: Any) -> list[Parts]:
    """For each fold of `cmsm cv`, the (train, validation, test) row numbers of `load_data`'s frame."""
    chosen = build(DataSettings, {**settings, "data": name_or_path})
    dataset = load_dataset(chosen)
    dealt = (make_fold(dataset, replace(chosen, fold=number)) for number in range(fold_count(dataset, chosen)))
    return [Parts(fold.train, fold.validation, fold.test) for fold in dealt]
