"""Settings and scored texts in, a model and its history out."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from cmsm.config import Settings
from cmsm.data.dataset import Dataset
from cmsm.errors import CmsmError
from cmsm.model.blocks import block_shape
from cmsm.model.model import Model
from cmsm.model.scoring import Scale
from cmsm.model.vocabulary import Vocabulary
from cmsm.training.adagrad import Adagrad
from cmsm.training.descent import Descent, draw_matrices
from cmsm.training.learner import Lesson
from cmsm.training.loop import Iteration, Loop, Stage
from cmsm.training.memory import check_fits


@dataclass(frozen=True)
class Fit:
    model: Model
    settings: Settings  # with every automatic value filled in
    stages: list[Stage]
    validation_mae: float


def fit(
    settings: Settings,
    training: Dataset,
    validation: Dataset | None,
    also: Sequence[Dataset] = (),
    on_iteration: Callable[[Iteration], None] | None = None,
) -> Fit:
    automatic = {"noise": 0.02, "learning_rate": 0.05, "penalty": 0.01, "patience": 5}
    settings = replace(settings, **{k: v for k, v in automatic.items() if getattr(settings, k) is None})
    validation = training.take(np.arange(0)) if validation is None else validation
    vocabulary = Vocabulary.of(training.tokens)
    if not len(vocabulary):
        raise CmsmError("The training texts hold no words.")
    blocks, size = block_shape(settings.m, settings.block)
    check_fits(
        settings.m,
        lambda m: 8 * len(vocabulary) * m * block_shape(m, settings.block)[1],
        lambda m: block_shape(m, settings.block)[1],
    )
    scale = Scale.of(training.scores) if settings.rescale else Scale()
    phrases, targets = vocabulary.arrange(training.tokens), scale.standardise(training.scores)
    lengths = np.diff(phrases.starts) - 1
    singles = phrases.stream[phrases.starts[:-1][lengths == 1] + 1]
    seen = np.bincount(singles, minlength=len(vocabulary))
    prior = np.bincount(singles, targets[lengths == 1], len(vocabulary)) / np.maximum(seen, 1)
    counts = np.bincount(vocabulary.slots_of(training.tokens.word_keys[training.tokens.ids]))
    learners = []
    for random in np.random.default_rng(settings.seed).spawn(blocks):
        if settings.optimiser == "adagrad":
            learners.append(Adagrad(vocabulary.words, counts, prior, size, random))
        else:
            matrices = draw_matrices(len(vocabulary), size, settings, random)
            if settings.word_scores:
                matrices[seen > 0, 0, -1] = prior[seen > 0]
            learners.append(Descent(matrices, settings, random))
    loop = Loop(learners, settings, scale, validation.scores, on_iteration)
    plan = {"full": np.arange(len(targets))}
    if settings.stages == "gradual" and (lengths <= 2).any():
        plan = {"short": np.flatnonzero(lengths <= 2), **plan}
    stages = []
    for name, rows in plan.items():
        watched = np.arange(len(rows))[:: 1 + len(rows) // 20000]
        lesson = Lesson(
            phrases.take(rows),
            targets[rows],
            np.ones(len(rows)),
            watched,
            vocabulary.arrange(validation.tokens),
            name == "short",
        )
        stages.append(loop.run(name, lesson, settings.max_iter))
    matrices = learners[0].matrices[:, None] if blocks == 1 else np.stack([each.matrices for each in learners], 1)
    levels = training.levels
    model = Model(
        settings.m,
        vocabulary,
        matrices,
        scale,
        levels,
        None if levels is None else (levels[1:] + levels[:-1]) / 2,
        np.unique(training.tokens.keys()),
        np.unique(validation.tokens.keys()),
    )
    return Fit(model, settings, stages, stages[-1].iterations[stages[-1].best_iteration].validation_loss)


def refit(fitted: Fit, everything: Dataset, also: Sequence[Dataset] = ()) -> Fit:
    return fit(replace(fitted.settings, max_iter=max(fitted.stages[-1].best_iteration, 1)), everything, None, also)
