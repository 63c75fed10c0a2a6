"""The model registry: who holds the `champion` alias, and moving it."""

from collections.abc import Mapping
from dataclasses import dataclass

from mlflow.exceptions import MlflowException

from cmsm.errors import CmsmError
from cmsm.tracking.store import TAG_PREFIX, Store, tag_name

ALIAS = "champion"
PREVIOUS_ALIAS = "previous"


@dataclass(frozen=True)
class Version:
    name: str
    number: int
    run_id: str | None
    model_id: str | None
    tags: dict[str, str]  # ours, without their prefix

    @property
    def uri(self) -> str:
        return f"models:/{self.name}/{self.number}"


def check_name(name: str) -> None:
    """MLflow would register some of these names, but no models:/ URI could reach them."""
    if not (0 < len(name) <= 200 and name.isprintable() and name == name.strip()) or set(name) & set("/:@?#%'\"\\"):
        raise CmsmError(f"A model's name must be one short line, without any of / : @ ? # % ' \" \\. Got {name!r}.")


def versions(store: Store, name: str) -> list[Version]:
    found = store.client.search_model_versions(f"name = '{name}'")
    return [
        Version(
            name,
            int(each.version),
            each.run_id,
            str(each.source).partition("models:/")[2] or None,
            {key.removeprefix(TAG_PREFIX): value for key, value in each.tags.items() if key.startswith(TAG_PREFIX)},
        )
        for each in found
    ]


def find_champion(store: Store, name: str) -> Version | None:
    registered = versions(store, name)
    number = store.client.get_registered_model(name).aliases.get(ALIAS) if registered else None
    return next((version for version in registered if str(version.number) == str(number)), None)


def register(store: Store, name: str, run_id: str, model_id: str, tags: Mapping[str, str], reason: str) -> Version:
    """The version that holds this model. One that is already registered is not registered again."""
    for version in versions(store, name):
        if version.model_id == model_id:
            return version
    try:
        store.client.create_registered_model(name)
    except MlflowException as error:
        if error.error_code != "RESOURCE_ALREADY_EXISTS":
            raise
    stored = {tag_name(key): value for key, value in tags.items()}
    created = store.client.create_model_version(
        name, f"models:/{model_id}", run_id, stored, description=reason, model_id=model_id
    )
    return Version(name, int(created.version), run_id, model_id, dict(tags))


def crown(store: Store, version: Version, replacing: Version | None) -> None:
    if replacing:
        store.client.set_registered_model_alias(version.name, PREVIOUS_ALIAS, str(replacing.number))
    store.client.set_registered_model_alias(version.name, ALIAS, str(version.number))
