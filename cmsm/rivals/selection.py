"""The search that every rival gets: its candidates compete on the validation rows, by MAE or by macro-F1."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
lazy from sklearn.metrics import f1_score

from cmsm.data.dataset import Dataset
from cmsm.rivals.table import FittedRival
from cmsm.training.learner import mean_error

MOST_CLASSES = 3  # numeric labels with more levels are a scale, on which a near miss counts
_MISSES_IN_A_ROW = 2


def has_classes(dataset: Dataset) -> bool:
    return dataset.levels is not None and (bool(dataset.names) or len(dataset.levels) <= MOST_CLASSES)


class Judge:
    """Holds a rival to the training labels' range, which can only help it, and scores it on validation rows."""

    def __init__(self, training: Dataset, validation: Dataset, most_rows: int | None = None) -> None:
        """`most_rows` thins the validation rows evenly, for a rival that is slow to predict."""
        self.low, self.high = float(training.scores.min()), float(training.scores.max())
        if most_rows and len(validation) > most_rows:
            validation = validation.take(np.linspace(0, len(validation) - 1, most_rows).astype(int))
        self.validation, self.has_classes = validation, has_classes(training)

    def clip(self, predicted: np.ndarray) -> np.ndarray:
        return np.clip(np.nan_to_num(np.asarray(predicted, float), nan=(self.low + self.high) / 2), self.low, self.high)

    def error_of(self, predicted: np.ndarray) -> float:
        return mean_error(self.clip(predicted), self.validation.scores)

    def error(self, candidate: FittedRival) -> float:
        if candidate.probabilities is None or candidate.levels is None or not self.has_classes:
            return self.error_of(candidate.predict(self.validation))
        classes = candidate.probabilities(self.validation).argmax(axis=1)
        return 1 - f1_score(self.places_among(candidate.levels), classes, average="macro")

    def places_among(self, levels: np.ndarray) -> np.ndarray:
        """The place of the level nearest each validation row's label."""
        return np.abs(self.validation.scores[:, None] - levels).argmin(axis=1)

    def best(self, candidates: Iterable[FittedRival]) -> FittedRival:
        """The first of the candidates with the least error."""
        return self.bounded(min(candidates, key=self.error))

    def follow(self, fit: Callable[[float], FittedRival], values: Iterable[float]) -> FittedRival:
        """Fit along a path of ever weaker penalties, and leave it once the error has turned upward."""
        remaining = iter(values)
        best = fit(next(remaining))
        least, misses = self.error(best), 0
        for value in remaining:
            candidate = fit(value)
            error = self.error(candidate)
            misses = misses + 1 if error > least else 0
            if error < least:
                best, least = candidate, error
            if misses == _MISSES_IN_A_ROW:
                break
        return self.bounded(best)

    def bounded(self, rival: FittedRival) -> FittedRival:
        return replace(rival, predict=lambda rows: self.clip(rival.predict(rows)))


def search_by_coordinate[Result](
    attempt: Callable[[dict[str, Any]], tuple[float, Result]],
    start: Mapping[str, Any],
    choices: Mapping[str, Sequence[Any]],
) -> Result:
    """Try each option's values in turn, holding the best so far of the others. `attempt` gives (error, result)."""
    held = dict(start)
    least, best = attempt(held)
    for name, values in choices.items():
        for value in [value for value in values if value != held[name]]:
            error, result = attempt({**held, name: value})
            if error < least:
                least, best, held = error, result, {**held, name: value}
    return best
