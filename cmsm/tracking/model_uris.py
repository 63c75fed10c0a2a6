"""From `runs:/` and `models:/` URIs to models."""

from typing import NamedTuple

from mlflow.exceptions import MlflowException
from mlflow.store.artifact.utils.models import get_model_name_and_version

from cmsm.errors import CmsmError, suggestion
from cmsm.model.file import read_model
from cmsm.model.model import Model
from cmsm.passwords import hide_passwords
from cmsm.tracking.logged_model import MODEL_NAME
from cmsm.tracking.queries import MissingArtifact, fetched
from cmsm.tracking.served import MODEL_FILE
from cmsm.tracking.store import Store, open_store


class Location(NamedTuple):
    """Where a model's file is, and a URI that means this model for good, wherever an alias moves."""

    uri: str
    folder: str
    file: str = MODEL_FILE

    def read(self, store: Store) -> Model:
        with fetched(store, self.uri, self.file, self.folder) as path:
            try:
                return read_model(path)
            except CmsmError as error:
                raise MissingArtifact(str(error)) from error


def fetch_model(uri: str, store: Store | None = None) -> Model:
    """Fetch the model file alone, and read it."""
    store = store or open_store(create=False)
    return locate(uri, store).read(store)


def locate(uri: str, store: Store) -> Location:
    try:
        return _locate_in_run(store, uri) if uri.startswith("runs:") else _locate_model(store, uri)
    except MlflowException as error:
        reason = hide_passwords(error.message).rstrip(". ")
        advice = _nearest_alias(store, uri) if error.get_http_status_code() < 500 else ""
        kind = MissingArtifact if _is_absent(error) else CmsmError
        raise kind(f"Cannot find {uri} in {store.shown_uri}: {reason}.{advice}") from None


def logged_model_id(store: Store, run_id: str, name: str = MODEL_NAME) -> str | None:
    """The run's newest model of this name, unless that was deleted. A search that was resumed can have several."""
    outputs = store.client.get_run(run_id).outputs
    models = []
    for output in outputs.model_outputs if outputs else ():
        try:
            models.append(store.client.get_logged_model(output.model_id))
        except MlflowException as error:
            if not _is_absent(error):
                raise
    named = [model for model in models if model.name == name]
    return max(named, key=lambda model: model.creation_timestamp).model_id if named else None


def _is_absent(error: MlflowException) -> bool:
    return error.error_code == "RESOURCE_DOES_NOT_EXIST"


def _locate_in_run(store: Store, uri: str) -> Location:
    run_id, _, path = uri.removeprefix("runs:").strip("/").partition("/")
    if model_id := logged_model_id(store, run_id, path or MODEL_NAME):
        return _locate_model(store, f"models:/{model_id}")
    if path in ("", MODEL_NAME):
        path = MODEL_FILE  # where a fold keeps its matrices, if asked to
        if path not in [entry.path for entry in store.client.list_artifacts(run_id)]:
            raise MissingArtifact(
                f"Run {run_id} has no model. Finished runs of `cmsm train` and `cmsm tune` have one, unless it was "
                "deleted or the method is a rival; folds have one with --keep-models."
            )
    return Location(f"runs:/{run_id}/{path}", store.client.get_run(run_id).info.artifact_uri, path)


def _locate_model(store: Store, uri: str) -> Location:
    named = get_model_name_and_version(store.client, uri)
    lasting = f"models:/{'/'.join(map(str, named))}"
    if len(named) == 1:
        return Location(lasting, store.client.get_logged_model(named[0]).artifact_location)
    return Location(lasting, store.client.get_model_version_download_uri(*named))


def _nearest_alias(store: Store, uri: str) -> str:
    if not uri.startswith("models:"):
        return ""
    registered = store.client.search_registered_models()
    aliases = [f"models:/{model.name}@{alias}" for model in registered for alias in model.aliases]
    return f" {suggestion(uri, aliases)}" if aliases else " `cmsm promote --name NAME` registers a model."
