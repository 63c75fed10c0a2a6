"""The name, tags and parameters by which a run is told from others, and the command that makes it again."""

import json
import re
import shlex
from collections.abc import Iterable, Mapping
from dataclasses import asdict
from functools import cache
from pathlib import PurePath
from typing import Any

from cmsm.config import DataSettings, RunSettings, Settings, pick
from cmsm.config.presets import conf_names, is_yaml
from cmsm.data.splits import fold_count, split_name
from cmsm.experiments.inputs import Inputs, code_digest, digest_of
from cmsm.resources import names_a_file
from cmsm.rivals.table import rival_named

NAME_WIDTH = 30  # what the UI's list of runs shows of a name, after a mark
_NOT_IN_NAMES = ("data", "encoding", "also")


def settings_read_by(settings: Mapping[str, Any]) -> dict[str, Any]:
    """All settings for a CMSM. For a rival, only those that it reads."""
    rival = rival_named(settings["method"])
    return {name: value for name, value in settings.items() if not rival or name in ("method", *rival.settings)}


def data_params(inputs: Inputs, data: DataSettings) -> dict[str, Any]:
    return {**asdict(data), "split": split_name(inputs.dataset, data), "folds": fold_count(inputs.dataset, data)}


def common_tags(inputs: Inputs) -> dict[str, str]:
    return {"data_name": inputs.dataset.name, "data_digest": inputs.dataset.digest, "code": code_digest()}


def note_tags(notes: Mapping[str, str], name: str | None = None) -> dict[str, str]:
    """A tag for each note, and one that lists them. With the run's `name`, also its mark if it diverged."""
    marks = mark_tags(name, "diverged" if "diverged" in notes else None) if name else {}
    return {**notes, "notes": ",".join(notes), **marks} if notes else marks


@cache
def _preset(method: str) -> dict[str, Any]:
    """Any other method is compared with the defaults, so that describing a stored run reads no file of the user's."""
    return asdict(Settings.for_method(method=method) if method in conf_names("methods") else Settings())


def _departures(chosen: Mapping[str, Any], usual: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in chosen.items() if value not in (None, [], (), usual.get(name))}


def run_label(settings: Mapping[str, Any], also: Iterable[str] = (), with_m: bool = True) -> str:
    """The method, its m, and whatever else departs from its preset."""
    read = settings_read_by(settings)
    method, m = read.pop("method"), read.pop("m", None)
    if not with_m or names_a_file(read.get("continue_from")):  # an earlier model decides it
        m = None
    changes = setting_words({"m": m, **_departures({**read, "also": tuple(also or ())}, _preset(method))})
    return " ".join([bare_name(method), *changes])


def bare_name(name_or_path: str) -> str:
    """Of a method or an experiment."""
    return PurePath(name_or_path).stem if is_yaml(name_or_path) else name_or_path


def setting_words(settings: Mapping[str, Any]) -> list[str]:
    return [f"{name}={_short(value)}" for name, value in settings.items() if value not in (None, ())]


def _short(value: Any) -> str:
    if isinstance(value, list | tuple):
        return "+".join(map(_short, value))
    if isinstance(value, float):
        return f"{value:g}"
    return PurePath(value).name if isinstance(value, str) else str(value).lower()


def run_name(inputs: Inputs, data: DataSettings, settings: Settings, first: str = "", last: str = "") -> str:
    """The label, how the rows are divided, and the data. Words that `first` has already are left out."""
    usual = {**asdict(DataSettings()), "split": inputs.dataset.default_split}
    division = {name: value for name, value in _departures(asdict(data), usual).items() if name not in _NOT_IN_NAMES}
    words = [*run_label(asdict(settings), data.also).split(), *setting_words(division), inputs.dataset.name, last]
    return distinct_name([*first.split(), *(word for word in words if word not in first.split())])


def distinct_name(words: Iterable[str]) -> str:
    """A name that the UI would cut short starts with a digest of itself, so that it still differs from others."""
    name = " ".join(filter(None, words))
    return name if len(name) <= NAME_WIDTH else f"#{digest_of(name)[:4]} {name}"


def mark_tags(name: str, mark: str | None) -> dict[str, str]:
    """Tags that put `mark` before the run's name, in place of any other."""
    bare = re.sub(r"^\[(best|diverged|pruned|failed)\] ", "", name)
    return {"mlflow.runName": f"[{mark}] {bare}"[:250] if mark else bare[:250], "mark": mark or ""}


def command_line(words: Iterable[str], settings: Mapping[str, Any]) -> str:
    """A `cmsm` command with a flag for each setting that is not None, quoted for a shell."""
    line = ["cmsm", *words]
    for name, value in settings.items():
        flag = name.replace("_", "-")
        if isinstance(value, bool):
            line.append(f"--{flag}" if value else f"--no-{flag}")
        elif value is not None:
            values = value if isinstance(value, list | tuple) else [value]
            line += [word for each in values for word in (f"--{flag}", str(each))]
    return shlex.join(line)


def asked_of(row: Mapping[str, Any]) -> dict[str, Any]:
    """The `data` and `settings` that a stored cross-validation was asked to run."""
    try:
        return json.loads(row["asked"])
    except json.JSONDecodeError:  # release 0.1 let MLflow cut this tag short, so the run's parameters stand in
        return {"data": pick(DataSettings, row), "settings": pick(Settings, row)}


def sweep_command(name: str) -> str:
    return command_line(["sweep", name if name in conf_names("experiments") else f"{name}.yaml"], {})


def cv_command(row: Mapping[str, Any]) -> str:
    """The command that resumes this stored cross-validation."""
    asked = asked_of(row)
    method = asked["settings"]["method"]
    settings = _departures(pick(Settings, asked["settings"]), {} if is_yaml(method) else _preset(method))
    data = _departures(asked["data"], asdict(DataSettings()))
    kept = _departures({"repeats": row.get("repeats"), **asked.get("run", {})}, asdict(RunSettings()))
    return command_line(["cv"], {**data, "method": method, **settings, **kept})
