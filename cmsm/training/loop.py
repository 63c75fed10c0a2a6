"""The one training loop: step, measure, keep the best."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from cmsm.config import Settings
from cmsm.training.learner import Learner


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


def run_stage(
    learner: Learner,
    name: str,
    settings: Settings,
    on_iteration: Callable[[Iteration], None] | None,
    passes: int | None,
) -> Stage:
    """Train a learner that has begun a stage, and leave it at its best iteration, or else after so many passes."""
    last = settings.max_iter if passes is None else passes
    stage, best, stops_early = Stage(name), np.inf, False
    for number in range(last + 1):
        with np.errstate(all="ignore"):  # divergence is reported in our own words
            if number:
                learner.step()
            measures = learner.measure()
        if number == 0:
            stops_early = settings.early_stopping and passes is None and not np.isnan(measures.criterion)
        elif measures.diverged:
            stage.diverged = (
                f"Stage {name} diverged at iteration {number} and keeps iteration {stage.best_iteration}. "
                f"Try a learning_rate ten times smaller than {settings.learning_rate:g}."
            )
            break
        stage.iterations.append(Iteration(name, number, measures.train_loss, measures.validation_loss))
        if on_iteration:
            on_iteration(stage.iterations[-1])
        loss = measures.criterion if stops_early else measures.train_loss
        if number == 0 or loss < best:
            best, stage.best_iteration = np.nan_to_num(loss, nan=np.inf), number
            learner.keep()
        if stops_early and settings.patience and number - stage.best_iteration >= settings.patience:
            break
    if not (stops_early or stage.diverged) and stage.best_iteration != last:
        stage.best_iteration = last
        learner.keep()
    learner.end()
    return stage
