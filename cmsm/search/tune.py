"""A whole search: open or resume the study, run its trials, and conclude."""

import math
import time
import uuid
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict
from typing import Any

import optuna

from cmsm.config import SearchSettings, build, pick
from cmsm.console import progress_bar, say
from cmsm.experiments.describing import command_line, common_tags, distinct_name
from cmsm.experiments.fold import FoldResult
from cmsm.experiments.jobs import run_jobs
from cmsm.passwords import hide_passwords
from cmsm.search.conclusion import Tuned, best_of, conclude
from cmsm.search.folds import SearchData
from cmsm.search.plan import StudyPlan, new_plan, resumed_plan, stored_plan
from cmsm.search.space import RANDOM_TRIALS, resolve_space
from cmsm.search.storage import study_storage
from cmsm.search.study import Study
from cmsm.search.trial_runs import TrialRuns
from cmsm.search.trials import RECORD, TrialRunner
from cmsm.tracking.queries import find_rows
from cmsm.tracking.runs import Run, open_run
from cmsm.tracking.store import Store
from cmsm.workers import Workers

DEFAULT_TRIALS = 50


def tune(store: Store, chosen: Mapping[str, Any], workers: Workers) -> Tuned:
    """`chosen` holds the settings that the user gave. A resumed study supplies the others."""
    chosen = {name: value for name, value in chosen.items() if value is not None and name != "fold"}
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    search = build(SearchSettings, pick(SearchSettings, chosen))
    deadline = time.monotonic() + (math.inf if search.timeout is None else search.timeout)
    name = search.study if search.study is not None else f"{time.strftime('%Y%m%d-%H%M%S')}-{uuid.uuid4().hex[:4]}"
    with study_storage(store, name, search.storage) as storage:
        study = Study(storage, name)
        earlier = stored_plan(name, study.header) if study.header else None
        plan, data = resumed_plan(name, earlier, chosen) if earlier else new_plan(chosen, search.space)
        is_current = earlier and earlier.digests.get("code") == plan.digests["code"]
        first_result = None if is_current else _begin(study, plan, data, workers)
        study.requeue_running()
        space, target = resolve_space(plan.space, study.header["defaults"]), _target(study, search)
        runner = TrialRunner(study, space, plan.settings, data, workers, target, deadline, first_result)
        tags = {"study": name, "study_id": study.header["id"], "validation_digest": data.folds_digest}
        tags |= common_tags(data.inputs)
        command = hide_passwords(command_line(["tune"], {"study": name, "storage": search.storage}))
        own = {"first_trial": str(study.first_trial)}  # under other code, the study has another run
        resume = next((row["run_id"] for row in find_rows(store, "tune", {"study_id": tags["study_id"], **own})), None)
        title = distinct_name(["tune", name, data.inputs.dataset.name])
        with open_run(store, "tune", title, tags={**tags, **own, "command": command}, resume=resume) as run:
            _describe(run, study, plan, data)
            children = TrialRuns(store, run.id, tags, study)
            children.record_missing()
            try:
                _run_trials(run, children, runner)
            except BaseException:
                with suppress(Exception):  # if the storage itself failed, the first error says why
                    study.requeue_running()
                say(f"The study keeps its finished trials. To resume it: {command}")
                raise
            children.mark_best(best_of(runner))
            if warning := _too_few(runner, command):
                say(f"Warning: {warning}")
            return conclude(store, run, tags, runner, warning)


def _begin(study: Study, plan: StudyPlan, data: SearchData, workers: Workers) -> FoldResult:
    """The defaults' first fold shows what the automatic settings come to, and that the plan is usable at all."""
    (result,) = run_jobs(workers, [data.job(plan.settings, 0)])
    resolve_space(plan.space, result.params)
    study.begin(plan, result.params)
    if study.first_trial:
        say(
            f"Other cmsm code ran the study's {study.first_trial} trials so far. They are kept, but no longer count: "
            "the defaults and the best of their settings run again."
        )
    return result


def _target(study: Study, search: SearchSettings) -> float:
    """A time budget alone sets no limit. With neither, a study aims at what it was last asked for."""
    if search.trials:
        study.stored.set_user_attr("cmsm.trials", search.trials)
    elif search.timeout is not None:
        return math.inf
    return study.stored.user_attrs.get("cmsm.trials", DEFAULT_TRIALS)


def _describe(run: Run, study: Study, plan: StudyPlan, data: SearchData) -> None:
    """The parent's parameters are those that all trials share. An automatic value can depend on what is searched."""
    dataset, settings = data.inputs.dataset, asdict(plan.settings)
    if data.files.earlier:
        settings |= {name: study.header["defaults"][name] for name in ("m", "block")}
    shared = {name: value for name, value in (asdict(plan.data) | settings).items() if name not in plan.space}
    del shared["fold"]
    folds = {"folds": 1 if plan.data.split == "own" else plan.data.folds, "judging_folds": len(data.folds)}
    run.log({**shared, **folds, "study": study.name, "space": plan.space_name})
    run.log_dataset(dataset.name, dataset.digest, plan.data.data, len(dataset))
    run.log_json("space.json", plan.space)
    say(
        f"Study {study.name}: searching {', '.join(plan.space)} by {data.criterion.title} on "
        f"{sum(len(fold.test) for fold in data.folds):,} rows. {len(data.set_aside):,} test rows are set aside."
    )


def _run_trials(run: Run, children: TrialRuns, runner: TrialRunner) -> None:
    study, criterion = runner.study, runner.data.criterion
    if done := len(study.finished()):
        say(f"Resuming after {done} finished trials.")
    total = None if runner.target == math.inf else max(int(runner.target) - study.first_trial - done, 0)
    with progress_bar("Trials", total, "trial") as bar:
        for trial in runner.run():
            children.record(trial)
            bar.update()
            note = trial.user_attrs[RECORD]["message"]
            if (best := study.best()) and best.number == trial.number:
                value = criterion.sign * best.values[0]
                note = f"validation {criterion.title} {value:.4f}, the best so far."
                run.log(points=[("best_so_far", len(study.finished()), value)])
            if note:
                bar.clear()
                say(f"Trial {trial.number}: {note}")
    if runner.is_exhausted():
        say("Every point of the space has been tried.")


def _too_few(runner: TrialRunner, command: str) -> str:
    """A warning if the time ran out before the sampler could begin to learn from results."""
    count, stale = len(runner.study.finished()), runner.study.first_trial
    if count > RANDOM_TRIALS or stale + count >= runner.target or runner.is_exhausted():
        return ""
    return (
        f"The time ran out after {count} trial{'s' * (count > 1)}, which is too few to find good settings. "
        f"To go on: {command} --trials {stale + DEFAULT_TRIALS}"
    )
