"""What tracking costs a fold, and what a second worker gains. Needs SCL-OPP and MPQA in CMSM_DATA."""

import os
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.processes import run
from benchmarks.timing import print_table
from cmsm.config import DataSettings, RunSettings, Settings
from cmsm.experiments.inputs import load_inputs
from cmsm.experiments.plans import Plan
from cmsm.experiments.results import cv_runs, read_results
from cmsm.experiments.running import cross_validate
from cmsm.startup import collect_garbage_rarely
from cmsm.tracking.store import Store, open_store

PLAIN_FOLDS = 5
SCALING = ["--method gradual --learning-rate 0.001", "--method adaptive"]


def new_store(folder: Path) -> Store:
    folder.mkdir()
    os.environ["MLFLOW_TRACKING_URI"] = f"sqlite:///{folder / 'mlflow.db'}"
    return open_store()


def plain_mlflow_seconds(store: Store) -> float:
    """For each fold, logging the same results with MLflow's everyday calls."""
    import mlflow

    runs = cv_runs(store)
    curves, predictions = (read_results(store, runs, name).query("repeat == 0") for name in ("curves", "predictions"))
    fold = store.client.get_run(read_results(store, runs, "folds")["run_id"][0]).data
    started = time.perf_counter()
    for number in range(PLAIN_FOLDS):
        with mlflow.start_run():
            mlflow.log_params(fold.params)
            mlflow.log_metrics(fold.metrics)
            for point in curves[curves["fold"] == number].itertuples():
                losses = {f"{point.stage}/train": point.train_loss, f"{point.stage}/validation": point.validation_loss}
                mlflow.log_metrics(losses, step=point.iteration)
            mlflow.log_text(predictions[predictions["fold"] == number].to_csv(), "predictions.csv")
    return (time.perf_counter() - started) / PLAIN_FOLDS


def tracking_rows(folder: Path) -> Iterator[list[str]]:
    """Tracking is all of a cross-validation's time that is not spent inside its folds."""
    for method in ("gradual", "adaptive"):
        store = new_store(folder / method)
        plan = Plan(DataSettings("scl-opp"), Settings.for_method(method=method, m=10), repeats=10)
        inputs, started = load_inputs(plan.data), time.perf_counter()
        done = cross_validate(store, plan, RunSettings(jobs=1), inputs=inputs)
        ours = (time.perf_counter() - started) / len(done) - done.row["wall_seconds"]
        stored = sum(path.stat().st_size for path in (folder / method / "mlruns").rglob("*.*")) / len(done)
        plain = plain_mlflow_seconds(store)
        yield [method, f"{1000 * ours:.0f}", f"{1000 * plain:.0f}", f"{plain / ours:.1f}", f"{stored / 1000:.0f}"]


def scaling_rows(folder: Path) -> Iterator[list[str]]:
    """The whole command, and the part of it from the start of the first fold to the end of the last."""
    for place, flags in enumerate(SCALING):
        command = ["cmsm", "cv", "--data", "mpqa", "--m", "50", *flags.split()]
        whole, folds = [], []
        for jobs in ("1", "2"):
            store = new_store(folder / f"{place}-{jobs}")
            if jobs == "1":
                run([*command, "--max-iter", "1", "--folds", "3", "--jobs", "1"], folder / f"{place}-1")  # compiles
            whole.append(run([*command, "--jobs", jobs], folder / f"{place}-{jobs}"))
            parent = store.client.get_run(cv_runs(store)["run_id"][0]).info
            folds.append((parent.end_time - parent.start_time) / 1000)
        yield [f"`{flags}`", *(f"{value:.2f}" for one, two in (whole, folds) for value in (one, two, one / two))]


def main() -> None:
    collect_garbage_rarely()  # as the command does
    with tempfile.TemporaryDirectory() as name:
        header = ["SCL-OPP, m=10, 10 x 10 folds", "Tracking, ms a fold (target 50)", "Plain MLflow calls", "Ratio"]
        print_table([*header, "Artifacts, kB a fold"], tracking_rows(Path(name)))
        header = ["`cmsm cv --data mpqa --m 50`", "Command, 1 job, s", "2 jobs", "Gain (target 1.6)"]
        print_table([*header, "Folds alone, 1 job, s", "2 jobs", "Gain"], scaling_rows(Path(name)))


if __name__ == "__main__":
    main()
