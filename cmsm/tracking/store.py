"""Opening the tracking store: creating it safely, failing fast if it is out of reach, and closing abandoned runs."""

import logging
import os
import socket
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import mlflow
import psutil
from filelock import FileLock
from mlflow import MlflowClient
from mlflow.entities import Run
from mlflow.store.artifact.artifact_repo import ArtifactRepository
from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository
lazy from mlflow.utils.credentials import get_default_host_creds
lazy from mlflow.utils.rest_utils import http_request
lazy from sqlalchemy import NullPool, create_engine, make_url
lazy from sqlalchemy.exc import SQLAlchemyError

from cmsm.errors import CmsmError, suggestion
from cmsm.files import cache_folder
from cmsm.passwords import hide_passwords
from cmsm.tracking.sqlite_file import prepare_file

TAG_PREFIX = "cmsm."
# The UI's column of m. A parameter cannot change, and a resumed search may get a winner of another size.
SIZE_TAG = "m"
DEFAULT_EXPERIMENT = "0"
PAGE_SIZE = 1000
CONNECT_SECONDS = 10
CLOCK_SLACK_SECONDS = 60  # a process's start time moves when the system clock is set


@dataclass(frozen=True, repr=False)
class Store:
    """An open store, and the experiment that the environment names, if it does."""

    client: MlflowClient
    uri: str
    experiment_name: str | None = None
    given_experiment_id: str | None = None
    searched_experiment: str | None = None  # the only one that `search` looks in

    @property
    def names_experiment(self) -> bool:
        return bool(self.experiment_name or self.given_experiment_id)

    @cached_property
    def experiment_id(self) -> str:
        """Where new runs go. A named experiment is made when it is first needed."""
        if not self.experiment_name:
            return self.given_experiment_id or DEFAULT_EXPERIMENT
        if self.client.get_experiment_by_name(self.experiment_name) is None:
            try:
                return self.client.create_experiment(self.experiment_name)
            except mlflow.MlflowException:
                if self.client.get_experiment_by_name(self.experiment_name) is None:  # else another process was quicker
                    raise
        return self.experiment_in_use()

    def experiment_in_use(self) -> str:
        """The id of the experiment to read: the named one, else that of the newest run."""
        if not self.names_experiment:
            work = f"tags.`{tag_name('kind')}` != 'report'"
            newest = self.client.search_runs(self._experiment_ids(), work, max_results=1)
            return newest[0].info.experiment_id if newest else DEFAULT_EXPERIMENT
        if not self.experiment_name:
            return self.client.get_experiment(self.experiment_id).experiment_id
        if found := self.client.get_experiment_by_name(self.experiment_name):
            return found.experiment_id
        others = suggestion(self.experiment_name, (each.name for each in all_pages(self.client.search_experiments)))
        raise CmsmError(f"MLFLOW_EXPERIMENT_NAME is {self.experiment_name!r}, which the store lacks. {others}")

    def narrowed(self) -> Store:
        """The store as if it held only the named experiment, if one is named."""
        return replace(self, searched_experiment=self.experiment_in_use()) if self.names_experiment else self

    def _experiment_ids(self) -> list[str]:
        if self.searched_experiment:
            return [self.searched_experiment]
        return [experiment.experiment_id for experiment in all_pages(self.client.search_experiments)]

    @property
    def shown_uri(self) -> str:
        return hide_passwords(self.uri)

    @property
    def shown_scope(self) -> str:
        """Where `search` looks."""
        if not self.searched_experiment:
            return self.shown_uri
        return f"the experiment {self.client.get_experiment(self.searched_experiment).name!r}"

    @property
    def file(self) -> Path | None:
        """The database, if it is a file."""
        return Path(make_url(self.uri).database or "") if self.uri.startswith("sqlite") else None

    @property
    def ui_command(self) -> str:
        """How to see the runs: a command, or a server's address."""
        return self.shown_uri if is_server(self.uri) else "cmsm ui"

    def artifacts_at(self, artifact_uri: str) -> ArtifactRepository:
        """A run's files. The client's own methods would first read the whole run again."""
        return get_artifact_repository(artifact_uri, self.uri)

    def search(self, tags: Mapping[str, str], status: str | None = None) -> Iterator[Run]:
        """Every run with these tags, newest first. `mlflow run` may have put one in any experiment."""
        clauses = [f"tags.`{tag_name(name)}` = '{value}'" for name, value in tags.items() if _is_plain(value)]
        clauses += [f"attributes.status = '{status}'"] if status else []
        for run in all_pages(self.client.search_runs, self._experiment_ids(), " and ".join(clauses)):
            if all(run.data.tags.get(tag_name(name)) == value for name, value in tags.items()):
                yield run


def tag_name(name: str) -> str:
    return name if "." in name or name == SIZE_TAG else TAG_PREFIX + name


def _is_plain(value: str) -> bool:
    """MLflow's filter language cannot quote every text, so the others are compared after the search."""
    return bool(value) and value.isprintable() and not set(value) & set("'\"`\\")


