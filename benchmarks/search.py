"""`cmsm tune` beside a plain Optuna loop, with the same trainer, folds and space. `python -m benchmarks.search`."""

import argparse
import os
import statistics
import tempfile
import time
from dataclasses import replace
from functools import partial
from typing import Any

import optuna

from benchmarks.timing import print_table
from cmsm.config import Settings
from cmsm.experiments.fold import run_fold
from cmsm.search.space import Space, resolve_space
from cmsm.search.study import new_plan
from cmsm.search.trial_folds import SearchData
from cmsm.search.tune import tune
from cmsm.tracking.queries import find_rows
from cmsm.tracking.store import Store, open_store
from cmsm.training.loop import Iteration
from cmsm.workers import open_workers


def plain_loop(
    store: Store, data: SearchData, base: Settings, space: Space, first: dict[str, Any], trials: int
) -> list[float]:
    """What one would write first: every fold of every trial, with the losses logged as they come.

    It keeps its study in memory, and the trainer has all cores to itself.
    """
    client, dataset = store.client, data.inputs.dataset

    def log(run_id: str, fold: int, iteration: Iteration) -> None:
        for name in ("train_loss", "validation_loss"):
            client.log_metric(
                run_id, f"{fold}/{iteration.stage}/{name}", getattr(iteration, name), step=iteration.number
            )

    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=base.seed))
    study.enqueue_trial(first)
    for _ in range(trials):
        trial, run_id = study.ask(space), client.create_run(store.experiment_id).info.run_id
        for name, value in trial.params.items():
            client.log_param(run_id, name, value)
        settings = replace(base, **trial.params)
        mae = statistics.fmean(
            run_fold(settings, dataset, fold, on_iteration=partial(log, run_id, number)).metrics["test_mae"]
            for number, fold in enumerate(data.folds)
        )
        client.log_metric(run_id, "validation_mae", mae)
        client.set_terminated(run_id)
        study.tell(trial, mae)
    refit = run_fold(replace(base, **study.best_params), dataset, data.final_fold)
    return [trials * len(data.folds), study.best_value, refit.metrics["test_mae"]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in {"data": "scl-nma", "trials": 100, "folds": 10, "seed": 0}.items():
        parser.add_argument(f"--{name}", type=type(default), default=default, help=f"default: {default}")
    chosen = vars(parser.parse_args())
    plan, data = new_plan(chosen, "default")
    defaults = run_fold(plan.settings, data.inputs.dataset, data.folds[0]).params
    space = resolve_space(plan.space, defaults)
    for m in plan.space["m"]:  # neither side should pay for compiling
        run_fold(replace(plan.settings, m=m, max_iter=1), data.inputs.dataset, data.folds[0])
    with tempfile.TemporaryDirectory() as folder:
        os.environ["MLFLOW_TRACKING_URI"] = f"sqlite:///{folder}/mlflow.db"
        store = open_store()

        started = time.perf_counter()
        with open_workers() as workers:  # starting them, the refits and the plots all count
            metrics = tune(store, chosen, workers).metrics
        ours = time.perf_counter() - started
        fits = sum(row["folds_run"] for row in find_rows(store, "trial"))

        started = time.perf_counter()
        plain = plain_loop(
            store, data, plan.settings, space, {name: defaults[name] for name in space}, chosen["trials"]
        )
        theirs = time.perf_counter() - started

    def row(name: str, seconds: float, fits: float, validation: float, test: float) -> list[str]:
        return [name, f"{seconds:.0f}", f"{seconds / theirs:.2f}", f"{fits:.0f}", f"{validation:.4f}", f"{test:.4f}"]

    print_table(
        [
            f"{chosen['trials']} trials on {chosen['data']}",
            "Seconds",
            "Share of time",
            "Fits",
            "Validation MAE",
            "Test MAE",
        ],
        [
            row("Plain Optuna loop", theirs, *plain),
            row("`cmsm tune`", ours, fits, metrics["validation_mae"], metrics["test_mae"]),
            ["The defaults", "", "", "", *(f"{metrics[f'default_{part}_mae']:.4f}" for part in ("validation", "test"))],
        ],
    )


if __name__ == "__main__":
    main()
