"""Settings and scored texts in, a model and its history out."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from cmsm.config import Settings
from cmsm.data.dataset import Dataset
from cmsm.errors import CmsmError
from cmsm.model.classes import Classes
from cmsm.model.codes import EVIDENCE, INTENSITY, SCORE
from cmsm.model.full import FullMatrices
from cmsm.model.model import Matrices, Model
from cmsm.model.seen import RowKeys
from cmsm.training.continuing import retold, verdict_on
from cmsm.training.grading import fit_classes
from cmsm.training.learner import Judged, learner_for, mean_error
from cmsm.training.loop import Iteration, Stage, run_stage
from cmsm.training.resources import Resources
from cmsm.training.training_set import TrainingSet, gather
lazy from cmsm.training.teaching import teach

READY = "english"
_FEWEST_ROWS_FOR_A_VERDICT, _LEAST_GAIN = 10, 0.99
_HEAD_START = 2.0  # nats, for the ready model, which also knows the words that the rows lack

Listener = Callable[[Iteration], None] | None


@dataclass(frozen=True)
class Fit:
    model: Model
    settings: Settings  # the values that were used
    stages: list[Stage]
    resources: Resources  # those that were used
    judged: Judged
    start: str | None = None  # why it did or did not start from the ready model

    @property
    def notes(self) -> dict[str, str]:
        """What the user should be told, by the name of the run's tag."""
        divergence = " ".join(stage.diverged for stage in self.stages if stage.diverged)
        notes = {"start": self.start, "diverged": divergence, "no_better_than_constant": _against_constant(self.judged)}
        return {name: note for name, note in notes.items() if note}


def fit(
    settings: Settings,
    training: Dataset,
    validation: Dataset | None,
    resources: Resources | None = None,
    on_iteration: Listener = None,
    held_out: ArrayLike = (),
    iterations: Mapping[str, int] | None = None,
) -> Fit:
    """Train a model.

    `held_out` has the `Tokens.keys()` of rows that, like the validation rows, no resource may bring in.
    `iterations` gives stages a fixed number of passes.
    """
    given, rows = resources or Resources(), training.take([]) if validation is None else validation
    if given.unlabelled and not given.teacher:
        raise CmsmError("unlabelled text needs a teacher to label it. Set teacher too.")

    def fit_from(source: str, listener: Listener) -> Fit:
        used = replace(given, earlier=None) if source == "none" else given
        training_set = gather(training, rows, used, np.asarray(held_out, np.uint64), ready=source == READY)
        return _fit(replace(settings, continue_from=source), training_set, used, listener, iterations)

    if settings.continue_from != "auto" or not given.earlier:
        return fit_from(settings.continue_from if given.earlier else "none", on_iteration)
    helps, reason = verdict_on(given.earlier, training)
    if helps is None:
        continued, fresh = fit_from(READY, None), fit_from("none", None)
        helps = _surprise(continued.judged) - _HEAD_START < _surprise(fresh.judged)
        fitted, reason = (
            continued if helps else fresh,
            f"{reason}, and it did {'better' if helps else 'worse'} when tried",
        )
        for iteration in (iteration for stage in fitted.stages for iteration in stage.iterations):
            if on_iteration:
                on_iteration(iteration)
    else:
        fitted = fit_from(READY if helps else "none", on_iteration)
    origin = f"the ready model {READY}" if helps else f"nothing, and not from {READY}"
    return replace(fitted, start=f"Started from {origin}: {reason}.")


def refit(fitted: Fit, everything: Dataset, held_out: ArrayLike = ()) -> Fit:
    """Train again on all rows, for as many iterations as the first fit found best."""
    iterations = {stage.name: stage.best_iteration for stage in fitted.stages}
    again = fit(fitted.settings, everything, None, fitted.resources, held_out=held_out, iterations=iterations)
    before, now = fitted.model.grading, again.model.grading
    if (
        before
        and now
        and np.array_equal(before.levels, now.levels)
        and len(again.judged.labels) < len(fitted.judged.labels)
    ):
        return replace(again, model=replace(again.model, grading=before))
    return again


