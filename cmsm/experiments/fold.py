"""One fold, for a CMSM or a rival: fit on its training rows, stop on its validation rows, measure on its test rows."""

import time
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cmsm.config import Settings
from cmsm.data.dataset import Dataset, Parts
from cmsm.data.splits import Fold
from cmsm.errors import CmsmError
from cmsm.experiments.describing import settings_read_by
from cmsm.experiments.inputs import Inputs, resources_of
from cmsm.experiments.metrics import measure_test, measure_validation, predict
from cmsm.model.model import Model
from cmsm.resources import names_a_file
from cmsm.rivals.table import FittedRival, Rival, fit_rival, rival_named
from cmsm.training.fit import READY, Fit, fit
from cmsm.training.loop import Iteration
from cmsm.training.resources import Resources

CURVE_COLUMNS = ("stage", "iteration", "train_loss", "validation_loss")
# Shares of the held-out rows. The first is what `continue_from=auto` allows of the training rows.
MOST_LOST_TO_READY, MOST_LOST_TO_FILE = 0.25, 0.02


@dataclass
class FoldResult:
    """A fold that failed has only its settings and an `error` tag."""

    params: dict[str, Any]  # the settings that were used
    tags: dict[str, str] = field(default_factory=dict)
    notes: dict[str, str] = field(default_factory=dict)  # as `Fit.notes`
    metrics: dict[str, float] = field(default_factory=dict)
    curves: list[tuple[str, int, float, float]] = field(default_factory=list)
    test_rows: list[int] = field(default_factory=list)
    predicted: list[float] = field(default_factory=list)
    predicted_levels: list[float] = field(default_factory=list)  # for graded labels
    probe_scores: list[float] = field(default_factory=list)
    model: Model | None = None
    fit: Fit | None = None

    @property
    def status(self) -> str:
        return "FAILED" if "error" in self.tags else "FINISHED"


def run_fold(
    settings: Settings,
    dataset: Dataset,
    fold: Fold,
    also: Sequence[Dataset] = (),
    on_iteration: Callable[[Iteration], None] | None = None,
    probes: Sequence[str] = (),
    files: Resources | None = None,
) -> FoldResult:
    """Nothing is tracked. Rows outside the fold, such as later ones, reach the model no more than its test rows do.

    `probes` are further phrases to score, and `files` the content of those that the settings name, if already read.
    """
    training, validation, test = map(dataset.take, (fold.train, fold.validation, fold.test))
    test_rows, started = fold.test, time.perf_counter()
    digests = {"validation_digest": validation.digest, "test_digest": test.digest}
    predictor: Model | FittedRival
    if rival := rival_named(settings.method):
        result, predictor = _fit_rival(rival, settings, training, validation, also, probes)
    else:
        resources = resources_of(settings, Inputs(dataset, tuple(also)), files)
        held_out = np.setdiff1d(dataset.tokens.keys(), training.tokens.keys())
        if names_a_file(settings.continue_from):
            validation = _untrained_on(resources.earlier, validation)
        fitted = fit(settings, training, validation if len(validation) else None, resources, on_iteration, held_out)
        result, predictor = _describe(fitted, probes), fitted.model
        test_rows = unseen_rows(fitted.resources.earlier, dataset, fold.test)
        fresh = _untrained_on(fitted.resources.earlier, validation)
        if len(fresh) or settings.continue_from != "auto":  # on a handful of rows, the default still gives a score
            validation = fresh
    result.metrics["fit_seconds"] = time.perf_counter() - started

    if len(test_rows) < len(test):
        test = dataset.take(test_rows)
    predictions = predict(predictor, test)
    measures = measure_test(test.scores, predictions, dataset.levels, dataset.names, training.scores)
    result.metrics |= {f"test_{name}": value for name, value in measures.items()}
    result.test_rows, result.predicted = test_rows.tolist(), predictions.scores.tolist()
    if dataset.levels is not None:
        result.predicted_levels = predictions.classes_among(dataset.levels).tolist()
    if len(validation):
        result.metrics |= measure_validation(validation.scores, predict(predictor, validation), dataset)
    result.metrics |= {"train_rows": len(training), "validation_rows": len(validation), "test_rows": len(test)}
    if excluded := len(fold.validation) + len(fold.test) - len(validation) - len(test):
        result.metrics["excluded_rows"] = excluded
    if is_judged_apart(settings.continue_from, excluded, len(validation) + len(test)):
        digests = {"validation_digest": validation.digest, "test_digest": test.digest}
    result.tags |= digests
    return result


