"""Cross-validations and sweeps read back from the store, at one file a table for each cross-validation."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from cmsm.config import DataSettings, Settings, build, pick
from cmsm.errors import CmsmError, suggestion
from cmsm.experiments.describing import asked_of, bare_name, mark_tags, sweep_command
from cmsm.experiments.fold import is_judged_apart
from cmsm.tracking.queries import COLUMNS, Row, find_rows, read_artifact_table, read_json
from cmsm.tracking.store import Store, tag_name

CELLS_FILE = "cells.json"
SAME_FOLDS = ["data_digest", "split", "folds", "split_seed"]  # runs are compared only if they agree on all of these


def cv_runs(store: Store, sweep: str | None = None) -> pd.DataFrame:
    """Cross-validations that ran to their end, with or without failed folds: one run for each key, newest first.

    With `sweep`, the cells of that experiment's latest sweep instead, in order, with `grid` and `label`.
    `attrs["missing"]` then lists the labels of cells that have not ended.
    """
    ended: dict[str, dict[str, Any]] = {}
    for row in find_rows(store, "cv"):
        if row["status"] == "FINISHED" or (row["status"] == "FAILED" and row.get("folds_failed")):
            ended.setdefault(row["key"], row)
    rows, missing = list(ended.values()), []
    if sweep is not None:
        latest = next((row for row in sweep_rows(store) if row["experiment"] == sweep), None)
        cells = read_json(store, latest["run_id"], CELLS_FILE) if latest else []
        rows = [ended[cell["key"]] | cell for cell in cells if cell["key"] in ended]
        missing = [cell["label"] for cell in cells if cell["key"] not in ended]
    frame = pd.DataFrame(rows) if rows else pd.DataFrame(columns=[*COLUMNS, "grid", "label"])
    frame.attrs["missing"] = missing
    return frame


def own_rows(row: Row) -> str:
    """Empty, unless a cross-validation's starting model left it other rows than its folds'. Then their digest."""
    start = asked_of(row)["settings"].get("continue_from")
    kept = row.get("validation_rows", 0) + row.get("test_rows", 0)
    return row["validation_digest"] if is_judged_apart(start, row.get("excluded_rows", 0), kept) else ""


def sweep_rows(store: Store) -> list[Row]:
    """The sweeps that got as far as listing their cells. The one that was opened last comes first."""
    return sorted((row for row in find_rows(store, "sweep") if "opened" in row), key=lambda row: -float(row["opened"]))


def sweep_named(store: Store, typed: str) -> str:
    """From an experiment's name, or its file as `cmsm sweep` was given it."""
    name, known = bare_name(typed), {row["experiment"] for row in sweep_rows(store)}
    if name not in known:
        others = f"{suggestion(name, known)} " if known else ""
        raise CmsmError(f"The store has no sweep {name!r}. {others}To make it, run: {sweep_command(name)}")
    return name


def read_results(store: Store, runs: pd.DataFrame, table: str) -> pd.DataFrame:
    """The runs' `folds`, `curves`, `predictions` or `probes`, one below the other, with a column `cv_run_id`."""
    places = dict(zip(runs["run_id"], runs["artifact_uri"], strict=True))
    frames = [
        read_artifact_table(store, run, f"{table}.parquet", uri).assign(cv_run_id=run) for run, uri in places.items()
    ]
    filled = [frame for frame in frames if len(frame)] or frames
    return pd.concat(filled, ignore_index=True) if filled else pd.DataFrame(columns=["cv_run_id", "repeat", "fold"])


def stored_settings(stored: Mapping[str, Any]) -> tuple[DataSettings, Settings]:
    """From `data` and `settings` as any release stored them. Those that this one lacks are left out."""
    settings = pick(Settings, stored["settings"])
    settings["continue_from"] = settings.get("continue_from") or "none"  # what its absence meant in release 0.1
    return build(DataSettings, pick(DataSettings, stored["data"])), build(Settings, settings)


def set_mark(store: Store, row: Row, mark: str) -> None:
    """Mark a stored run, or with an empty `mark` unmark it."""
    if mark != row.get("mark", ""):
        for name, value in mark_tags(row["name"], mark).items():
            store.client.set_tag(row["run_id"], tag_name(name), value)