def _fit(
    settings: Settings,
    training_set: TrainingSet,
    resources: Resources,
    on_iteration: Listener,
    iterations: Mapping[str, int] | None,
) -> Fit:
    earlier = training_set.earlier
    if earlier and isinstance(earlier.matrices, FullMatrices) and settings.optimiser == "adagrad":
        training_set = replace(training_set, earlier=_as_channels(earlier, training_set))
    if resources.teacher:
        # What adagrad chose for the taught rows, and logged, does not suit the real rows alone.
        automatic = replace(settings, learning_rate=None, penalty=None, dropout=None)
        alone = automatic if settings.optimiser == "adagrad" else settings
        untaught = _fit(alone, training_set, replace(resources, teacher=None), None, iterations).model
        training_set, trust = teach(resources.teacher, training_set, untaught, settings.trust)
        settings = replace(settings, trust=trust)
    else:
        settings = replace(settings, trust=None)

    learner_type = learner_for(settings)
    settings = learner_type.complete(settings, training_set)
    learner, stages = learner_type(training_set, settings), []
    short = {"short": training_set.lengths <= 2} if settings.stages == "gradual" else {}
    for name, wanted in {**short, "full": training_set.lengths >= 0}.items():
        if wanted.any():
            learner.begin(np.flatnonzero(wanted), short=name == "short")
            stages.append(run_stage(learner, name, settings, on_iteration, (iterations or {}).get(name)))
    matrices, judged = learner.finish()

    validation = training_set.validation
    judged = judged or Judged(validation.scores, *Model(matrices).read(validation.tokens)[[SCORE, EVIDENCE, INTENSITY]])
    trained_on, stopped_on = (earlier.trained_on, earlier.stopped_on) if earlier else (RowKeys(), RowKeys())
    trained_on = trained_on.plus(training_set.learned_keys)
    model = Model(
        matrices, _classes(training_set, matrices, judged), trained_on, stopped_on.plus(validation.tokens.keys())
    )
    return Fit(model, settings, stages, resources, judged)


def _as_channels(earlier: Model, training_set: TrainingSet) -> Model:
    rows = retold(earlier, training_set.real[0])
    retelling = gather(rows, rows.take([]), Resources(), np.empty(0, np.uint64), ready=False)
    retelling = replace(retelling, scale=earlier.scale if earlier.scale.bounded else retelling.scale)
    settings = Settings(m=earlier.m, continue_from="none", max_iter=12)
    return replace(earlier, matrices=_fit(settings, retelling, Resources(), None, None).model.matrices)


def _classes(training_set: TrainingSet, matrices: Matrices, judged: Judged) -> Classes | None:
    """A continued model keeps the levels that its new rows happen to lack."""
    training, scale = training_set.real[0], matrices.scale
    earlier = training_set.earlier.grading if training_set.earlier and training_set.keeps_scale else None
    levels = earlier.levels if earlier and np.isin(training.scores, earlier.levels).all() else training.levels
    if levels is None:
        return None
    middles = (levels[1:] + levels[:-1]) / 2
    full = isinstance(matrices, FullMatrices)
    thresholds = scale.standardise(middles) if full else np.arctanh(np.clip(scale.polarities(middles), -0.95, 0.95))
    prior = replace(Classes.between(levels, thresholds), names=training.names)
    complete = training.levels is not None and len(training.levels) == len(levels)
    return fit_classes(prior, judged) if complete else prior


def _surprise(judged: Judged) -> float:
    """In nats, up to a constant."""
    return len(judged.labels) / 2 * float(np.log(np.sum((judged.scores - judged.labels) ** 2) + 1e-300))


def _against_constant(judged: Judged) -> str | None:
    labels, scores = judged.labels, judged.scores
    if len(labels) < _FEWEST_ROWS_FOR_A_VERDICT or not np.ptp(labels):
        return None
    error, constant_error = mean_error(scores, labels), mean_error(labels, np.median(labels))
    if error < _LEAST_GAIN * constant_error or np.sqrt(np.mean((scores - labels) ** 2)) < _LEAST_GAIN * labels.std():
        return None
    return (
        f"This model is no better than a constant: on {len(labels):,} rows that it did not learn from, "
        f"its MAE is {error:.3g}, and a constant's is {constant_error:.3g}."
    )
