"""One cross-validation as runs: a parent, and a child for each fold."""

import json
import time
import traceback
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from dataclasses import asdict, replace
from itertools import product

from cmsm.data.splits import fold_count, make_fold, split_name
from cmsm.display.tables import to_csv, write_text
from cmsm.experiments import summaries
from cmsm.experiments.describing import (
    common_tags,
    data_params,
    note_tags,
    run_label,
    run_name,
    settings_read_by,
)
from cmsm.experiments.findings import page_tag, scores_text
from cmsm.experiments.fold import FoldResult
from cmsm.experiments.inputs import Inputs, digest_of, method_digest, model_bytes, rows_digest, teacher_digest
from cmsm.experiments.jobs import Job
from cmsm.experiments.plans import Plan
from cmsm.experiments.predictions import write_confusion
from cmsm.passwords import hide_passwords
from cmsm.tracking.queries import MissingArtifact, Row, find_rows, read_json, read_row
from cmsm.tracking.runs import PARENT_TAG, Run, describe_error, open_run, record_run, to_json
from cmsm.tracking.served import MODEL_FILE
from cmsm.tracking.store import Store
from cmsm.training.resources import Resources
from cmsm.workers import Parcel

RESULT_FILE = "fold.json"


class CrossValidation:
    """One plan on its data. Its `key` changes with the data, the settings, the files they name, and the code."""

    def __init__(
        self, store: Store, plan: Plan, inputs: Inputs, parcel: Parcel[Inputs], files: Parcel[Resources], digest: str
    ) -> None:
        """`parcel` holds the inputs, and `digest` is that of the files."""
        self.plan, dataset = plan, inputs.dataset
        self.label = run_label(asdict(plan.settings), plan.data.also)
        self.name = run_name(inputs, plan.data, plan.settings, first=f"cv {plan.label}")
        self.row: Row = {}  # its run, once that has ended
        self.reused = 0  # folds that an earlier command had finished
        self._store, self._inputs, self._parcels = store, inputs, (parcel, files)
        self._places = list(product(range(plan.repeats), range(fold_count(dataset, plan.data))))
        self._code, self._read = method_digest(plan.settings.method), settings_read_by(asdict(plan.settings))
        self._results: dict[str, FoldResult] = {}
        self._run: Run
        self.key = digest_of(
            [dataset.name, dataset.digest, dataset.pos and digest_of(dataset.pos)],
            [rows_digest(*inputs.also), digest, teacher_digest(plan.settings.teacher)],
            [split_name(dataset, plan.data), plan.data.split_seed, plan.repeats, len(self)],
            [self._read, plan.keep_models, plan.probes],
            self._code,
        )

    def __len__(self) -> int:
        return len(self._places)

    def start(self, earlier: Row | None, parent: str | None, runs: ExitStack) -> Iterator[Job]:
        """Open the run, take over the folds that are finished, and return the jobs of the others."""
        plan, dataset = self.plan, self._inputs.dataset
        asked = {"data": asdict(plan.data), "settings": asdict(plan.settings), "run": {"keep_models": plan.keep_models}}
        tags = {**common_tags(self._inputs), "key": self.key, "asked": to_json(asked)}
        run = open_run(self._store, "cv", self.name, parent, tags, resume=(earlier or {}).get("run_id"))
        self._run = runs.enter_context(run)
        division = {name: value for name, value in data_params(self._inputs, plan.data).items() if name != "fold"}
        labels = {"label_min": dataset.scores.min(), "label_max": dataset.scores.max()}
        shared = {**division, "method": plan.settings.method, "repeats": plan.repeats}
        run.log(shared, {"folds_planned": len(self), **labels})
        run.log_dataset(dataset.name, dataset.digest, plan.data.data, len(dataset))
        if earlier:
            self._take_over(earlier)
        done = set(map(summaries.place_of, self._results.values()))
        self.reused = len(done)
        self._end_if_complete()

        def job(repeat: int, number: int) -> Job:
            data, settings = plan.of_fold(repeat, number)
            work = *self._parcels, self._code, settings, make_fold(dataset, data), plan.probes
            return Job(*work, keep_model=plan.keep_models, origin=(self.key, repeat, number))

        return (job(*place) for place in self._places if place not in done)

    def record(self, repeat: int, number: int, outcome: FoldResult | BaseException) -> None:
        data, settings = self.plan.of_fold(repeat, number)
        if isinstance(outcome, BaseException):
            result = FoldResult(settings_read_by(asdict(settings)), {"error": describe_error(outcome)})
            files = {"error.txt": hide_passwords("".join(traceback.format_exception(outcome))).encode(errors="replace")}
        else:
            result = replace(outcome, model=None)
            files = {MODEL_FILE: model_bytes(outcome.model)} if outcome.model else {}
        result.params = json.loads(to_json({**result.params, **data_params(self._inputs, data), "repeat": repeat}))
        files[RESULT_FILE] = json.dumps(vars(result), default=lambda number: number.item()).encode()
        name = f"fold {number}{f' repeat {repeat}' * (self.plan.repeats > 1)} of {self.name}"
        run_id = record_run(
            self._store,
            "fold",
            name,
            self._run.id,
            params=result.params,
            metrics=result.metrics,
            tags={**common_tags(self._inputs), **result.tags, **note_tags(result.notes, name), "key": self.key},
            status=result.status,
            started=time.time() - result.metrics.get("wall_seconds", 0),
            files=files,
        )
        self._results[run_id] = result
        self._end_if_complete()

    def _take_over(self, earlier: Row) -> None:
        """Keep the earlier run's finished folds. Delete the others, so that running them again doubles nothing."""
        client, places = self._store.client, set()
        origin = str(earlier.get("folds_under", earlier["run_id"]))
        children = find_rows(self._store, "fold", {PARENT_TAG: origin})
        for run_id, result in {child["run_id"]: self._stored_result(child) for child in children}.items():
            if result is None or summaries.place_of(result) in places:
                client.delete_run(run_id)
                continue
            places.add(summaries.place_of(result))
            self._results[run_id] = result
            if origin != self._run.id and earlier["status"] != "FINISHED":
                client.set_tag(run_id, PARENT_TAG, self._run.id)
        if origin != self._run.id and earlier["status"] == "FINISHED":
            self._run.log(tags={"folds_under": origin})

    def _stored_result(self, child: Row) -> FoldResult | None:
        """None if its file is gone or was cut short. Any other fault, such as a server's, may pass, and is raised."""
        if child["status"] == "FINISHED":
            with suppress(MissingArtifact, json.JSONDecodeError):
                return FoldResult(**read_json(self._store, child["run_id"], RESULT_FILE, child["artifact_uri"]))
        return None

    def _end_if_complete(self) -> None:
        if len(self._results) < len(self):
            return
        by_run = dict(sorted(self._results.items(), key=lambda entry: summaries.place_of(entry[1])))
        results, dataset = list(by_run.values()), self._inputs.dataset
        tables = summaries.fold_tables(by_run, dataset, self.plan.probes)
        with self._run.artifacts() as folder:
            for name, table in tables.items():
                table.to_parquet(folder / f"{name}.parquet", index=False, compression="zstd")
            write_text(to_csv(summaries.fold_preview(tables["folds"])), folder / "folds.csv")
            write_confusion(folder, results, dataset)
        agreed = summaries.agreed_settings(results, self._read)
        params = {name: value for name, value in agreed.items() if name not in ("repeat", "fold")}
        metrics, tags = summaries.summary_metrics(results, tables["predictions"]), summaries.summary_tags(results)
        notes = summaries.summary_notes(results)
        tags |= note_tags(notes, self.name)
        tags |= page_tag([*self._findings(metrics, tags["error"]), *notes.values()], dataset.name)
        self._run.log(params, metrics, tags, summaries.mean_curves(tables["curves"]))
        self._run.end("FAILED" if metrics["folds_failed"] else "FINISHED")
        self.row = read_row(self._store, self._run.id)
        self._results.clear()

    def _findings(self, metrics: dict[str, float], error: str | None) -> Iterator[str]:
        if count := metrics["folds_finished"]:
            folds = f"{count} folds" if count > 1 else "one fold"
            yield f"On {folds} of {self._inputs.dataset.name}, {self.label} has {scores_text(metrics)}."
        if error:
            yield f"{metrics['folds_failed']} of {len(self)} folds failed: {error}"
