"""What the training loop asks of an optimiser."""

from importlib import import_module
from typing import NamedTuple, Protocol

import numpy as np

from cmsm.config import Settings
from cmsm.config.optimisers import OPTIMISERS
from cmsm.model.model import Matrices
from cmsm.model.simd.lanes import Floats
from cmsm.text.bytewise import Integers
from cmsm.training.training_set import TrainingSet


class Measures(NamedTuple):
    """The losses are mean absolute errors on the labels' scale."""

    train_loss: float
    validation_loss: float
    criterion: float  # the least is kept; NaN where there are no rows to stop on
    diverged: bool


class Judged(NamedTuple):
    """Rows as read by matrices that did not learn from them."""

    labels: Floats
    scores: Floats
    evidence: Floats
    intensity: Floats


class Learner(Protocol):
    def __init__(self, training_set: TrainingSet, settings: Settings) -> None: ...

    @staticmethod
    def complete(settings: Settings, training_set: TrainingSet) -> Settings:
        """The settings that will be used: automatic ones filled in, and those that do not apply turned off."""

    def begin(self, rows: Integers, short: bool) -> None:
        """Start a stage on these rows. A short one has only phrases of one or two words."""

    def step(self) -> None:
        """One pass over the stage's rows."""

    def measure(self) -> Measures: ...

    def keep(self) -> None:
        """Remember this iterate as the stage's best."""

    def end(self) -> None:
        """Go back to the iterate last kept."""

    def finish(self) -> tuple[Matrices, Judged | None]:
        """With None, the validation rows judge the result."""


def learner_for(settings: Settings) -> type[Learner]:
    module, name = OPTIMISERS[settings.optimiser].split(":")
    return getattr(import_module(module), name)


def mean_error(scores: Floats, labels: Floats | float) -> float:
    return float(np.abs(scores - labels).mean()) if len(scores) else np.nan
