"""From `runs:/` and `models:/` URIs to models."""

from mlflow.exceptions import MlflowException
from mlflow.store.artifact.utils.models import get_model_name_and_version

from cmsm.errors import CmsmError, suggestion
from cmsm.model.file import read_model
from cmsm.model.model import Model
from cmsm.passwords import hide_passwords
from cmsm.tracking.logged_model import MODEL_NAME
from cmsm.tracking.queries import fetched
from cmsm.tracking.served import MODEL_FILE
from cmsm.tracking.store import Store, open_store


def fetch_model(uri: str, store: Store | None = None) -> Model:
    """Fetch the model file alone, and read it."""
    store = store or open_store(create=False)
    try:
        folder, name = _file_of_run(store, uri) if uri.startswith("runs:") else _file_of_model(store, uri)
    except MlflowException as error:
        reason = hide_passwords(error.message).rstrip(". ")
        raise CmsmError(f"Cannot find {uri} in {store.shown_uri}: {reason}.{_nearest_alias(store, uri)}") from None
    with fetched(store, uri, name, folder) as path:
        return read_model(path)


def logged_model_id(store: Store, run_id: str) -> str | None:
    """The run's newest model. A search that was resumed can have several."""
    outputs = store.client.get_run(run_id).outputs
    models = [store.client.get_logged_model(output.model_id) for output in outputs.model_outputs] if outputs else []
    ours = [model for model in models if model.name == MODEL_NAME]
    return max(ours, key=lambda model: model.creation_timestamp).model_id if ours else None


def _file_of_run(store: Store, uri: str) -> tuple[str, str]:
    run_id, _, path = uri.removeprefix("runs:").strip("/").partition("/")
    if path in ("", MODEL_NAME):
        if model_id := logged_model_id(store, run_id):
            return _file_of_model(store, f"models:/{model_id}")
        path = MODEL_FILE  # where a fold keeps its matrices, if asked to
        if path not in [entry.path for entry in store.client.list_artifacts(run_id)]:
            raise CmsmError(
                f"Run {run_id} has no model. Finished runs of `cmsm train` and `cmsm tune` have one, unless the "
                "method is a rival; folds have one with --keep-models."
            )
    return store.client.get_run(run_id).info.artifact_uri, path


def _file_of_model(store: Store, uri: str) -> tuple[str, str]:
    named = get_model_name_and_version(store.client, uri)
    if len(named) == 1:
        return store.client.get_logged_model(named[0]).artifact_location, MODEL_FILE
    return store.client.get_model_version_download_uri(*named), MODEL_FILE


def _nearest_alias(store: Store, uri: str) -> str:
    if not uri.startswith("models:"):
        return ""
    registered = store.client.search_registered_models()
    aliases = [f"models:/{model.name}@{alias}" for model in registered for alias in model.aliases]
    return f" {suggestion(uri, aliases)}" if aliases else " `cmsm promote --name NAME` registers a model."
