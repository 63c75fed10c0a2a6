"""A composition model fitted to a whole table, which predicts phrases given as text."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from cmsm.config import build
from cmsm.errors import CmsmError
from cmsm.ratings.models import fit, model_names
from cmsm.ratings.pairs import Pairs
from cmsm.ratings.profiles import Array, centred, distribution
from cmsm.ratings.reading import AnyTable, read_pairs
from cmsm.ratings.settings import ModelSettings


class Composer:
    """Made by `fit_model`. `penalty` is the one chosen on inner folds, if the model has one."""

    def __init__(self, name: str, pairs: Pairs, settings: ModelSettings) -> None:
        self.name, self._pairs = name, pairs
        self._predictor, self.penalty = fit(name, pairs, settings)

    def __repr__(self) -> str:
        return f"<Composer {self.name}>"

    def predict(self, phrases: str | Iterable[str]) -> pd.DataFrame:
        """Phrase, Category (centred) and Pr, for one or several phrases of adverbs before an adjective."""
        phrases = [phrases] if isinstance(phrases, str) else list(phrases)
        categories = centred(self._pairs.categories)
        labels = {"Phrase": np.repeat(phrases, len(categories)), "Category": np.tile(categories, len(phrases))}
        return pd.DataFrame({**labels, "Pr": np.ravel([self._profile(phrase) for phrase in phrases])})

    def matrix(self, adverb: str) -> Array:
        """An adverb's matrix under the model `matrix`. It acts on (slope, curvature, ..., 1) of a log-profile."""
        if (matrices := getattr(self._predictor, "matrices", None)) is None:
            raise CmsmError(f"Only the model matrix has these matrices, and this one is {self.name}.")
        return matrices[self._pairs.find_adverb(adverb)].copy()

    def _profile(self, phrase: str) -> Array:
        adverbs, adjective = self._pairs.find_phrase(phrase)
        return distribution(self._predictor(np.array([adverbs]), np.array([adjective])))[0]


def fit_model(table: AnyTable, model: str | None = None, **settings: Any) -> Composer:
    """Fit a model to all of a table: by default `matrix`, or `ratios` if the table has no counts.

    Settings: min_count, train_count, inner_folds, width and seed.
    """
    chosen = build(ModelSettings, settings)
    pairs = read_pairs(table, chosen.min_count)
    names = model_names([model] if model else [], pairs)
    if model and len(names) > 1:
        raise CmsmError(f"Expected one model, got {model!r}.")
    if names[-1] not in ("uniform", "intersective", "disjunctive"):
        pairs.require_frequent(1)
    return Composer(names[-1], pairs, chosen)
