"""A loss's slope as a table, which kernels can read whatever Python function it came from."""

import numpy as np

from cmsm.config.losses import LOSSES
from cmsm.jit import helper
from cmsm.model.simd.lanes import Floats

_REACH, _STEPS = 2, 100  # the errors that are sampled, and the samples in a unit
_MIDDLE = _REACH * _STEPS


def slope_table(loss: str) -> Floats:
    return np.array([LOSSES[loss].slope(step / _STEPS) for step in range(-_MIDDLE, _MIDDLE + 1)], np.float64)


@helper
def slope_at(table: Floats, error: float) -> float:
    place = error * _STEPS + _MIDDLE
    below = int(min(place, 2 * _MIDDLE - 1)) if place > 0 else 0
    return table[below] + (place - below) * (table[below + 1] - table[below])


def slopes_at(table: Floats, errors: Floats) -> Floats:
    places = errors * _STEPS + _MIDDLE
    below = np.fmin(np.fmax(places, 0), 2 * _MIDDLE - 1).astype(np.int64)
    return table[below] + (places - below) * np.diff(table)[below]
