"""The table of rivals, and the one way to fit any of them. Each rival's module is imported only when it runs."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from importlib import import_module
from typing import Any

import numpy as np

from cmsm.config import Settings
from cmsm.data.dataset import Dataset


@dataclass(frozen=True)
class Rival:
    """Where a rival's fit function lives, and what a reader of its results should know."""

    function: str
    description: str
    settings: tuple[str, ...] = ()  # the fields of Settings that it reads; it ignores the rest
    outside: str | None = None  # what it knows besides the training rows
    extra: str | None = None


@dataclass(frozen=True)
class FittedRival:
    """`predict` gives one score a row. `chosen` holds the settings that the search on validation rows picked."""

    predict: Callable[[Dataset], np.ndarray]
    chosen: dict[str, Any]


RIVALS: Mapping[str, Rival] = {
    "constant": Rival("constant:fit_constant", "The same score for every phrase"),
}


def fit_rival(settings: Settings, training: Dataset, validation: Dataset) -> FittedRival:
    """Fit on the training rows, with the rival's own settings searched on the validation rows."""
    module, function = RIVALS[settings.method].function.split(":")
    return getattr(import_module(f"cmsm.baselines.{module}"), function)(settings, training, validation)