def is_judged_apart(continue_from: str | None, lost: float, kept: float) -> bool:
    """Whether a run lost too many held-out rows to its starting model to be ranked with others on the same folds.

    The ready model, and so any model that started from it, has seen a few rows of almost any data, such as "Great!".
    """
    allowed = MOST_LOST_TO_READY if continue_from == READY else MOST_LOST_TO_FILE if names_a_file(continue_from) else 1
    return lost > allowed * (lost + kept)


def _untrained_on(earlier: Model | None, rows: Dataset) -> Dataset:
    trained = earlier.seen(rows.tokens.keys())[0] if earlier else np.zeros(0, bool)
    return rows.take(~trained) if trained.any() else rows


def unseen_rows(earlier: Model | None, dataset: Dataset, rows: NDArray[np.int64]) -> NDArray[np.int64]:
    """Those of the rows that can test a model which started from `earlier`."""
    return rows[~np.logical_or(*earlier.seen(dataset.tokens.take(rows).keys()))] if earlier else rows


def without_test_part(dataset: Dataset) -> Dataset:
    """All rows but those that the data itself marks for testing, and those that share a text or a group with them."""
    if dataset.parts is None:
        return dataset
    rows = np.arange(len(dataset))
    return dataset.take(dataset.kept_apart(Parts(rows, rows[:0], dataset.parts.test)).train)


def _fit_rival(
    rival: Rival,
    settings: Settings,
    training: Dataset,
    validation: Dataset,
    also: Sequence[Dataset],
    probes: Sequence[str],
) -> tuple[FoldResult, FittedRival]:
    if also:
        raise CmsmError(f"{settings.method} is a rival, which trains on one data set. Leave out `also`.")
    fitted = fit_rival(settings, training, validation)
    result = FoldResult(settings_read_by(asdict(settings)) | fitted.chosen, {"outside_resources": rival.outside or ""})
    if probes:
        phrases = Dataset("probes", list(probes), np.zeros(len(probes)))
        result.probe_scores = (fitted.strength or fitted.predict)(phrases).tolist()
    return result, fitted


def _describe(fitted: Fit, probes: Sequence[str]) -> FoldResult:
    counts = {f"iterations_{stage.name}": stage.best_iteration for stage in fitted.stages}
    return FoldResult(
        params=asdict(fitted.settings),
        tags={"outside_resources": _outside_resources(fitted)},
        notes=fitted.notes,
        metrics={**counts, "iterations": sum(counts.values())},
        curves=[curve_point(iteration) for stage in fitted.stages for iteration in stage.iterations],
        probe_scores=fitted.model.score(probes).tolist() if probes else [],
        model=fitted.model,
        fit=fitted,
    )


def _outside_resources(fitted: Fit) -> str:
    """What the fit knew besides the data set's training rows, as a comma-separated list."""
    settings, resources = fitted.settings, fitted.resources
    start = "continue_from" if names_a_file(settings.continue_from) else f"continue_from={settings.continue_from}"
    used = {"lexicon": settings.lexicon, "teacher": settings.teacher, "also": resources.also, start: resources.earlier}
    return ",".join(name for name, value in used.items() if value)


def curve_point(iteration: Iteration) -> tuple[str, int, float, float]:
    return iteration.stage, iteration.number, iteration.train_loss, iteration.validation_loss


def loss_points(stage: str, iteration: int, train: float, validation: float) -> list[tuple[str, int, float]]:
    """A point of the curves as MLflow metrics."""
    return [(f"{stage}/train_loss", iteration, train), (f"{stage}/validation_loss", iteration, validation)]
