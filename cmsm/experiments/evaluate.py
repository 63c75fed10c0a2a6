"""Judging a stored model on the rows of a data set that it has not seen."""

from dataclasses import dataclass

import numpy as np

from cmsm.data.dataset import Dataset
from cmsm.errors import CmsmError
from cmsm.experiments.metrics import mean_error, measure, measure_classes
from cmsm.model.model import Model


@dataclass(frozen=True)
class Evaluation:
    part: str
    counts: dict[str, int]
    metrics: dict[str, float]
    known_share: float
    warning: str | None


def evaluate_model(model: Model, dataset: Dataset, part: str | None = None) -> Evaluation:
    """Rows with the tokens of one that trained the model, or that chose its stopping point, are left out."""
    part = part or ("test" if dataset.default_split == "own" else "all")
    if part != "all":
        if dataset.parts is None:
            raise CmsmError(f"{dataset.name} has no split of its own, so it has no {part} part.")
        dataset = dataset.take(getattr(dataset.parts, part))
    keys = dataset.tokens.keys()
    trained = np.isin(keys, model.trained_on)
    stopped = np.isin(keys, model.stopped_on) & ~trained
    unseen = dataset.take(~(trained | stopped))
    if not len(unseen):
        raise CmsmError(
            f"The model trained on {trained.sum():,} and stopped on {stopped.sum():,} of the {len(dataset):,} rows "
            f"of {dataset.name}, which leaves none to judge it on."
        )
    labels = unseen.scores
    scores, known, words = model.score_and_count(unseen.texts)
    warning = _scale_warning(model, labels)
    graded = model.levels is not None and not warning and np.isin(labels, model.levels).all()
    metrics = measure(labels, scores, model.levels if graded else None)
    metrics["constant_mae"] = mean_error(labels, float(np.median(labels)))
    if graded:
        metrics |= measure_classes(labels, model.classes_of(scores))
    counts = {
        "rows": len(dataset),
        "trained_on_rows": int(trained.sum()),
        "stopped_on_rows": int(stopped.sum()),
        "test_rows": len(unseen),
    }
    return Evaluation(part, counts, metrics, float(known.sum() / max(words.sum(), 1)), warning)


def _scale_warning(model: Model, labels: np.ndarray) -> str | None:
    low, high = (model.scale.low, model.scale.high) if model.levels is None else model.levels[[0, -1]]
    margin = (high - low) / 8
    reaches_beyond = labels.min() < low - margin or labels.max() > high + margin
    fills_little = model.levels is not None and len(labels) >= 100 and 0 < np.ptp(labels) < (high - low) / 3
    if not (reaches_beyond or fills_little):
        return None
    return (
        f"These labels run from {labels.min():g} to {labels.max():g}, the model's from {low:g} to {high:g}. "
        "If the scales differ, go by the correlations and not by MAE."
    )
