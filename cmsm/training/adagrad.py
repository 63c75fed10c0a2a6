"""The default method's learner: AdaGrad after each phrase on shared matrices, and a running average of passes."""

import numpy as np

from cmsm.config import Settings
from cmsm.model.scoring import UNBOUNDED, Scale, score_stream
from cmsm.model.simd.lanes import Floats, size_of
from cmsm.text.scanner import Integers
from cmsm.training import recipe as constants
from cmsm.training.learner import Lesson, error_clip
from cmsm.training.material import Material
from cmsm.training.sharing import FEATURES, ONE, SCORE, Parameters, Rates, Words, expand, train_pass, word_scores

_FIRST_SQUARES = {"own": 0.4, "shared": 0.1, "word_scores": 0.15, "stem_scores": 0.15, "hint_weight": 1.0}
_USUAL_TOKENS = 5000
_USUAL_LENGTH = 7
_SCORE_STEPS = 128  # in a unit, for words without a matrix of their own
_RAW = Scale().numbers


def start_learners(
    material: Material, settings: Settings, size: int, randoms: list[np.random.Generator]
) -> list["Adagrad"]:
    vocabulary, counts = material.vocabulary, material.counts
    commonest = np.lexsort((vocabulary.keys, -counts))[: min(np.count_nonzero(counts), constants.MOST_OWN_MATRICES)]
    own_slots = np.zeros(len(vocabulary), np.int32)
    own_slots[commonest] = np.arange(len(commonest)) + 1
    stem_slots = _stem_slots(vocabulary.words) if settings.stems else np.zeros_like(own_slots)
    return [
        Adagrad(material, settings, size, block, own_slots, stem_slots, random) for block, random in enumerate(randoms)
    ]


def collect(learners: list["Adagrad"]) -> tuple[Floats, Integers]:
    """The model's blocks, and each word's slot. Rare words of about the same score share one."""
    words = learners[0].words
    scores = np.array([word_scores(learner.average, learner.words) for learner in learners])
    rare = words.own_slots == 0
    steps = np.where(rare, np.round(scores.mean(axis=0) * _SCORE_STEPS), 0)
    scores[:, rare] = steps[rare] / _SCORE_STEPS
    kinds = np.where(rare, (words.base_slots.astype(np.int64) + 1 << 32) + steps.astype(np.int64), words.own_slots)
    _, chosen, slots = np.unique(kinds, return_index=True, return_inverse=True)
    size = len(learners[0].size)
    blocks = np.empty((len(chosen), len(learners), size, size), np.float32)
    for block, learner in enumerate(learners):
        matrices = expand(learner.size, learner.average, learner.words, chosen, scores[block, chosen])
        blocks[:, block] = matrices.reshape(-1, size, size)
    return blocks, slots.astype(np.int32)


def _stem_slots(words: list[str]) -> Integers:
    slots = {"": 0}
    stems = [word.lstrip("#")[: constants.STEM_LETTERS] for word in words]
    full_stems = (stem if len(stem) == constants.STEM_LETTERS else "" for stem in stems)
    return np.array([slots.setdefault(stem, len(slots)) for stem in full_stems], np.int32)


