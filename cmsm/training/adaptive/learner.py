"""The default method's learner.

A small data set is cut into folds, and a member trains without each. Every row then helps to choose the stopping point
and to calibrate, and the model is the members' mean. A large one has one member, and holds a few rows back at first.
"""

from dataclasses import replace

import numpy as np

from cmsm.config import Settings
from cmsm.config.losses import HUBER_KNEE, LOSSES
from cmsm.errors import CmsmError
from cmsm.jit import map_on_threads
from cmsm.model.channel_matrices import ChannelMatrices
from cmsm.model.channels import LANES, OWN, Link, group_count
from cmsm.model.codes import EVIDENCE, INTENSITY
from cmsm.model.simd.lanes import Floats
from cmsm.model.vocabulary import Vocabulary
from cmsm.text.bytewise import Integers
from cmsm.training.adaptive import recipes
from cmsm.training.adaptive.calibration import Calibration, calibrate, constant_link, polarities
from cmsm.training.adaptive.collecting import collect
from cmsm.training.adaptive.member import SHARDS, Course, Member, mean_of
from cmsm.training.adaptive.recipes import recipe_for
from cmsm.training.adaptive.rescaling import rescaled
from cmsm.training.adaptive.start import make_start, own_count
from cmsm.training.adaptive.steps import Examples, Rates
from cmsm.training.learner import Judged, Measures, mean_error
from cmsm.training.memory import check_fits
from cmsm.training.slopes import slope_table
from cmsm.training.training_set import TrainingSet

FOLDS, FOLDS_OF_A_TABLE, _TOKENS_IN_A_TABLE = 4, 8, 10_000  # where more members cost next to nothing
_FEWEST_TEXTS_TO_JUDGE, _ENOUGH_TO_JUDGE, _MOST_HELD_BACK = 40, 500, 1000
_MOST_ROWS_IN_FOLDS, _MOST_TOKENS_IN_FOLDS = 4000, 250_000  # either will do
_WATCHED_TOKENS, _MOST_ROWS_TO_ADAPT_ON = 30_000, 4000
_FAITH_IN_USUAL_PASSES = 1.5  # nats, against the square of the log of a ratio
_COST_OF_A_PASS = 1e-3  # nats for each judged row
_USUAL_DISPERSION = 0.4
# Precisions of a `Calibration`'s numbers: in adapting an earlier model to new labels, and in correcting a new one.
_ADAPTING, _CORRECTING = np.array([2.0, 1.0, 8.0, 16.0]), np.array([10.0, 3.0, 3.0, 3.0])


