"""The learner for full matrices: their start, and one `Descent` for each block of the model."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from cmsm.config import Settings
from cmsm.errors import CmsmError
from cmsm.jit import map_on_threads
from cmsm.model.blocks import block_shape
from cmsm.model.codes import READINGS
from cmsm.model.full import FullMatrices
from cmsm.model.model import Model
from cmsm.model.phrases import Phrases
from cmsm.model.scale import Scale
from cmsm.model.simd.lanes import MAX_LANES, Floats
from cmsm.model.vocabulary import Vocabulary
from cmsm.text.bytewise import Integers
from cmsm.training.descent.learner import Descent, StageRows, draw_matrices
from cmsm.training.learner import Measures, mean_error
from cmsm.training.memory import check_fits
from cmsm.training.training_set import TrainingSet

_BLOW_UP = 1000  # times the starting loss, or the largest label
_MOST_WATCHED_ROWS = 10_000


class Blocks:
    """Stops on the validation rows' mean absolute error, as the paper does."""

    @staticmethod
    def complete(settings: Settings, training_set: TrainingSet) -> Settings:
        if earlier := training_set.earlier:
            settings = _shaped_like(earlier, settings)
        if block_shape(settings.m, settings.block)[1] > MAX_LANES:
            raise CmsmError(f"A full matrix can have at most {MAX_LANES} rows, got m={settings.m}.")
        settings = replace(settings, sharing=False, stems=False, function_words=False, dropout=0, averaging=0)
        noise = 0.1 if settings.start == "gaussian" else 0.01
        return settings.filled(learning_rate=0.001, penalty=0.01, noise=noise, patience=0)

    def __init__(self, training_set: TrainingSet, settings: Settings) -> None:
        earlier = training_set.earlier
        self._m, self._set, self._scale = settings.m, training_set, training_set.scale if settings.rescale else Scale()
        self._vocabulary = Vocabulary.of(
            *training_set.all_tokens, earlier=earlier.matrices.vocabulary if earlier else None
        )
        parts = [rows.tokens for rows in training_set.parts]
        codes = np.concatenate([self._vocabulary.codes_of(part.word_keys)[part.ids] for part in parts])
        ends = np.cumsum(training_set.lengths)
        self._phrases = Phrases.of_codes(codes, ends, np.empty((READINGS, len(ends))))
        self._validation = Phrases.of(training_set.validation.tokens, self._vocabulary)

        def bytes_needed(m: int) -> int:
            """The matrices, a copy of the best, and a row and a column for each token."""
            (count, size), words, tokens = block_shape(m, settings.block), len(self._vocabulary), len(codes) + len(ends)
            return 4 * count * ((2 + (count > 1)) * words * size**2 + 2 * tokens * size) + 64 * count * tokens

        check_fits(settings.m, bytes_needed)
        count, size = block_shape(settings.m, settings.block)
        self.descents = [
            Descent(self._start(settings, size, block, random), settings, random)
            for block, random in enumerate(np.random.default_rng(settings.seed).spawn(count))
        ]

    def _start(self, settings: Settings, size: int, block: int, random: np.random.Generator) -> Floats:
        vocabulary, scale = self._vocabulary, self._set.scale
        matrices = draw_matrices(len(vocabulary), size, settings, random)
        corners = (self._set.word_priors(vocabulary) - scale.neutral) / self._scale.unit
        corners[corners == 0] = np.nan
        if settings.word_scores:
            labels = self._scale.standardise(self._set.word_labels(vocabulary))
            corners = np.where(np.isnan(labels), corners, labels)
        matrices[~np.isnan(corners), 0, -1] = corners[~np.isnan(corners)]
        if self._set.earlier:
            earlier = self._set.earlier.matrices
            places = vocabulary.places_of(earlier.vocabulary.keys)
            if isinstance(earlier, FullMatrices):
                matrices[places] = earlier.blocks[earlier.slots, block]
            else:
                matrices[places] = [earlier.matrix(code) for code in earlier.codes.tolist()]
        return matrices

    def begin(self, rows: Integers, short: bool) -> None:
        watched = np.arange(0, len(rows), 1 + len(rows) // _MOST_WATCHED_ROWS)
        targets, weights = self._scale.standardise(self._set.labels[rows]), self._set.weights[rows]
        self._rows = StageRows(self._phrases.take(rows), targets, weights, watched, self._validation, edges_only=short)
        self._blow_up = np.nan
        self._each(lambda descent: descent.begin(self._rows))

    def step(self) -> None:
        self._each(lambda descent: descent.step())

    def measure(self) -> Measures:
        train, validation = (
            sum(parts[1:], parts[0]) / len(parts) for parts in zip(*self._each(Descent.products), strict=True)
        )
        targets, scale = self._rows.targets, self._scale
        error = mean_error(train, targets[self._rows.watched])
        if np.isnan(self._blow_up):
            self._blow_up = _BLOW_UP * max(error, np.abs(targets).max())
        validation_loss = mean_error(scale.apply(validation), self._set.validation.scores)
        return Measures(
            mean_error(scale.apply(train), scale.apply(targets[self._rows.watched])),
            validation_loss,
            np.nan_to_num(validation_loss, nan=np.inf) if len(validation) else np.nan,
            not (error <= self._blow_up and np.isfinite(validation).all()),
        )

    def keep(self) -> None:
        self._each(lambda descent: descent.keep())

    def end(self) -> None:
        self._each(lambda descent: descent.end())

    def finish(self) -> tuple[FullMatrices, None]:
        each = [descent.matrices for descent in self.descents]
        blocks = each[0][:, None] if len(each) == 1 else np.stack(each, axis=1)
        return FullMatrices(
            self._m, self._vocabulary, self._scale, np.arange(len(blocks), dtype=np.int32), blocks
        ), None

    def _each(self, action: Callable[[Descent], object]) -> list:
        def act(descent: Descent) -> object:
            with np.errstate(all="ignore"):  # each thread has its own state, and the loop reports divergence
                return action(descent)

        return map_on_threads(act, self.descents)


def _shaped_like(earlier: Model, settings: Settings) -> Settings:
    if settings.m not in (earlier.m, Settings.for_method(method=settings.method).m):
        raise CmsmError(f"{settings.continue_from} has m={earlier.m}, which training cannot change; got {settings.m}.")
    shape = earlier.matrices.blocks.shape[1:3] if isinstance(earlier.matrices, FullMatrices) else (1, earlier.m)
    block = next(block for block in (settings.block, *range(earlier.m + 1)) if block_shape(earlier.m, block) == shape)
    return replace(settings, m=earlier.m, block=block, rescale=earlier.scale.bounded)
