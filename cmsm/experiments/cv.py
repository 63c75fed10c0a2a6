"""Cross-validations as runs: a parent for each plan and a child for each fold, with finished work reused."""

import json
import socket
import time
import traceback
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, nullcontext, suppress
from dataclasses import asdict, replace
from functools import cached_property
from itertools import product

from cmsm.config import DataSettings, RunSettings
from cmsm.console import progress_bar
from cmsm.data.splits import fold_count, make_fold, split_name
from cmsm.errors import CmsmError
from cmsm.experiments.describing import common_tags, data_params, run_name, settings_read_by
from cmsm.experiments.inputs import Files, Inputs, code_digest, digest_of, files_digest, load_inputs, pack_files
from cmsm.experiments.jobs import Job, Outcome, run_job
from cmsm.experiments.plans import Plan
from cmsm.experiments.summaries import fold_tables, mean_curves, shared_params, summary_metrics
from cmsm.passwords import hide_passwords
from cmsm.tracking.queries import Row, as_row, find_rows, read_json
from cmsm.tracking.runs import PARENT_TAG, Run, describe_error, is_under_mlflow_run, open_run, record_run, to_json
from cmsm.tracking.served import MODEL_FILE
from cmsm.tracking.store import Store, is_alive
from cmsm.workers import Parcel, Workers, completed, open_workers

OUTCOME_FILE = "fold.json"


class CrossValidation:
    """One plan on its data. Its `key` changes with the data, the settings, the files they name, and the code."""

    def __init__(self, store: Store, plan: Plan, inputs: Inputs, parcel: Parcel[Inputs]) -> None:
        self.plan, self.name = plan, run_name(inputs, plan.data, plan.settings)
        self.row: Row = {}  # its run, once that has ended
        self.reused = 0  # folds that an earlier command had finished
        self._store, self._inputs, self._parcel = store, inputs, parcel
        self._places = list(product(range(plan.repeats), range(fold_count(inputs.dataset, plan.data))))
        self._outcomes: dict[str, Outcome] = {}
        self._run: Run

    def __len__(self) -> int:
        return len(self._places)

    @cached_property
    def key(self) -> str:
        plan, dataset = self.plan, self._inputs.dataset
        return digest_of(
            [dataset.name, dataset.digest, dataset.pos and digest_of(dataset.pos)],
            [other.digest for other in self._inputs.also],
            [split_name(dataset, plan.data), plan.data.split_seed, plan.repeats, len(self)],
            [settings_read_by(plan.settings), files_digest(plan.settings), plan.keep_models, plan.probes],
            code_digest(),
        )

    def start(self, earlier: Row | None, parent: str | None, runs: ExitStack) -> list[Job]:
        """Open the run, take over the folds that are finished, and return the jobs of the others."""
        plan, dataset = self.plan, self._inputs.dataset
        asked = to_json({"data": asdict(plan.data), "settings": asdict(plan.settings)})
        tags = {**common_tags(self._inputs, plan.settings), "key": self.key, "asked": asked}
        run = open_run(self._store, "cv", self.name, parent, tags, resume=(earlier or {}).get("run_id"))
        self._run = runs.enter_context(run)
        division = {name: value for name, value in data_params(self._inputs, plan.data).items() if name != "fold"}
        labels = {"label_min": dataset.scores.min(), "label_max": dataset.scores.max()}
        run.log({**division, "repeats": plan.repeats}, {"folds_planned": len(self), **labels})
        run.log_dataset(dataset.name, dataset.digest, plan.data.data, len(dataset))
        if earlier:
            self._take_over(earlier)
        done = {(each.repeat, each.fold) for each in self._outcomes.values()}
        self.reused = len(done)
        self._end_if_complete()
        files: Parcel[Files] = Parcel(pack_files(plan.settings))
        waiting = (place for place in self._places if place not in done)
        return [Job(self.key, plan, *place, self._parcel, files, code_digest()) for place in waiting]

    def record(self, job: Job, result: tuple[Outcome, bytes | None] | BaseException) -> None:
        plan = job.seeded
        if isinstance(result, BaseException):
            outcome = Outcome(job.repeat, job.fold, settings_read_by(plan.settings), {"error": describe_error(result)})
            files = {"error.txt": hide_passwords("".join(traceback.format_exception(result))).encode(errors="replace")}
        else:
            outcome, model = result
            files = {MODEL_FILE: model} if model else {}
        outcome.params = json.loads(to_json({**outcome.params, **data_params(self._inputs, plan.data)}))
        files[OUTCOME_FILE] = json.dumps(vars(outcome), default=lambda number: number.item()).encode()
        run_id = record_run(
            self._store,
            "fold",
            f"{self.name} fold={job.fold}" + (f" repeat={job.repeat}" if plan.repeats > 1 else ""),
            self._run.id,
            params={**outcome.params, "repeat": job.repeat},
            metrics=outcome.metrics,
            tags={**common_tags(self._inputs, plan.settings), **outcome.tags, "key": self.key},
            status=outcome.status,
            started=time.time() - outcome.metrics.get("wall_seconds", 0),
            files=files,
        )
        self._outcomes[run_id] = outcome
        self._end_if_complete()

    def _take_over(self, earlier: Row) -> None:
        """Keep the earlier run's finished folds. Delete the others, so that running them again doubles nothing."""
        client, places = self._store.client, set()
        origin = str(earlier.get("folds_under", earlier["run_id"]))
        for child in find_rows(self._store, "fold", {PARENT_TAG: origin}):
            outcome = self._stored_outcome(child)
            if outcome is None or (outcome.repeat, outcome.fold) in places:
                client.delete_run(child["run_id"])
                continue
            places.add((outcome.repeat, outcome.fold))
            self._outcomes[child["run_id"]] = outcome
            if origin != self._run.id and earlier["status"] != "FINISHED":
                client.set_tag(child["run_id"], PARENT_TAG, self._run.id)
        if origin != self._run.id and earlier["status"] == "FINISHED":
            self._run.log(tags={"folds_under": origin})

    def _stored_outcome(self, child: Row) -> Outcome | None:
        if child["status"] == "FINISHED":
            with suppress(CmsmError, json.JSONDecodeError):  # its file was deleted, or cut short by a power cut
                return Outcome(**read_json(self._store, child["run_id"], OUTCOME_FILE, child["artifact_uri"]))
        return None

    def _end_if_complete(self) -> None:
        if len(self._outcomes) < len(self):
            return
        by_run = dict(sorted(self._outcomes.items(), key=lambda entry: (entry[1].repeat, entry[1].fold)))
        outcomes, tables = list(by_run.values()), fold_tables(by_run, self._inputs.dataset, self.plan.probes)
        with self._run.artifacts() as folder:
            for name, table in tables.items():
                table.to_parquet(folder / f"{name}.parquet", index=False, compression="zstd")
        first = {
            name: next((each.tags[name] for each in outcomes if name in each.tags), None)
            for name in ("error", "diverged")
        }
        digests = {
            "folds_digest": digest_of([each.tags.get("test_digest") for each in outcomes]),
            "validation_digest": digest_of([each.tags.get("validation_digest") for each in outcomes]),
        }
        seed = {"seed": self.plan.settings.seed} if "seed" in outcomes[0].params else {}  # repeats count on from it
        shared = {name: value for name, value in shared_params(outcomes).items() if name != "fold"}
        metrics = summary_metrics(outcomes, tables["predictions"])
        self._run.log({**shared, **seed}, metrics, {**first, **digests}, mean_curves(tables["curves"]))
        self._run.end("FAILED" if metrics["folds_failed"] else "FINISHED")
        self.row = as_row(self._store.client.get_run(self._run.id))
        self._outcomes.clear()


