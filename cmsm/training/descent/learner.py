"""Gradient descent with weight decay on full matrices (Asaadi & Rudolph 2017, section 3.2)."""

from dataclasses import dataclass

import numpy as np

from cmsm.config import Settings
from cmsm.config.constraints import CONSTRAINTS
from cmsm.config.losses import LOSSES
from cmsm.jit import map_on_threads
from cmsm.model.phrases import Phrases
from cmsm.model.simd.lanes import Floats, aligned, size_of
from cmsm.text.bytewise import Integers
from cmsm.training.descent.gradient import Gradient
from cmsm.training.descent.kernels import descend_text_by_text
from cmsm.training.slopes import slope_table, slopes_at

_ENTRIES_PER_TASK = 1 << 20
# Stored entries grow as the gain shrinks, and a product of 64 of them must still fit a float32.
_SMALLEST_GAIN = 0.5


@dataclass(frozen=True, eq=False)
class StageRows:
    """One stage's rows, with targets on the standard scale."""

    phrases: Phrases
    targets: Floats
    weights: Floats
    watched: Integers  # the rows whose loss is reported
    validation: Phrases
    edges_only: bool  # change only first rows and last columns


def draw_matrices(words: int, size: int, settings: Settings, random: np.random.Generator) -> Floats:
    """Gaussian noise, around the identity if the settings say so."""
    matrices = aligned(words, size, size)
    pieces = _pieces(words, size)
    seeds = random.integers(2**63, size=len(pieces))

    def draw(task: int) -> None:
        piece = matrices[pieces[task]]
        np.random.Generator(np.random.SFC64(seeds[task])).standard_normal(dtype=np.float32, out=piece)
        piece *= settings.noise or 0

    map_on_threads(draw, range(len(pieces)))
    if settings.start == "identity":
        matrices.reshape(words, -1)[:, :: size + 1] += 1
    return matrices


def _pieces(words: int, size: int) -> list[slice]:
    step = max(_ENTRIES_PER_TASK // size**2, 1)
    return [slice(first, first + step) for first in range(0, words, step)]


class Descent:
    """W <- W - rate * (gradient + penalty * W), on all phrases at once or after each.

    The true matrices are `gain * matrices`, so that decay costs one multiplication and an iteration touches the
    inside of only those words that stand in the middle of a phrase. The insides of the others lie idle until the
    stage ends, with a gain of their own.
    """

    def __init__(self, matrices: Floats, settings: Settings, random: np.random.Generator) -> None:
        assert settings.learning_rate is not None and settings.penalty is not None
        self.matrices = matrices
        self._settings = settings
        self._random, self._slopes = random, slope_table(settings.loss)
        self._rate = settings.learning_rate
        self._decay = 1 - settings.learning_rate * settings.penalty

    def begin(self, rows: StageRows) -> None:
        size = self.matrices.shape[1]
        self._rows = rows
        self._gradient = Gradient(rows.phrases, size)
        self._validation = Gradient(rows.validation, size)
        self._middles = np.union1d(self._gradient.middle_words, self._validation.middle_words)
        if self._settings.constraint:  # which may change any entry, so that none lies idle
            self._middles = np.arange(len(self.matrices))
            CONSTRAINTS[self._settings.constraint](self.matrices)
        self._kept_middles = np.empty((len(self._middles), size, size), np.float32)
        self._gain = self._idle_gain = 1.0
        self._scores = self._gradient.scores(self.matrices)

    def step(self) -> None:
        rows = self._rows
        rate = self._rate / len(rows.targets) if LOSSES[self._settings.loss].averaged else self._rate
        if rows.edges_only:
            self.matrices[:, 0] *= self._decay
            self.matrices[:, 1:, -1] *= self._decay
        else:
            self._gain, self._idle_gain = self._gain * self._decay, self._idle_gain * self._decay
        if not _SMALLEST_GAIN < abs(self._gain) < 1 / _SMALLEST_GAIN:
            self._write(self.matrices[self._middles], self._edges(), self._gain)
            self._gain = 1.0
        if self._settings.optimiser == "batch":
            errors = rows.weights * slopes_at(self._slopes, self._scores - rows.targets)
            self._scores = self._gradient.step(self.matrices, errors * (-rate / self._gain), self._gain)
        else:
            order = self._random.permutation(len(rows.targets))
            shuffled, size = rows.phrases.take(order), size_of(self.matrices.shape[1])
            texts = shuffled.stream, shuffled.starts, rows.targets[order], rate * rows.weights[order]
            descend_text_by_text(self.matrices.reshape(-1), size, self._gain, *texts, self._slopes)
            self._scores = self._gradient.scores(self.matrices, self._gain)
        if self._settings.constraint:
            CONSTRAINTS[self._settings.constraint](_scale(self.matrices, self._gain))
            self._gain, self._scores = 1.0, self._gradient.scores(self.matrices)

    def products(self) -> tuple[Floats, Floats]:
        return self._scores[self._rows.watched], self._validation.scores(self.matrices, self._gain, False)

    def keep(self) -> None:
        middles, kept = self._middles, self._kept_middles
        pieces = _pieces(len(middles), self.matrices.shape[1])
        map_on_threads(lambda piece: self.matrices.take(middles[piece], 0, kept[piece], "clip"), pieces)
        self._kept_edges, self._kept_gains = self._edges(), (self._gain, self._idle_gain)

    def end(self) -> None:
        (gain, idle_gain), matrices = self._kept_gains, self.matrices
        if idle_gain != 1:
            map_on_threads(lambda piece: _scale(matrices[piece], idle_gain), _pieces(*matrices.shape[:2]))
        self._write(self._kept_middles, self._kept_edges, gain)
        del self._gradient, self._validation, self._kept_middles

    def _edges(self) -> tuple[Floats, Floats]:
        return self.matrices[:, 0].copy(), self.matrices[:, :, -1].copy()

    def _write(self, middles: Floats, edges: tuple[Floats, Floats], gain: float) -> None:
        self.matrices[self._middles] = _scale(middles, gain)
        self.matrices[:, 0], self.matrices[:, :, -1] = (_scale(edge, gain) for edge in edges)


def _scale(entries: Floats, gain: float) -> Floats:
    with np.errstate(all="ignore"):  # what a diverged stage left here is about to be overwritten
        return np.multiply(entries, gain, out=entries)
