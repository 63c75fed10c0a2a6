"""The name, tags and parameters by which a run is told from others."""

import re
from dataclasses import asdict
from pathlib import PurePath
from typing import Any

from cmsm.config import DataSettings, Settings
from cmsm.data.splits import fold_count, split_name
from cmsm.experiments.inputs import Inputs, code_digest
from cmsm.resources import names_a_file
from cmsm.rivals.table import RIVALS


def settings_read_by(settings: Settings) -> dict[str, Any]:
    """All settings for a CMSM. For a rival, only those that it reads."""
    if settings.method not in RIVALS:
        return asdict(settings)
    return {name: getattr(settings, name) for name in ("method", *RIVALS[settings.method].settings)}


def data_params(inputs: Inputs, data: DataSettings) -> dict[str, Any]:
    return {**asdict(data), "split": split_name(inputs.dataset, data), "folds": fold_count(inputs.dataset, data)}


def common_tags(inputs: Inputs, settings: Settings) -> dict[str, str]:
    return {
        "data_name": inputs.dataset.name,
        "data_digest": inputs.dataset.digest,
        "code": code_digest(),
        "outside_resources": outside_resources(inputs, settings),
    }


def outside_resources(inputs: Inputs, settings: Settings) -> str:
    """What the method knows besides the data set's training rows, as a comma-separated list."""
    if settings.method in RIVALS:
        return RIVALS[settings.method].outside or ""
    used = {
        "lexicon": settings.lexicon,
        "teacher": settings.teacher,
        "also": inputs.also,
        "continue_from": names_a_file(settings.continue_from),
    }
    return ",".join(name for name, value in used.items() if value)


def run_name(inputs: Inputs, data: DataSettings, settings: Settings) -> str:
    """The method, m, whatever else departs from the defaults, and last the data, as the UI cuts long names short."""
    usual = {**asdict(Settings.for_method(method=settings.method)), **asdict(DataSettings()), "m": None}
    usual["split"] = inputs.dataset.default_split
    if names_a_file(settings.continue_from) and settings.method not in RIVALS:
        usual["m"] = settings.m  # the earlier model decides it
    division = {name: getattr(data, name) for name in ("split", "folds", "split_seed", "also")}
    changes = [
        f"{name}={_short(value)}"
        for name, value in {**settings_read_by(settings), **division}.items()
        if value is not None and value != usual[name]
    ]
    return " ".join([re.sub(r"\.ya?ml$", "", _short(settings.method)), *changes, inputs.dataset.name])


def _short(value: Any) -> str:
    return "+".join(map(_short, value)) if isinstance(value, tuple) else PurePath(str(value)).name
