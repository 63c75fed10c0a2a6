"""The scikit-learn estimators."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import type_of_target
from sklearn.utils.validation import check_is_fitted

from cmsm.config import Settings, pick
from cmsm.console import progress_bar, say
from cmsm.data.dataset import Dataset
from cmsm.data.labels import check_labels, polarity, read_labels
from cmsm.data.scales import stated_scale
from cmsm.data.sources import load_lexicon
from cmsm.data.splits import set_aside
from cmsm.errors import CmsmError
from cmsm.model.model import Model
from cmsm.resources import load_resources
from cmsm.rivals.table import rival_named
from cmsm.text.batches import as_list
from cmsm.training.fit import fit, refit

Scored = tuple[Iterable[str], ArrayLike]
Source = str | os.PathLike[str] | None

_FEWEST_TEXTS_TO_SET_ASIDE = 100  # a tenth of fewer would stop the training at random
_MOST_CLASSES = 30


class _Estimator(BaseEstimator):
    def __init__(
        self,
        m: int | None = None,
        *,
        method: str = "adaptive",
        block: int | None = None,
        start: str | None = None,
        noise: float | None = None,
        word_scores: bool | None = None,
        stages: str | None = None,
        optimiser: str | None = None,
        loss: str | None = None,
        constraint: str | None = None,
        learning_rate: float | None = None,
        penalty: float | None = None,
        max_iter: int | None = None,
        early_stopping: bool | None = None,
        patience: int | None = None,
        rescale: bool | None = None,
        sharing: bool | None = None,
        stems: bool | None = None,
        function_words: bool | None = None,
        dropout: float | None = None,
        averaging: float | None = None,
        lexicon: Source | Mapping[str, float] = None,
        teacher: Source = None,
        trust: float | None = None,
        unlabelled: Source = None,
        continue_from: Source = None,
        labels: Sequence[Any] | None = None,
        odd_labels: str = "refuse",
        final_fit: bool | None = None,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.__dict__.update({name: value for name, value in locals().items() if name != "self"})

    def fit(
        self,
        X: Iterable[str],
        y: ArrayLike,
        validation: Scored | None = None,
        also: Sequence[Scored | tuple[Iterable[str], ArrayLike, Sequence[float]]] = (),
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Train on texts `X` and labels `y`. The stopping point is chosen on `validation`, or on rows of `X` left out.

        `also` holds more (texts, labels) to train on, each on its own scale, which a third item such as (1, 5) states.
        """
        chosen = self.get_params()
        settings, final_fit = _settings(chosen), chosen["final_fit"]
        everything, given = self._rows(X, y, validation, sample_weight)
        training, held = everything.take(~given), everything.take(given) if validation is not None else None
        # The default method leaves rows out by itself, and still learns from them all.
        needs_rows = settings.optimiser != "adagrad" or settings.teacher or final_fit is False
        has_enough = training.groups.max() + 1 >= _FEWEST_TEXTS_TO_SET_ASIDE
        if held is None and settings.early_stopping and needs_rows and has_enough:
            training, held = map(everything.take, set_aside(everything, settings.seed))

        others = [_also(scored) for scored in also]
        if isinstance(lexicon := chosen["lexicon"], Mapping):
            resources = load_resources(replace(settings, lexicon=None), everything, others)
            resources = replace(resources, lexicon=load_lexicon(dict(lexicon)))
        else:
            resources = load_resources(settings, everything, others)
        with progress_bar("Training", unit="pass") as bar:
            fitted = fit(settings, training, held, resources, lambda _: bar.update())
        self.stages_, self.settings_, self.notes_ = fitted.stages, fitted.settings, fitted.notes
        self.n_iter_ = sum(stage.best_iteration for stage in fitted.stages)
        if held is not None and (validation is None if final_fit is None else final_fit):
            fitted = refit(fitted, everything)
        self.model_, self.notes_ = fitted.model, fitted.notes | self.notes_
        for name, note in self.notes_.items():
            if name != "start" or self.settings_.continue_from != "none":
                say(note)
        return self

    def transform(self, X: Iterable[str]) -> NDArray[np.float64]:
        """Each text's final state, as features for a later step of a pipeline."""
        return self._model().states(X)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.one_d_array, tags.input_tags.two_d_array = True, True, False
        return tags

    def _model(self) -> Model:
        if not hasattr(self, "model_"):  # the check alone takes longer than scoring a text
            check_is_fitted(self, "model_")
        return self.model_

    def _rows(
        self, texts: Iterable[str], labels: ArrayLike, validation: Scored | None, weights: ArrayLike | None
    ) -> tuple[Dataset, NDArray[np.bool_]]:
        """The training rows and then the validation rows, and which are the latter."""
        listed, column = _paired("training", (texts, labels))
        weighed, count = None if weights is None else _weights(weights, len(listed)), len(listed)
        if validation is not None:
            more, more_labels = _paired("validation", validation)
            kind = None if column.dtype == more_labels.dtype else object
            listed, column = listed + more, np.concatenate([column, more_labels], dtype=kind)
            weighed = None if weighed is None else np.r_[weighed, np.ones(len(more))]
        chosen = self.get_params()
        order = chosen["labels"].split(",") if isinstance(chosen["labels"], str) else chosen["labels"]
        scores, names = read_labels(column, self._order(column) if order is None else order)
        rows = Dataset("the training data", listed, scores, names=names, weights=weighed)
        usual = np.ones(len(rows), bool) if names else check_labels(scores, chosen["odd_labels"])
        rows = self._graded(rows.take(usual), column[usual])
        _ = rows.tokens  # once, for all that is taken from them
        return rows, (np.arange(len(usual)) >= count)[usual]

    def _order(self, column: NDArray[Any]) -> list[Any] | None:
        return None

    def _graded(self, rows: Dataset, column: NDArray[Any]) -> Dataset:
        return rows


