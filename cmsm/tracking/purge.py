"""Freeing the space of deleted runs. `mlflow gc` erases them; this adds their parts, and guards the registry."""

import os
import subprocess
import sys
from contextlib import ExitStack
from dataclasses import dataclass

from mlflow.entities import LifecycleStage, Run, ViewType

from cmsm.errors import CmsmError
from cmsm.tracking.runs import PARENT_TAG
from cmsm.tracking.sqlite_file import compact
from cmsm.tracking.store import Store, all_pages, is_server, tag_name


@dataclass(frozen=True)
class Garbage:
    runs: list[Run]  # deleted ones, and their folds and trials
    model_ids: list[str]  # the logged models of those
    kept: list[Run]  # deleted, but a registered version came from them


def find_garbage(store: Store) -> Garbage:
    client = store.client
    experiments = [each.experiment_id for each in all_pages(client.search_experiments, ViewType.ALL)]
    runs = list(all_pages(client.search_runs, experiments, "", ViewType.ALL))
    # A version can name its run or its model in any of these.
    registered = " ".join(
        f"{each.run_id} {each.source} {client.get_model_version_download_uri(each.name, each.version)}"
        for each in all_pages(client.search_model_versions)
    )
    deleted = [run for run in runs if run.info.lifecycle_stage == LifecycleStage.DELETED]
    gone = {run.info.run_id for run in deleted if run.info.run_id not in registered}
    staying = {run.info.run_id: run for run in runs if run.info.run_id not in gone}
    # A cross-validation can show the folds of an earlier one as its own.
    parents = {*staying, *(run.data.tags.get(tag_name("folds_under")) for run in staying.values()), None}
    parts = {
        run.info.run_id
        for run in runs
        if run.data.tags.get(tag_name("kind")) in ("fold", "trial")
        and run.data.tags.get(PARENT_TAG) not in parents
        and run.info.run_id not in registered
    }
    garbage = [run for run in runs if run.info.run_id in gone or run.info.run_id in parts]
    ours = {run.info.run_id for run in garbage if tag_name("kind") in run.data.tags}
    models = [
        model.model_id
        for model in all_pages(client.search_logged_models, experiments)
        if model.source_run_id in ours and model.model_id not in registered
    ]
    return Garbage(garbage, models, [run for run in deleted if run.info.run_id not in gone])


def purge(store: Store, garbage: Garbage, database: str | None = None) -> None:
    """Erase it for good. `database` is that of the server, if the store is one."""
    if is_server(store.uri) != bool(database):
        raise CmsmError(
            "--database is only for a store that is a server."
            if database
            else f"{store.shown_uri} is a server, which cannot erase runs. Give its --backend-store-uri as --database."
        )
    client = store.client
    # `mlflow gc` erases whatever is marked as deleted, so what must stay is restored for as long as it runs.
    with ExitStack() as afterwards:
        revived = {
            experiment_id
            for experiment_id in {run.info.experiment_id for run in garbage.kept}
            if client.get_experiment(experiment_id).lifecycle_stage == LifecycleStage.DELETED
        }
        for experiment_id in revived:
            client.restore_experiment(experiment_id)
            afterwards.callback(client.delete_experiment, experiment_id)
        for run in garbage.kept:
            client.restore_run(run.info.run_id)
            afterwards.callback(client.delete_run, run.info.run_id)
        for run in garbage.runs:
            if run.info.lifecycle_stage == LifecycleStage.ACTIVE or run.info.experiment_id in revived:
                client.delete_run(run.info.run_id)
        for model_id in (find_garbage(store) if revived else garbage).model_ids:  # a deleted experiment hides its own
            client.delete_logged_model(model_id)
        command = [sys.executable, "-m", "mlflow", "gc", *(["--backend-store-uri", database] if database else [])]
        environment = {**os.environ, "MLFLOW_TRACKING_URI": store.uri}
        done = subprocess.run(command, env=environment, capture_output=True, text=True, errors="replace")
    if done.returncode:
        reason = done.stderr.strip().rpartition("\n")[2]
        raise CmsmError(f"`mlflow gc` stopped: {reason}")
    if store.file:
        compact(store.file)
