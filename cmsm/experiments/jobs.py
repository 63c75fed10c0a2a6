"""A fold of a cross-validation or a search as work for another process or machine, which needs no store."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from cmsm.config import Settings
from cmsm.data.dataset import Dataset
from cmsm.data.splits import Fold
from cmsm.errors import CmsmError
from cmsm.experiments.fold import FoldResult, run_fold
from cmsm.experiments.inputs import Inputs, method_digest
from cmsm.rivals.table import rival_named
from cmsm.training.resources import Resources
from cmsm.workers import Parcel, Workers, completed


class OtherCode(CmsmError):
    """A fault of the worker, which says nothing about the settings."""


@dataclass(frozen=True, eq=False)
class Job:
    inputs: Parcel[Inputs]
    files: Parcel[Resources]
    code: str  # the client's `method_digest`
    settings: Settings
    fold: Fold
    probes: Sequence[str] = ()
    keep_model: bool = False
    origin: Any = None  # tells the client where the result belongs


def run_job(job: Job) -> FoldResult:
    if job.code != method_digest(job.settings.method):
        raise OtherCode("This worker runs other cmsm code than the client. Install the same version, and restart it.")
    started, inputs, files = time.perf_counter(), job.inputs.open(), job.files.open()
    result = run_fold(job.settings, inputs.dataset, job.fold, inputs.also, probes=job.probes, files=files)
    result.metrics["wall_seconds"] = time.perf_counter() - started
    return replace(result, model=result.model if job.keep_model else None, fit=None)


def run_jobs(workers: Workers, jobs: Sequence[Job]) -> list[FoldResult]:
    """Their results in order, or the first error."""
    results = {}
    for job, outcome in completed(workers, run_job, jobs):
        if isinstance(outcome, BaseException):
            raise outcome
        results[job] = outcome
    return [results[job] for job in jobs]


def load_kernels(settings: Settings) -> None:
    """A tiny fold, after which a new worker's first real one is as quick as the rest."""
    if not rival_named(settings.method):
        rows = np.arange(3)
        plain = replace(settings, max_iter=1, lexicon=None, teacher=None, unlabelled=None, continue_from="none")
        run_fold(plain, Dataset("", ["a", "a b", "b a b"], rows), Fold("rows", rows, rows, rows))
