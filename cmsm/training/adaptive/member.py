"""One copy of the parameters, trained on its own rows, and their running average."""

from typing import NamedTuple

import numpy as np

from cmsm.jit import map_on_threads
from cmsm.model.channels import CARRY, LANES, OWN
from cmsm.model.simd.lanes import Floats, aligned
from cmsm.text.bytewise import Integers
from cmsm.training.adaptive.start import Start
from cmsm.training.adaptive.steps import (
    COLUMNS,
    INTENSITY,
    LARGEST_OWN_CARRY,
    SCORE,
    SQUARES,
    USES,
    Examples,
    Parameters,
    Rates,
    train_pass,
)

SHARDS = 4  # however many cores there are, so that a seed gives one model
_TOKENS_IN_A_ROUND, _MOST_ROUNDS = 300_000, 200
_USES_TO_SETTLE = 300  # after about so many steps in a round, each shard has made the whole move on its own


class Course(NamedTuple):
    """What all members have in common."""

    start: Start
    rows: Examples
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
        # Arrays are changed in place, since fresh ones cost more than the arithmetic. The old average may be kept.
        self.average, spare = _copy(self.average), _like(self._learned)
        shards = [spare, *(_like(spare) for _ in range(SHARDS - 1))] if sharded else [self._learned]
        for part in np.array_split(self._random.permutation(rows), rounds):
            chances = (2 * self._random.integers(2**61, size=len(shards)) + 1).tolist()
            map_on_threads(self._train, list(zip(shards, np.array_split(part, len(shards)), chances, strict=True)))
            if sharded:
                self._merge(shards)
            self._penalise()
            self._rounds += 1
            share = np.float32(max(1 - self.course.averaging ** (share_of_a_pass / rounds), 1 / self._rounds))
            for average, learned, move in zip(self.average, self._learned, spare, strict=True):
                average += np.multiply(share, np.subtract(learned, average, out=move), out=move)

    def _train(self, work: tuple[Parameters, Integers, int]) -> None:
        if work[0] is not self._learned:
            _assign(work[0], self._learned)
        self.course.run(*work)

    def _merge(self, shards: list[Parameters]) -> None:
        """A rare word's moves add up, since each shard saw other rows of it. A common one's are averaged."""
        moves, slots = shards[0], self.course.start.slots

        def add_up(part: int) -> None:
            move = moves[part]
            for shard in shards[1:]:
                move += shard[part]
            move -= np.multiply(self._learned[part], SHARDS, out=shards[1][part])

        def weigh(table: Floats) -> Floats:
            uses = table[USES::COLUMNS]
            shares = 1 / (1 + (SHARDS - 1) * uses / (uses + SHARDS * _USES_TO_SETTLE))
            table[SCORE::COLUMNS] *= shares
            table[INTENSITY::COLUMNS] *= shares
            return shares

        map_on_threads(add_up, range(len(moves)))
        word_shares, _ = map_on_threads(weigh, [moves.words, moves.features])
        moves.own.reshape(slots.max() + 1, -1)[1:] *= word_shares[:-1][slots > 0, None]
        moves.shared[:] /= SHARDS
        moves.link[:2] /= SHARDS
        for learned, move in zip(self._learned, moves, strict=True):
            learned += move
        # From beyond the limit, every shard would step back to it, and their sum would overshoot further each round.
        carries = self._learned.own.reshape(-1, OWN, LANES)[:, CARRY]
        np.clip(carries, -LARGEST_OWN_CARRY, LARGEST_OWN_CARRY, out=carries)

    def _penalise(self) -> None:
        """Draw each word back toward its start, by as much as its steps in this round would have."""
        course, start = self.course, self.course.start
        words, first = self._learned.words.reshape(-1, COLUMNS)[:-1], start.parameters.words.reshape(-1, COLUMNS)[:-1]
        uses, squares = words[:, USES], words[:, SQUARES]
        kept = 1 / (1 + course.score_penalties * uses / np.sqrt(squares + course.rates.score_squares))
        for column in (SCORE, INTENSITY):
            _shrink(words[:, column], first[:, column], kept)
        kept = 1 / (1 + course.own_penalties * uses / np.sqrt(squares + course.rates.own_squares))
        own, first = (each.reshape(start.slots.max() + 1, -1)[1:] for each in (self._learned.own, start.parameters.own))
        _shrink(own, first, kept[start.slots > 0, None])
        words[:, USES] = self._learned.features[USES::COLUMNS] = 0


def _shrink(values: Floats, toward: Floats, kept: Floats) -> None:
    values -= toward
    values *= kept
    values += toward


def _assign(target: Parameters, source: Parameters) -> Parameters:
    for part, values in zip(target, source, strict=True):
        part[:] = values
    return target


def _like(parameters: Parameters) -> Parameters:
    return Parameters(*(aligned(len(part)) for part in parameters))


def _copy(parameters: Parameters) -> Parameters:
    return _assign(_like(parameters), parameters)


def mean_of(parameters: list[Parameters]) -> Parameters:
    return Parameters(*(sum(each[1:], each[0]) / np.float32(len(each)) for each in zip(*parameters, strict=True)))
