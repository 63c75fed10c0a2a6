"""Writing runs: in few batches, with typed parameters, and with a status that tells how each ended."""

import json
import math
import os
import tempfile
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import psutil
from mlflow import MlflowException
from mlflow.entities import Dataset, DatasetInput, InputTag, Metric, Param, RunData, RunInfo, RunTag
from mlflow.entities import Run as StoredRun

from cmsm import __version__
from cmsm.errors import CmsmError
from cmsm.passwords import hide_passwords
from cmsm.tracking.store import SIZE_TAG, Store, process_tags, tag_name
from cmsm.tracking.tags import LONGEST_VALUE, as_text, stored_tags, typed_params

SCHEMA = 1  # version of the names of tags, metrics and artifacts
PARENT_TAG = "mlflow.parentRunId"
LONGEST_ERROR = 2000

Point = tuple[str, int, float]  # metric, step, value


class Run:
    """A running run. As a context manager it ends FINISHED, FAILED or KILLED, as the block does."""

    def __init__(self, store: Store, info: RunInfo, earlier: RunData | None = None) -> None:
        self.id: str = info.run_id
        self._store = store
        self._artifact_uri = info.artifact_uri
        self._logged_params = set(earlier.params if earlier else ())
        self._typed_params = typed_params(earlier) if earlier else {}
        self._ended = False

    def __enter__(self) -> Run:
        return self

    def __exit__(self, _type: object, error: BaseException | None, _traceback: object) -> None:
        if self._ended:
            return
        if error is None:
            return self.end()
        with suppress(Exception):  # if the store itself failed, the first error says why
            if isinstance(error, Exception):
                self.log(tags={"error": describe_error(error)})
            self.end("FAILED" if isinstance(error, Exception) else "KILLED")

    def end(self, status: str = "FINISHED") -> None:
        self._store.client.set_terminated(self.id, status)
        self._ended = True

    def log(
        self,
        params: Mapping[str, Any] | None = None,
        metrics: Mapping[str, float] | None = None,
        tags: Mapping[str, Any] | None = None,
        points: Iterable[Point] = (),
    ) -> None:
        """One batch. MLflow stores infinity as a finite number, so such values are left out."""
        tags = dict(tags or {})
        if params:
            self._typed_params.update(params)
            tags |= {"params": to_json(self._typed_params), SIZE_TAG: params.get("m")}
        self._log_batch(params or {}, metrics or {}, tags, points)

    def _log_batch(
        self, params: Mapping[str, Any], metrics: Mapping[str, float], tags: Mapping[str, Any], points: Iterable[Point]
    ) -> None:
        points = [*((name, 0, value) for name, value in metrics.items()), *points]
        # `mlflow run` has logged its parameters as typed, and 0.1 over its 0.10 would lose the batch.
        new = {
            name: as_text(value)[:LONGEST_VALUE]
            for name, value in params.items()
            if name not in self._logged_params and value is not None and as_text(value)
        }
        now = int(time.time() * 1000)
        self._store.client.log_batch(
            self.id,
            [Metric(name, float(value), now, step) for name, step, value in points if math.isfinite(value)],
            [Param(name, value) for name, value in new.items()],
            [RunTag(name, value) for name, value in stored_tags(tags).items()],
            synchronous=True,
        )
        self._logged_params.update(new)

    def log_dataset(self, name: str, digest: str, source: str, rows: int) -> None:
        """Fill the UI's Dataset column."""
        where, profile = to_json({"uri": source}), to_json({"num_rows": rows})
        dataset = Dataset(name[:500], digest[:32], "local", where, profile=profile)
        inputs = [DatasetInput(dataset, [InputTag("mlflow.data.context", "training")])]
        try:
            self._store.client.log_inputs(self.id, inputs)
        except MlflowException:  # of two runs that bring a new data set at the same moment, one fails to insert it
            self._store.client.log_inputs(self.id, inputs)

    @contextmanager
    def artifacts(self) -> Iterator[Path]:
        """A folder whose files become the run's artifacts when the block succeeds."""
        with tempfile.TemporaryDirectory() as folder:
            yield Path(folder)
            self._store.artifacts_at(self._artifact_uri).log_artifacts(folder)

    def log_json(self, name: str, content: Any) -> None:
        with self.artifacts() as folder:
            (folder / name).write_text(to_json(content), encoding="utf-8")