class CMSMRegressor(RegressorMixin, _Estimator):
    """Learns a matrix for each word from scored texts.

    The parameters are the settings in docs/reference.md, where None leaves one to the method, and `random_state` for
    the seed. With `final_fit`, training runs again on all rows, validation rows included, for the number of iterations
    that early stopping found. By default it does so if it set those rows aside itself.

    After `fit`: `model_` (a `cmsm.Model`), `n_iter_` (the sum of the stages' best iterations), `stages_` (each
    iteration's losses), `settings_` (the values used) and `notes_` (where it started, and what went wrong).
    """

    def predict(self, X: Iterable[str]) -> NDArray[np.float64]:
        return self._model().score(X)


class CMSMClassifier(ClassifierMixin, _Estimator):
    """As `CMSMRegressor`, for classes that have an order: numbers, usual words such as "negative", or any in `labels`.

    `classes_` is sorted, as scikit-learn expects, and so are the columns of `predict_proba`.
    """

    @property
    def classes_(self) -> NDArray[Any]:
        return np.sort(np.asarray(self._model().classes))

    def predict(self, X: Iterable[str]) -> NDArray[Any]:
        return self._model().classify(X)

    def predict_proba(self, X: Iterable[str]) -> NDArray[np.float64]:
        return self._model().probabilities(X)[:, np.argsort(np.asarray(self.model_.classes))]

    def _order(self, column: NDArray[Any]) -> list[Any] | None:
        """With two classes of unknown words, either order gives the same classifier."""
        distinct = set(column.tolist()) if all(isinstance(label, str) for label in column) else set()
        return sorted(distinct) if len(distinct) == 2 and all(polarity(label) is None for label in distinct) else None

    def _graded(self, rows: Dataset, column: NDArray[Any]) -> Dataset:
        """Numbers become classes, as words already are."""
        scores, names = rows.scores, rows.names
        if names is None:
            _, firsts, scores = np.unique(scores, return_index=True, return_inverse=True)
            names = tuple(column[firsts].tolist())
            if len(names) > _MOST_CLASSES or (len(names) > len(rows) / 2 and type_of_target(names) == "continuous"):
                raise CmsmError(f"y has {len(names):,} different values, which look continuous. Use CMSMRegressor.")
        if len(names) < 2:
            raise CmsmError(f"y has one class, {names[0]!r}, and a classifier needs at least two.")
        return replace(rows, scores=scores, names=names)


def _settings(parameters: dict[str, Any]) -> Settings:
    chosen, seed = pick(Settings, parameters), parameters["random_state"]
    if seed is None or isinstance(seed, np.random.RandomState):
        seed = check_random_state(seed).randint(2**31)
    if isinstance(chosen["lexicon"], Mapping):
        chosen["lexicon"] = "dict"
    settings = Settings.for_method(**chosen, seed=seed)
    if rival_named(settings.method):
        raise CmsmError(f"{settings.method} is a rival, not a matrix model. Run it with `cmsm cv`.")
    return settings


def _paired(name: str, scored: Any) -> tuple[list[str], NDArray[Any]]:
    if not isinstance(scored, tuple | list) or len(scored) != 2:
        raise CmsmError("Expected validation=(texts, labels), and also=[(texts, labels), ...].")
    texts, labels = scored
    listed, column = as_list(texts), labels.to_numpy() if hasattr(labels, "to_numpy") else labels
    if not isinstance(column, np.ndarray):
        column = np.array(column, object)
    if column.ndim == 0 or column.shape[1:] not in ((), (1,)):
        raise CmsmError(f"Expected one column of {name} labels, got {type(labels).__name__} of shape {column.shape}.")
    if len(column) != len(listed) or not listed:
        raise CmsmError(f"Expected one {name} label for each text, got {len(column)} for {len(listed)} texts.")
    return listed, column.reshape(-1)


def _weights(weights: ArrayLike, count: int) -> NDArray[np.float64]:
    try:
        numbers = np.asarray(weights, np.float64)
    except (TypeError, ValueError) as error:
        raise CmsmError(f"sample_weight must be numbers: {error}.") from None
    if numbers.shape != (count,):
        raise CmsmError(f"Expected one sample_weight for each of {count} texts, got shape {numbers.shape}.")
    if len(bad := np.flatnonzero(~(np.isfinite(numbers) & (numbers >= 0)))):
        raise CmsmError(f"Item {bad[0]} of sample_weight must be a number from 0 up, got {numbers[bad[0]]}.")
    return numbers


def _also(scored: Sequence[Any]) -> Dataset:
    scale = scored[2] if len(scored) == 3 else None
    listed, column = _paired("also", scored[:2] if len(scored) == 3 else scored)
    scores, names = read_labels(column, what="the labels of also")
    return Dataset("also", listed, scores, names=names, scale=None if scale is None else stated_scale(scale))