class Adaptive:
    @staticmethod
    def complete(settings: Settings, training_set: TrainingSet) -> Settings:
        if LOSSES[settings.loss].averaged:
            raise CmsmError(f"loss {settings.loss} is for batch and online: AdaGrad steps after each row. Use squared.")
        if settings.constraint:
            raise CmsmError("constraint is for full matrices. Use it with a method such as gradual-identity.")
        if training_set.earlier and settings.m == Settings.for_method(method=settings.method).m:
            settings = replace(settings, m=training_set.earlier.m)
        recipe = recipe_for(training_set)
        return replace(settings, rescale=True).filled(
            learning_rate=recipes.LEARNING_RATE,
            penalty=recipes.PENALTY,
            noise=0.1 if settings.start == "gaussian" else recipes.OWN_NOISE,
            dropout=recipe.dropout,
            averaging=recipe.averaging,
            patience=max(round(recipe.usual_passes / 2), 1),
        )

    def __init__(self, training_set: TrainingSet, settings: Settings) -> None:
        self._set, self._m, self._recipe = training_set, settings.m, recipe_for(training_set)
        recipe, validation, lengths = self._recipe, training_set.validation, training_set.lengths
        # The validation rows' words have places too, so that an earlier model or their pieces can speak for them.
        vocabulary = Vocabulary.of(*training_set.all_tokens, validation.tokens)
        tokens = [rows.tokens for rows in [*training_set.parts, validation]]
        places = [(vocabulary.places_of(each.word_keys) % (len(vocabulary) + 1)).astype(np.int32) for each in tokens]
        ids = np.concatenate([place[each.ids] for place, each in zip(places, tokens, strict=True)])
        offsets = np.cumsum(np.r_[0, lengths, validation.tokens.lengths])
        counts = np.bincount(ids[: lengths.sum()], minlength=len(vocabulary) + 1)[:-1].astype(np.float64)
        self._known = np.flatnonzero((counts > 0) | np.isfinite(training_set.word_priors(vocabulary)))
        self._folds = FOLDS_OF_A_TABLE if lengths.sum() <= _TOKENS_IN_A_TABLE else FOLDS
        own_bytes = 4 * OWN * LANES * (own_count(counts) + 64) * (3 * max(self._folds, SHARDS) + 3)
        check_fits(settings.m, lambda m: group_count(m) * (own_bytes + 8 * LANES * SHARDS * int(lengths.max())))

        self._labels = np.r_[training_set.labels, validation.scores]
        self._validation = np.arange(len(lengths), len(self._labels))
        targets = training_set.scale.polarities(self._labels)
        self._weights = np.r_[training_set.weights, np.ones(len(validation))]
        weights = self._weights * _emphasis(targets[: len(lengths)])
        weights[: len(lengths)] *= np.where(lengths == 1, recipe.single_weight, 1)
        rows = Examples(ids, offsets, targets, weights)
        # With two labels, a clipped error would only bias the probabilities toward the commoner one.
        knees = (2, 2) if (np.abs(targets) == 1).all() else (recipe.knee, recipe.calibration_knee)
        unit, self._unit = (knee / HUBER_KNEE for knee in knees)
        self._slopes = slope_table(settings.loss)

        link = constant_link(targets[: len(lengths)], training_set.weights)
        self._earlier = self._adapted(link, targets)
        start = make_start(training_set, vocabulary, counts, self._earlier, recipe, settings)
        self._link = Link(link.evidence, link.intensity, recipe.short, recipe.long, link.evidence, link.intensity)
        if self._earlier:
            priors = {"prior_evidence": link.evidence, "prior_intensity": link.intensity}
            self._link = self._earlier.link if training_set.keeps_scale else self._earlier.link._replace(**priors)
        start.parameters.link[:2] = self._link.evidence, self._link.intensity

        pace, penalty = (settings.learning_rate or 0) / recipes.LEARNING_RATE, (settings.penalty or 0) / recipes.PENALTY
        paced = recipe.send_rate, recipe.carry_rate, recipe.hear_rate, recipe.shared_rate * settings.sharing
        numbers = [
            pace * recipe.score_rate,
            recipe.intensity_rate,
            *(pace * rate for rate in (*paced, recipe.link_rate)),
        ]
        numbers += [
            recipe.score_squares,
            recipe.piece_squares,
            recipe.own_squares,
            unit,
            self._link.short,
            self._link.long,
        ]
        each_use = (pace * penalty / np.maximum(counts, 1) ** recipe.penalty_power).astype(np.float32)
        penalties = recipe.score_penalty * each_use * start.words.facts["rate"][:-1], recipe.own_penalty * each_use
        rates = Rates(*np.array(numbers, np.float32))
        self._course = Course(start, rows, rates, self._slopes, *penalties, settings.averaging or 0)

        self._folded = len(lengths) <= _MOST_ROWS_IN_FOLDS or lengths.sum() <= _MOST_TOKENS_IN_FOLDS
        random = np.random.default_rng([settings.seed, 1])
        self._held = self._deal(random)
        self._members = [Member(self._course, each) for each in random.spawn(len(self._held))]

    def _adapted(self, constant: Calibration, targets: Floats) -> ChannelMatrices | None:
        """The earlier matrices, with their link fitted to the labels unless those are on its scale."""
        if not (earlier := self._set.earlier):
            return None
        matrices = earlier.matrices
        assert isinstance(matrices, ChannelMatrices)
        if self._set.keeps_scale:
            return matrices
        training = self._set.real[0]
        rows = np.arange(0, len(training), 1 + len(training) // _MOST_ROWS_TO_ADAPT_ON)
        sums = earlier.read(training.tokens.take(rows))[[EVIDENCE, INTENSITY]] - np.array(matrices.link[:2])[:, None]
        fitted = calibrate(sums, targets[rows], self._weights[rows], constant, _ADAPTING, self._slopes, self._unit)
        return rescaled(matrices, fitted)

    def _deal(self, random: np.random.Generator) -> list[Integers]:
        """The rows that each member does without. Copies of a text go together, and a single word always trains."""
        keys, main = self._set.keys, len(self._set.real[0])
        texts = random.permutation(np.unique(keys[:main][self._set.lengths[:main] > 1]))
        if self._set.taught or len(texts) < _FEWEST_TEXTS_TO_JUDGE:  # a teacher's labels give every row away
            shares = [texts[:0]] * (FOLDS if self._folded else 1)
        elif self._folded:
            shares = np.array_split(texts, self._folds)
        else:
            shares = [
                texts[: 0 if len(self._validation) >= _ENOUGH_TO_JUDGE else min(len(texts) // 10, _MOST_HELD_BACK)]
            ]
        return [np.flatnonzero(np.isin(keys, share)) for share in shares]

    def begin(self, rows: Integers, short: bool) -> None:
        self._rows, self._passes = [np.setdiff1d(rows, held, assume_unique=True) for held in self._held], 0
        self._tokens = int(self._set.lengths[rows].sum())
        self._watched = rows[:: 1 + self._tokens // _WATCHED_TOKENS].copy()  # a strided view compiles anew
        self._judged = np.concatenate([*self._held, self._validation])

    def step(self) -> None:
        work = list(zip(self._members, self._rows, strict=True))
        map_on_threads(lambda each: each[0].step(each[1], self._tokens, not self._folded), work)
        self._passes += 1

    def measure(self) -> Measures:
        mean, read = mean_of([member.average for member in self._members]), self._course.read
        work = [(member.average, held) for member, held in zip(self._members, self._held, strict=True)]
        *judged, train = map_on_threads(
            lambda each: read(*each), [*work, (mean, self._validation), (mean, self._watched)]
        )
        self._readings = np.concatenate(judged, axis=1)
        scores, labels = self._scores(*self._readings), self._labels[self._judged]
        shown = slice(-len(self._validation), None)  # with no validation rows, all
        return Measures(
            mean_error(self._scores(*train), self._labels[self._watched]),
            mean_error(scores[shown], labels[shown]),
            self._criterion(scores, labels),
            not all(np.isfinite(part).all() for part in (train, *mean)),
        )

    def _criterion(self, scores: Floats, labels: Floats) -> float:
        """In nats. It rests on correlation, which no constant has, and leans to the usual passes where rows are few."""
        if not len(labels):
            return np.nan
        correlation = np.corrcoef(scores, labels)[0, 1] if np.ptp(scores) and np.ptp(labels) else 0.0
        unusual = np.log((self._passes + 0.5) / (self._recipe.usual_passes + 0.5)) ** 2
        cost = 0 if self._folded else _COST_OF_A_PASS * self._passes
        return (
            len(labels) * (np.log1p(1e-6 - correlation * abs(correlation)) / 2 + cost)
            + _FAITH_IN_USUAL_PASSES * unusual
        )

    def _scores(self, evidence: Floats, intensity: Floats) -> Floats:
        return self._set.scale.labels(polarities(evidence, intensity)[0])

    def keep(self) -> None:
        self._kept = [member.average for member in self._members], self._readings, self._passes

    def end(self) -> None:
        averages, self._readings, self._passes = self._kept
        for member, average in zip(self._members, averages, strict=True):
            member.go_back_to(average)

    def finish(self) -> tuple[ChannelMatrices, Judged]:
        if not self._folded and self._passes and len(held := self._held[0]):
            self._members[0].step(held, 0, False, len(held) / len(self._set.lengths))
        mean = mean_of([member.average for member in self._members])
        link = self._link._replace(evidence=float(mean.link[0]), intensity=float(mean.link[1]))
        matrices = collect(self._course.start, mean, self._known, self._m, self._set.scale, link, self._earlier)
        rows, sums = self._judged, self._readings - mean.link[:2, None]
        fitted = Calibration(link.evidence, 1.0, link.intensity, 1.0)
        if len(rows) >= _FEWEST_TEXTS_TO_JUDGE:
            targets, weights = self._course.rows.targets[rows], self._weights[rows]
            fitted = calibrate(sums, targets, weights, fitted, _CORRECTING, self._slopes, self._unit)
            fitted = fitted._replace(score_gain=max(fitted.score_gain, 0.0))
        readings = fitted.apply(sums)
        return rescaled(matrices, fitted), Judged(self._labels[rows], self._scores(*readings), *readings)


def _emphasis(targets: Floats) -> float:
    """Labels that huddle in the middle of their range give small errors, which would otherwise be learned slowly."""
    dispersion = targets.var() / max(np.abs(targets).mean() - targets.mean() ** 2, 1e-9)
    return float(np.clip(_USUAL_DISPERSION / max(dispersion, 1e-9), 1, 10))
