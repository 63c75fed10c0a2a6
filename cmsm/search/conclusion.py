"""The end of a search: refit the best settings, score them on the rows set aside, and state the result."""

import math
from collections import Counter
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import yaml
from optuna.trial import FrozenTrial

from cmsm.config import Settings
from cmsm.display.tables import write_text
from cmsm.errors import CmsmError
from cmsm.experiments.describing import note_tags
from cmsm.experiments.findings import page_tag, point_text, search_finding
from cmsm.experiments.jobs import run_jobs
from cmsm.experiments.metrics import Criterion
from cmsm.experiments.predictions import write_confusion, write_predictions
from cmsm.search.storage import study_file
from cmsm.search.trial_runs import OUTCOMES, validation_metrics, write_overview
from cmsm.search.trials import RECORD, TrialRunner
from cmsm.tracking.learned import write_learned
from cmsm.tracking.logged_model import log_model
from cmsm.tracking.queries import read_row
from cmsm.tracking.runs import Run
from cmsm.tracking.store import SIZE_TAG, Store


@dataclass(frozen=True)
class Tuned:
    study: str
    run_id: str
    best_trial: int
    best: Settings
    searched: dict[str, tuple[Any, Any]]  # setting -> its default and its best value
    settings_file: Path
    criterion: Criterion
    metrics: dict[str, float]
    tags: dict[str, Any]


def best_of(runner: TrialRunner) -> FrozenTrial:
    if (best := runner.study.best()) is None:
        reason = runner.study.finished()[0].user_attrs[RECORD]["message"]
        raise CmsmError(f"No trial of the study {runner.study.name} ran all its folds. The defaults: {reason}")
    return best


def conclude(store: Store, run: Run, tags: dict[str, Any], runner: TrialRunner, warning: str) -> Tuned:
    study, criterion, trials, best = runner.study, runner.data.criterion, runner.study.finished(), best_of(runner)
    counts = Counter(trial.user_attrs[RECORD]["outcome"] for trial in trials)
    of_best, of_defaults = validation_metrics(best), validation_metrics(trials[0])
    metrics = {
        "trials": study.first_trial + len(trials),
        **{f"trials_{name}": counts[name] for name in OUTCOMES},
        "trials_stale": study.first_trial,
        **of_best,
        **{f"default_{name}": of_defaults.get(name, math.nan) for name in of_best},
    }
    run.log(metrics=metrics)
    if read_row(store, run.id).get("best_trial") != str(best.number):
        _refit(store, run, runner, best)
    row = read_row(store, run.id)
    metrics |= dict.fromkeys(["test_mae", "test_pearson", "default_test_mae", "default_test_pearson"], math.nan)
    metrics |= {name: value for name, value in row.items() if name.startswith(("test_", "default_test_"))}
    tags = {**tags, **row["notes"], "notes": row["notes"], "outside_resources": row["outside_resources"]}
    finding = search_finding(row, point_text(best.params))
    run.log(tags=page_tag([finding, warning, *row["notes"].values()], row["data_name"]))

    settings, path = runner.settings_of(best), study_file(store, study.name, ".yaml")
    decided = {name: value for name, value in asdict(settings).items() if value is not None}
    with run.artifacts() as folder:
        for place in (folder / "best.yaml", path):
            write_text(yaml.safe_dump(decided, sort_keys=False), place)
        write_overview(folder, trials, best, runner.space, criterion)
    defaults = study.header["defaults"]
    searched = {name: (defaults[name], best.params.get(name, defaults[name])) for name in runner.space}
    return Tuned(study.name, run.id, best.number, settings, searched, path, criterion, metrics, tags)


def _refit(store: Store, run: Run, runner: TrialRunner, best: FrozenTrial) -> None:
    """Fit and score the best settings and the defaults, and log the best's model."""
    contenders = dict.fromkeys([runner.settings_of(best), runner.base])
    results = run_jobs(runner.workers, [runner.data.job(settings, None) for settings in contenders])
    refit, dataset = results[0], runner.data.inputs.dataset
    scores = {
        prefix + name: value
        for prefix, result in (("", refit), ("default_", results[-1]))
        for name, value in result.metrics.items()
        if name.startswith("test_")
    }
    notes = {name: f"In the refit: {note}" for name, note in refit.notes.items()}
    cleared = dict.fromkeys(["notes", *read_row(store, run.id)["notes"]], "")  # an earlier best's
    run.log(metrics=scores, tags={**cleared, **note_tags(notes), "outside_resources": refit.tags["outside_resources"]})
    assert refit.model
    with run.artifacts() as folder:
        write_predictions(folder, refit, dataset)
        write_confusion(folder, [refit], dataset)
        write_learned(folder, refit.model, run.id, dataset.tokens)
    log_model(store.client, run.id, refit.model, refit.params)  # it takes a copy of the run's figures as they are now
    run.log(tags={"best_trial": best.number, SIZE_TAG: refit.model.m})
