"""Reading runs back: as data frames of typed values, however many there are, and their files."""

import json
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd
from mlflow import MlflowException
from mlflow.entities import Run
from mlflow.store.artifact.local_artifact_repo import LocalArtifactRepository

from cmsm.errors import CmsmError
from cmsm.tracking.runs import PARENT_TAG, SCHEMA
from cmsm.tracking.store import TAG_PREFIX, Store

COLUMNS = ["run_id", "name", "status", "start_time", "parent_id", "artifact_uri"]

Row = dict[str, Any]  # a run, as `find_rows` gives it


def find_runs(
    store: Store, kind: str | None = None, tags: Mapping[str, str] | None = None, status: str | None = None
) -> pd.DataFrame:
    """A row for each run, newest first, with a column for each of its metrics, typed parameters and tags."""
    rows = find_rows(store, kind, tags, status)
    return pd.DataFrame(rows) if rows else pd.DataFrame(columns=COLUMNS)


def find_rows(
    store: Store, kind: str | None = None, tags: Mapping[str, str] | None = None, status: str | None = None
) -> list[Row]:
    """The rows of `find_runs`, where a whole number stays one and an absent value is absent."""
    wanted = {**({"kind": kind} if kind else {}), **(tags or {})}
    return [as_row(run) for run in store.search(wanted, status) if f"{TAG_PREFIX}kind" in run.data.tags]


def as_row(run: Run) -> Row:
    info = run.info
    tags = {name[len(TAG_PREFIX) :]: value for name, value in run.data.tags.items() if name.startswith(TAG_PREFIX)}
    if int(tags.get("schema", SCHEMA)) > SCHEMA:
        raise CmsmError(f"Run {info.run_id} was written by a newer cmsm ({tags['version']}). Upgrade to read it.")
    params = json.loads(tags.pop("params", "{}"))
    own = (info.run_id, info.run_name, info.status, info.start_time, run.data.tags.get(PARENT_TAG), info.artifact_uri)
    return {**run.data.metrics, **tags, **params, **dict(zip(COLUMNS, own, strict=True))}


@contextmanager
def fetched(store: Store, run_id: str, name: str, artifact_uri: str | None = None) -> Iterator[Path]:
    """A run's file, to read within the block. Giving the run's `artifact_uri` saves a query."""
    files = store.artifacts_at(artifact_uri or store.client.get_run(run_id).info.artifact_uri)
    with tempfile.TemporaryDirectory() as folder:
        try:
            path = files.download_artifacts(name, None if isinstance(files, LocalArtifactRepository) else folder)
        except (OSError, MlflowException) as error:
            raise CmsmError(
                f"Cannot read {name} from {files.artifact_uri}. Was that folder moved or deleted?"
            ) from error
        yield Path(path)


def read_json(store: Store, run_id: str, name: str, artifact_uri: str | None = None) -> Any:
    with fetched(store, run_id, name, artifact_uri) as path:
        return json.loads(path.read_bytes())


def read_artifact_table(store: Store, run_id: str, name: str, artifact_uri: str | None = None) -> pd.DataFrame:
    with fetched(store, run_id, name, artifact_uri) as path:
        return pd.read_parquet(path)
