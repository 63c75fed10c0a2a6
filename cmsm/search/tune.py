"""A whole search: open or resume the study, run its trials, refit the best and score the rows set aside."""

import math
import time
import uuid
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from shlex import quote
from typing import Any

import optuna
import yaml
from optuna.storages import BaseStorage
from optuna.trial import FrozenTrial, TrialState

from cmsm.config import SearchSettings, Settings, build, pick
from cmsm.console import progress_bar, say
from cmsm.display.tables import write_text
from cmsm.errors import CmsmError
from cmsm.experiments.describing import common_tags
from cmsm.experiments.fold import FoldResult
from cmsm.experiments.inputs import digest_of
from cmsm.search.space import FreshSampler, resolve_space
from cmsm.search.storage import study_file, study_storage
from cmsm.search.study import PLAN, StudyPlan, new_plan, resumed_plan, stored_plan
from cmsm.search.trial_folds import FoldTask, SearchData, fit_folds
from cmsm.search.trial_runs import OUTCOMES, record_missing_trials, record_trial, write_overview
from cmsm.search.trials import (
    RECORD,
    TrialRunner,
    best_trial,
    finished_trials,
    new_pruner,
    requeue_running,
    trial_settings,
)
from cmsm.tracking.logged_model import log_model
from cmsm.tracking.queries import as_row, find_rows
from cmsm.tracking.runs import Run, open_run
from cmsm.tracking.store import Store
from cmsm.workers import Parcel, Workers

DEFAULT_TRIALS = 50
_SCORES = ("test_mae", "test_pearson", "test_spearman", "test_kendall", "test_constant_mae", "test_rows")


@dataclass(frozen=True)
class Tuned:
    study: str
    run_id: str
    best_trial: int
    best: Settings
    searched: dict[str, tuple[Any, Any]]  # setting -> its default and its best value
    settings_file: Path
    metrics: dict[str, float]
    tags: dict[str, str]


def tune(store: Store, chosen: Mapping[str, Any], workers: Workers) -> Tuned:
    """`chosen` holds the settings that the user gave. A resumed study supplies the others."""
    chosen = {name: value for name, value in chosen.items() if value is not None and name != "fold"}
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    search = build(SearchSettings, pick(SearchSettings, chosen))
    deadline = time.monotonic() + (math.inf if search.timeout is None else search.timeout)
    name = search.study if search.study is not None else f"{time.strftime('%Y%m%d-%H%M%S')}-{uuid.uuid4().hex[:4]}"
    with study_storage(store, name, search.storage) as storage:
        earlier = stored_plan(storage, name)
        plan, data = resumed_plan(name, earlier, chosen) if earlier else new_plan(chosen, search.space)
        parcel = Parcel(data)
        study = _open_study(storage, name, plan, parcel, workers)
        defaults = study.user_attrs[PLAN]["defaults"]
        space = resolve_space(plan.space, defaults)
        # The seed moves with the study, or a resumed one would draw its first points again.
        study.sampler = FreshSampler(space, (plan.settings.seed + 7919 * len(study.trials)) % 2**32)
        requeue_running(study, storage)
        target = _target(study, search)
        runner = TrialRunner(study, space, plan.settings, defaults, parcel, len(data.folds), workers, target, deadline)
        tags = _tags(study, plan, data)
        parents = find_rows(store, "tune", {"study_id": tags["study_id"]})
        resume = parents[0]["run_id"] if parents else None
        with open_run(store, "tune", f"tune {data.inputs.dataset.name} {name}", tags=tags, resume=resume) as run:
            _describe(run, name, plan, data, defaults)
            record_missing_trials(store, run.id, tags, finished_trials(study))
            try:
                _run_trials(store, run, tags, runner)
            except BaseException:
                with suppress(Exception):  # if the storage itself failed, the first error says why
                    requeue_running(study, storage)
                say(f"The study keeps its finished trials. Resume it with --study {quote(name)}")
                raise
            return _conclude(store, run, tags, runner)


def _open_study(
    storage: BaseStorage, name: str, plan: StudyPlan, data: Parcel[SearchData], workers: Workers
) -> optuna.Study:
    """A new study is stored only once its settings and space have proved usable."""
    stored = None
    if stored_plan(storage, name) is None:
        # One iteration shows what the automatic settings come to on this data.
        (probe,) = _fit_all(workers, [FoldTask(data, replace(plan.settings, max_iter=1), 0)])
        defaults = probe.params | {"max_iter": plan.settings.max_iter}
        resolve_space(plan.space, defaults)
        stored = {**plan.stored(), "defaults": defaults, "id": uuid.uuid4().hex}
    study = optuna.create_study(storage=storage, study_name=name, pruner=new_pruner(), load_if_exists=True)
    if stored:
        study.set_user_attr(PLAN, stored)
    return study


def _target(study: optuna.Study, search: SearchSettings) -> float:
    """A time budget alone sets no limit. With neither, a study aims at what it was last asked for."""
    if search.trials:
        study.set_user_attr("cmsm.trials", search.trials)
    elif search.timeout is not None:
        return math.inf
    return study.user_attrs.get("cmsm.trials", DEFAULT_TRIALS)


