"""Running cross-validations on one set of workers, with finished work reused."""

import socket
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, nullcontext
from dataclasses import replace

from cmsm.config import DataSettings, RunSettings
from cmsm.console import progress_bar
from cmsm.data.splits import make_fold
from cmsm.errors import CmsmError
from cmsm.experiments.cv import CrossValidation
from cmsm.experiments.inputs import Inputs, code_digest, files_digest, load_files, load_inputs, named_files
from cmsm.experiments.jobs import Job, run_job
from cmsm.experiments.plans import Plan
from cmsm.tracking.queries import Row, find_rows
from cmsm.tracking.runs import is_elsewhere, is_under_mlflow_run
from cmsm.tracking.store import Store, is_alive
from cmsm.training.resources import Resources
from cmsm.workers import Parcel, Workers, completed, open_workers


def prepare(store: Store, plans: Sequence[Plan], given: Inputs | None = None) -> list[CrossValidation]:
    """One for each plan, and the same one for plans that come to the same work. Bad input fails here, at once."""
    loaded: dict[DataSettings, tuple[Inputs, Parcel[Inputs]]] = {}
    read: dict[tuple[tuple[str, str], ...], tuple[Parcel[Resources], str]] = {}
    divided: set[DataSettings] = set()
    by_key: dict[str, CrossValidation] = {}
    prepared = []
    for plan in plans:
        source = replace(plan.data, folds=DataSettings.folds, split_seed=0)
        if source not in loaded:
            inputs = given or load_inputs(source)
            loaded[source] = inputs, Parcel(inputs)
        if plan.data not in divided:
            make_fold(loaded[source][0].dataset, plan.data)
            divided.add(plan.data)
        if (named := tuple(named_files(plan.settings).items())) not in read:
            files = load_files(plan.settings, loaded[source][0].dataset)
            read[named] = Parcel(files), files_digest(files)
        each = CrossValidation(store, plan, *loaded[source], *read[named])
        prepared.append(by_key.setdefault(each.key, each))
    return prepared


def earlier_run(rows: Sequence[Row]) -> Row | None:
    """Of the runs with one key, the one to reuse or resume."""
    for row in rows:
        if row["status"] == "RUNNING" and row["host"] == socket.gethostname() and is_alive(row["process"]):
            raise CmsmError(f"{row['name']} is already running, in process {row['process'].partition(':')[0]}.")
    return next((row for row in rows if row["status"] == "FINISHED"), rows[0] if rows else None)


def run_all(
    store: Store, prepared: Sequence[CrossValidation], where: RunSettings | Workers, parent: str | None = None
) -> None:
    """Finish them all, on one set of workers. A fold that fails is recorded, and the others go on."""
    by_key = {each.key: each for each in prepared}
    stored: dict[str, list[Row]] = {}
    for row in find_rows(store, "cv", {"key": prepared[0].key} if len(by_key) == 1 else {"code": code_digest()}):
        stored.setdefault(row["key"], []).append(row)
    waiting = []
    for key, each in by_key.items():
        earlier = earlier_run(stored.get(key, []))
        needs_own_run = is_under_mlflow_run() or (earlier and is_elsewhere(store, earlier["experiment_id"]))
        if earlier and earlier["status"] == "FINISHED" and not needs_own_run:
            each.row, each.reused = earlier, len(each)
        else:
            waiting.append((each, earlier))
    if not (total := sum(len(each) for each, _ in waiting)):
        return
    opened = nullcontext(where) if isinstance(where, Workers) else open_workers(where.jobs, where.scheduler, total)
    with ExitStack() as runs, opened as workers, progress_bar("Folds", total, "fold") as bar:

        def jobs() -> Iterator[Job]:
            for each, earlier in waiting:
                remaining = each.start(earlier, parent, runs)
                bar.update(each.reused)
                yield from remaining

        for job, outcome in completed(workers, run_job, jobs()):
            key, repeat, number = job.origin
            by_key[key].record(repeat, number, outcome)
            bar.update()


def cross_validate(
    store: Store,
    plan: Plan,
    where: RunSettings | None = None,
    workers: Workers | None = None,
    inputs: Inputs | None = None,
) -> CrossValidation:
    """`workers` and `inputs` are for a caller that has opened or loaded them already."""
    prepared, where = prepare(store, [plan], inputs), where or RunSettings()
    # A lone fold runs best in this process, on every core.
    run_all(store, prepared, workers if workers and (len(prepared[0]) > 1 or where.scheduler) else where)
    return prepared[0]
