"""A token's code: all that a model holds about it in one integer, so that looking it up is one read from memory.

From the lowest bit: the token's kind, its flags, the slot of its matrix, and for channel matrices its score and its
intensity, each in 16-bit fixed point.
"""

from typing import Any

import numpy as np

from cmsm.jit import helper
from cmsm.model.simd.lanes import Floats
from cmsm.text.bytewise import Integers

KNOWN = 4
ACTIVE = 8  # its matrix is not the identity
SHIFTER = 16  # it may reverse words of its own side
MILD = 32  # its score is small, and it is no shifter
COMMON = 64
FLAGS = KNOWN | ACTIVE | SHIFTER | MILD | COMMON
STEPS = 2048  # of fixed point, in a unit
MOST_STEPS = 2**15 - 1

# The rows that reading codes fills, with a column for each text.
SCORE, KNOWN_WORDS, WORDS, EVIDENCE, INTENSITY = range(READINGS := 5)

type Codes = Any  # an int in a kernel, or an array outside


@helper
def code_of(flags: Codes, slot: Codes, score: Codes, intensity: Codes) -> Codes:
    return flags | slot << 8 | (score & 0xFFFF) << 32 | intensity << 48


@helper
def slot_in(code: Codes) -> Codes:
    return code >> 8 & 0xFFFFFF


@helper
def score_in(code: Codes) -> Codes:
    return (code >> 32 & 0xFFFF ^ 0x8000) - 0x8000


@helper
def intensity_in(code: Codes) -> Codes:
    return code >> 48


def in_halves(numbers: Floats) -> Floats:
    return np.clip(numbers, -6e4, 6e4).astype(np.float16)


def in_steps(numbers: Floats) -> Integers:
    return np.clip(np.rint(numbers * STEPS), -MOST_STEPS, MOST_STEPS).astype(np.int16)
