"""The table of rivals, and the one way to fit any of them. Each rival's module is imported only when it runs."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from importlib import import_module
from typing import Any

import numpy as np

from cmsm.config import Settings
from cmsm.data.dataset import Dataset
from cmsm.errors import CmsmError


@dataclass(frozen=True)
class Rival:
    """Where a rival's fit function lives, and what a reader of its results should know."""

    function: str
    settings: tuple[str, ...] = ()  # the fields of Settings that it reads; it ignores the rest
    outside: str | None = None  # what it knows besides the training rows
    extra: str | None = None


@dataclass(frozen=True)
class FittedRival:
    """`predict` gives one score a row. `chosen` holds the settings that the search on validation rows picked.

    An ordinal rival predicts levels. Its `strength` is the number behind them, on a scale of its own.
    """

    predict: Callable[[Dataset], np.ndarray]
    chosen: dict[str, Any]
    strength: Callable[[Dataset], np.ndarray] | None = None


RIVALS: Mapping[str, Rival] = {
    "constant": Rival("constant:fit_constant"),
    "bow-ridge": Rival("ridge:fit_bow_ridge"),
    "bow-ologit": Rival("ordinal:fit_bow_ologit"),
    "tfidf-ridge": Rival("ridge:fit_tfidf_ridge"),
    "ologreg": Rival("ologreg:fit_ologreg", ("m", "seed", "max_iter")),
    "vader": Rival("vader:fit_vader", outside="lexicon"),
    "fasttext": Rival("fasttext:fit_fasttext", ("seed",), extra="fasttext"),
    "svr": Rival("svr:fit_svr", ("seed", "teacher"), outside="embeddings", extra="teacher"),
    "embeddings": Rival("embeddings:fit_embeddings", ("seed", "teacher"), outside="embeddings", extra="teacher"),
}


def embedding_model(settings: Settings) -> str:
    if settings.teacher is None:
        raise CmsmError(f"{settings.method} needs a sentence-transformers model: set `teacher` to its name or folder.")
    return settings.teacher


def fit_rival(settings: Settings, training: Dataset, validation: Dataset) -> FittedRival:
    """Fit on the training rows, with the rival's own settings searched on the validation rows."""
    module, function = RIVALS[settings.method].function.split(":")
    return getattr(import_module(f"cmsm.rivals.{module}"), function)(settings, training, validation)
