"""The model registry: who holds the `champion` alias, registering a version, and moving the alias."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from mlflow.exceptions import MlflowException

from cmsm.errors import CmsmError
from cmsm.experiments.metrics import CRITERIA
from cmsm.serving.candidates import JUDGED_ON, Candidate
from cmsm.serving.pages import how_to_call, scores_of, version_page
from cmsm.tracking.logged_model import log_model
from cmsm.tracking.queries import Row
from cmsm.tracking.store import TAG_PREFIX, Store, tag_name, tracking_uri

ALIAS = "champion"
PREVIOUS_ALIAS = "previous"
_VERSIONS_TAG = "mlflow.modelVersions"  # without it, the UI says "Not registered"


@dataclass(frozen=True)
class Version:
    name: str
    number: int
    run_id: str | None
    origin: str | None  # the id of the run's logged model that it was made from
    tags: dict[str, str]  # ours, without their prefix

    @property
    def uri(self) -> str:
        return f"models:/{self.name}/{self.number}"

    @property
    def figures(self) -> Row:
        """How it was judged, in the form of a run."""
        return self.tags | {each.key: float(self.tags[each.key]) for each in CRITERIA if each.key in self.tags}


def check_registry(name: str) -> None:
    """MLflow would register some of these names, but no models:/ URI could reach them."""
    if not (0 < len(name) <= 200 and name.isprintable() and name == name.strip()) or set(name) & set("/:@?#%'\"\\`"):
        raise CmsmError(f"A model's name must be one short line, without any of / : @ ? # % ' \" \\ `. Got {name!r}.")
    if any(uri.startswith(("databricks", "uc:")) for uri in (tracking_uri(), os.getenv("MLFLOW_REGISTRY_URI", ""))):
        raise CmsmError(
            "`cmsm promote` needs MLflow's own registry, in a database or on a tracking server. It does not work with "
            "Databricks or Unity Catalog."
        )


def versions(store: Store, name: str) -> list[Version]:
    found = []
    for each in store.client.search_model_versions(f"name = '{name}'"):
        tags = {key.removeprefix(TAG_PREFIX): value for key, value in each.tags.items() if key.startswith(TAG_PREFIX)}
        origin = tags.get("origin") or str(each.source).partition("models:/")[2] or None
        found.append(Version(name, int(each.version), each.run_id, origin, tags))
    return found


def find_champion(store: Store, name: str) -> Version | None:
    registered = versions(store, name)
    number = store.client.get_registered_model(name).aliases.get(ALIAS) if registered else None
    return next((version for version in registered if str(version.number) == str(number)), None)


def register(store: Store, name: str, candidate: Candidate, reason: str) -> Version:
    """A new version, with a logged model of its own, which outlasts the run's."""
    client, row = store.client, candidate.row
    title = re.sub(r"""[/:.%"']""", "_", f"{name} {row['name']}")[:250]
    # A search's run lacks the settings that it searched, and its model has them.
    settings = client.get_logged_model(candidate.origin).params if row.get("kind") == "tune" else {}
    model_id = log_model(client, candidate.run_id, candidate.model, settings, title)
    try:
        client.create_registered_model(name, description=how_to_call(f"models:/{name}@{ALIAS}"))
    except MlflowException as error:
        if error.error_code != "RESOURCE_ALREADY_EXISTS":
            raise
    tags = {key: str(row[key]) for key in (*JUDGED_ON, "data_name") if key in row}
    tags |= {key: str(value) for key, value in scores_of(row).items()}
    tags |= {"chosen_run": row["run_id"], "origin": candidate.origin}
    stored = {tag_name(key): value for key, value in tags.items()}
    with _as_default_store(store):
        created = client.create_model_version(name, f"models:/{model_id}", candidate.run_id, stored, model_id=model_id)
    version = Version(name, int(created.version), candidate.run_id, candidate.origin, tags)
    client.update_model_version(name, created.version, version_page(version.uri, row, candidate.model, reason))
    client.set_logged_model_tags(model_id, {_VERSIONS_TAG: json.dumps([{"name": name, "version": version.number}])})
    return version


def crown(store: Store, version: Version, replacing: Version | None) -> None:
    """The champion's alias moves last, so a failure leaves it where it was."""
    if find_champion(store, version.name) != replacing:
        raise CmsmError(f"The champion of {version.name} changed meanwhile. Run `cmsm promote` again.")
    if replacing:
        store.client.set_registered_model_alias(version.name, PREVIOUS_ALIAS, str(replacing.number))
    store.client.set_registered_model_alias(version.name, ALIAS, str(version.number))


@contextmanager
def _as_default_store(store: Store) -> Iterator[None]:
    """MLflow's registry looks a logged model up in the default store, which an old mlruns folder would become."""
    before = os.environ.get("MLFLOW_TRACKING_URI")
    os.environ["MLFLOW_TRACKING_URI"] = store.uri
    try:
        yield
    finally:
        if before is None:
            del os.environ["MLFLOW_TRACKING_URI"]
        else:
            os.environ["MLFLOW_TRACKING_URI"] = before
