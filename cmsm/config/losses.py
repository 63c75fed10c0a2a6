"""The losses. Every optimiser reads a loss through its slope, so a new one is one more entry."""

from collections.abc import Callable
from typing import NamedTuple

HUBER_KNEE = 0.55  # on the standard scale


class Loss(NamedTuple):
    """`slope` is the derivative at an error (score minus label). It is sampled from -2 to 2, and straight beyond."""

    slope: Callable[[float], float]
    averaged: bool = False  # over the rows, where the others are summed


LOSSES = {
    "huber": Loss(lambda error: min(max(error, -HUBER_KNEE), HUBER_KNEE)),
    "squared": Loss(lambda error: error),
    "mean-squared": Loss(lambda error: error, averaged=True),
}
