"""One copy of the parameters, trained on its own rows, and their running average."""

from typing import NamedTuple

import numpy as np

from cmsm.jit import map_on_threads
from cmsm.model.simd.lanes import Floats
from cmsm.text.bytewise import Integers
from cmsm.training.adaptive.start import Start
from cmsm.training.adaptive.steps import COLUMNS, SQUARES, USES, Parameters, Rates, Rows, train_pass

SHARDS = 4  # however many cores there are, so that a seed gives one model
_TOKENS_IN_A_ROUND, _MOST_ROUNDS = 300_000, 200
_USES_TO_SETTLE = 300  # after about so many steps in a round, each shard has made the whole move on its own


class Course(NamedTuple):
    """What all members have in common."""

    start: Start
    rows: Rows
    rates: Rates
    slopes: Floats
    score_penalties: Floats  # for each use of each word
    own_penalties: Floats
    averaging: float

    def read(self, parameters: Parameters, rows: Integers) -> Floats:
        """Each row's evidence and intensity."""
        return self.run(parameters, rows, 0) + parameters.link[:2, None]

    def run(self, parameters: Parameters, rows: Integers, chance: int) -> Floats:
        sums = np.empty((2, len(rows)))
        train_pass(parameters, self.start.words, self.rows, self.rates, self.slopes, rows, chance, sums)
        return sums


class Member:
    def __init__(self, course: Course, random: np.random.Generator) -> None:
        self.course, self._random, self._rounds = course, random, 0
        self.go_back_to(course.start.parameters)

    def go_back_to(self, parameters: Parameters) -> None:
        self.average, self._learned = parameters, _copy(parameters)

    def step(self, rows: Integers, tokens: int, sharded: bool, share_of_a_pass: float = 1.0) -> None:
        """Many rows go in rounds. In each, shards start from the same point on their own threads, and are merged."""
        rounds = min(max(round(tokens / _TOKENS_IN_A_ROUND), 1), _MOST_ROUNDS)
        for part in np.array_split(self._random.permutation(rows), rounds):
            copies = [self._learned] if not sharded else [_copy(self._learned) for _ in range(SHARDS)]
            chances = (2 * self._random.integers(2**61, size=len(copies)) + 1).tolist()
            work = list(zip(copies, np.array_split(part, len(copies)), chances, strict=True))
            map_on_threads(lambda shard: self.course.run(*shard), work)
            if sharded:
                self._merge(copies)
            self._penalise()
            self._rounds += 1
            share = np.float32(max(1 - self.course.averaging ** (share_of_a_pass / rounds), 1 / self._rounds))
            pairs = zip(self.average, self._learned, strict=True)
            self.average = Parameters(*(old + share * (new - old) for old, new in pairs))

    def _merge(self, shards: list[Parameters]) -> None:
        """A rare word's moves add up, since each shard saw other rows of it. A common one's are averaged."""
        learned = self._learned
        moves = Parameters(
            *(sum(copies[1:], copies[0]) - SHARDS * old for old, *copies in zip(learned, *shards, strict=True))
        )

        def shares(table: Floats) -> Floats:
            uses = table.reshape(-1, COLUMNS)[:, USES]
            return 1 / (1 + (SHARDS - 1) * uses / (uses + SHARDS * _USES_TO_SETTLE))

        slots, word_shares = self.course.start.slots, shares(moves.words)
        moves.own.reshape(slots.max() + 1, -1)[1:] *= word_shares[:-1][slots > 0, None]
        moves.words.reshape(-1, COLUMNS)[:, :SQUARES] *= word_shares[:, None]
        moves.features.reshape(-1, COLUMNS)[:, :SQUARES] *= shares(moves.features)[:, None]
        moves.shared[:] /= SHARDS
        moves.link[:2] /= SHARDS
        for old, move in zip(learned, moves, strict=True):
            old += move

    def _penalise(self) -> None:
        """Draw each word back toward its start, by as much as its steps in this round would have."""
        course, start = self.course, self.course.start
        words, first = self._learned.words.reshape(-1, COLUMNS)[:-1], start.parameters.words.reshape(-1, COLUMNS)[:-1]
        uses, squares = words[:, USES], words[:, SQUARES]
        kept = 1 / (1 + course.score_penalties * uses / np.sqrt(squares + course.rates.score_squares))
        _shrink(words[:, :SQUARES], first[:, :SQUARES], kept)
        kept = 1 / (1 + course.own_penalties * uses / np.sqrt(squares + course.rates.own_squares))
        own, first = (each.reshape(start.slots.max() + 1, -1)[1:] for each in (self._learned.own, start.parameters.own))
        _shrink(own, first, kept[start.slots > 0])
        words[:, USES] = self._learned.features[USES::COLUMNS] = 0


def _shrink(values: Floats, toward: Floats, kept: Floats) -> None:
    values -= toward
    values *= kept[:, None]
    values += toward


def _copy(parameters: Parameters) -> Parameters:
    return Parameters(*map(np.copy, parameters))


def mean_of(parameters: list[Parameters]) -> Parameters:
    return Parameters(*(sum(each[1:], each[0]) / np.float32(len(each)) for each in zip(*parameters, strict=True)))
