"""Which run is the best: among runs judged on the same rows, in a study, or in a sweep."""

from collections.abc import Iterable
from pathlib import Path

from cmsm.errors import CmsmError, suggestion
from cmsm.experiments.results import cv_runs
from cmsm.rivals.table import RIVALS
from cmsm.tracking.queries import Row, find_rows
from cmsm.tracking.store import Store

JUDGED_ON = ("data_digest", "validation_digest")


def judged_on(row: Row) -> tuple[str | None, ...]:
    return tuple(map(row.get, JUDGED_ON))


def finished_runs(store: Store) -> list[Row]:
    """Runs that have a model. If there is none, cross-validations, whose settings can be refitted."""
    with_model = [row for kind in ("train", "tune") for row in find_rows(store, kind, status="FINISHED")]
    rows = _eligible(row for row in with_model if "refit_of" not in row)
    if rows := rows or _eligible(find_rows(store, "cv", status="FINISHED")):
        return rows
    raise CmsmError(f"No finished run in {store.shown_uri} has a model to promote. Run `cmsm train` or `cmsm tune`.")


def study_runs(store: Store, name: str) -> list[Row]:
    """One run, unless studies in several storages share the name."""
    parents = find_rows(store, "tune")
    _check_known("study", name, {row["study"] for row in parents})
    finished = [row for row in parents if row["study"] == name and row["status"] == "FINISHED"]
    if not finished:
        raise CmsmError(f"The study {name!r} has not finished. Resume it with `cmsm tune --study`.")
    return list({row["study_id"]: row for row in reversed(finished)}.values())


def sweep_runs(store: Store, name: str) -> list[Row]:
    """The cells whose folds all finished. A sweep that has not ended has no winner yet."""
    if name.lower().endswith((".yaml", ".yml")):  # as `cmsm sweep` was given it
        name = Path(name).stem
    _check_known("sweep", name, {row["experiment"] for row in find_rows(store, "sweep")})
    cells = cv_runs(store, name)
    if missing := cells.attrs["missing"]:
        raise CmsmError(f"The sweep {name!r} has yet to run {len(missing)} of its cells. Run `cmsm sweep` again.")
    ids = set(cells["run_id"])
    if rows := _eligible(row for row in find_rows(store, "cv", status="FINISHED") if row["run_id"] in ids):
        return rows
    raise CmsmError(f"The sweep {name!r} has no CMSM whose folds all finished. Rivals make no model to promote.")


def _check_known(kind: str, name: str, known: set[str]) -> None:
    if name not in known:
        raise CmsmError(
            f"There is no {kind} {name!r} in this store. {suggestion(name, known) if known else ''}".strip()
        )


def _eligible(rows: Iterable[Row]) -> list[Row]:
    return [row for row in rows if row.get("method") not in RIVALS and "validation_mae" in row]


def comparable_groups(rows: list[Row]) -> list[list[Row]]:
    """Runs that were judged on the same rows of the same data, best first.

    A tie goes to a run that went on to a final fit, and then to the earlier run.
    """
    groups: dict[tuple[str | None, ...], list[Row]] = {}
    for row in sorted(rows, key=lambda row: (row["validation_mae"], not row.get("final_fit"), row["start_time"])):
        groups.setdefault(judged_on(row), []).append(row)
    return sorted(groups.values(), key=lambda group: -max(row["start_time"] for row in group))


def ambiguity(groups: list[list[Row]]) -> CmsmError:
    line = "  {run_id}  validation MAE {validation_mae:.4f}  best of {0}  {name}"
    choices = [line.format(len(group), **group[0]) for group in groups]
    return CmsmError(
        "\n".join(
            [
                f"The runs were judged on {len(groups)} different sets of rows, so their errors cannot be compared.",
                "The best on each, newest first:",
                *choices,
                "Choose a set with --like ID, promote one outright with --run ID, or name a --study or a --sweep.",
            ]
        )
    )
