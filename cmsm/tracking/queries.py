"""Reading runs back: as rows of typed values, however many there are, and their files."""

import json
import posixpath
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd
from mlflow import MlflowException
from mlflow.entities import Run
from mlflow.store.artifact.artifact_repo import ArtifactRepository
from mlflow.store.artifact.local_artifact_repo import LocalArtifactRepository

from cmsm.errors import CmsmError
from cmsm.passwords import hide_passwords
from cmsm.tracking.runs import PARENT_TAG, SCHEMA, describe_error
from cmsm.tracking.store import TAG_PREFIX, Store
from cmsm.tracking.tags import own_tags, typed_params

COLUMNS = ["run_id", "name", "status", "start_time", "artifact_uri", "experiment_id", "parent_id"]

Row = dict[str, Any]  # a run, as `find_rows` gives it


class MissingArtifact(CmsmError):
    """The file or model is not there or is damaged, as opposed to out of reach for now."""


def find_rows(
    store: Store, kind: str | None = None, tags: Mapping[str, str] | None = None, status: str | None = None
) -> list[Row]:
    """A row for each run, newest first, with its metrics, typed parameters and tags."""
    wanted = {**({"kind": kind} if kind else {}), **(tags or {})}
    return [as_row(run) for run in store.search(wanted, status) if f"{TAG_PREFIX}kind" in run.data.tags]


def read_row(store: Store, run_id: str) -> Row:
    return as_row(store.client.get_run(run_id))


def as_row(run: Run) -> Row:
    info = run.info
    tags = own_tags(run.data)
    if int(tags.get("schema", SCHEMA)) > SCHEMA:
        raise CmsmError(f"Run {info.run_id} was written by a newer cmsm ({tags['version']}). Upgrade to read it.")
    tags.pop("params", None)
    # Apart from the rest, since a note can have the name of a setting.
    notes = {name: tags[name] for name in tags.get("notes", "").split(",") if name}
    own = (info.run_id, info.run_name, info.status, info.start_time, info.artifact_uri, info.experiment_id)
    described = dict(zip(COLUMNS, (*own, run.data.tags.get(PARENT_TAG)), strict=True))
    return {**run.data.metrics, **tags, **typed_params(run.data), **described, "notes": notes}


@contextmanager
def fetched(store: Store, run_id: str, name: str, artifact_uri: str | None = None) -> Iterator[Path]:
    """A run's file, to read within the block. Giving the run's `artifact_uri` saves a query."""
    files = store.artifacts_at(artifact_uri or store.client.get_run(run_id).info.artifact_uri)
    with tempfile.TemporaryDirectory() as folder:
        try:
            path = files.download_artifacts(name, None if isinstance(files, LocalArtifactRepository) else folder)
        except (OSError, MlflowException) as error:
            where = hide_passwords(f"Cannot read {name} from {files.artifact_uri}")
            if _is_absent(files, name):
                raise MissingArtifact(f"{where}: it is not there. Was it moved or deleted?") from error
            reason = " ".join(describe_error(error).split())[:300]
            raise CmsmError(f"{where} ({reason}). Try again when it is back.") from error
        yield Path(path)


def _is_absent(files: ArtifactRepository, name: str) -> bool:
    """Only a listing that works, and lacks the file, shows that."""
    try:
        return name not in [entry.path for entry in files.list_artifacts(posixpath.dirname(name) or None)]
    except OSError, MlflowException:
        return False


def read_json(store: Store, run_id: str, name: str, artifact_uri: str | None = None) -> Any:
    with fetched(store, run_id, name, artifact_uri) as path:
        return json.loads(path.read_bytes())


def read_artifact_table(store: Store, run_id: str, name: str, artifact_uri: str | None = None) -> pd.DataFrame:
    with fetched(store, run_id, name, artifact_uri) as path:
        return pd.read_parquet(path)
