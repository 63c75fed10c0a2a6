"""How well predictions match labels, and which measure chooses among models."""

import math
import re
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
lazy from scipy import stats  # slow to import, and a fit's first steps do not need it
lazy from sklearn.metrics import roc_auc_score

from cmsm.data.dataset import Dataset
from cmsm.errors import CmsmError
from cmsm.model.model import Model
from cmsm.rivals.selection import has_classes
from cmsm.rivals.table import FittedRival
from cmsm.training.learner import mean_error

CALIBRATION_BINS = 10
LOPSIDED_SHARE = 1 / 3  # where one label has more of the rows, always guessing it is hard to beat by MAE

TITLES = {
    "mae": "MAE",
    "constant_mae": "MAE of the best constant",
    "rmse": "RMSE",
    "pearson": "Pearson r",
    "spearman": "Spearman rho",
    "kendall": "Kendall tau",
    "mae_rounded": "MAE, rounded to a level",
    "accuracy": "Accuracy, rounded to a level",
    "mae_classified": "MAE of the classes",
    "accuracy_classified": "Accuracy of the classes",
    "majority_accuracy": "Accuracy of the majority class",
    "f1": "Macro-F1",
    "auc": "AUC",
    "calibration_error": "Calibration error",
}


class Predictions(NamedTuple):
    """An entry for each row. What only gives scores has None for the rest."""

    scores: NDArray
    classes: NDArray | None = None  # as numbers on the scores' scale
    probabilities: NDArray | None = None
    columns: NDArray | None = None  # the class of each column of `probabilities`

    def classes_among(self, levels: NDArray) -> NDArray:
        return nearest_levels(self.scores if self.classes is None else self.classes, levels)


def predict(predictor: Model | FittedRival, rows: Dataset) -> Predictions:
    if not len(rows):
        return Predictions(np.empty(0))
    if isinstance(predictor, Model):
        details = predictor.details(rows.tokens)
        return Predictions(details.scores, details.levels, details.probabilities, predictor.levels)
    if predictor.probabilities is None or predictor.levels is None:
        return Predictions(predictor.predict(rows))
    chances = predictor.probabilities(rows)
    return Predictions(predictor.predict(rows), predictor.levels[chances.argmax(axis=1)], chances, predictor.levels)


class Criterion(NamedTuple):
    """A measure that chooses among models. Runs log it as `validation_` and its name."""

    name: str
    title: str
    sign: int = 1  # times the value, this gives a loss: lower is better

    @property
    def key(self) -> str:
        return f"validation_{self.name}"

    def of(self, labels: NDArray, predictions: Predictions, levels: NDArray | None) -> float:
        if self.name == "f1" and levels is not None:
            return macro_f1(confusion_matrix(labels, predictions.classes_among(levels), levels))
        return (root_mean_square if self.name == "rmse" else mean_error)(labels, predictions.scores)


F1, RMSE, MAE = CRITERIA = (Criterion("f1", "macro-F1", -1), Criterion("rmse", "RMSE"), Criterion("mae", "MAE"))


def criterion_for(dataset: Dataset) -> Criterion:
    """A measure that always guessing the majority or another constant cannot win. Give the whole data set."""
    if has_classes(dataset):
        return F1
    judged = dataset.parts is not None and len(dataset.parts.validation)
    labels = dataset.scores[dataset.parts.validation] if judged and dataset.parts else dataset.scores
    commonest = np.unique(labels, return_counts=True)[1].max(initial=0)
    return RMSE if commonest > max(1, LOPSIDED_SHARE * len(labels)) else MAE


def criterion_of_runs(runs: Iterable[Mapping[str, Any]]) -> Criterion:
    """The criterion that all these runs logged. Those of release 0.1 logged MAE alone."""
    logged = [{key for key, value in run.items() if value == value} for run in runs]
    return next((criterion for criterion in CRITERIA if all(criterion.key in keys for keys in logged)), MAE)


def measure_validation(labels: NDArray, predictions: Predictions, dataset: Dataset) -> dict[str, float]:
    """MAE, Pearson's r and the criterion of `dataset`, which is the whole that the labels were taken from."""
    criterion = criterion_for(dataset)
    return {
        MAE.key: mean_error(labels, predictions.scores),
        "validation_pearson": pearson(labels, predictions.scores),
        criterion.key: criterion.of(labels, predictions, dataset.levels),
    }


def measure_test(
    labels: NDArray, predictions: Predictions, levels: NDArray | None, names: Iterable[Any] | None, known: NDArray
) -> dict[str, float]:
    """Every measure that applies. The constant and the majority class are those of the `known` labels."""
    measures = measure(labels, predictions.scores, levels)
    measures["constant_mae"] = mean_error(labels, float(np.median(known)))
    if levels is None or not len(labels):
        return measures
    return measures | measure_graded(labels, predictions, levels, names, known)


