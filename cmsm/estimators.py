"""The scikit-learn estimator."""

import os
from collections.abc import Iterable, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from cmsm.config import Settings
from cmsm.console import progress_bar, say
from cmsm.data.dataset import Dataset
from cmsm.data.splits import set_aside
from cmsm.errors import CmsmError
from cmsm.resources import load_resources
from cmsm.rivals.table import RIVALS
from cmsm.text.folding import as_list
from cmsm.training.fit import fit, refit

Scored = tuple[Iterable[str], ArrayLike]
_FEWEST_TEXTS_TO_SET_ASIDE = 100  # a tenth of fewer would stop the training at random


class CMSMRegressor(RegressorMixin, BaseEstimator):
    """Learns a matrix for each word from scored texts.

    The parameters are the settings in docs/reference.md, where None leaves one to the method, and
    `random_state` for the seed. With `final_fit`, training runs again on all rows, validation rows included,
    for the number of iterations that early stopping found. By default it does so if it set those rows aside itself.

    After `fit`: `model_` (a `cmsm.Model`), `n_iter_` (the sum of the stages' best iterations), `stages_` (each
    iteration's losses) and `settings_` (the values used).
    """

    def __init__(
        self,
        m: int | None = None,
        *,
        method: str = "adaptive",
        learning_rate: float | None = None,
        max_iter: int | None = None,
        early_stopping: bool | None = None,
        patience: int | None = None,
        penalty: float | None = None,
        noise: float | None = None,
        block: int | None = None,
        lexicon: str | os.PathLike[str] | None = None,
        teacher: str | os.PathLike[str] | None = None,
        unlabelled: str | os.PathLike[str] | None = None,
        continue_from: str | os.PathLike[str] | None = None,
        final_fit: bool | None = None,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.m = m
        self.method = method
        self.learning_rate = learning_rate
        self.max_iter = max_iter
        self.early_stopping = early_stopping
        self.patience = patience
        self.penalty = penalty
        self.noise = noise
        self.block = block
        self.lexicon = lexicon
        self.teacher = teacher
        self.unlabelled = unlabelled
        self.continue_from = continue_from
        self.final_fit = final_fit
        self.random_state = random_state

    def fit(
        self, X: Iterable[str], y: ArrayLike, validation: Scored | None = None, also: Sequence[Scored] = ()
    ) -> Self:
        """Train on texts `X` and scores `y`, stopping on `validation`, or else on a tenth of the rows.

        `also` holds more (texts, scores) to train on, each on its own scale.
        """
        settings = self._settings()
        if settings.method in RIVALS:
            raise CmsmError(f"{settings.method} is a rival, not a matrix model. Run it with `cmsm cv`.")
        everything = training = _dataset("training", X, y)
        held = None if validation is None else _dataset("validation", *validation)
        if held is None and settings.early_stopping and training.groups.max() + 1 >= _FEWEST_TEXTS_TO_SET_ASIDE:
            training, held = map(everything.take, set_aside(everything, settings.seed))
        elif held is not None and self.final_fit:
            everything = Dataset("all", training.texts + held.texts, np.concatenate([training.scores, held.scores]))
        others = [_dataset("also", *scored) for scored in also]
        with progress_bar("Training", unit="pass") as bar:
            fitted = fit(settings, training, held, load_resources(settings, everything, others), lambda _: bar.update())
        for stage in fitted.stages:
            if stage.diverged:
                say(stage.diverged)
        self.stages_, self.settings_ = fitted.stages, fitted.settings
        self.n_iter_ = sum(stage.best_iteration for stage in fitted.stages)
        again = held is not None and (validation is None if self.final_fit is None else self.final_fit)
        self.model_ = refit(fitted, everything).model if again else fitted.model
        return self

    def predict(self, X: Iterable[str]) -> NDArray[np.float64]:
        check_is_fitted(self)
        return self.model_.score(X)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.one_d_array, tags.input_tags.two_d_array = True, True, False
        return tags

    def _settings(self) -> Settings:
        chosen = self.get_params()
        del chosen["final_fit"]
        seed = chosen.pop("random_state")
        if seed is None or isinstance(seed, np.random.RandomState):
            seed = check_random_state(seed).randint(2**31)
        return Settings.for_method(**chosen, seed=seed)


def _dataset(name: str, texts: Iterable[str], scores: ArrayLike) -> Dataset:
    listed = as_list(texts)
    try:
        numbers = np.array(scores, np.float64).reshape(-1)
    except (TypeError, ValueError) as error:
        raise CmsmError(f"The {name} scores must be numbers: {error}.") from None
    if len(numbers) != len(listed) or not listed:
        raise CmsmError(f"Expected one {name} score for each text, got {len(numbers)} for {len(listed)} texts.")
    if not np.isfinite(numbers).all():
        place = np.flatnonzero(~np.isfinite(numbers))[0]
        raise CmsmError(f"Item {place} of the {name} scores must be a finite number, got {numbers[place]}.")
    return Dataset(name, listed, numbers)
