"""A study as MLflow shows it: a child run for each trial, and the tables and plots on the parent."""

import math
import statistics
from pathlib import Path
from typing import Any

import optuna
import pandas as pd
from optuna.importance import FanovaImportanceEvaluator, get_param_importances
from optuna.trial import FrozenTrial

from cmsm.display.figures import save_figure
from cmsm.display.tables import to_csv, write_text
from cmsm.experiments.describing import mark_tags
from cmsm.experiments.findings import point_text
from cmsm.experiments.metrics import Criterion
from cmsm.experiments.results import set_mark
from cmsm.search.figures import search_history, setting_importance
from cmsm.search.space import Space
from cmsm.search.study import Study
from cmsm.search.trials import RECORD
from cmsm.tracking.queries import Row, find_rows
from cmsm.tracking.runs import PARENT_TAG, record_run
from cmsm.tracking.store import Store

OUTCOMES = ("complete", "pruned", "diverged", "failed")
FEWEST_FOR_IMPORTANCE = 5


def validation_metrics(trial: FrozenTrial) -> dict[str, float]:
    """Only a trial that ran every fold has them, so that sorting by one compares like with like."""
    record = trial.user_attrs[RECORD]
    if record["outcome"] != "complete":
        return {}
    return {f"validation_{name}": float(pd.Series(values).mean()) for name, values in record["folds"].items()}


class TrialRuns:
    """The children of a search's run."""

    def __init__(self, store: Store, parent: str, tags: dict[str, str], study: Study) -> None:
        self._store, self._parent, self._tags, self._study = store, parent, tags, study

    def record(self, trial: FrozenTrial) -> None:
        record = trial.user_attrs[RECORD]
        outcome, folds = record["outcome"], record["folds"]
        point = "(defaults)" if trial.number == self._study.first_trial else point_text(trial.params)
        name = f"trial {trial.number} {point}"
        tags = mark_tags(name, None if outcome == "complete" else outcome)
        tags |= {"outcome": outcome, "error": record["message"], "outside_resources": record["outside_resources"]}
        record_run(
            self._store,
            "trial",
            name,
            self._parent,
            params=record["settings"],
            metrics={"folds_run": len(folds["mae"]), "fit_seconds": record["fit_seconds"], **validation_metrics(trial)},
            tags={**self._tags, **tags, "trial": trial.number},
            points=[(f"fold_{name}", *point) for name, values in folds.items() for point in enumerate(values)],
            status=_status(trial),
            started=record["started"],
        )

    def record_missing(self) -> None:
        """Make the children match the study, after a kill between the two stores or under a new parent."""
        client, missing = self._store.client, {trial.number: trial for trial in self._study.finished()}
        for row in self._rows():
            trial = missing.get(int(row["trial"]))
            if trial and row["status"] == _status(trial):
                del missing[trial.number]
                if row["parent_id"] != self._parent:
                    client.set_tag(row["run_id"], PARENT_TAG, self._parent)
            else:  # half logged
                client.set_terminated(row["run_id"], "KILLED")
                client.delete_run(row["run_id"])
        for trial in missing.values():
            self.record(trial)

    def mark_best(self, best: FrozenTrial) -> None:
        for row in self._rows(outcome="complete"):
            set_mark(self._store, row, "best" if int(row["trial"]) == best.number else "")

    def _rows(self, **tags: str) -> list[Row]:
        """Stale trials stay as they are, under the run of their own time."""
        rows = find_rows(self._store, "trial", {"study_id": self._tags["study_id"], **tags})
        return [row for row in rows if int(row["trial"]) >= self._study.first_trial]


def _status(trial: FrozenTrial) -> str:
    return "FINISHED" if trial.user_attrs[RECORD]["outcome"] in ("complete", "pruned") else "FAILED"


def write_overview(
    folder: Path, trials: list[FrozenTrial], best: FrozenTrial, space: Space, criterion: Criterion
) -> None:
    table = pd.DataFrame([_row(trial, best, criterion.name) for trial in trials])
    write_text(to_csv(table), folder / "trials.csv")
    save_figure(search_history(table, criterion), folder / "history.png")
    save_figure(setting_importance(_importance(trials, space)), folder / "importance.png")


def _row(trial: FrozenTrial, best: FrozenTrial, measure: str) -> dict[str, Any]:
    record, bests = trial.user_attrs[RECORD], best.user_attrs[RECORD]["folds"][measure]
    values, value = record["folds"][measure], math.nan
    if record["outcome"] in ("complete", "pruned"):
        # Folds differ in difficulty, so a pruned trial is placed by its gap to the best on the folds that it ran.
        value = statistics.fmean(bests) + statistics.fmean(values) - statistics.fmean(bests[: len(values)])
    row = {"number": trial.number, measure: round(value, 6), "outcome": record["outcome"]}
    row |= {"best": trial.number == best.number, "folds_run": len(values)}
    return {**row, **trial.params, "message": record["message"]}


def _importance(trials: list[FrozenTrial], space: Space) -> dict[str, float]:
    """Optuna would use complete trials alone, which are few and alike. Every trial has run the first fold."""
    sampled = [t for t in trials if t.params.keys() == space.keys() and t.user_attrs[RECORD]["outcome"] != "failed"]
    first_fold = pd.Series([trial.intermediate_values.get(1, math.inf) for trial in sampled])
    if first_fold.nunique() < FEWEST_FOR_IMPORTANCE:
        return {}
    ranked = optuna.create_study()
    for trial, rank in zip(sampled, first_fold.rank(), strict=True):  # ranks, or a few wild errors would decide
        ranked.add_trial(optuna.create_trial(params=trial.params, distributions=space, value=rank))
    return get_param_importances(ranked, evaluator=FanovaImportanceEvaluator(n_trees=16, seed=0))
