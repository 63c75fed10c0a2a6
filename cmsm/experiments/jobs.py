"""One fold of a cross-validation as work for another process or machine. Nothing here touches MLflow."""

import tempfile
import time
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from cmsm.config import Settings
from cmsm.data.dataset import Dataset
from cmsm.data.splits import make_fold
from cmsm.experiments.fold import run_fold
from cmsm.experiments.inputs import Files, Inputs, check_same_code, unpacked
from cmsm.experiments.plans import Plan
from cmsm.model.file import save_model
from cmsm.rivals.table import RIVALS
from cmsm.training.fit import fit
from cmsm.workers import Parcel

_SEEDS = 2**32


@dataclass(frozen=True)
class Job:
    key: str  # of the cross-validation
    plan: Plan
    repeat: int
    fold: int
    inputs: Parcel[Inputs]
    files: Parcel[Files]
    code: str

    @property
    def seeded(self) -> Plan:
        """The plan with this fold, and the seeds of this repeat."""
        data, settings = self.plan.data, self.plan.settings
        return replace(
            self.plan,
            data=replace(data, fold=self.fold, split_seed=(data.split_seed + self.repeat) % _SEEDS),
            settings=replace(settings, seed=(settings.seed + self.repeat) % _SEEDS),
        )


@dataclass
class Outcome:
    """All that is kept of a fold besides its model, in JSON's types. A failed fold has only an `error` tag."""

    repeat: int
    fold: int
    params: dict[str, Any]
    tags: dict[str, str]
    metrics: dict[str, float] = field(default_factory=dict)
    curves: list[tuple[str, int, float, float]] = field(default_factory=list)
    test_rows: list[int] = field(default_factory=list)
    predicted: list[float] = field(default_factory=list)
    probe_scores: list[float] = field(default_factory=list)

    @property
    def status(self) -> str:
        return "FAILED" if "error" in self.tags else "FINISHED"


def load_kernels(settings: Settings) -> None:
    """A tiny fit, after which a new worker's first fold is as quick as the rest."""
    if settings.method in RIVALS:
        return
    rows = Dataset("", ["a", "a b", "b a b"], np.arange(3.0))
    fit(replace(settings, max_iter=1, lexicon=None, teacher=None, unlabelled=None, continue_from="none"), rows, rows)


def run_job(job: Job) -> tuple[Outcome, bytes | None]:
    """The outcome, and the model's file if the plan keeps it."""
    check_same_code(job.code)
    started, plan, inputs, files = time.perf_counter(), job.seeded, job.inputs.open(), job.files.open()
    fold = make_fold(inputs.dataset, plan.data)
    with unpacked(plan.settings, files) as settings:
        result = run_fold(settings, inputs.dataset, fold, inputs.also, probes=plan.probes)
    outcome = Outcome(
        job.repeat,
        job.fold,
        result.params | {name: getattr(plan.settings, name) for name in files if name in result.params},
        result.tags,
        result.metrics | {"wall_seconds": time.perf_counter() - started},
        result.curves,
        result.test_rows.tolist(),
        result.predicted.tolist(),
        result.probe_scores,
    )
    if not (plan.keep_models and result.model):
        return outcome, None
    with tempfile.TemporaryDirectory() as folder:
        save_model(result.model, Path(folder, "model"))
        return outcome, Path(folder, "model").read_bytes()
