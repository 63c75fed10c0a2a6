"""Judging a stored model on the rows of a data set that it has not seen."""

from dataclasses import dataclass

import numpy as np

from cmsm.data.dataset import Dataset
from cmsm.errors import CmsmError
from cmsm.experiments.aligning import align
from cmsm.experiments.metrics import class_titles, confusion_matrix, measure_graded, measure_test
from cmsm.model.model import Model


@dataclass(frozen=True)
class Evaluation:
    part: str
    counts: dict[str, int]
    metrics: dict[str, float]
    known_share: float
    note: str | None
    classes: list[str]
    confusion: list[list[int]]  # a row for each true class, and a column for each predicted one


def evaluate_model(model: Model, dataset: Dataset, part: str | None = None, ready: bool = False) -> Evaluation:
    """Rows with the tokens of one that trained the model, or that chose its stopping point, are left out."""
    part, rows = part or ("test" if dataset.default_split == "own" else "all"), dataset
    if part != "all":
        if dataset.parts is None:
            raise CmsmError(f"{dataset.name} has no split of its own, so it has no {part} part.")
        rows = dataset.take(getattr(dataset.parts, part))
    trained, stopped = model.seen(rows.tokens.keys())
    stopped = stopped & ~trained
    unseen = rows.take(~(trained | stopped))
    if not len(unseen):
        raise CmsmError(
            f"The model trained on {trained.sum():,} and stopped on {stopped.sum():,} of the {len(rows):,} rows "
            f"of {dataset.name}, which leaves none to judge it on."
        )
    aligned = align(model, dataset, unseen, ready)
    labels, classes, levels = aligned.labels, aligned.classes, aligned.levels
    on_one_scale = classes is not None and np.array_equal(classes, labels)
    metrics = measure_test(labels, aligned.predictions, levels if on_one_scale else None, aligned.names, labels)
    titles, confusion = [], []
    if classes is not None and levels is not None:
        if not on_one_scale:
            metrics |= measure_graded(classes, aligned.predictions, levels, aligned.names, classes)
        titles = class_titles(levels, aligned.names)
        confusion = confusion_matrix(classes, aligned.predictions.classes_among(levels), levels).tolist()
    counts = {
        "rows": len(rows),
        "trained_on_rows": int(trained.sum()),
        "stopped_on_rows": int(stopped.sum()),
        "test_rows": len(unseen),
    }
    details = model.details(unseen.tokens)
    known_share = float(details.known_words.sum() / max(details.words.sum(), 1))
    return Evaluation(part, counts, metrics, known_share, aligned.note, titles, confusion)
