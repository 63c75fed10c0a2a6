"""The report: every comparison that the store's runs allow, written as files and logged as a run of its own."""

import shutil
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path, PurePath
from typing import Any

import pandas as pd

from cmsm import __version__
from cmsm.display.document import Block, Notice, ReportTable, Section, write_report
from cmsm.errors import CmsmError, suggestion
from cmsm.reports import paper
from cmsm.reports.comparison import compare
from cmsm.reports.evidence import Evidence
from cmsm.reports.gathering import Library, cv_command, sweep_command
from cmsm.tracking.queries import find_rows
from cmsm.tracking.runs import open_run
from cmsm.tracking.store import Store

Row = dict[str, Any]

_LISTED = {
    "name": "Name",
    "split": "Split",
    "status": "Status",
    "test_mae": "MAE",
    "test_mae_rounded": "Rounded MAE",
    "test_pearson": "Pearson r",
    "validation_mae": "Validation MAE",
    "outside_resources": "Outside resources",
    "error": "Error",
}


@dataclass(frozen=True)
class Report:
    run_id: str
    files: list[Path]  # the page first
    notices: list[Notice]
    counts: dict[str, int]
    summary: str


def make_report(store: Store, folder: Path, sweep: str | None = None, pdf: bool = False) -> Report:
    """Of all runs, or of one experiment's latest sweep."""
    library, sweeps = Library(store), _latest_sweeps(store)
    if sweep is None:
        evidence, cvs, singles = library.latest(), find_rows(store, "cv"), find_rows(store, "train")
        if not (cvs or singles):
            raise CmsmError(
                f"{store.shown_uri} has no runs to report on. Run `cmsm cv --data FILE` for your own data, or "
                f"`{paper.COMMAND}` for the paper's experiments."
            )
    else:
        sweep = _sweep_named(sweep, sweeps)
        evidence, cvs, singles, sweeps = library.of_sweeps(sweep), [], [], {sweep: sweeps[sweep]}
    groups = sorted(evidence.comparable(), key=lambda group: group.title)
    compared = [compare(group) for group in groups]
    reproduced = paper.reproduction(library.of_sweeps(*paper.SWEEPS)) if sweeps.keys() & paper.SWEEPS else []
    unfinished = _unfinished(sweeps, cvs)
    sections = [Section("Unfinished work", blocks=unfinished)] * bool(unfinished) + reproduced + compared
    if sweep is None:
        sections.append(_inventory(cvs, singles, evidence))
        if not reproduced:
            absent = Notice("The store has no runs for the paper's tables.", paper.COMMAND)
            sections.append(Section("The paper's experiments", blocks=[absent]))

    counts = {
        "cross_validations": sum(map(len, groups)),
        "folds": sum(int(group.summary[["finished", "failed"]].sum().sum()) for group in groups),
        "folds_failed": sum(int(group.summary["failed"].sum()) for group in groups),
        "single_runs": len(singles),
    }
    summary = (
        "Cross-validations: {cross_validations:,}. Folds: {folds:,}, of which {folds_failed:,} failed. "
        "Single training runs: {single_runs:,}. ".format(**counts)
        + f"Written by cmsm {__version__} on {datetime.now(UTC):%Y-%m-%d at %H:%M} UTC."
    )
    files = write_report(f"cmsm report: {sweep}" if sweep else "cmsm report", summary, sections, folder, pdf)
    notices = [block for section in sections for block in section.blocks if isinstance(block, Notice)]
    return Report(_log(store, folder, files, counts), files, notices, counts, summary)


def _log(store: Store, folder: Path, files: list[Path], counts: dict[str, int]) -> str:
    with open_run(store, "report", "report") as run, run.artifacts() as artifacts:
        run.log(metrics=counts)
        for path in files:
            copy = artifacts / path.relative_to(folder)
            copy.parent.mkdir(exist_ok=True)
            shutil.copyfile(path, copy)
    return run.id


def _latest_sweeps(store: Store) -> dict[str, Row]:
    opened = [row for row in find_rows(store, "sweep") if "opened" in row]
    return {row["experiment"]: row for row in sorted(opened, key=lambda row: float(row["opened"]))}


def _sweep_named(typed: str, sweeps: dict[str, Row]) -> str:
    name = PurePath(typed).stem if typed.lower().endswith((".yaml", ".yml")) else typed
    if name not in sweeps:
        others = f"{suggestion(name, sweeps)} " if sweeps else ""
        raise CmsmError(f"The store has no sweep {name!r}. {others}To make it, run: {sweep_command(name)}")
    return name


def _unfinished(sweeps: dict[str, Row], cvs: list[Row]) -> list[Block]:
    finished = {row.get("key") for row in cvs if row["status"] == "FINISHED"}
    work = [(f"The sweep {name}", row["status"], sweep_command(name)) for name, row in sweeps.items()] + [
        (f"The cross-validation {row['name']}", row["status"], cv_command(row))
        for row in cvs
        if not row["parent_id"] and "asked" in row and row["key"] not in finished
    ]
    states = {"RUNNING": "is still running", "KILLED": "was stopped", "FAILED": "has failures"}
    return [
        Notice(f"{name} {states[status]}, so results are missing.", "" if status == "RUNNING" else command)
        for name, status, command in work
        if status in states
    ]


def _listing(rows: list[Row]) -> pd.DataFrame:
    found = pd.DataFrame(rows).reindex(columns=[*_LISTED, "start_time", "data_digest", "run_id"])
    listing = found[list(_LISTED)].rename(columns=_LISTED).replace("", None).dropna(axis=1, how="all")
    started = pd.to_datetime(found["start_time"], unit="ms").dt.strftime("%Y-%m-%d %H:%M")
    return listing.assign(**{"Data digest": found["data_digest"], "Started (UTC)": started, "Run": found["run_id"]})


def _inventory(cvs: list[Row], singles: list[Row], evidence: Evidence) -> Section:
    blocks: list[Block] = []
    if cvs:
        listing = _listing(cvs)
        listing.insert(1, "Compared", ["yes" if row["run_id"] in evidence.runs.index else "no" for row in cvs])
        caption = "One is left out of the comparisons if it has not ended, or was run again with the same settings."
        blocks.append(ReportTable("cross-validations", "Cross-validations", listing, caption, folded=True))
    if singles:
        caption = "Each was tested on one fold, which is too little for a comparison. Use cmsm cv for that."
        blocks.append(ReportTable("single-runs", "Single training runs", _listing(singles), caption, folded=bool(cvs)))
    return Section("All runs", "Newest first. Rows of these lists may come from different data and splits.", blocks)