def _tags(study: optuna.Study, plan: StudyPlan, data: SearchData) -> dict[str, str]:
    # Rows that an earlier model has seen judge no trial, so that model is part of what the search was judged on.
    earlier = [plan.digests["others"]] if "continue_from" in data.files else []
    return {
        "study": study.study_name,
        "study_id": study.user_attrs[PLAN]["id"],
        "validation_digest": digest_of([fold.test.tolist() for fold in data.folds], *earlier),
        **common_tags(data.inputs, plan.settings),
    }


def _describe(run: Run, name: str, plan: StudyPlan, data: SearchData, defaults: dict[str, Any]) -> None:
    """The parent's parameters are those that all trials share. An automatic value can depend on what is searched."""
    used = {key: value for key, value in defaults.items() if getattr(plan.settings, key, None) is not None}
    shared = {key: value for key, value in (asdict(plan.data) | used).items() if key not in plan.space}
    del shared["fold"]
    run.log({**shared, "folds": len(data.folds), "study": name, "space": plan.space_name})
    run.log_dataset(data.inputs.dataset.name, plan.digests["data"], plan.data.data, len(data.inputs.dataset))
    run.log_json("space.json", plan.space)
    say(f"Study {name}: searching {', '.join(plan.space)}. {len(data.set_aside):,} test rows are set aside.")


def _run_trials(store: Store, run: Run, tags: dict[str, str], runner: TrialRunner) -> None:
    done = finished_trials(runner.study)
    if done:
        say(f"Resuming after {len(done)} finished trials.")
    total = None if runner.target == math.inf else max(int(runner.target) - len(done), 0)
    with progress_bar("Trials", total, "trial") as bar:
        for trial in runner.run():
            record_trial(store, run.id, tags, trial)
            bar.update()
            note = trial.user_attrs[RECORD]["message"]
            if (best := best_trial(runner.study)) and best.number == trial.number:
                note = f"validation MAE {best.value:.4f}, the best so far."
                run.log(points=[("best_so_far", len(finished_trials(runner.study)), best.values[0])])
            if note:
                bar.clear()
                say(f"Trial {trial.number}: {note}")
    if runner.is_exhausted():
        say("Every point of the space has been tried.")


def _conclude(store: Store, run: Run, tags: dict[str, str], runner: TrialRunner) -> Tuned:
    study, trials = runner.study, finished_trials(runner.study)
    if (best := best_trial(study)) is None:
        reason = trials[0].user_attrs[RECORD]["message"]
        raise CmsmError(f"No trial of the study {study.study_name} ran all its folds. The defaults: {reason}")
    settings = trial_settings(runner.base, best)
    counts = Counter(trial.user_attrs[RECORD]["outcome"] for trial in trials)
    metrics: dict[str, Any] = {"trials": len(trials), **{f"trials_{name}": counts[name] for name in OUTCOMES}}
    metrics["validation_mae"] = best.value
    metrics["default_validation_mae"] = trials[0].value if trials[0].state == TrialState.COMPLETE else math.nan
    metrics |= _test_scores(store, run, runner, best)
    run.log(metrics=metrics, tags={"best_trial": best.number})
    decided = {key: value for key, value in asdict(settings).items() if value is not None}
    as_yaml = yaml.safe_dump(decided, sort_keys=False)
    with run.artifacts() as folder:
        write_text(as_yaml, folder / "best.yaml")
        write_overview(folder, trials, best, runner.space)
    path = study_file(store, study.study_name, ".yaml")
    write_text(as_yaml, path)
    searched = {key: (runner.defaults[key], best.params.get(key, runner.defaults[key])) for key in runner.space}
    return Tuned(study.study_name, run.id, best.number, settings, searched, path, metrics, tags)


def _test_scores(store: Store, run: Run, runner: TrialRunner, best: FrozenTrial) -> dict[str, float]:
    """Refit and log the best, and score it and the defaults. A resumed study with the same best does none of it."""
    names = [*_SCORES, *(f"default_{name}" for name in _SCORES[:4])]
    logged = as_row(store.client.get_run(run.id))
    if logged.get("best_trial") == str(best.number):
        return {name: logged.get(name, math.nan) for name in names}
    contenders = dict.fromkeys([trial_settings(runner.base, best), runner.base])
    results = _fit_all(runner.workers, [FoldTask(runner.data, settings, None) for settings in contenders])
    refit, default = results[0], results[-1]
    if "diverged" in refit.tags:
        say(f"In the refit: {refit.tags['diverged']}")
    assert refit.model
    log_model(store.client, run.id, refit.model, refit.params)
    scores = refit.metrics | {f"default_{name}": value for name, value in default.metrics.items()}
    return {name: scores.get(name, math.nan) for name in names}


def _fit_all(workers: Workers, tasks: list[FoldTask]) -> list[FoldResult]:
    results = {}
    for task, outcome in fit_folds(workers, tasks):
        if isinstance(outcome, BaseException):
            raise outcome
        results[task.settings] = outcome
    return [results[task.settings] for task in tasks]