class Adagrad:
    def __init__(
        self,
        material: Material,
        settings: Settings,
        size: int,
        block: int,
        own_slots: Integers,
        stem_slots: Integers,
        random: np.random.Generator,
    ) -> None:
        assert settings.learning_rate is not None and settings.noise is not None
        self.size, self._random, self._passes, self._averaging = size_of(size), random, 0, settings.averaging
        recipe = constants.RECIPES[block % len(constants.RECIPES)]
        # More text needs a firmer hold on each word's own matrix, or its steps add up to noise.
        plenty = min(material.counts.sum() / _USUAL_TOKENS, 10)
        self.words = _describe_words(material, settings, recipe, plenty, size, block, own_slots, stem_slots)
        self._shared_start = _start_shared(settings, recipe, plenty, size, material.earlier is None, random)

        own = random.standard_normal((own_slots.max() + 1, size, size), np.float32) * np.float32(settings.noise)
        own[:, 0, -1] *= size == 1
        if settings.start == "gaussian":
            own -= np.eye(size, dtype=np.float32)
        own[0] = own[own_slots[self.words.base_slots > 0]] = 0
        stem_scores, hint_weight = (
            np.zeros(stem_slots.max() + 1, np.float32),
            np.full(1, constants.HINT_WEIGHT, np.float32),
        )
        self.average = Parameters(own.ravel(), self._shared_start, self.words.starts, stem_scores, hint_weight)
        self._learned = Parameters(*map(np.copy, self.average))
        shapes = self.average._replace(own=own[:, 0, 0])._asdict()
        self._squares = Parameters(*(np.full(len(shapes[name]), _FIRST_SQUARES[name], np.float32) for name in shapes))

        length = min(material.lengths.mean(), 25)  # a step of the shared matrices compounds along a sentence
        rate, scale = settings.learning_rate, material.scale
        low, high = scale.standardise(np.array([scale.low, scale.high])) if scale.bounded else (-UNBOUNDED, UNBOUNDED)
        self._rates = Rates(
            own=rate * recipe.own_rate,
            score=rate * recipe.score_rate,
            stem=rate * recipe.stem_rate,
            shared=rate
            * constants.SHARED_RATE
            * min(8 / size, 1)
            * min(_USUAL_LENGTH / length, 1) ** 0.5
            * settings.sharing,
            shared_pull=constants.SHARED_PULL * (settings.penalty or 0),
            error_clip=error_clip(settings.loss),
            shortest_dropout=float(recipe.shortest_dropout),
            low=float(low),
            high=float(high),
        )

    def begin(self, lesson: Lesson) -> None:
        single = np.diff(lesson.phrases.starts) == 2
        weights = lesson.weights * np.where(single, constants.SINGLE_WORD_WEIGHT, 1)
        self._lesson = lesson.phrases.stream, lesson.phrases.starts, lesson.targets, weights
        self._judged = lesson.phrases.take(lesson.watched), lesson.validation

    def step(self) -> None:
        order, chance = self._random.permutation(len(self._lesson[2])), int(self._random.integers(2**62))
        fixed = self._shared_start, self.words, self._rates, self._lesson
        train_pass(self.size, self._learned, self._squares, *fixed, order, chance)
        self._passes += 1
        share = np.float32(max(1 - self._averaging, 1 / self._passes))
        self.average = Parameters(
            *(old + share * (new - old) for old, new in zip(self.average, self._learned, strict=True))
        )

    def products(self) -> tuple[Floats, Floats]:
        scores = word_scores(self.average, self.words)
        matrices = expand(self.size, self.average, self.words, np.arange(len(scores)), scores)
        train, validation = (
            score_stream(matrices, self.size, 1, _RAW, each.stream, each.starts) for each in self._judged
        )
        return (train if np.isfinite(matrices).all() else train * np.nan), validation

    def keep(self) -> None:
        self._kept = self.average

    def end(self) -> None:
        self.average, self._learned = self._kept, Parameters(*map(np.copy, self._kept))


def _describe_words(
    material: Material,
    settings: Settings,
    recipe: constants.Recipe,
    plenty: float,
    size: int,
    block: int,
    own_slots: Integers,
    stem_slots: Integers,
) -> Words:
    bases, new = np.eye(size, dtype=np.float32)[None], material.earlier_slots < 0
    if material.earlier:
        bases = np.concatenate([bases, material.earlier.blocks[:, block]])
    labelled = np.isfinite(material.word_scores) & new & settings.word_scores
    pulls = (settings.penalty or 0) * np.maximum(material.counts, 1) ** -0.7
    # Rare words are dropped most, since it is rare words that new text lacks.
    dropouts = (settings.dropout or 0) * recipe.dropout / (1 + 1000 * material.counts / material.counts.sum())
    return Words(
        bases.ravel(),
        (material.earlier_slots + 1).astype(np.int32),
        own_slots,
        stem_slots,
        starts=np.where(labelled, material.word_scores - bases[0, 0, -1], 0).astype(np.float32),
        hints=(material.hints * (new & ~labelled)).astype(np.float32),
        own_pulls=(pulls * recipe.own_pull * plenty**0.5).astype(np.float32),
        score_pulls=(pulls * np.where(labelled, recipe.labelled_pull, constants.UNLABELLED_PULL)).astype(np.float32),
        dropouts=dropouts.astype(np.float32),
    )


def _start_shared(
    settings: Settings, recipe: constants.Recipe, plenty: float, size: int, afresh: bool, random: np.random.Generator
) -> Floats:
    shared = np.zeros((FEATURES, size, size), np.float32)
    shared[SCORE, 0, -1] = 1
    if settings.sharing:
        inner = shared[:, 1:-1, 1:-1]
        inner[:] = random.normal(0, constants.SHARED_NOISE * min(8 / size, 1), inner.shape)
        for dimension, (feature, from_later, survives) in enumerate(constants.CHANNELS[: inner.shape[1]], 1):
            shared[ONE, dimension, dimension] = survives - 1
            entry = (feature, dimension, -1) if from_later else (feature, 0, dimension)
            shared[entry] = recipe.score_channel if feature == SCORE else recipe.constant_channel * plenty**-0.2
    shared[ONE] *= afresh  # an earlier model's matrices hold this part already
    return shared.ravel()
