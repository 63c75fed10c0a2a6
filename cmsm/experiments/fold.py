"""One fold, for a CMSM or a rival: fit on its training rows, stop on its validation rows, measure on its test rows."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cmsm.config import Settings
from cmsm.data.dataset import Dataset
from cmsm.data.splits import Fold
from cmsm.errors import CmsmError
from cmsm.experiments.describing import settings_read_by
from cmsm.experiments.metrics import mean_error, measure, measure_classes, pearson
from cmsm.model.model import Model
from cmsm.resources import load_resources, names_a_file
from cmsm.rivals.table import RIVALS, fit_rival
from cmsm.training.fit import Fit, fit
from cmsm.training.loop import Iteration

CURVE_COLUMNS = ("stage", "iteration", "train_loss", "validation_loss")


@dataclass
class FoldResult:
    params: dict[str, Any]  # the settings that were used
    metrics: dict[str, float] = field(default_factory=dict)
    tags: dict[str, str] = field(default_factory=dict)
    curves: list[tuple[str, int, float, float]] = field(default_factory=list)
    test_rows: NDArray[np.int64] = field(default_factory=lambda: np.empty(0, np.int64))
    predicted: NDArray[np.float64] = field(default_factory=lambda: np.empty(0))
    probe_scores: list[float] = field(default_factory=list)
    fit: Fit | None = None

    @property
    def model(self) -> Model | None:
        return self.fit.model if self.fit else None


def run_fold(
    settings: Settings,
    dataset: Dataset,
    fold: Fold,
    also: Sequence[Dataset] = (),
    on_iteration: Callable[[Iteration], None] | None = None,
    probes: Sequence[str] = (),
    withheld: ArrayLike = (),
) -> FoldResult:
    """Nothing is tracked. `probes` are further phrases to score, and `withheld` further rows never to learn from."""
    keys, started = dataset.tokens.keys(), time.perf_counter()
    held_out = keys[np.concatenate([fold.validation, fold.test, withheld]).astype(np.int64)]
    training, validation, test_rows = dataset.take(fold.train), dataset.take(fold.validation), fold.test
    if settings.method in RIVALS:
        result, predict = _fit_rival(settings, training, validation, also, probes)
    else:
        others = [other for other in (_without(other, held_out) for other in also) if len(other)]
        resources = load_resources(settings, dataset, others)
        if names_a_file(settings.continue_from) and resources.earlier:
            validation = validation.take(~resources.earlier.seen(keys[fold.validation])[0])
        fitted = fit(settings, training, validation if len(validation) else None, resources, on_iteration, held_out)
        result, predict = _describe(fitted, probes), lambda rows: fitted.model.score_tokens(rows.tokens)
        if earlier := fitted.resources.earlier:
            test_rows = test_rows[~np.logical_or(*earlier.seen(keys[test_rows]))]
    test = dataset.take(test_rows)
    result.metrics["fit_seconds"] = time.perf_counter() - started
    result.test_rows, result.predicted = test_rows, predict(test) if len(test) else np.empty(0)
    result.metrics |= _test_metrics(result, training, test, dataset.levels)
    if len(validation):
        scores = predict(validation)
        result.metrics["validation_mae"] = mean_error(validation.scores, scores)
        result.metrics["validation_pearson"] = pearson(validation.scores, scores)
    result.metrics |= {"train_rows": len(training), "validation_rows": len(validation), "test_rows": len(test)}
    if excluded := len(fold.validation) + len(fold.test) - len(validation) - len(test):
        result.metrics["excluded_rows"] = excluded
    compared = test if names_a_file(settings.continue_from) else dataset.take(fold.test)
    result.tags |= {"validation_digest": validation.digest, "test_digest": compared.digest}
    return result


def _without(dataset: Dataset, keys: NDArray[np.uint64]) -> Dataset:
    return dataset.take(np.flatnonzero(~np.isin(dataset.tokens.keys(), keys)))


def _fit_rival(
    settings: Settings, training: Dataset, validation: Dataset, also: Sequence[Dataset], probes: Sequence[str]
) -> tuple[FoldResult, Callable[[Dataset], NDArray[np.float64]]]:
    if also:
        raise CmsmError(f"{settings.method} is a rival, which trains on one data set. Leave out `also`.")
    rival = fit_rival(settings, training, validation)
    result = FoldResult({**settings_read_by(settings), **rival.chosen})
    if probes:
        phrases = Dataset("probes", list(probes), np.zeros(len(probes)))
        result.probe_scores = (rival.strength or rival.predict)(phrases).tolist()
    return result, rival.predict


def _describe(fitted: Fit, probes: Sequence[str]) -> FoldResult:
    counts = {f"iterations_{stage.name}": stage.best_iteration for stage in fitted.stages}
    return FoldResult(
        params=asdict(fitted.settings),
        metrics={**counts, "iterations": sum(counts.values())},
        tags=fitted.notes,
        curves=[curve_point(iteration) for stage in fitted.stages for iteration in stage.iterations],
        probe_scores=fitted.model.score(probes).tolist() if probes else [],
        fit=fitted,
    )


def curve_point(iteration: Iteration) -> tuple[str, int, float, float]:
    return iteration.stage, iteration.number, iteration.train_loss, iteration.validation_loss


def loss_points(stage: str, iteration: int, train: float, validation: float) -> list[tuple[str, int, float]]:
    """A point of the curves as MLflow metrics."""
    return [(f"{stage}/train_loss", iteration, train), (f"{stage}/validation_loss", iteration, validation)]


def _test_metrics(result: FoldResult, training: Dataset, test: Dataset, levels: NDArray | None) -> dict[str, float]:
    if not len(test):
        return {"test_mae": math.nan, "test_pearson": math.nan}
    measures = measure(test.scores, result.predicted, levels)
    if levels is not None and result.model and result.model.levels is not None:
        measures |= measure_classes(test.scores, result.model.details(test.texts).levels)
    measures["constant_mae"] = mean_error(test.scores, float(np.median(training.scores)))
    return {f"test_{name}": value for name, value in measures.items()}
