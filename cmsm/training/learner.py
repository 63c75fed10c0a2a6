"""What the training loop asks of an optimiser, which trains one block of the model."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from cmsm.model.simd.lanes import Floats
from cmsm.model.vocabulary import Phrases
from cmsm.text.scanner import Integers

HUBER_CLIP = 0.55  # on the standard scale


@dataclass(frozen=True, eq=False)
class Lesson:
    """One stage's rows, with targets on the standard scale."""

    phrases: Phrases
    targets: Floats
    weights: Floats
    watched: Integers  # the rows whose loss is reported
    validation: Phrases
    edges_only: bool  # change only first rows and last columns


class Learner(Protocol):
    def begin(self, lesson: Lesson) -> None: ...

    def step(self) -> None:
        """One pass over the lesson."""

    def products(self) -> tuple[Floats, Floats]:
        """Scores of the watched rows and of the validation rows."""

    def keep(self) -> None:
        """Remember this iterate as the stage's best."""

    def end(self) -> None:
        """Go back to the iterate last kept."""


def error_clip(loss: str) -> float:
    return HUBER_CLIP if loss == "huber" else np.inf
