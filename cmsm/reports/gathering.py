"""Cross-validations from the store, with their labels."""

import json
from functools import cache, partial
from math import nan

import pandas as pd

from cmsm.experiments.describing import asked_of, run_label, settings_read_by
from cmsm.experiments.metrics import CRITERIA
from cmsm.experiments.results import SAME_FOLDS, cv_runs, own_rows
from cmsm.reports.evidence import SHOWN, Evidence
from cmsm.rivals.table import rival_named
from cmsm.tracking.queries import Row, read_artifact_table
from cmsm.tracking.store import Store

_AVERAGED = [*SHOWN, "test_rmse", *(criterion.key for criterion in CRITERIA), "iterations", "excluded_rows"]
COLUMNS = [*SAME_FOLDS, "artifact_uri", "repeats", "grid", "m", "label", "recipe", "outside_resources"]
COLUMNS += [*_AVERAGED, *(f"{name}_sd" for name in _AVERAGED)]  # there even if no run has them


class Library:
    """Reads each run's tables once, however many sections use them."""

    def __init__(self, store: Store) -> None:
        self.store = store.narrowed()
        self._read = cache(partial(read_artifact_table, self.store))

    def latest(self) -> Evidence:
        """Every cross-validation, less those that were run again, with newer code, to the same settings."""
        return self._evidence(_described(cv_runs(self.store)).drop_duplicates([*SAME_FOLDS, "repeats", "recipe"]))

    def of_sweeps(self, *names: str) -> Evidence:
        """The cells of each experiment's latest sweep, in the order of its file."""
        return self._evidence(_described(*(cv_runs(self.store, name) for name in names)))

    def _evidence(self, runs: pd.DataFrame) -> Evidence:
        places = runs["artifact_uri"].to_dict()
        runs = _told_apart(runs, [f" ({count:.0f} repeats)" * (count > 1) for count in runs["repeats"]])
        runs = _told_apart(runs, [f" (run {run_id[:6]})" for run_id in runs.index])
        return Evidence(runs, lambda run_id, table: self._read(run_id, f"{table}.parquet", places[run_id]))


def _described(*found: pd.DataFrame) -> pd.DataFrame:
    rows = [_describe(row.dropna().to_dict()) for frame in found for _, row in frame.iterrows()]
    runs = pd.DataFrame(rows, index=[row["run_id"] for row in rows])
    runs = runs.reindex(columns=runs.columns.union(COLUMNS, sort=False))
    return runs.assign(m=runs["m"].astype("Int64"))


def _told_apart(runs: pd.DataFrame, endings: list[str]) -> pd.DataFrame:
    """Tables use labels as headings, so runs that share one on the same folds get their endings."""
    distinct = runs[~runs.index.duplicated()]
    alike = runs.index.isin(distinct.index[distinct.duplicated([*SAME_FOLDS, "label"], keep=False)])
    parts = zip(runs["label"], endings, alike, strict=True)
    return runs.assign(label=[label + ending if twin else label for label, ending, twin in parts])


def _describe(row: Row) -> Row:
    asked, is_own = asked_of(row), row["split"] == "own"
    settings, also = settings_read_by(asked["settings"]), asked["data"].get("also") or ()
    # Where a method only gives scores, its classes are the nearest levels.
    classified = {f"test_accuracy_classified{end}": row.get(f"test_accuracy{end}", nan) for end in ("", "_sd")}
    return {
        **classified,
        **row,
        **{name: int(row[f"folds_{name}"]) for name in ("finished", "failed", "diverged")},
        "folds": 1 if is_own else int(row["folds"]),
        "split_seed": 0 if is_own else int(row["split_seed"]),  # it has no effect there
        "outside_resources": row.get("outside_resources", ""),
        "own_rows": own_rows(row),
        "m": settings.get("m"),
        "label": run_label(settings, also),
        "family": run_label(settings, also, with_m=False),
        "recipe": json.dumps([settings, also], sort_keys=True),
        "has_matrices": not rival_named(settings["method"]),
    }
