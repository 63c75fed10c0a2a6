"""An experiment's grids as one run, with a cross-validation under it for each cell."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from cmsm.config import DataSettings, RunSettings, Settings, build, pick
from cmsm.console import say
from cmsm.display.charts import sweep_plot
from cmsm.display.figures import save_figure
from cmsm.display.tables import to_csv, write_text
from cmsm.experiments.cv import CrossValidation
from cmsm.experiments.describing import command_line, distinct_name, setting_words
from cmsm.experiments.findings import page_tag, scores_text
from cmsm.experiments.inputs import digest_of
from cmsm.experiments.metrics import F1, MAE, RMSE, Criterion, criterion_of_runs
from cmsm.experiments.plans import Plan, read_experiment
from cmsm.experiments.results import CELLS_FILE, SAME_FOLDS, own_rows, set_mark
from cmsm.experiments.running import earlier_run, prepare, run_all
from cmsm.tracking.queries import find_rows
from cmsm.tracking.runs import Run, open_run
from cmsm.tracking.store import Store

_COUNTS = ("folds_finished", "folds_failed", "folds_diverged")


@dataclass(frozen=True)
class Swept:
    run_id: str
    table: pd.DataFrame  # a row for each cell
    findings: list[str]  # a sentence or two for each set of cells on the same folds
    folds: int
    reused: int
    failed: int


def run_sweep(store: Store, name_or_path: str, overrides: Mapping[str, Any] | None = None) -> Swept:
    """`overrides` are settings for all grids, and `jobs` or `scheduler`."""
    where = build(RunSettings, pick(RunSettings, overrides or {}))
    given = {**(overrides or {}), "jobs": None, "scheduler": None}
    experiment = read_experiment(name_or_path, given)
    prepared = prepare(store, experiment.plans)
    pairs = list(zip(experiment.plans, prepared, strict=True))
    cells = [{"grid": plan.grid, "label": plan.label, "key": each.key} for plan, each in pairs]
    key, command = digest_of(experiment.name, cells), command_line(["sweep", name_or_path], given)
    earlier = earlier_run(find_rows(store, "sweep", {"key": key}))
    tags = {"experiment": experiment.name, "key": key, "command": command, **page_tag([experiment.description])}
    name = distinct_name(["sweep", experiment.name, *setting_words(given)])
    with open_run(store, "sweep", name, tags=tags, resume=(earlier or {}).get("run_id")) as run:
        run.log_json(CELLS_FILE, cells)
        run.log(tags={"opened": time.time()})  # reports read the cells of the sweep that was opened last
        try:
            run_all(store, prepared, where, run.id)
        except BaseException:
            say(f"The sweep keeps its finished folds. To resume it: {command}")
            raise
        distinct = list(dict.fromkeys(prepared))
        folds, failed = sum(map(len, distinct)), int(sum(each.row["folds_failed"] for each in distinct))
        rankings = _rankings(distinct)
        winners = [ranked[0] for _, ranked in rankings]
        for each in distinct:  # a cell that won a smaller sweep loses its mark
            set_mark(store, each.row, "best" if each in winners else "diverged" if each.row["folds_diverged"] else "")
        table = _table(pairs, winners)
        _write_summary(run, table, rankings[0][0] if len({each for each, _ in rankings}) == 1 else MAE)
        if winners and not failed:  # a retry may bring another winner, and parameters cannot change
            _log_winner(run, winners[0])
        findings = [_finding(*ranking) for ranking in rankings]
        failures = f"{failed} of {folds} folds failed, and their cells cannot win. To retry: {command}" * bool(failed)
        page = page_tag([*findings, failures, experiment.description], *table["data"])
        run.log(metrics={"folds_planned": folds, "folds_finished": folds - failed, "folds_failed": failed}, tags=page)
        run.end("FAILED" if failed else "FINISHED")
    return Swept(run.id, table, findings, folds, sum(each.reused for each in distinct), failed)


def _rankings(cells: Sequence[CrossValidation]) -> list[tuple[Criterion, list[CrossValidation]]]:
    """For each set of whole cells on the same folds: what chooses among them, and the cells, best first."""
    groups: dict[tuple[Any, ...], list[CrossValidation]] = {}
    for each in cells:
        if not each.row["folds_failed"] and "validation_mae" in each.row:
            groups.setdefault((*map(each.row.get, SAME_FOLDS), own_rows(each.row)), []).append(each)

    def ranking(group: list[CrossValidation]) -> tuple[Criterion, list[CrossValidation]]:
        criterion = criterion_of_runs(each.row for each in group)
        return criterion, sorted(group, key=lambda each: criterion.sign * each.row[criterion.key])

    return list(map(ranking, groups.values()))


def _finding(criterion: Criterion, ranked: Sequence[CrossValidation]) -> str:
    best, row = ranked[0], ranked[0].row
    standing = f"the best of {len(ranked)} cells" if len(ranked) > 1 else "the only cell"
    second = "".join(f" Next is {each.label}, with {each.row[criterion.key]:.3f}." for each in ranked[1:2])
    return (
        f"On {row['data_name']} (split {row['split']}), {standing} is {best.label}, with {scores_text(row)}. "
        f"It was chosen by validation {criterion.title} {row[criterion.key]:.3f}.{second}"
    )


def _log_winner(run: Run, winner: CrossValidation) -> None:
    """Under the names that other runs use, so that one list shows the scores of all."""
    row = winner.row
    scores = {name: row[name] for name in row if name.startswith(("test_", "validation_")) and "digest" not in name}
    tags = {"best_run": row["run_id"], "data_name": row["data_name"], "outside_resources": row["outside_resources"]}
    run.log(pick(DataSettings, row) | pick(Settings, row), scores, tags)


def _table(pairs: Sequence[tuple[Plan, CrossValidation]], winners: Sequence[CrossValidation]) -> pd.DataFrame:
    logged = {name for _, each in pairs for name in each.row}
    tested = ["mae", "pearson", *["rmse"] * (RMSE.key in logged), *["f1"] * bool({"test_f1", F1.key} & logged)]
    measures = [f"test_{name}{end}" for name in tested for end in ("", "_sd")]
    measures += [MAE.key, *(name for name in ("test_auc", F1.key, RMSE.key) if name in logged)]
    rows = [
        {
            **{"grid": plan.grid, "label": plan.label, "best": each in winners},
            **{"data": each.row["data_name"], "split": each.row["split"], "m": each.row.get("m")},
            **{name: each.row.get(name) for name in measures},
            **{name: int(each.row[name]) for name in _COUNTS},
            **{name: each.row.get(name) for name in ("outside_resources", "error", "run_id")},
        }
        for plan, each in pairs
    ]
    return pd.DataFrame(rows).astype({"m": "Int64"})


def _write_summary(run: Run, table: pd.DataFrame, criterion: Criterion) -> None:
    """The UI previews four columns, so the scores come first."""
    score = f"test_{criterion.name}"
    columns = dict.fromkeys(["label", score, criterion.key, "best", *table.columns[1:], "grid"])
    with run.artifacts() as folder:
        write_text(to_csv(table[list(columns)].round(6)), folder / "summary.csv")
        if figure := sweep_plot(table, score):
            save_figure(figure, folder / "summary.png")
