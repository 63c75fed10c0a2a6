"""Cross-validations from the store, with their labels."""

import json
from functools import cache
from typing import Any

import pandas as pd

from cmsm.config import DataSettings, Settings, pick
from cmsm.experiments.describing import run_label, settings_read_by
from cmsm.experiments.results import SAME_FOLDS, cv_runs
from cmsm.reports.evidence import Evidence
from cmsm.rivals.table import rival_named
from cmsm.tracking.queries import Row, read_artifact_table
from cmsm.tracking.store import Store

_DESCRIBED = ["method", "m", "label", "family", "recipe", "has_matrices"]
_KEPT = [*SAME_FOLDS, "data_name", "repeats", "outside_resources", "grid", "artifact_uri"]


class Library:
    """Reads each run's tables once, however many sections use them."""

    def __init__(self, store: Store) -> None:
        self.store = store.narrowed()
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
        described = pd.DataFrame([_describe(row) for row in found.to_dict("records")], index, _DESCRIBED)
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


def with_whole_request(row: Row) -> Row:
    """Release 0.1 let MLflow cut a long `asked` tag short. The run's parameters then stand in for it."""
    try:
        json.loads(row["asked"])
    except json.JSONDecodeError:
        logged = {name: value for name, value in row.items() if value == value}  # a frame fills its gaps with NaN
        return row | {"asked": json.dumps({"data": pick(DataSettings, logged), "settings": pick(Settings, logged)})}
    return row


def _describe(row: Row) -> dict[str, Any]:
    asked = json.loads(with_whole_request(row)["asked"])
    settings, also = settings_read_by(asked["settings"]), asked["data"].get("also") or ()
    return {
        "method": settings["method"],
        "m": settings.get("m"),
        "label": run_label(settings, also),
        "family": run_label(settings, also, with_m=False),
        "recipe": json.dumps([settings, also], sort_keys=True),
        "has_matrices": not rival_named(settings["method"]),
    }
