"""Settings and scored texts in, a model and its history out."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from cmsm.config import Settings
from cmsm.data.dataset import Dataset
from cmsm.errors import CmsmError
from cmsm.model.blocks import block_shape
from cmsm.model.model import Model
from cmsm.model.vocabulary import Phrases
from cmsm.training import adagrad
from cmsm.training.descent import learner as descent
from cmsm.training.learner import Lesson
from cmsm.training.loop import Iteration, Loop, Stage, mean_error
from cmsm.training.material import Material, gather
from cmsm.training.memory import check_fits
from cmsm.training.recipe import complete
from cmsm.training.resources import Resources
from cmsm.training.teaching import teach
from cmsm.training.thresholds import learn_thresholds

_MOST_WATCHED_ROWS = 10_000


@dataclass(frozen=True)
class Fit:
    model: Model
    settings: Settings  # the values that were used
    stages: list[Stage]
    validation_mae: float
    resources: Resources  # those that were used

    @property
    def notes(self) -> dict[str, str]:
        """What the user should be told, by the name of the run's tag."""
        divergence = " ".join(stage.diverged for stage in self.stages if stage.diverged)
        return {"diverged": divergence} if divergence else {}


def fit(
    settings: Settings,
    training: Dataset,
    validation: Dataset | None,
    resources: Resources | None = None,
    on_iteration: Callable[[Iteration], None] | None = None,
    held_out: ArrayLike = (),
    iterations: Mapping[str, int] | None = None,
) -> Fit:
    """Train a model.

    `also` holds further data sets, each on its own scale. `held_out` has the `Tokens.keys()` of rows that a lexicon
    or unlabelled text must not bring in. `iterations` replaces `max_iter` for the stages that it names.
    """
    resources = resources or Resources()
    also, earlier = resources.also, resources.earlier
    settings = _shaped_like(earlier, settings) if earlier else settings
    validation = training.take([]) if validation is None else validation
    held_keys, taught = np.asarray(held_out, np.uint64), None
    if settings.teacher:
        alone = replace(settings, teacher=None, unlabelled=None, learning_rate=None, penalty=None, dropout=None)
        untaught = fit(alone, training, validation, resources, held_out=held_keys, iterations=iterations).model
        taught = teach(settings, resources.unlabelled, untaught, training, validation, held_keys)
    elif settings.unlabelled:
        raise CmsmError("unlabelled text needs a teacher to label it. Set teacher too.")
    settings = complete(replace(settings, trust=taught.trust if taught else None), training.tokens.lengths)
    material = gather(settings, training, resources.lexicon, also, earlier, taught, held_keys)
    check_fits(settings, material)

    count, size = block_shape(settings.m, settings.block)
    optimiser = adagrad if settings.optimiser == "adagrad" else descent
    learners = optimiser.start_learners(material, settings, size, np.random.default_rng(settings.seed).spawn(count))
    loop = Loop(learners, settings, material.scale, validation.scores, on_iteration)
    lessons = _lessons(settings, material, material.vocabulary.arrange(validation.tokens))
    stages = [loop.run(name, lesson, (iterations or {}).get(name, settings.max_iter)) for name, lesson in lessons]
    blocks, slots = optimiser.collect(learners)

    trained_on = [rows.tokens.keys() for rows in (training, *also)] + ([earlier.trained_on] if earlier else [])
    stopped_on = [validation.tokens.keys()] + ([earlier.stopped_on] if earlier else [])
    model = Model(
        settings.m,
        replace(material.vocabulary, slots=slots),
        blocks,
        material.scale,
        trained_on=np.unique(np.concatenate(trained_on)),
        stopped_on=np.unique(np.concatenate(stopped_on)),
    )
    scores = model.score_tokens(validation.tokens)
    if (levels := _levels(training, earlier, material)) is not None:
        model = replace(
            model, levels=levels, thresholds=learn_thresholds(levels, scores, validation.scores), names=training.names
        )
    return Fit(model, settings, stages, mean_error(scores, validation.scores), resources)


def refit(fitted: Fit, everything: Dataset) -> Fit:
    """Train again on all rows, for as many iterations as the first fit found best, and keep its thresholds."""
    iterations = {stage.name: stage.best_iteration for stage in fitted.stages}
    again = fit(fitted.settings, everything, None, fitted.resources, iterations=iterations)
    if np.array_equal(again.model.levels, fitted.model.levels):  # type: ignore[arg-type]
        return replace(again, model=replace(again.model, thresholds=fitted.model.thresholds))
    return again


def _shaped_like(earlier: Model, settings: Settings) -> Settings:
    if settings.m not in (earlier.m, Settings.for_method(method=settings.method).m):
        raise CmsmError(f"{settings.continue_from} has m={earlier.m}, which training cannot change; got {settings.m}.")
    shape = earlier.blocks.shape[1:3]
    block = next(block for block in (settings.block, *range(earlier.m + 1)) if block_shape(earlier.m, block) == shape)
    return replace(settings, m=earlier.m, block=block, rescale=earlier.scale.bounded)


def _levels(training: Dataset, earlier: Model | None, material: Material) -> np.ndarray | None:
    """A continued model keeps the levels that its new rows happen to lack."""
    if earlier and earlier.levels is not None and earlier.scale == material.scale:
        return earlier.levels if np.isin(training.scores, earlier.levels).all() else None
    return training.levels


def _lessons(settings: Settings, material: Material, validation: Phrases) -> Iterator[tuple[str, Lesson]]:
    stages = {"short": material.lengths <= 2} if settings.stages == "gradual" else {}
    for name, wanted in {**stages, "full": material.lengths >= 0}.items():
        if len(rows := np.flatnonzero(wanted)):
            watched = np.arange(0, len(rows), 1 + len(rows) // _MOST_WATCHED_ROWS)
            phrases, targets, weights = material.phrases.take(rows), material.targets[rows], material.weights[rows]
            yield name, Lesson(phrases, targets, weights, watched, validation, edges_only=name == "short")