def open_run(
    store: Store,
    kind: str,
    name: str,
    parent: str | None = None,
    tags: Mapping[str, Any] | None = None,
    resume: str | None = None,
) -> Run:
    """Start a run, or reopen the run `resume`. One without a parent is the run that `mlflow run` made, if it did."""
    earlier = (None if parent else _adopted(store)) or (store.client.get_run(resume) if resume else None)
    if earlier is None or (earlier.info.run_id == resume and is_elsewhere(store, earlier.info.experiment_id)):
        return _create(store, kind, name, parent, tags or {})
    run = Run(store, earlier.info, earlier.data)
    run.log(tags={**_identity(kind, name, parent), **(tags or {})})
    store.client.update_run(run.id, "RUNNING")
    if tag_name("error") in earlier.data.tags:
        store.client.delete_tag(run.id, tag_name("error"))
    return run


def _adopted(store: Store) -> StoredRun | None:
    """The run that `mlflow run` made, unless an earlier command of the same entry point has taken it."""
    run_id = os.environ.pop("MLFLOW_RUN_ID", None)
    made = store.client.get_run(run_id) if run_id else None
    return made if made and tag_name("kind") not in made.data.tags else None


def is_elsewhere(store: Store, experiment_id: str) -> bool:
    """Whether the user has named another experiment, and would not find a run of this one there."""
    return store.names_experiment and experiment_id != store.experiment_id


def record_run(
    store: Store,
    kind: str,
    name: str,
    parent: str | None = None,
    *,
    params: Mapping[str, Any] | None = None,
    metrics: Mapping[str, float] | None = None,
    tags: Mapping[str, Any] | None = None,
    points: Iterable[Point] = (),
    status: str = "FINISHED",
    started: float | None = None,
    files: Mapping[str, bytes] | None = None,
) -> str:
    """Log work that is already done as one run, in as few transactions as MLflow allows."""
    typed = {"params": to_json(params or {})}
    with _create(store, kind, name, parent, {**(tags or {}), **typed}, started) as run:
        run._log_batch(params or {}, metrics or {}, {}, points)
        if files:
            with run.artifacts() as folder:
                for file_name, content in files.items():
                    (folder / file_name).write_bytes(content)
        run.end(status)
    return run.id


def is_under_mlflow_run() -> bool:
    """Whether `mlflow run` has made a run that nothing has adopted yet."""
    return "MLFLOW_RUN_ID" in os.environ


def describe_error(error: BaseException) -> str:
    text = str(error) if isinstance(error, CmsmError) else f"{type(error).__name__}: {error}"
    return hide_passwords(text)[:LONGEST_ERROR]


def to_json(content: Any) -> str:
    """JSON, from numpy's types too, and without passwords."""
    return json.dumps(_plain(content))


def _plain(content: Any) -> Any:
    if isinstance(content, Mapping):
        return {name: _plain(value) for name, value in content.items()}
    if isinstance(content, list | tuple):
        return [_plain(value) for value in content]
    if isinstance(content, str | os.PathLike):
        return hide_passwords(os.fspath(content))
    return content.tolist() if hasattr(content, "tolist") else content


def _create(
    store: Store, kind: str, name: str, parent: str | None, tags: Mapping[str, Any], started: float | None = None
) -> Run:
    origin = {"mlflow.user": psutil.Process().username(), "mlflow.source.name": "cmsm", "mlflow.source.type": "LOCAL"}
    stored = stored_tags({**origin, **_identity(kind, name, parent), **tags})
    start_time = None if started is None else int(started * 1000)
    return Run(store, store.client.create_run(store.experiment_id, start_time, stored).info)


def _identity(kind: str, name: str, parent: str | None) -> dict[str, Any]:
    own = {"kind": kind, "schema": SCHEMA, "version": __version__, **process_tags()}
    return {**own, "mlflow.runName": name[:250], PARENT_TAG: parent}
