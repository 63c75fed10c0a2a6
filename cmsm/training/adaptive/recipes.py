"""The default method's constants, all chosen on development rows (docs/quality.md).

Rates are those at `LEARNING_RATE` and penalties those at `PENALTY`; the settings of those names scale them.
"""

from typing import NamedTuple

import numpy as np

from cmsm.model.channels import HEAR_ONE, HEAR_SCORE, HEAR_SIZE, SEND_ONE, SEND_SCORE, SEND_SIZE
from cmsm.training.training_set import TrainingSet

LEARNING_RATE = PENALTY = 0.1


class Recipe(NamedTuple):
    score_rate: float
    intensity_rate: float  # as a multiple of the score's
    piece_rate: float
    send_rate: float
    carry_rate: float
    hear_rate: float
    shared_rate: float
    link_rate: float
    score_squares: float  # where AdaGrad's sums of squares start
    piece_squares: float
    own_squares: float
    score_penalty: float
    own_penalty: float
    penalty_power: float  # a word's penalty for each use falls with this power of its uses
    rarity: float  # a word's rate goes with this power of its inverse document frequency
    piece_rarity: float
    most_uses_with_pieces: float  # a commoner word can speak for itself
    knee: float  # where the Huber loss turns straight
    calibration_knee: float
    short: float  # see `Link`
    long: float
    dropout: float
    averaging: float
    score_channel: float  # how strongly the shared vectors start
    constant_channel: float
    label_start: float  # how strongly a word that is a row of its own starts at its label
    single_weight: float  # of such a row
    usual_passes: float  # what stopping assumes until rows show otherwise


# fmt: off
_KINDS =                     ("phrases",   "treebank",  "sentences", "documents", "continuing", "corpus")
_TABLE = {
    "score_rate":            (0.38,        2.1,         0.37,        2.5,         0.14,        1.1),
    "intensity_rate":        (0.16,        0.0049,      0.053,       0.7,         1.6,         0.03),
    "piece_rate":            (0.15,        0.46,        0.73,        0.8,         0.28,        0.73),
    "send_rate":             (0.07,        2,           0.11,        0.25,        0.062,       0.8),
    "carry_rate":            (1.8,         1.2,         0.089,       0.13,        0.074,       0.22),
    "hear_rate":             (0.088,       0.091,       0.056,       0.08,        0.0093,      0.24),
    "shared_rate":           (0.11,        0.063,       0.009,       0.01,        0.0003,      0.036),
    "link_rate":             (0.0038,      0.027,       0.04,        0.025,       0.051,       0.04),
    "score_squares":         (2.2,         1.3,         0.37,        1.3,         0.46,        0.54),
    "piece_squares":         (0.27,        0.21,        0.14,        0.27,        0.23,        0.14),
    "own_squares":           (0.46,        0.22,        0.11,        0.095,       0.059,       0.9),
    "score_penalty":         (0.0058,      0.032,       0.014,       0.004,       0.039,       0.04),
    "own_penalty":           (0.011,       0.45,        0.12,        0.12,        0.28,        0.09),
    "penalty_power":         (0.81,        1.4,         0.82,        1.4,         2.2,         0.62),
    "rarity":                (0.056,       1.5,         2.2,         2.7,         0.8,         0.32),
    "piece_rarity":          (0.87,        0.37,        2.3,         2.3,         3.6,         2.3),
    "most_uses_with_pieces": (200,         200,         200,         30,          200,         200),
    "knee":                  (1.3,         0.069,       0.75,        0.4,         2,           0.78),
    "calibration_knee":      (0.25,        0.3,         0.75,        0.08,        2,           0.75),
    "short":                 (8,           7.3,         6,           2,           6,           0.7),
    "long":                  (20,          300,         60,          300,         60,          240),
    "dropout":               (0.39,        0.0045,      0.05,        0.25,        0.022,       0.0115),
    "averaging":             (0.72,        0.2,         0.74,        0.1,         0.48,        0.57),
    "score_channel":         (1.2,         0.65,        0.69,        0.59,        0.69,        0.55),
    "constant_channel":      (0.57,        0.31,        0.14,        0.14,        0.14,        0.056),
    "label_start":           (1.6,         0.68,        1,           1,           1,           1.6),
    "single_weight":         (1,           0.87,        0.5,         0.5,         0.5,         1),
    "usual_passes":          (10,          3,           4,           2,           5,           3),
}
# fmt: on
RECIPES = {kind: Recipe(**{name: row[at] for name, row in _TABLE.items()}) for at, kind in enumerate(_KINDS)}
# A teacher's phrases are many, and their labels smooth.
RECIPES["taught phrases"] = RECIPES["phrases"]._replace(
    intensity_rate=1, piece_rate=0.78, knee=0.9, dropout=0.25, single_weight=0.7
)

# The first channels start with a job: the shared vector that feeds them, and how much each word between carries on.
# A word then needs only one entry of its own to scale the scores after it (HEAR_SCORE) or before it (SEND_SCORE),
# where from the bare identity both ends would have to be found at once.
CHANNELS = [
    (HEAR_SCORE, 0.8), (SEND_SCORE, 0.8), (HEAR_SCORE, 0.0), (HEAR_ONE, 0.0), (SEND_ONE, 0.0), (SEND_SCORE, 0.0),
    (HEAR_SCORE, 0.95), (SEND_SCORE, 0.95), (HEAR_SIZE, 0.5), (SEND_SIZE, 0.5), (HEAR_ONE, 0.8), (SEND_ONE, 0.8),
    (HEAR_SCORE, 0.5), (HEAR_SIZE, 0.0),
]  # fmt: skip
OTHER_CARRIES = (0.0, 0.0, 0.5, 0.8)
SHARED_NOISE, OWN_NOISE = 0.03, 0.02
SHARED_SQUARES = 0.1
MOST_OWN_VECTORS, FEWEST_USES_FOR_OWN = 5000, 2
PRIOR_WEIGHT, PRIOR_RATE = 1.0, 0.1  # of a lexicon's scores

_LONGEST_PHRASES, _LONGEST_SENTENCES = 4, 60  # mean tokens
_MANY_ROWS, _MEDIAN_IN_A_TREEBANK = 20_000, 6


def recipe_for(training_set: TrainingSet) -> Recipe:
    lengths = training_set.lengths
    if lengths.mean() > _LONGEST_SENTENCES:
        return RECIPES["documents"]
    if lengths.mean() <= _LONGEST_PHRASES:
        return RECIPES["taught phrases" if training_set.taught else "phrases"]
    if len(lengths) > _MANY_ROWS and np.median(lengths) <= _MEDIAN_IN_A_TREEBANK:
        return RECIPES["treebank"]
    if training_set.earlier:
        return RECIPES["continuing"]
    return RECIPES["corpus" if len(lengths) > _MANY_ROWS else "sentences"]