def measure_graded(
    labels: NDArray, predictions: Predictions, levels: NDArray, names: Iterable[Any] | None, known: NDArray
) -> dict[str, float]:
    """The measures of classes."""
    classes = predictions.classes_among(levels)
    measures = {}
    if predictions.classes is not None:  # a model's own, which need not be the levels nearest its scores
        measures = {"accuracy_classified": _accuracy(labels, classes), "mae_classified": mean_error(labels, classes)}
    counts = confusion_matrix(labels, classes, levels)
    measures["f1"] = macro_f1(counts)
    measures["majority_accuracy"] = _accuracy(labels, levels[np.bincount(_places(known, levels)).argmax()])
    for name, precision, recall in zip(class_keys(levels, names), *precision_and_recall(counts), strict=True):
        measures |= {f"precision_{name}": float(precision), f"recall_{name}": float(recall)}
    chances, columns = predictions.probabilities, predictions.columns
    if len(levels) == 2:
        ranked = chances[:, 1] if chances is not None and chances.shape[1] == 2 else predictions.scores
        measures["auc"] = auc(labels == levels[1], ranked)
    if chances is not None and columns is not None:
        measures["calibration_error"] = calibration_error(labels, chances, columns)
    return measures


def measure(labels: ArrayLike, predicted: ArrayLike, levels: ArrayLike | None = None) -> dict[str, float]:
    """Errors and correlations, NaN where undefined. With `levels`, also MAE and accuracy of the nearest level."""
    labels, predicted = np.asarray(labels, float), np.asarray(predicted, float)
    if not np.isfinite(predicted).all():
        raise CmsmError("Some predictions are not finite. Try a lower --learning-rate.")
    correlation = pearson(labels, predicted)
    defined = not math.isnan(correlation)
    measures = {
        "mae": mean_error(labels, predicted),
        "rmse": root_mean_square(labels, predicted),
        "pearson": correlation,
        "spearman": float(stats.spearmanr(labels, predicted).statistic) if defined else math.nan,
        "kendall": float(stats.kendalltau(labels, predicted).statistic) if defined else math.nan,
    }
    if levels is not None:
        nearest = nearest_levels(predicted, np.asarray(levels, float))
        measures |= {"mae_rounded": mean_error(labels, nearest), "accuracy": _accuracy(labels, nearest)}
    return measures


def root_mean_square(labels: NDArray, predicted: NDArray | float) -> float:
    return float(np.sqrt(np.square(labels - predicted).mean())) if len(labels) else math.nan


def pearson(first: ArrayLike, second: ArrayLike) -> float:
    columns = [np.asarray(values, float) for values in (first, second)]
    if any(len(values) < 2 or np.ptp(values) == 0 for values in columns):
        return math.nan
    # Scaled first: the products of a Gaussian start are so small that their squares vanish.
    return float(np.corrcoef(*((values - values.min()) / np.ptp(values) for values in columns))[0, 1])


def nearest_levels(scores: NDArray, levels: NDArray) -> NDArray:
    return levels[_places(scores, levels)]


def confusion_matrix(labels: NDArray, classes: NDArray, levels: NDArray) -> NDArray[np.int64]:
    """Counts of rows, with a row for each true level and a column for each predicted one."""
    cells = _places(labels, levels) * len(levels) + _places(classes, levels)
    return np.bincount(cells, minlength=len(levels) ** 2).reshape(len(levels), -1)


def precision_and_recall(counts: NDArray) -> tuple[NDArray, NDArray]:
    """For each class of a confusion matrix. A class that was never predicted has a precision of 0."""
    with np.errstate(invalid="ignore"):
        return counts.diagonal() / counts.sum(axis=0).clip(min=1), counts.diagonal() / counts.sum(axis=1)


def macro_f1(counts: NDArray) -> float:
    """The mean over the classes that occur or were predicted."""
    totals = counts.sum(axis=0) + counts.sum(axis=1)
    return float(np.mean(2 * counts.diagonal()[totals > 0] / totals[totals > 0])) if totals.any() else math.nan


def auc(positive: NDArray[np.bool_], scores: NDArray) -> float:
    return float(roc_auc_score(positive, scores)) if 0 < positive.sum() < len(positive) else math.nan


def calibration_error(labels: NDArray, probabilities: NDArray, columns: NDArray) -> float:
    """The expected calibration error of the likeliest class, over bins of equal width (Guo et al. 2017)."""
    confidence, right = probabilities.max(axis=1), columns[probabilities.argmax(axis=1)] == labels
    bins = (confidence * CALIBRATION_BINS).astype(int).clip(max=CALIBRATION_BINS - 1)
    return float(np.abs(np.bincount(bins, confidence - right)).sum() / len(labels))


def class_titles(levels: NDArray, names: Iterable[Any] | None) -> list[str]:
    return [f"{level + 0.0:g}" for level in levels] if names is None else [str(name) for name in names]


def class_keys(levels: NDArray, names: Iterable[Any] | None) -> list[str]:
    """The classes as distinct endings for metrics' names, in the characters that MLflow allows there."""
    keys = [re.sub(r"[^\w.-]", "_", title)[:100] for title in class_titles(levels, names)]
    return keys if len(set(keys)) == len(keys) else [f"{key}_{place}" for place, key in enumerate(keys)]


def _accuracy(labels: NDArray, classes: NDArray | float) -> float:
    return float(np.mean(labels == classes)) if len(labels) else math.nan


def _places(scores: NDArray, levels: NDArray) -> NDArray[np.intp]:
    return np.searchsorted((levels[:-1] + levels[1:]) / 2, scores)
