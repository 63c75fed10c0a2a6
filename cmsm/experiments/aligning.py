"""Setting a model's answers beside labels that may be in other words, or on another scale, than its own."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cmsm.config import DataSettings
from cmsm.data.dataset import Dataset
from cmsm.data.labels import label_key, polarity
from cmsm.data.sources import load_dataset
from cmsm.errors import CmsmError
from cmsm.experiments.metrics import Predictions, class_titles, nearest_levels, predict
from cmsm.model.model import Model

SIDES = np.array(["negative", "neutral", "positive"])
_USUAL_TOPS = (5, 7, 10, 100)


@dataclass(frozen=True)
class Aligned:
    """An entry for each row. `predictions.scores` go with `labels`, and the rest of `predictions` with `classes`."""

    labels: NDArray
    predictions: Predictions
    classes: NDArray | None = None  # each row's true class, as one of `levels`
    levels: NDArray | None = None
    names: tuple[Any, ...] | None = None
    note: str | None = None

    def take(self, rows: NDArray) -> Aligned:
        scores, classes, probabilities, columns = self.predictions
        predicted, chances, true = (
            None if values is None else values[rows] for values in (classes, probabilities, self.classes)
        )
        taken = Predictions(scores[rows], predicted, chances, columns)
        return replace(self, labels=self.labels[rows], predictions=taken, classes=true)


def load_labelled(data: DataSettings, names: tuple[Any, ...] | None) -> Dataset:
    """A model's own words need no --labels: it knows their order."""
    if data.labels or not names or None not in map(polarity, names):
        return load_dataset(data)
    try:
        return load_dataset(replace(data, labels=names))
    except CmsmError as refusal:
        try:
            return load_dataset(data)
        except CmsmError:
            raise refusal from None


def align(model: Model, dataset: Dataset, rows: Dataset, ready: bool = False) -> Aligned:
    """The model's answers for `rows`, of which `dataset` is the whole. A `ready` model is always translated."""
    predictions = predict(model, rows)
    if dataset.names is None and model.names is None:
        warning = _scale_warning(model, rows.scores)
        if model.levels is None or warning or not np.isin(rows.scores, model.levels).all():
            return Aligned(rows.scores, Predictions(predictions.scores), note=warning)
        return Aligned(rows.scores, predictions, rows.scores, model.levels)
    if model.classes is not None and model.levels is not None and not ready:
        level_of = dict(zip(map(label_key, model.classes.tolist()), model.levels, strict=True))
        values, places = np.unique(rows.scores, return_inverse=True)
        keys = [label_key(dataset.names[int(value)] if dataset.names else value) for value in values]
        if level_of.keys() >= set(keys):
            labels = np.array([level_of[key] for key in keys])[places]
            return Aligned(labels, predictions, labels, model.levels, model.names)
    return _translated(model, dataset, rows, predictions)


def _translated(model: Model, dataset: Dataset, rows: Dataset, predictions: Predictions) -> Aligned:
    """Scores move onto the data's scale. Classes pair off in order if they can, and else by their side of neutral."""
    values, low, high = _values(dataset.levels, dataset.names, dataset.scale, dataset.scores)
    labels = rows.scores if values is None or not dataset.names else values[rows.scores.astype(int)]
    scores = np.interp(predictions.scores, _range_of(model), (low, high))
    note = f"The labels are not the model's own, so its scores were stretched to run from {low:g} to {high:g}."
    if values is None or dataset.levels is None:
        return Aligned(labels, Predictions(scores), note=note)
    titles = class_titles(dataset.levels, dataset.names)
    if dataset.names:
        note += f" There, {', '.join(f'{title} is {value:g}' for title, value in zip(titles, values, strict=True))}."
    if model.levels is None or predictions.probabilities is None:
        return Aligned(labels, Predictions(scores), labels, values, dataset.names, note)

    sides = _sides(values, low, high)
    own_sides = _sides(*_values(model.levels, model.names, _range_of(model), model.levels))
    if np.array_equal(sides, own_sides):
        classes = values[np.searchsorted(model.levels, predictions.classes_among(model.levels))]
        paired = Predictions(scores, classes, predictions.probabilities, values)
        return Aligned(labels, paired, labels, values, dataset.names, note)

    levels = np.unique(sides) if {-1, 1} <= set(sides) else np.unique([*sides, *own_sides])
    chances = predictions.probabilities @ (own_sides[:, None] == levels) + np.finfo(float).tiny
    chances /= chances.sum(axis=1, keepdims=True)
    said = own_sides[np.searchsorted(model.levels, predictions.classes_among(model.levels))]
    classes = np.where(np.isin(said, levels), said, levels[chances.argmax(axis=1)])
    names = tuple(SIDES[levels.astype(int) + 1].tolist())
    groups = {name: ", ".join(np.array(titles)[sides == level]) for name, level in zip(names, levels, strict=True)}
    note += f" Classes: {'; '.join(f'{name} is {group}' for name, group in groups.items() if group)}."
    if not np.isin(own_sides, levels).all():
        note += " No row is neutral, so the model had to choose a side."
    true = _sides(nearest_levels(labels, values), low, high)
    return Aligned(labels, Predictions(scores, classes, chances, levels), true, levels, names, note)


def _values(
    levels: NDArray | None, names: tuple[Any, ...] | None, scale: tuple[float, ...] | None, scores: NDArray
) -> tuple[Any, float, float]:
    """A number for each level, and the ends of a scale that has neutral in its middle."""
    strengths = np.array([polarity(name) for name in names or ()], float)
    if names and (np.diff(strengths) > 0).all() and np.abs(strengths).max() > 0:
        reach = float(np.abs(strengths).max())
        return strengths, -reach, reach
    if scale:
        return levels, scale[0], scale[-1]
    least, most = float(scores.min()), float(scores.max())
    if least < 0:
        return levels, min(least, -most), max(most, -least)
    if least <= 1:
        return levels, least, most
    return levels, 1, next((top for top in _USUAL_TOPS if most <= top), most)  # such as four and five stars alone


def _sides(values: NDArray, low: float, high: float) -> NDArray:
    return np.sign(np.round(values - (low + high) / 2, 9)) + 0.0


def _range_of(model: Model) -> tuple[float, float]:
    scale = model.scale
    if model.levels is not None:
        return float(model.levels[0]), float(model.levels[-1])
    return (scale.low, scale.high) if scale.bounded else (scale.neutral - scale.unit, scale.neutral + scale.unit)


def _scale_warning(model: Model, labels: NDArray) -> str | None:
    low, high = _range_of(model)
    margin = (high - low) / 8
    reaches_beyond = labels.min() < low - margin or labels.max() > high + margin
    fills_little = model.levels is not None and len(labels) >= 100 and 0 < np.ptp(labels) < (high - low) / 3
    if not (reaches_beyond or fills_little) or (model.levels is None and not model.scale.bounded):
        return None
    return (
        f"These labels run from {labels.min():g} to {labels.max():g}, the model's from {low:g} to {high:g}. "
        "If the scales differ, go by the correlations and not by MAE."
    )
