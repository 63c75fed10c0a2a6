"""An experiment's grids as one run, with a cross-validation under it for each cell."""

import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from cmsm.config import RunSettings, build, pick
from cmsm.display.tables import to_csv
from cmsm.experiments.cv import CrossValidation, earlier_run, prepare, run_all
from cmsm.experiments.inputs import digest_of
from cmsm.experiments.plans import Plan, read_experiment
from cmsm.experiments.results import CELLS_FILE
from cmsm.tracking.queries import find_rows
from cmsm.tracking.runs import open_run
from cmsm.tracking.store import Store

_SUMMARY = "test_mae test_mae_sd test_pearson test_pearson_sd validation_mae folds_finished folds_failed folds_diverged"


@dataclass(frozen=True)
class Swept:
    run_id: str
    table: pd.DataFrame  # a row for each cell
    folds: int
    reused: int
    failed: int


def run_sweep(store: Store, name_or_path: str, overrides: Mapping[str, Any] | None = None) -> Swept:
    """`overrides` are settings for all grids, and `jobs` or `scheduler`."""
    given = dict(overrides or {})
    where = build(RunSettings, pick(RunSettings, given))
    experiment = read_experiment(name_or_path, {**given, "jobs": None, "scheduler": None})
    prepared = prepare(store, experiment.plans)
    pairs = list(zip(experiment.plans, prepared, strict=True))
    cells = [{"grid": plan.grid, "label": plan.label, "key": each.key} for plan, each in pairs]
    key = digest_of(experiment.name, cells)
    earlier = earlier_run(find_rows(store, "sweep", {"key": key}))
    tags = {"experiment": experiment.name, "key": key, "mlflow.note.content": experiment.description[:5000] or None}
    with open_run(store, "sweep", f"sweep {experiment.name}", tags=tags, resume=(earlier or {}).get("run_id")) as run:
        run.log_json(CELLS_FILE, cells)
        run.log(tags={"opened": time.time()})  # reports read the cells of the sweep that was opened last
        run_all(store, prepared, where, run.id)
        table = pd.DataFrame([_summary(plan, each) for plan, each in pairs])
        with run.artifacts() as folder:
            (folder / "summary.csv").write_text(to_csv(table), encoding="utf-8", newline="")
        distinct = {each.key: each for each in prepared}.values()
        folds, failed = sum(map(len, distinct)), int(sum(each.row["folds_failed"] for each in distinct))
        run.log(metrics={"folds_planned": folds, "folds_finished": folds - failed, "folds_failed": failed})
        run.end("FAILED" if failed else "FINISHED")
    return Swept(run.id, table, folds, sum(each.reused for each in distinct), failed)


def _summary(plan: Plan, done: CrossValidation) -> dict[str, Any]:
    row = done.row
    return {
        **{"grid": plan.grid, "label": plan.label, "data": row["data_name"], "split": row["split"]},
        **{name: int(row[name]) if name.startswith("folds") else row.get(name) for name in _SUMMARY.split()},
        **{"outside_resources": row["outside_resources"], "error": row.get("error"), "run_id": row["run_id"]},
    }
