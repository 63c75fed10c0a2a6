"""Lists of the runs themselves, and of the work that was not finished."""

import pandas as pd

from cmsm.display.document import Block, Notice, ReportTable, Section
from cmsm.experiments.describing import command_line, cv_command, sweep_command
from cmsm.experiments.findings import DEMO, DEMO_DATA
from cmsm.reports.evidence import SHOWN, Evidence, metric_title
from cmsm.tracking.queries import Row

_STATES = {"RUNNING": "is still running", "KILLED": "was stopped", "FAILED": "has failures"}
_LISTED = {
    **{"name": "Name", "data_name": "Data", "split": "Split", "status": "Status"},
    **{metric: metric_title(metric) for metric in (*SHOWN, "validation_mae")},
    **{"outside_resources": "Outside resources", "error": "Error"},
}


def _resuming(row: Row) -> tuple[str, str]:
    """What the work is called, and its command. Release 0.1 stored no commands."""
    if row["kind"] == "sweep":
        return f"The sweep {row['experiment']}", row.get("command") or sweep_command(row["experiment"])
    if row["kind"] == "tune":
        return f"The search {row['study']}", row.get("command") or command_line(["tune"], {"study": row["study"]})
    return f"The cross-validation {row['name']}", cv_command(row)


def unfinished(rows: list[Row]) -> list[Section]:
    """Each with the command that resumes it, unless that command has since run to its end. Rows are newest first."""
    done = {row.get("key") for row in rows if row["status"] == "FINISHED"}
    latest: dict[str, tuple[str, Row]] = {}
    for row in rows:
        if not row["parent_id"]:
            name, command = _resuming(row)
            latest.setdefault(command, (name, row))
    notices: list[Block] = [
        Notice(f"{name} {_STATES[row['status']]}, so results are missing.", command * (row["status"] != "RUNNING"))
        for command, (name, row) in latest.items()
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
