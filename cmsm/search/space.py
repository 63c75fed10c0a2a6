"""Search spaces: YAML checked against the settings' own rules, and a sampler that never repeats a point."""

import math
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from optuna import Study, create_study
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution
from optuna.samplers import RandomSampler, TPESampler
from optuna.trial import FrozenTrial

from cmsm.config import Rule, Settings, check_names, conf_file, read_yaml
from cmsm.errors import CmsmError

Space = dict[str, BaseDistribution]

RANDOM_TRIALS = 10  # before the sampler begins to learn from results
# These choose a preset or name files, which a search reads once for all its trials.
_UNSEARCHABLE = ("method", "lexicon", "teacher", "unlabelled", "continue_from")
_FACTOR = Rule(float, "", low=1, high=1e12)
_LOG = Rule(bool, "")


def read_space(name_or_path: str, fixed: Collection[str] = ()) -> dict[str, Any]:
    """The checked entries of a space, without the settings that are `fixed`."""
    path = conf_file("spaces", name_or_path)
    typed = read_yaml(path)
    try:
        check_names(typed, Settings)
        entries = {name: _checked(name, entry) for name, entry in typed.items()}
    except CmsmError as error:
        raise CmsmError(f"{path}: {error}") from None
    if not entries.keys() - set(fixed):
        raise CmsmError(f"{path} leaves nothing to search, once the settings that you gave are fixed.")
    return {name: entry for name, entry in entries.items() if name not in fixed}


def _checked(name: str, entry: Any) -> list[Any] | dict[str, Any]:
    rule = Settings.rules()[name]
    if name in _UNSEARCHABLE:
        raise CmsmError(f"{name} cannot be searched. Give it as --{name.replace('_', '-')}, or compare in a sweep.")
    if not isinstance(entry, dict):
        choices = entry if isinstance(entry, list) and entry else [entry]
        return list(dict.fromkeys(rule.check(name, choice) for choice in choices))
    if rule.kind not in (int, float):
        raise CmsmError(f"{name} is not a number, so it takes a list of choices.")
    if entry.keys() == {"factor"}:
        return {"factor": _FACTOR.check(f"{name}'s factor", entry["factor"])}
    if entry.keys() - {"log"} != {"low", "high"}:
        raise CmsmError(f"{name} takes a list, {{low, high, log}} or {{factor}}, got {{{', '.join(entry)}}}.")
    low, high = rule.check(name, entry["low"]), rule.check(name, entry["high"])
    log = _LOG.check(f"{name}'s log", entry.get("log", False))
    if low > high or (log and low <= 0):
        raise CmsmError(f"{name} needs {'0 < ' if log else ''}low <= high, got {low} and {high}.")
    return {"low": low, "high": high, "log": log}


def resolve_space(entries: Mapping[str, Any], defaults: Mapping[str, Any]) -> Space:
    """Optuna's distributions, given the value that each setting takes by default on this data."""
    return {name: _distribution(name, entry, defaults.get(name)) for name, entry in entries.items()}


def _distribution(name: str, entry: list[Any] | dict[str, Any], default: Any) -> BaseDistribution:
    rule = Settings.rules()[name]
    if isinstance(entry, list):
        return CategoricalDistribution(entry)
    if "factor" in entry:
        if not default:
            raise CmsmError(f"{name} is {default} by default here, so it needs a low and a high, not a factor.")
        low = max(default / entry["factor"], rule.low or 0)
        high = min(default * entry["factor"], rule.high or math.inf)
        entry = {"low": math.ceil(low) if rule.kind is int else low, "high": rule.kind(high), "log": True}
    return (IntDistribution if rule.kind is int else FloatDistribution)(**entry)


def holds(distribution: Any, value: Any) -> bool:
    if isinstance(distribution, CategoricalDistribution):
        return value in distribution.choices
    return value is not None and distribution.low <= value <= distribution.high


def size_of(space: Space) -> float:
    """The number of points, which is infinite if a setting ranges over real numbers."""

    def count(distribution: Any) -> float:
        if isinstance(distribution, CategoricalDistribution):
            return len(distribution.choices)
        if isinstance(distribution, IntDistribution) or distribution.single():
            return distribution.high - distribution.low + 1
        return math.inf

    return math.prod(map(count, space.values()))


def tried_points(trials: Sequence[FrozenTrial], space: Space) -> set[tuple[Any, ...]]:
    return {tuple(trial.params[name] for name in space) for trial in trials if trial.params.keys() == space.keys()}


def propose(trials: Sequence[FrozenTrial], space: Space, seed: int) -> dict[str, Any]:
    """The next point, learnt from these trials alone. One that they have tried gives way to a random new one."""

    class JointSampler(TPESampler):
        def infer_relative_search_space(self, study: Study, trial: FrozenTrial) -> Space:
            """Optuna would leave out a setting that one trial lacks, as the first does if its default is outside."""
            return {name: distribution for name, distribution in space.items() if not distribution.single()}

    study = create_study(sampler=JointSampler(n_startup_trials=RANDOM_TRIALS, seed=seed))
    study.add_trials(trials)
    point, tried = study.ask(space).params, tried_points(trials, space)
    study.sampler = RandomSampler(seed)
    while tuple(point[name] for name in space) in tried and len(tried) < size_of(space):
        point = study.ask(space).params
    return point