def prepare(store: Store, plans: Sequence[Plan], given: Inputs | None = None) -> list[CrossValidation]:
    """One for each plan, and the same one for plans that come to the same work. Bad input fails here, at once."""
    loaded: dict[DataSettings, tuple[Inputs, Parcel[Inputs]]] = {}
    divided: set[DataSettings] = set()
    by_key: dict[str, CrossValidation] = {}
    prepared = []
    for plan in plans:
        source = replace(plan.data, split=None, folds=DataSettings.folds, split_seed=0)
        if source not in loaded:
            inputs = given or load_inputs(source)
            loaded[source] = inputs, Parcel(inputs)
        if plan.data not in divided:
            make_fold(loaded[source][0].dataset, plan.data)
            divided.add(plan.data)
        each = CrossValidation(store, plan, *loaded[source])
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
        if earlier and earlier["status"] == "FINISHED" and not is_under_mlflow_run():
            each.row, each.reused = earlier, len(each)
        else:
            waiting.append((each, earlier))
    if not (total := sum(len(each) for each, _ in waiting)):
        return
    with (
        ExitStack() as runs,
        nullcontext(where)
        if isinstance(where, Workers)
        else open_workers(where.jobs, where.scheduler, total) as workers,
        progress_bar("Folds", total, "fold") as bar,
    ):

        def jobs() -> Iterator[Job]:
            for each, earlier in waiting:
                yield from each.start(earlier, parent, runs)
                bar.update(each.reused)

        for job, result in completed(workers, run_job, jobs()):
            by_key[job.key].record(job, result)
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
