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
from cmsm.display.tables import to_csv
from cmsm.search.figures import search_history, setting_importance
from cmsm.search.space import Space
from cmsm.search.trials import DEFAULTS_TRIAL, RECORD
from cmsm.tracking.queries import find_rows
from cmsm.tracking.runs import PARENT_TAG, record_run
from cmsm.tracking.store import Store

OUTCOMES = ("complete", "pruned", "diverged", "failed")
FEWEST_FOR_IMPORTANCE = 5


def record_trial(store: Store, parent: str, tags: dict[str, str], trial: FrozenTrial) -> None:
    """Only a trial that ran every fold has a `validation_mae`, so that sorting by it compares like with like."""
    record = trial.user_attrs[RECORD]
    outcome = record["outcome"]
    metrics: dict[str, Any] = {"folds_run": len(record["fold_maes"]), "fit_seconds": record["fit_seconds"]}
    if outcome == "complete":
        metrics["validation_mae"] = trial.value
    record_run(
        store,
        "trial",
        f"trial {trial.number}" + (" (defaults)" if trial.number == DEFAULTS_TRIAL else ""),
        parent,
        params=record["settings"],
        metrics=metrics,
        tags={**tags, "trial": trial.number, "outcome": outcome, "error": record["message"]},
        points=[("fold_mae", fold, mae) for fold, mae in enumerate(record["fold_maes"])],
        status=_status(trial),
        started=record["started"],
    )


def record_missing_trials(store: Store, parent: str, tags: dict[str, str], trials: list[FrozenTrial]) -> None:
    """Make the parent's children match the study, after a kill between the two stores or under a new parent."""
    missing = {trial.number: trial for trial in trials}
    for row in find_rows(store, "trial", {"study_id": tags["study_id"]}):
        trial = missing.get(int(row["trial"]))
        if trial and row["status"] == _status(trial):
            del missing[trial.number]
            if row["parent_id"] != parent:
                store.client.set_tag(row["run_id"], PARENT_TAG, parent)
        else:  # half logged
            store.client.set_terminated(row["run_id"], "KILLED")
            store.client.delete_run(row["run_id"])
    for trial in missing.values():
        record_trial(store, parent, tags, trial)


def _status(trial: FrozenTrial) -> str:
    return "FINISHED" if trial.user_attrs[RECORD]["outcome"] in ("complete", "pruned") else "FAILED"


def write_overview(folder: Path, trials: list[FrozenTrial], best: FrozenTrial, space: Space) -> None:
    table = pd.DataFrame([_row(trial, best) for trial in trials])
    (folder / "trials.csv").write_text(to_csv(table), encoding="utf-8")
    save_figure(search_history(table), folder / "history.png")
    save_figure(setting_importance(_importance(trials, space)), folder / "importance.png")


def _row(trial: FrozenTrial, best: FrozenTrial) -> dict[str, Any]:
    record = trial.user_attrs[RECORD]
    maes, mae = record["fold_maes"], math.nan
    if record["outcome"] in ("complete", "pruned"):
        # Folds differ in difficulty, so a pruned trial is placed by its gap to the best on the folds that it ran.
        gaps = [own - other for own, other in zip(maes, best.user_attrs[RECORD]["fold_maes"], strict=False)]
        mae = (best.value or 0) + statistics.fmean(gaps)
    row = {"number": trial.number, "outcome": record["outcome"], "folds_run": len(maes), "mae": mae}
    return {**row, **trial.params, "message": record["message"]}


def _importance(trials: list[FrozenTrial], space: Space) -> dict[str, float]:
    """Optuna would use complete trials alone, which are few and alike. Every trial has run the first fold."""
    sampled = [t for t in trials if t.params.keys() == space.keys() and t.user_attrs[RECORD]["outcome"] != "failed"]
    first_fold = pd.Series([(trial.user_attrs[RECORD]["fold_maes"] or [math.inf])[0] for trial in sampled])
    if first_fold.nunique() < FEWEST_FOR_IMPORTANCE:
        return {}
    ranked = optuna.create_study()
    for trial, rank in zip(sampled, first_fold.rank(), strict=True):  # ranks, or a few wild errors would decide
        ranked.add_trial(optuna.create_trial(params=trial.params, distributions=space, value=rank))
    return get_param_importances(ranked, evaluator=FanovaImportanceEvaluator(n_trees=16, seed=0))
