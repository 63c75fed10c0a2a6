"""The runs that could be promoted, their order where they were judged on the same rows, and their models."""

from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from cmsm.console import say
from cmsm.data.sources import load_dataset
from cmsm.errors import CmsmError, suggestion
from cmsm.experiments.describing import asked_of
from cmsm.experiments.metrics import MAE, criterion_of_runs
from cmsm.experiments.results import cv_runs, stored_settings, sweep_named
from cmsm.experiments.train import train
from cmsm.model.model import Model
from cmsm.rivals.table import rival_named
from cmsm.tracking.logged_model import EXAMPLE
from cmsm.tracking.model_uris import fetch_model, locate
from cmsm.tracking.queries import MissingArtifact, Row, find_rows
from cmsm.tracking.store import Store

JUDGED_ON = ("data_digest", "validation_digest")


class Candidate(NamedTuple):
    row: Row
    run_id: str  # of the run that holds the model: for a cross-validation, its refit
    origin: str  # tells the model from any other, such as a later one of the same study
    model: Model


def title_of(row: Row) -> str:
    return f"run {row['run_id']} ({row['name']})"


def judged_on(row: Row) -> tuple[str | None, ...]:
    return tuple(map(row.get, JUDGED_ON))


def finished_runs(store: Store) -> list[Row]:
    """Runs that have a model. If there is none, cross-validations, whose settings can be refitted."""
    store = store.narrowed()
    with_model = [row for kind in ("train", "tune") for row in find_rows(store, kind, status="FINISHED")]
    rows = _eligible(row for row in with_model if "refit_of" not in row)
    if rows := rows or _eligible(find_rows(store, "cv", status="FINISHED")):
        return rows
    raise CmsmError(
        f"No finished run in {store.shown_scope} has a model and a validation score. Run `cmsm train` or `cmsm tune`, "
        "or promote a run outright with --run ID."
    )


def _holding(store: Store, kind: str, tags: dict[str, str]) -> Store:
    """What the user names is looked for in their experiment first, and then in all."""
    with suppress(CmsmError):  # the experiment may not exist yet
        if find_rows(narrowed := store.narrowed(), kind, tags):
            return narrowed
    return store


def study_runs(store: Store, name: str) -> list[Row]:
    """One run, unless studies in several storages share the name."""
    parents = find_rows(_holding(store, "tune", {"study": name}), "tune")
    if name not in (known := {row["study"] for row in parents}):
        raise CmsmError(f"The store has no study {name!r}. {suggestion(name, known) if known else 'Run `cmsm tune`.'}")
    finished = [row for row in parents if row["study"] == name and row["status"] == "FINISHED"]
    if not finished:
        raise CmsmError(f"The study {name!r} has not finished. Resume it with `cmsm tune --study`.")
    return list({row["study_id"]: row for row in reversed(finished)}.values())


def sweep_runs(store: Store, name: str) -> list[Row]:
    """The cells whose folds all finished. A sweep that has not ended has no winner yet."""
    name = sweep_named(store, name)
    cells = cv_runs(store := _holding(store, "sweep", {"experiment": name}), name)
    if missing := cells.attrs["missing"]:
        raise CmsmError(f"The sweep {name!r} has yet to run {len(missing)} of its cells. Run `cmsm sweep` again.")
    ids = set(cells["run_id"])
    if rows := _eligible(row for row in find_rows(store, "cv", status="FINISHED") if row["run_id"] in ids):
        return rows
    raise CmsmError(
        f"The sweep {name!r} has no CMSM whose folds all finished and gave a validation score. "
        "Rivals make no model to promote."
    )


def _eligible(rows: Iterable[Row]) -> list[Row]:
    return [row for row in rows if not rival_named(row.get("method")) and np.isfinite(row.get(MAE.key, np.nan))]


def comparable_groups(rows: list[Row]) -> list[list[Row]]:
    """Runs that were judged on the same rows of the same data, best first.

    A tie goes to a run that went on to a final fit, and then to the earlier run.
    """
    groups: dict[tuple[str | None, ...], list[Row]] = {}
    for row in rows:
        groups.setdefault(judged_on(row), []).append(row)
    for group in groups.values():
        by = criterion_of_runs(group)
        group.sort(key=lambda row: (by.sign * row[by.key], not row.get("final_fit"), row["start_time"]))
    return sorted(groups.values(), key=lambda group: -max(row["start_time"] for row in group))


def ambiguity(groups: list[list[Row]]) -> CmsmError:
    choices = [
        f"  {best['run_id']}  validation {by.title} {best[by.key]:.4f}  best of {1 + len(others)}  {best['name']}"
        for (best, *others), by in zip(groups, map(criterion_of_runs, groups), strict=True)
    ]
    return CmsmError(
        "\n".join(
            [
                f"The runs were judged on {len(groups)} different sets of rows, so their errors cannot be compared.",
                "The best on each, newest first:",
                *choices,
                "Compare them all on fresh rows with --data FILE, choose a set with --like ID, promote one outright "
                "with --run ID, or name a --study or a --sweep.",
            ]
        )
    )


def load_candidate(store: Store, row: Row) -> Candidate:
    run_id = _refit(store, row) if row.get("kind") == "cv" else row["run_id"]
    uri = locate(f"runs:/{run_id}", store).uri
    return Candidate(row, run_id, uri.removeprefix("models:/"), tried_model(store, uri))


def tried_model(store: Store, uri: str) -> Model:
    model = fetch_model(uri, store)
    if not np.isfinite(model.details(EXAMPLE).scores).all():
        raise MissingArtifact(f"{uri} gives scores that are not finite.")
    return model


def _refit(store: Store, row: Row) -> str:
    """A cross-validation has no model of its own, so its settings are trained once more."""
    for earlier in find_rows(store, "train", {"refit_of": row["run_id"]}, "FINISHED"):
        with suppress(MissingArtifact):
            tried_model(store, f"runs:/{earlier['run_id']}")
            return earlier["run_id"]
    data, settings = stored_settings(asked_of(row))
    if load_dataset(data).digest != row["data_digest"]:
        raise CmsmError(f"Cannot refit {title_of(row)}: {data.data} no longer holds the rows that it was judged on.")
    say(f"Refitting {row['name']}.")
    return train(store, data, settings, final_fit=True, tags={"refit_of": row["run_id"]}).run_id