def all_pages(search: Callable[..., Any], *arguments: Any) -> Iterator[Any]:
    token = None
    while True:
        page = search(*arguments, max_results=PAGE_SIZE, page_token=token)
        yield from page
        if not (token := page.token):
            return


def is_server(uri: str) -> bool:
    return uri.startswith(("http://", "https://"))


def tracking_uri() -> str:
    """`MLFLOW_TRACKING_URI`, else mlflow.db in the current folder."""
    uri = mlflow.get_tracking_uri() if mlflow.is_tracking_uri_set() else "sqlite:///mlflow.db"
    if uri.startswith("file:") or ("://" not in uri and uri != "databricks"):
        shown = hide_passwords(f"://{uri}").removeprefix("://")  # with no scheme, it can still hold a password
        raise CmsmError(
            f"MLFLOW_TRACKING_URI is {shown!r}. Give a database, such as sqlite:///mlflow.db, "
            "or a server, such as http://HOST:5000."
        )
    return uri


def open_store(create: bool = True) -> Store:
    """The store, with the runs of this machine's dead processes marked KILLED."""
    _tidy_mlflow_logs()
    uri = tracking_uri()
    if uri.startswith("sqlite"):
        uri = _prepared_file(uri, create)
    elif is_server(uri):
        _check_server(uri)
    elif uri.startswith(("postgresql", "mysql", "mssql")):
        check_database(uri)
        with FileLock(cache_folder() / "database.lock"):  # processes that create the tables together would crash
            MlflowClient(uri)
    client = MlflowClient(uri)
    store = Store(client, uri, os.environ.get("MLFLOW_EXPERIMENT_NAME"), os.environ.get("MLFLOW_EXPERIMENT_ID"))
    for run in list(store.search({"host": socket.gethostname()}, "RUNNING")):
        if not is_alive(run.data.tags[tag_name("process")]):
            client.set_terminated(run.info.run_id, "KILLED")
    return store


def process_tags() -> dict[str, str]:
    return {"host": socket.gethostname(), "process": f"{os.getpid()}:{psutil.Process().create_time():.0f}"}


def is_alive(process_tag: str) -> bool:
    """Whether the process still runs. Its start time tells it from a later one with the same number."""
    number, started = map(int, process_tag.split(":"))
    try:
        process = psutil.Process(number)
        return process.status() != psutil.STATUS_ZOMBIE and abs(process.create_time() - started) < CLOCK_SLACK_SECONDS
    except psutil.Error as error:
        return isinstance(error, psutil.AccessDenied)


def _prepared_file(uri: str, create: bool) -> str:
    """The URI with an absolute path."""
    url = make_url(uri)
    if not url.database or url.host:
        raise CmsmError(f"{hide_passwords(uri)} names no file. Write three slashes, as in sqlite:///mlflow.db.")
    path = Path(url.database).absolute()
    prepare_file(path, create)
    return url.set(database=str(path)).render_as_string()


def check_database(uri: str) -> None:
    """Refuse a database that is out of reach. MLflow alone would retry for minutes."""
    patience = {"connect_timeout": CONNECT_SECONDS} if uri.startswith("postgresql") else {}
    try:
        create_engine(uri, poolclass=NullPool, connect_args=patience).connect().close()
    except ModuleNotFoundError as error:
        raise CmsmError(f"{hide_passwords(uri)} needs {error.name}. The 'cluster' extra brings psycopg.") from None
    except (SQLAlchemyError, ValueError) as error:
        reason = str(getattr(error, "orig", error)).strip().splitlines()[0]
        if uri.count("@") > 1 or isinstance(error, ValueError):  # the reason would quote part of the password
            reason = "write any @ in the password as %40, and any / as %2F"
        raise CmsmError(hide_passwords(f"Cannot reach the database {uri} ({reason}).")) from None


def _check_server(uri: str) -> None:
    """MLflow alone would retry for minutes."""
    os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "4")  # later calls ride out about half a minute
    try:
        http_request(get_default_host_creds(uri), "/health", "GET", max_retries=0, timeout=CONNECT_SECONDS)
    except mlflow.MlflowException:
        raise CmsmError(
            f"Cannot reach the tracking server {hide_passwords(uri)}. Is it running? Check MLFLOW_TRACKING_URI."
        ) from None


def _tidy_mlflow_logs() -> None:
    """Drop notes on the store's inner life, and errors that are also raised. Hide passwords in the rest."""
    logging.getLogger("mlflow.store.db.utils").addFilter(_is_warning)
    for handler in logging.getLogger("mlflow").handlers:
        handler.addFilter(_without_passwords)


def _is_warning(record: logging.LogRecord) -> bool:
    return record.levelno == logging.WARNING


def _without_passwords(record: logging.LogRecord) -> bool:
    record.msg, record.args = hide_passwords(record.getMessage()), None
    return True
