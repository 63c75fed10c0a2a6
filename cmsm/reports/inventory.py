"""Lists of the runs themselves, and of the work that was not finished."""

import shlex

import pandas as pd

from cmsm.config.presets import conf_names
from cmsm.display.document import Block, Notice, ReportTable, Section
from cmsm.experiments.describing import cv_command
from cmsm.experiments.findings import DEMO
from cmsm.reports.evidence import DEMO_DATA, SHOWN, Evidence, metric_title
from cmsm.reports.gathering import with_whole_request
from cmsm.tracking.queries import Row

_STATES = {"RUNNING": "is still running", "KILLED": "was stopped", "FAILED": "has failures"}
_LISTED = {
    **{"name": "Name", "data_name": "Data", "split": "Split", "status": "Status"},
    **{metric: metric_title(metric) for metric in (*SHOWN, "validation_mae")},
    **{"outside_resources": "Outside resources", "error": "Error"},
}


def sweep_command(name: str) -> str:
    return shlex.join(["cmsm", "sweep", name if name in conf_names("experiments") else f"{name}.yaml"])


def unfinished(sweeps: list[Row], cvs: list[Row], searches: list[Row]) -> list[Section]:
    """Each with the command that resumes it, unless that command has since run to its end. Rows are newest first."""
    done = {row.get("key") for row in (*sweeps, *cvs) if row["status"] == "FINISHED"}
    sweeps = sorted(sweeps, key=lambda row: -float(row["opened"]))
    work = [
        *(
            (f"The sweep {row['experiment']}", row, row.get("command") or sweep_command(row["experiment"]))
            for row in sweeps
        ),
        *(
            (f"The cross-validation {row['name']}", row, cv_command(with_whole_request(row)))
            for row in cvs
            if not row["parent_id"] and "asked" in row
        ),
        *(
            (
                f"The search {row['study']}",
                row,
                row.get("command") or shlex.join(["cmsm", "tune", "--study", row["study"]]),
            )
            for row in searches
        ),
    ]
    latest = {command: (name, row) for name, row, command in reversed(work)}
    notices: list[Block] = [
        Notice(f"{name} {_STATES[row['status']]}, so results are missing.", command * (row["status"] != "RUNNING"))
        for command, (name, row) in reversed(latest.items())
        if row["status"] in _STATES and row.get("key", "") not in done
    ]
    return [Section("Unfinished work", blocks=notices)] * bool(notices)


def _listing(rows: list[Row]) -> pd.DataFrame:
    found = pd.DataFrame(rows).reindex(columns=[*_LISTED, "start_time", "data_digest", "run_id"])
    listing = found[list(_LISTED)].rename(columns=_LISTED).replace("", None).dropna(axis=1, how="all")
    started = pd.to_datetime(found["start_time"], unit="ms").dt.strftime("%Y-%m-%d %H:%M")
    return listing.assign(**{"Data digest": found["data_digest"], "Started (UTC)": started, "Run": found["run_id"]})


def inventory(cvs: list[Row], singles: list[Row], evidence: Evidence) -> list[Section]:
    blocks: list[Block] = []
    if cvs:
        listing = _listing(cvs)
        listing.insert(1, "Compared", ["yes" if row["run_id"] in evidence.runs.index else "no" for row in cvs])
        caption = "One is left out of the comparisons if it has not ended, or was run again with the same settings."
        blocks.append(ReportTable("cross-validations", "Cross-validations", listing, caption, folded=True))
    if singles:
        caption = "Each was tested on one fold, which is too little for a comparison. Use cmsm cv for that."
        blocks.append(ReportTable("single-runs", "Single training runs", _listing(singles), caption, folded=bool(cvs)))
    text = "Newest first. Rows of these lists may come from different data and splits, so they name no winner."
    warning = DEMO * any(row.get("data_name") == DEMO_DATA for row in (*cvs, *singles))
    return [Section("All runs", text, blocks, warning=warning)] * bool(blocks)
