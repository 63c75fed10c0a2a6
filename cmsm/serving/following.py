"""The model that a server answers with, and following an alias as it moves."""

import os
import time
from pathlib import Path
from typing import NamedTuple

from cmsm.console import say
from cmsm.loading import is_uri, load
from cmsm.model.model import Model
from cmsm.passwords import hide_passwords
lazy from cmsm.tracking.model_uris import locate
lazy from cmsm.tracking.store import Store, open_store  # MLflow is imported for URIs alone

POLL_SECONDS = 2


class Loaded(NamedTuple):
    model: Model
    name: str  # what replies call it: a registered version, a logged model or a file's name
    location: object = None  # in the store. Naming its type here would import MLflow


class Follower:
    """`current` is replaced in one step, so a request sees one model and that model's name."""

    def __init__(self, source: str) -> None:
        self.source = source
        if is_uri(source):
            # MLflow's own retries would leave the server blind for minutes after the store is back.
            os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "1")
            os.environ.setdefault("MLFLOW_HTTP_REQUEST_TIMEOUT", "10")
            self.current = self._fetch(open_store(create=False), None)
        else:
            self.current = Loaded(load(source), Path(source).name)
        self.current.model.warm_up()

    @property
    def can_move(self) -> bool:
        return self.source.startswith("models:/") and self.source != self.current.name

    def follow(self) -> None:
        """Poll for ever. Whatever goes wrong, the model in hand goes on answering."""
        store, complaint = None, ""
        while True:
            try:
                store = store or open_store(create=False)
                latest = self._fetch(store, self.current)
                if latest is not self.current:
                    latest.model.warm_up()
                    self.current = latest
                    say(f"Now serving {latest.name}.")
                complaint = ""
            except Exception as error:
                if complaint != (complaint := hide_passwords(str(error)).partition("\n")[0]):
                    say(f"Still serving {self.current.name}. {complaint}")
            time.sleep(POLL_SECONDS)

    def _fetch(self, store: Store, held: Loaded | None) -> Loaded:
        location = locate(self.source, store)
        return held if held and held.location == location else Loaded(location.read(store), location.uri, location)
