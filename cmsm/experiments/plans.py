"""What to cross-validate: one plan, or the grids of plans in an experiment's YAML file."""

import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, replace
from itertools import product
from typing import Any

from cmsm.config import DataSettings, RunSettings, Settings, build, conf_file, pick, read_yaml
from cmsm.errors import CmsmError, suggestion
from cmsm.experiments.describing import bare_name
from cmsm.rivals.table import rival_named

MAX_PLANS = 10_000
_SEEDS = 2**32
_WHOLE_GRID = ("name", "label", "probes")  # a list of these is no axis
_SETTINGS = (*(name for name in DataSettings.rules() if name != "fold"), *Settings.rules(), "repeats", "keep_models")


@dataclass(frozen=True)
class Plan:
    """One cross-validation. Every fold's model also scores the `probes`."""

    data: DataSettings
    settings: Settings
    repeats: int = 1
    keep_models: bool = False
    probes: tuple[str, ...] = ()
    label: str = ""
    grid: str = ""

    def of_fold(self, repeat: int, fold: int) -> tuple[DataSettings, Settings]:
        """Each repeat has the next seeds."""
        data = replace(self.data, fold=fold, split_seed=(self.data.split_seed + repeat) % _SEEDS)
        return data, replace(self.settings, seed=(self.settings.seed + repeat) % _SEEDS)


@dataclass(frozen=True)
class Experiment:
    name: str
    description: str
    plans: list[Plan]


def read_experiment(name_or_path: str, overrides: Mapping[str, Any] | None = None) -> Experiment:
    """An experiment in conf/experiments, or a YAML file. `overrides` replace settings in all its grids."""
    path = conf_file("experiments", name_or_path)
    shared = read_yaml(path)
    description, grids = shared.pop("description", ""), shared.pop("grids", [{}])
    given = {name: value for name, value in (overrides or {}).items() if value is not None}
    try:
        if grids == [{}] and not shared:
            raise CmsmError("it holds no settings. Give at least one, such as `m: [2, 8]`.")
        if not (isinstance(grids, list) and grids and all(isinstance(grid, dict) for grid in grids)):
            raise CmsmError("grids must be a list, each of whose items holds lines of the form `name: value`.")
        merged = [{**shared, **grid, **given} for grid in grids]
        if (count := sum(math.prod(map(len, _axes(grid).values())) for grid in merged)) > MAX_PLANS:
            raise CmsmError(f"its grids have {count:,} cells, and the limit is {MAX_PLANS:,}.")
        plans = [plan for grid in merged for plan in _plans_of(grid)]
    except CmsmError as error:
        raise CmsmError(f"{path}: {error}") from None
    return Experiment(path.stem, str(description or "").strip(), list(dict.fromkeys(plans)))


def _axes(grid: Mapping[str, Any]) -> dict[str, list[Any]]:
    """Settings given as lists. One that holds a list anyway needs a list of lists."""
    lists = {name for group in (DataSettings, Settings) for name, rule in group.rules().items() if rule.kind is tuple}
    return {
        name: values
        for name, values in grid.items()
        if isinstance(values, list)
        and name not in _WHOLE_GRID
        and (name not in lists or any(isinstance(value, list) for value in values))
    }


def _plans_of(grid: Mapping[str, Any]) -> Iterator[Plan]:
    for name, value in grid.items():
        if name in ("jobs", "scheduler"):
            raise CmsmError(f"{name} is no part of an experiment. Give it as --{name}.")
        if name not in (*_SETTINGS, *_WHOLE_GRID):
            raise CmsmError(f"Unknown setting {name!r}. {suggestion(name, (*_SETTINGS, *_WHOLE_GRID, 'grids'))}")
        if name in ("name", "label") and isinstance(value, list | dict):
            raise CmsmError(f"{name} must be text. Put it in quotes if it starts with a brace or a bracket.")
        if value == [] and name in _axes(grid):
            raise CmsmError(f"{name} has no values.")
    axes, probes = _axes(grid), _probes(grid.get("probes") or [])
    for cell in product(*axes.values()):
        values = {**grid, **dict(zip(axes, cell, strict=True))}
        settings = Settings.for_method(**pick(Settings, values))
        if rival := rival_named(settings.method):  # so that a grid over m runs a rival that has no m just once
            read = ("method", "seed", *rival.settings)
            values = {name: value for name, value in values.items() if name in read or name not in Settings.rules()}
            values.pop("also", None)
            settings = Settings.for_method(**pick(Settings, values))
        data, run = build(DataSettings, pick(DataSettings, values)), build(RunSettings, pick(RunSettings, values))
        used = {**asdict(data), **asdict(settings), **asdict(run)}
        varied = [f"{name}={used[name]}" for name in axes if name in values and name != "method"]
        method = bare_name(str(values.get("method") or settings.method))  # two files may adjust the same method
        label = _filled(str(grid["label"]), used) if grid.get("label") else " ".join([method, *varied])
        yield Plan(data, settings, run.repeats, run.keep_models, probes, label, str(grid.get("name") or ""))


def _probes(listed: Any) -> tuple[str, ...]:
    if not (isinstance(listed, list) and all(isinstance(phrase, str) for phrase in listed)):
        raise CmsmError("probes must be a list of phrases, such as [good, not good].")
    return tuple(dict.fromkeys(listed))


def _filled(label: str, values: Mapping[str, Any]) -> str:
    def value_of(match: re.Match[str]) -> str:
        if match[1] not in values:
            raise CmsmError(f"The label {label!r} names no setting. {suggestion(match[1], values)}")
        return str(values[match[1]])

    return re.sub(r"\{(\w+)\}", value_of, label)
