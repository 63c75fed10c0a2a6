"""The default method's constants, chosen on development rows (docs/quality.md)."""

from dataclasses import replace
from typing import NamedTuple

from cmsm.config import Settings
from cmsm.model.blocks import block_shape
from cmsm.text.scanner import Integers
from cmsm.training.sharing import ONE, SCORE


class Recipe(NamedTuple):
    """Rates are multiples of `learning_rate`, pulls of `penalty`, and `dropout` of the setting of that name."""

    own_rate: float
    score_rate: float
    stem_rate: float
    own_pull: float
    labelled_pull: float  # on the score of a word that is a row of its own
    score_channel: float
    constant_channel: float
    dropout: float
    shortest_dropout: int  # the fewest tokens in a sentence that may lose one


# Blocks take these in turn. Their errors differ, so their average does better than the best of them.
RECIPES = [
    Recipe(0.7, 0.7, 1.5, 1.0, 1.5, 1.1, 0.35, 0.5, 2),
    Recipe(1.2, 0.6, 5.0, 4.0, 6.0, 1.5, 0.1, 1.0, 2),
    Recipe(0.25, 1.7, 2.0, 0.6, 0.6, 1.1, 0.3, 0.5, 2),
    Recipe(2.5, 1.7, 2.0, 4.0, 0.5, 0.8, 0.2, 1.0, 5),
]
SHARED_RATE, SHARED_PULL = 0.55, 0.03
UNLABELLED_PULL = 0.2
SINGLE_WORD_WEIGHT = 0.3

# Each inner dimension starts as a channel: the feature that words put in it, whether it carries that from
# later words to earlier ones, and how much of it survives each word between. A word then needs only one entry of
# its own to scale its neighbours' scores, where from the bare identity both ends would have to be found at once.
CHANNELS = [
    (SCORE, True, 0.8),
    (SCORE, False, 0.8),
    (SCORE, True, 0.0),
    (ONE, True, 0.0),
    (ONE, False, 0.0),
    (SCORE, False, 0.0),
]

MOST_OWN_MATRICES = 5000
STEM_LETTERS = 5
HINT_WEIGHT = 0.7
SHARED_NOISE = 0.1
_DOCUMENT_TOKENS = 40
_TOKENS_OF_PATIENCE = 7000  # on a small table, a few passes are too few steps to leave the first plateau


def complete(settings: Settings, lengths: Integers) -> Settings:
    """The settings that will be used: automatic ones filled in, and those that do not apply turned off.

    `lengths` has the number of tokens in each training row.
    """
    size = block_shape(settings.m, settings.block)[1]
    if settings.optimiser == "adagrad":
        patience = max(4, _TOKENS_OF_PATIENCE // max(int(lengths.sum()), 1))
        automatic = {
            "learning_rate": 0.1,
            "penalty": 0.1,
            "noise": 0.04 / max(size, 8),
            "patience": patience,
            "dropout": 0.3,
        }
        if lengths.mean() > _DOCUMENT_TOKENS:  # each word gets a small share of the error, and has many stand-ins
            automatic |= {"learning_rate": 0.15, "penalty": 0.03, "dropout": 0.55}
        if settings.teacher:  # plenty of phrases with smooth labels need less restraint
            automatic |= {"learning_rate": 0.2, "penalty": 0.02, "dropout": 0}
    else:
        automatic = {"learning_rate": 0.001, "penalty": 0.01, "noise": 0.01, "patience": 0}
        settings = replace(settings, sharing=False, stems=False, dropout=0, averaging=0)
    if settings.start == "gaussian":
        automatic["noise"] = 0.1
    return replace(settings, **{name: value for name, value in automatic.items() if getattr(settings, name) is None})  # type: ignore[arg-type]
