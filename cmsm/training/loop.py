"""The one training loop: step, measure, keep the best."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from cmsm.config import Settings
from cmsm.jit import map_on_threads
from cmsm.model.scoring import Scale
from cmsm.model.simd.lanes import Floats
from cmsm.training.learner import Learner, Lesson

_BLOW_UP = 1000  # times the starting loss, or the largest label


@dataclass(frozen=True)
class Iteration:
    """Mean absolute errors on the labels' scale. Iteration 0 is the stage's start."""

    stage: str
    number: int
    train_loss: float
    validation_loss: float


@dataclass
class Stage:
    name: str
    iterations: list[Iteration] = field(default_factory=list)
    best_iteration: int = 0
    diverged: str | None = None


@dataclass(frozen=True)
class Loop:
    learners: Sequence[Learner]
    settings: Settings
    scale: Scale
    validation_labels: Floats
    on_iteration: Callable[[Iteration], None] | None = None

    def run(self, name: str, lesson: Lesson, max_iter: int) -> Stage:
        """Train one stage, and leave the learners at its best iteration."""
        stage, settings = Stage(name), self.settings
        stops_early = settings.early_stopping and len(self.validation_labels) > 0
        labels = self.scale.apply(lesson.targets[lesson.watched])
        best_loss = blow_up = np.inf
        self._each(lambda learner: learner.begin(lesson))
        for number in range(max_iter + 1):
            train, validation = self._advance(number)
            train_error = mean_error(train, lesson.targets[lesson.watched])
            if number == 0:
                blow_up = _BLOW_UP * max(train_error, np.abs(lesson.targets).max())
            elif not (train_error <= blow_up and np.isfinite(validation).all()):
                stage.diverged = (
                    f"Stage {name} diverged at iteration {number} and keeps iteration {stage.best_iteration}. "
                    f"Try a learning_rate ten times smaller than {settings.learning_rate:g}."
                )
                break
            iteration = Iteration(
                name,
                number,
                mean_error(self.scale.apply(train), labels),
                mean_error(self.scale.apply(validation), self.validation_labels),
            )
            stage.iterations.append(iteration)
            if self.on_iteration:
                self.on_iteration(iteration)
            loss = iteration.validation_loss if stops_early else iteration.train_loss
            if number == 0 or loss < best_loss:
                best_loss, stage.best_iteration = np.nan_to_num(loss, nan=np.inf), number
                self._each(lambda learner: learner.keep())
            if stops_early and settings.patience and number - stage.best_iteration >= settings.patience:
                break
        if not (stops_early or stage.diverged) and stage.best_iteration != max_iter:
            stage.best_iteration = max_iter
            self._each(lambda learner: learner.keep())
        self._each(lambda learner: learner.end())
        return stage

    def _advance(self, number: int) -> tuple[Floats, Floats]:
        def advance(learner: Learner) -> tuple[Floats, Floats]:
            with np.errstate(all="ignore"):  # divergence is reported in our own words
                if number:
                    learner.step()
                return learner.products()

        train, validation = zip(*map_on_threads(advance, self.learners), strict=True)
        with np.errstate(all="ignore"):
            return sum(train[1:], train[0]) / len(train), sum(validation[1:], validation[0]) / len(train)

    def _each(self, action: Callable[[Learner], None]) -> None:
        map_on_threads(action, self.learners)


def mean_error(scores: Floats, labels: Floats) -> float:
    return float(np.abs(scores - labels).mean()) if len(labels) else np.nan
