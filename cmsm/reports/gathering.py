"""Cross-validations from the store, named and gathered as `cmsm.reports` wants them."""

import json
import shlex
from collections.abc import Mapping
from dataclasses import asdict
from functools import cache
from pathlib import PurePath
from typing import Any

import pandas as pd

from cmsm.config import DataSettings, Settings, conf_folder
from cmsm.experiments.results import cv_runs
from cmsm.reports.evidence import SAME_FOLDS, Evidence
from cmsm.rivals.table import RIVALS
from cmsm.tracking.queries import read_artifact_table
from cmsm.tracking.store import Store

_DESCRIBED = ["method", "m", "label", "family", "recipe", "has_matrices"]
_KEPT = [*SAME_FOLDS, "data_name", "repeats", "outside_resources", "grid", "artifact_uri"]


class Library:
    """Reads each run's tables once, however many sections use them."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self._places: dict[str, str] = {}
        self._table = cache(self._read)

    def latest(self) -> Evidence:
        """Every cross-validation, less those that were run again, with newer code, to the same settings."""
        runs = self._described(cv_runs(self.store))
        return self._evidence(runs.drop_duplicates([*SAME_FOLDS, "repeats", "recipe"]))

    def of_sweeps(self, *names: str) -> Evidence:
        """The cells of each experiment's latest sweep, in the order of its file."""
        frames = [cv_runs(self.store, name) for name in names]
        return self._evidence(self._described(pd.concat([frame for frame in frames if len(frame)] or frames)))

    def _read(self, run_id: str, table: str) -> pd.DataFrame:
        return read_artifact_table(self.store, run_id, f"{table}.parquet", self._places[run_id])

    def _described(self, found: pd.DataFrame) -> pd.DataFrame:
        index = pd.Index(found["run_id"])
        described = pd.DataFrame([describe(row) for row in found.to_dict("records")], index, _DESCRIBED)
        runs = pd.concat([found.set_index(index).reindex(columns=_KEPT), described], axis=1)
        runs.loc[runs["split"] == "own", ["folds", "split_seed"]] = 1, 0  # neither has any effect there
        return runs.fillna({"outside_resources": ""}).astype({"folds": int, "split_seed": int, "m": "Int64"})

    def _evidence(self, runs: pd.DataFrame) -> Evidence:
        self._places |= runs["artifact_uri"].to_dict()
        runs = _told_apart(runs, [f" ({count:.0f} repeats)" * (count > 1) for count in runs["repeats"]])
        return Evidence(_told_apart(runs, [f" (run {run_id[:6]})" for run_id in runs.index]), self._table)


def _told_apart(runs: pd.DataFrame, endings: list[str]) -> pd.DataFrame:
    """Tables use labels as headings, so runs that share one on the same folds get their endings."""
    distinct = runs[~runs.index.duplicated()]
    alike = runs.index.isin(distinct.index[distinct.duplicated([*SAME_FOLDS, "label"], keep=False)])
    parts = zip(runs["label"], endings, alike, strict=True)
    return runs.assign(label=[label + ending if twin else label for label, ending, twin in parts])


@cache
def _preset(method: str) -> dict[str, Any]:
    """A method given as a file is compared with the defaults: a report reads no file of the user's."""
    packaged = method in {path.stem for path in conf_folder("methods").glob("*.yaml")}
    return asdict(Settings.for_method(method=method) if packaged else Settings())


def _departures(asked: Mapping[str, Any], usual: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in asked.items() if value not in (None, [], usual.get(name))}


def describe(row: Mapping[str, Any]) -> dict[str, Any]:
    """A run's label is its method, its m, and whatever else it was asked to do differently from the preset."""
    asked = json.loads(row["asked"])
    method = asked["settings"]["method"]
    read = RIVALS[method].settings if method in RIVALS else asked["settings"].keys() - {"method"}
    settings = {name: value for name, value in asked["settings"].items() if name in read}
    settings["also"] = asked["data"].get("also")
    m = settings.pop("m", None)
    changes = [f"{name}={_short(value)}" for name, value in _departures(settings, _preset(method)).items()]
    return {
        "method": method,
        "m": m,
        "label": " ".join([_short(method), *([f"m={m}"] if m else []), *changes]),
        "family": " ".join([_short(method), *changes]),
        "recipe": json.dumps([method, m, settings], sort_keys=True),
        "has_matrices": method not in RIVALS,
    }


def _short(value: Any) -> str:
    if isinstance(value, list):
        return "+".join(map(_short, value))
    return PurePath(value).name if isinstance(value, str) else str(value).lower()


def cv_command(row: Mapping[str, Any]) -> str:
    """The command that resumes this cross-validation."""
    asked = json.loads(row["asked"])
    method = asked["settings"]["method"]
    flags = {
        **_departures(asked["data"], asdict(DataSettings())),
        "method": method,
        **_departures(asked["settings"], _preset(method)),
        **_departures({"repeats": row.get("repeats")}, {"repeats": 1}),
    }
    words = ["cmsm", "cv"]
    for name, value in flags.items():
        flag = name.replace("_", "-")
        if isinstance(value, bool):
            words.append(f"--{flag}" if value else f"--no-{flag}")
        else:
            words += [word for each in (value if isinstance(value, list) else [value]) for word in (f"--{flag}", each)]
    return shlex.join(map(str, words))


def sweep_command(name: str) -> str:
    packaged = name in {path.stem for path in conf_folder("experiments").glob("*.yaml")}
    return shlex.join(["cmsm", "sweep", name if packaged else f"{name}.yaml"])
