"""Running trials. This process asks Optuna and tells it; workers fit one fold at a time and touch no store."""

import math
import statistics
import time
from collections import deque
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from optuna import Trial
from optuna.trial import FrozenTrial, TrialState

from cmsm.config import Settings
from cmsm.errors import CmsmError
from cmsm.experiments.fold import FoldResult
from cmsm.experiments.jobs import Job, OtherCode, run_job
from cmsm.experiments.summaries import agreed_settings, outside_resources
from cmsm.search.folds import SearchData
from cmsm.search.space import Space, holds, propose, size_of, tried_points
from cmsm.search.study import Study
from cmsm.tracking.runs import describe_error
from cmsm.workers import Workers, completed

RECORD = "cmsm.record"  # a finished trial's user attribute
REDUCTION = 3  # of successive halving (Li et al. 2020)
CARRIED_POINTS = 5  # the best stale trials, whose settings are tried again


@dataclass
class _Progress:
    trial: Trial
    settings: Settings
    folds_reported: int  # by an earlier process
    rejected: bool = False  # by successive halving
    started: float = field(default_factory=time.time)
    results: list[FoldResult] = field(default_factory=list)


@dataclass
class TrialRunner:
    """An iterator of folds to fit, which refills as results come back."""

    study: Study
    space: Space
    base: Settings
    data: SearchData
    workers: Workers
    target: float  # trials in all, stale ones included
    deadline: float  # by time.monotonic
    first_result: FoldResult | None = None  # of the defaults on the first fold, if that has been fitted already
    _ready: deque[Job] = field(default_factory=deque)
    _active: dict[int, _Progress] = field(default_factory=dict)

    def run(self) -> Iterator[FrozenTrial]:
        """Yield each trial as it ends."""
        if self.first_result:
            self._start()
            if ended := self._take(self._ready.popleft(), self.first_result):
                yield ended
        while self._ready or self._may_start():
            for job, outcome in completed(self.workers, run_job, self):
                if ended := self._take(job, outcome):
                    yield ended

    def __iter__(self) -> Iterator[Job]:
        return self

    def __next__(self) -> Job:
        # One spare trial keeps the workers busy while this process logs. More would be sampled from older results.
        while len(self._active) < self.workers.size + (self.workers.size > 1) and self._may_start():
            self._start()
        if not self._ready:
            raise StopIteration
        return self._ready.popleft()

    def settings_of(self, trial: Trial | FrozenTrial) -> Settings:
        return self.base if trial.number == self.study.first_trial else replace(self.base, **trial.params)

    def is_exhausted(self) -> bool:
        points = size_of(self.space)
        return points < math.inf and len(tried_points(self.study.trials(), self.space)) >= points

    def _may_start(self) -> bool:
        trials, waiting = self.study.trials(), len(self.study.trials(TrialState.WAITING))
        begun = len(trials) - waiting
        # Whatever the budget, the defaults run, and so does what was best before the code changed.
        if not trials or trials[0].state == TrialState.WAITING or (begun == 1 and self._carried_points(1)):
            return True
        has_room = self.study.first_trial + begun < self.target and time.monotonic() < self.deadline
        return has_room and bool(waiting or not self.is_exhausted())

    def _carried_points(self, most: int) -> list[dict[str, Any]]:
        tried = [trial.params for trial in self.study.trials()]
        points = [point for point in self.study.stale_points()[:most] if point not in tried]
        return [point for point in points if self._within_space(point).keys() == self.space.keys()]

    def _within_space(self, values: dict[str, Any]) -> dict[str, Any]:
        return {name: values[name] for name, range_ in self.space.items() if holds(range_, values.get(name))}

    def _start(self) -> None:
        study, trials = self.study, self.study.trials()
        defaults = self._within_space(study.header["defaults"])
        is_first = not trials or trials[0].state == TrialState.WAITING
        if not trials:
            study.stored.enqueue_trial(defaults)
        elif not study.trials(TrialState.WAITING):
            carried = [self._within_space(point) for point in self._carried_points(CARRIED_POINTS)]
            # The seed moves with the study, or each trial would draw the same point.
            seed = (self.base.seed + 7919 * len(trials)) % 2**32
            study.stored.enqueue_trial(carried[0] if carried else propose(trials, self.space, seed))
        trial = study.stored.ask({name: self.space[name] for name in defaults} if is_first else self.space)
        reported = len(study.trials()[trial.number - study.first_trial].intermediate_values)
        self._active[trial.number] = progress = _Progress(trial, self.settings_of(trial), reported)
        self._ready.append(self.data.job(progress.settings, 0, trial.number))

    def _take(self, job: Job, outcome: FoldResult | BaseException) -> FrozenTrial | None:
        """Note one fold's outcome, and queue the next fold or end the trial."""
        progress, folds = self._active[job.origin], len(self.data.folds)
        if isinstance(outcome, BaseException):
            # If the defaults fail, or the cluster does, every later trial would too. The study stays resumable.
            if job.origin == self.study.first_trial or not _is_fault_of_settings(outcome):
                raise outcome
            return self._end(progress, "failed", describe_error(outcome))
        progress.results.append(outcome)
        if "diverged" in outcome.notes:
            return self._end(progress, "diverged", outcome.notes["diverged"])
        done, loss = len(progress.results), self._loss(progress)
        if not math.isfinite(loss):
            return self._end(progress, "failed", f"Fold {done - 1} has no rows that can judge this trial.")
        if done > progress.folds_reported:
            progress.trial.report(loss, done)
            if done < folds - 1 and self._should_prune(progress, loss):
                return self._end(progress, "pruned")
        if done == folds:
            return self._end(progress, "complete")
        self._ready.append(self.data.job(progress.settings, done, job.origin))
        return None

    def _loss(self, progress: _Progress) -> float:
        name, _, sign = self.data.criterion
        return sign * statistics.fmean(result.metrics.get(f"test_{name}", math.nan) for result in progress.results)

    def _should_prune(self, progress: _Progress, loss: float) -> bool:
        """The best third goes on after 1, 3, 9, ... folds. Any other does only while it leads the best trial.

        Optuna's own pruners would count the stale trials.
        """
        done = len(progress.results)
        if done == REDUCTION ** round(math.log(done, REDUCTION)):
            losses = sorted(t.intermediate_values[done] for t in self.study.trials() if done in t.intermediate_values)
            progress.rejected |= loss > losses[max(len(losses) // REDUCTION - 1, 0)]
        if not progress.rejected or progress.trial.number == self.study.first_trial:  # the yardstick runs every fold
            return False
        best = self.study.best()
        return best is None or loss >= best.intermediate_values[done]

    def _end(self, progress: _Progress, outcome: str, message: str | None = None) -> FrozenTrial:
        """The record holds all that MLflow is told, so that a resumed study can log what a kill cut short."""
        results, trial = progress.results, self._active.pop(progress.trial.number).trial
        judged = [result.metrics for result in results if result.test_rows and "diverged" not in result.notes]
        measures = dict.fromkeys(["mae", "pearson", self.data.criterion.name])
        record = {
            "outcome": outcome,
            "message": message,
            "started": progress.started,
            "settings": agreed_settings(results, asdict(progress.settings)),
            "folds": {name: [metrics[f"test_{name}"] for metrics in judged] for name in measures},
            "fit_seconds": sum(result.metrics["fit_seconds"] for result in results),
            "outside_resources": outside_resources(results),
        }
        trial.set_user_attr(RECORD, record)
        if outcome == "complete":
            return self.study.stored.tell(trial, self._loss(progress))
        # The sampler ignores failed trials, but learns to avoid the neighbourhood of a pruned one.
        return self.study.stored.tell(trial, state=TrialState.FAIL if outcome == "failed" else TrialState.PRUNED)


def _is_fault_of_settings(error: BaseException) -> bool:
    """Dask's KilledWorker means that several workers in turn died of this task."""
    if isinstance(error, OtherCode):
        return False
    return isinstance(error, CmsmError | MemoryError | ArithmeticError) or type(error).__name__ == "KilledWorker"
