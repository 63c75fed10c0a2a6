"""`cmsm tune` beside a plain Optuna loop, and its trials in a minute. Needs SCL-OPP and reviews/ in CMSM_DATA."""

import argparse
import os
import statistics
import tempfile
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import optuna
import pandas as pd

from benchmarks.processes import run
from benchmarks.ratings import corpus
from benchmarks.timing import print_table
from cmsm.config import Settings
from cmsm.console import say
from cmsm.experiments.fold import run_fold
from cmsm.search.folds import SearchData
from cmsm.search.plan import new_plan
from cmsm.search.space import Space, holds, resolve_space
from cmsm.search.tune import tune
from cmsm.tracking.queries import find_rows
from cmsm.tracking.store import Store, open_store
from cmsm.workers import open_workers

REVIEWS, TIMEOUT, TARGET_TRIALS = 2000, 60, 30
LONGEST_PLAIN_SECONDS = 300


def plain_loop(
    store: Store, data: SearchData, base: Settings, space: Space, first: dict[str, Any], trials: int
) -> list[float]:
    """What one would write first: every fold of every trial, and a run for each trial.

    It keeps its study in memory, and the trainer has all cores to itself.
    """
    client, dataset, started = store.client, data.inputs.dataset, time.perf_counter()
    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=base.seed))
    study.enqueue_trial(first)
    while (done := len(study.trials)) < trials and time.perf_counter() - started < LONGEST_PLAIN_SECONDS:
        trial, run_id = study.ask(space), client.create_run(store.experiment_id).info.run_id
        for name, value in trial.params.items():
            client.log_param(run_id, name, value)
        settings = replace(base, **trial.params)
        mae = statistics.fmean(run_fold(settings, dataset, fold).metrics["test_mae"] for fold in data.folds)
        client.log_metric(run_id, "validation_mae", mae)
        client.set_terminated(run_id)
        study.tell(trial, mae)
        if done % 10 == 9:
            say(f"Plain loop: {done + 1} trials in {time.perf_counter() - started:.0f} s, best {study.best_value:.4f}")
    refit = run_fold(replace(base, **study.best_params), dataset, data.final_fold)
    return [done, done * len(data.folds), study.best_value, refit.metrics["test_mae"]]


def comparison_rows(store: Store, chosen: dict[str, Any]) -> Iterator[list[str]]:
    plan, data = new_plan(chosen, "default")
    defaults = run_fold(plan.settings, data.inputs.dataset, data.folds[0]).params
    space = resolve_space(plan.space, defaults)
    for m in plan.space.get("m", ()):  # neither side should pay for compiling
        run_fold(replace(plan.settings, m=m, max_iter=1), data.inputs.dataset, data.folds[0])

    def row(name: str, trials: float, fits: float, validation: float, test: float) -> list[str]:
        counts = (f"{count:.0f}" for count in (trials, time.perf_counter() - started, fits))
        return [name, *counts, f"{validation:.4f}", f"{test:.4f}"]

    started = time.perf_counter()
    with open_workers() as workers:  # starting them, the refits and the plots all count
        metrics = tune(store, chosen, workers).metrics
    fits = sum(trial["folds_run"] for trial in find_rows(store, "trial"))
    yield row("`cmsm tune`", metrics["trials"], fits, metrics["validation_mae"], metrics["test_mae"])
    yield ["The defaults", "", "", "", *(f"{metrics[f'default_{part}_mae']:.4f}" for part in ("validation", "test"))]
    started, first = time.perf_counter(), {name: defaults[name] for name in space if holds(space[name], defaults[name])}
    yield row("Plain Optuna loop", *plain_loop(store, data, plan.settings, space, first, chosen["trials"]))


def timeout_rows(store: Store, folder: Path) -> Iterator[list[str]]:
    reviews = pd.read_json(corpus("tripadvisor"), lines=True).sample(REVIEWS, random_state=0)
    reviews[["text", "rating"]].to_csv(folder / "reviews.csv", index=False)
    seconds = run(["cmsm", "tune", "--data", "reviews.csv", "--timeout", str(TIMEOUT)], folder)
    row = find_rows(store, "tune")[0]
    errors = (f"{row[f'default_test_{name}']:.3f}, {row[f'test_{name}']:.3f}" for name in ("rmse", "mae"))
    yield [f"{row['trials']:.0f}", f"{seconds:.0f}", *errors]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in {"data": "scl-opp", "trials": 100, "folds": 5, "seed": 0}.items():
        parser.add_argument(f"--{name}", type=type(default), default=default, help=f"default: {default}")
    chosen = vars(parser.parse_args())
    with tempfile.TemporaryDirectory() as folder:
        os.environ["MLFLOW_TRACKING_URI"] = f"sqlite:///{folder}/mlflow.db"
        store = open_store()
        header = [f"{chosen['data']}, {chosen['folds']} folds", "Trials", "Seconds", "Fits", "Validation MAE"]
        print_table([*header, "Test MAE"], comparison_rows(store, chosen))
        header = [f"Trials of `cmsm tune --timeout {TIMEOUT}` on {REVIEWS:,} reviews (target {TARGET_TRIALS})"]
        header += ["Command, s", "Test RMSE, which it searched by: defaults, best", "Test MAE: defaults, best"]
        print_table(header, timeout_rows(store, Path(folder)))


if __name__ == "__main__":
    main()
