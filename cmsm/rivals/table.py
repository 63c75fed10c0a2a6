"""The table of rivals, and the one way to fit any of them. Each rival's module is imported only when it runs."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from importlib import import_module
from typing import Any

import numpy as np

from cmsm.config import Settings
from cmsm.config.presets import is_estimator
from cmsm.data.dataset import Dataset
from cmsm.errors import CmsmError
lazy from cmsm.rivals.own import source_digest


@dataclass(frozen=True)
class Rival:
    """Where a rival's fit function lives, and what a reader of its results should know."""

    function: str
    settings: tuple[str, ...] = ()  # the fields of Settings that it reads; it ignores the rest
    outside: str | None = None  # what it knows besides the training rows
    needs_validation: bool = True
    takes_weights: bool = False
    estimator: str | None = None  # the module:name of a user's own

    def source_digest(self) -> str:
        """Of the file that defines a user's own estimator, else empty. This also checks that it can be made."""
        return source_digest(self.estimator) if self.estimator else ""


@dataclass(frozen=True)
class FittedRival:
    """`predict` gives one score a row. `chosen` holds the settings that the search on validation rows picked.

    An ordinal rival predicts levels. Its `strength` is the number behind them, on a scale of its own.
    A classifier has `probabilities`, with a column for each of its `levels`.
    """

    predict: Callable[[Dataset], np.ndarray]
    chosen: dict[str, Any]
    strength: Callable[[Dataset], np.ndarray] | None = None
    probabilities: Callable[[Dataset], np.ndarray] | None = None
    levels: np.ndarray | None = None

    @classmethod
    def of_classes(
        cls, probabilities: Callable[[Dataset], np.ndarray], levels: np.ndarray, chosen: dict[str, Any]
    ) -> FittedRival:
        """A classifier, whose score is the expected level."""
        once = lru_cache(maxsize=1)(probabilities)
        return cls(lambda rows: once(rows) @ levels, chosen, None, once, levels)


RIVALS: Mapping[str, Rival] = {
    "constant": Rival("constant:fit_constant", needs_validation=False, takes_weights=True),
    "bow-ridge": Rival("ridge:fit_bow_ridge", takes_weights=True),
    "bow-ologit": Rival("ordinal:fit_bow_ologit"),
    "tfidf-ridge": Rival("tfidf:fit_tfidf_ridge", needs_validation=False, takes_weights=True),
    "tfidf-logistic": Rival("tfidf:fit_tfidf_logistic", needs_validation=False, takes_weights=True),
    "ologreg": Rival("ologreg:fit_ologreg", ("m", "seed", "max_iter")),
    "vader": Rival("vader:fit_vader", outside="lexicon", needs_validation=False, takes_weights=True),
    "fasttext": Rival("fasttext:fit_fasttext", ("seed",)),
    "svr": Rival("svr:fit_svr", ("seed", "teacher"), outside="embeddings"),
    "embeddings": Rival("embeddings:fit_embeddings", ("seed", "teacher"), outside="embeddings"),
}


def rival_named(method: str | None) -> Rival | None:
    """None for a matrix-space method. Nothing is imported, so this also serves for the methods of stored runs."""
    if method and is_estimator(method):
        return Rival("own:fit_own", ("seed",), needs_validation=False, takes_weights=True, estimator=method)
    return RIVALS.get(method or "")


def fit_rival(settings: Settings, training: Dataset, validation: Dataset | None = None) -> FittedRival:
    """Fit on the training rows. A rival that searches on validation rows, and has none, sets a tenth aside."""
    rival = rival_named(settings.method)
    assert rival, settings.method
    if "teacher" in rival.settings and not settings.teacher:
        raise CmsmError(f"{settings.method} needs a sentence-transformers model: set `teacher` to its name or folder.")
    validation = training.take([]) if validation is None else validation
    if rival.needs_validation and not len(validation):
        aside = training.groups % 10 == 0
        training, validation = training.take(aside if aside.all() else ~aside), training.take(aside)
    module, function = rival.function.split(":")
    fitted = getattr(import_module(f"cmsm.rivals.{module}"), function)(settings, training, validation)
    if training.weights is not None and not rival.takes_weights:
        return replace(fitted, chosen={**fitted.chosen, "row_weights": "ignored"})
    return fitted
