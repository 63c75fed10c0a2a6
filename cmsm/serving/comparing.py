"""`promote --data`: every candidate and the champion on the same rows, and whether a gain is beyond noise."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from cmsm.config import DataSettings
from cmsm.data.dataset import Dataset
from cmsm.errors import CmsmError
from cmsm.experiments.aligning import Aligned, align, load_labelled
from cmsm.experiments.fold import without_test_part
from cmsm.experiments.metrics import F1, MAE, RMSE, Criterion, criterion_for
from cmsm.experiments.significance import SIGNIFICANCE, jackknife
from cmsm.model.model import Model

FEWEST_TEXTS = 10  # with fewer, the spread of a gain cannot be told
_BLOCKS = 100


@dataclass(frozen=True)
class Comparison:
    """Models' answers for the same rows, by whatever key they were given."""

    answers: dict[str, Aligned]
    criterion: Criterion
    rows: Dataset
    where: str  # the rows, in words
    left_out: list[str]  # the keys of models that trained on every row

    def value(self, key: str, criterion: Criterion | None = None, rows: NDArray | None = None) -> float:
        answers, criterion = self.answers[key], criterion or self.criterion
        answers = answers if rows is None else answers.take(rows)
        labels = answers.classes if criterion == F1 and answers.classes is not None else answers.labels
        return criterion.of(labels, answers.predictions, answers.levels)

    def best(self, keys: Iterable[str]) -> str:
        """The first of those that tie."""
        return min(keys, key=lambda key: self.criterion.sign * self.value(key))

    def gain(self, key: str, over: str) -> tuple[float, float]:
        """The gain, and the half-width of its 95% interval, by a jackknife over blocks of distinct texts.

        The best of many challengers is likely to be a lucky one, so the interval widens with their number (Bonferroni).
        """

        def on(rows: NDArray) -> float:
            return self.criterion.sign * (self.value(over, rows=rows) - self.value(key, rows=rows))

        gain = jackknife(on, self.rows.groups, _BLOCKS, SIGNIFICANCE / (len(self.answers) - 1))
        return gain.mean, gain.margin if gain.pairs >= FEWEST_TEXTS else np.inf


def compare(models: Iterable[tuple[str, Model]], data: DataSettings) -> Comparison | None:
    """On the rows that none trained on. Only one model is held at a time. None if there is no model."""
    answers, seen, left_out = {}, [], []
    dataset = rows = None
    for key, model in models:
        if dataset is None or rows is None:
            dataset = load_labelled(data, model.names)
            rows = without_test_part(dataset)
        trained, stopped = model.seen(rows.tokens.keys())
        if trained.all():
            left_out.append(key)
        else:
            answers[key] = align(model, dataset, rows)
            seen.append((trained, stopped))
    if dataset is None or rows is None:
        return None
    kind = "train and dev rows" if dataset.parts else "rows"
    trained, stopped = np.any(seen, axis=0) if seen else np.ones((2, len(rows)), bool)
    if trained.all():
        raise CmsmError(
            f"Between them, the models trained on all {kind} of {dataset.name}. Give other --data, narrow the "
            "candidates with --like ID, or promote one outright with --run ID."
        )
    where = f"the {(~trained).sum():,} of {len(rows):,} {kind} of {dataset.name} that no compared model trained on"
    if count := (stopped & ~trained).sum():
        where += f" ({count:,} of them chose where a training stopped)"
    answers = {key: each.take(~trained) for key, each in answers.items()}
    criterion = _criterion(list(answers.values()), dataset)
    return Comparison(answers, criterion, rows.take(~trained), where, left_out)


def on_one_scale(answers: Iterable[Aligned]) -> bool:
    return all(np.array_equal(one.labels, other.labels) for one, other in pairwise(answers))


def _criterion(answers: list[Aligned], dataset: Dataset) -> Criterion:
    """The data's own, if all the models can be measured by it alike."""
    criterion = criterion_for(dataset)
    class_counts = {0 if each.classes is None else len(np.unique(each.classes)) for each in answers}
    if criterion == F1 and len(class_counts) == 1 and class_counts != {0}:
        return F1
    if on_one_scale(answers):
        return MAE if criterion == MAE else RMSE
    raise CmsmError(
        f"The models have different classes, so they cannot be compared on {dataset.name}. Narrow the candidates "
        "with --like ID, or promote one outright with --run ID."
    )
