"""The default method's constants, chosen on development rows (docs/quality.md)."""

from dataclasses import dataclass, replace

from cmsm.config import Settings
from cmsm.model.blocks import block_shape
from cmsm.training.sharing import ONE, SCORE


@dataclass(frozen=True)
class Recipe:
    """Rates are multiples of `learning_rate`, and pulls of `penalty`."""

    own_rate: float = 0.6
    score_rate: float = 1.0
    stem_rate: float = 1.8
    shared_rate: float = 0.55
    own_pull: float = 4.0
    labelled_pull: float = 1.0  # on the score of a word that is a row of its own
    unlabelled_pull: float = 0.2
    shared_pull: float = 0.015
    score_channel: float = 1.1
    constant_channel: float = 0.25
    single_word_weight: float = 0.3
    dropout: float = 1.0
    shortest_dropout: int = 5


# Blocks take these in turn. Their errors differ, so their average does better than the best of them.
RECIPES = [Recipe()]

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


def complete(settings: Settings) -> Settings:
    """The settings that will be used: automatic ones filled in, and those that do not apply turned off."""
    size = block_shape(settings.m, settings.block)[1]
    if settings.optimiser == "adagrad":
        automatic = {"learning_rate": 0.1, "penalty": 0.1, "noise": 0.04 / max(size, 8), "patience": 4}
    else:
        automatic = {"learning_rate": 0.001, "penalty": 0.01, "noise": 0.01, "patience": 0}
        settings = replace(settings, sharing=False, stems=False, dropout=0, averaging=0)
    if settings.start == "gaussian":
        automatic["noise"] = 0.1
    return replace(settings, **{name: value for name, value in automatic.items() if getattr(settings, name) is None})  # type: ignore[arg-type]
