"""What each search found."""

from contextlib import suppress
from typing import Any

import pandas as pd
import yaml

from cmsm.display.document import ReportTable, Section
from cmsm.experiments.describing import setting_words
from cmsm.experiments.findings import DEMO, figure_text, scores_text
from cmsm.experiments.metrics import criterion_of_runs
from cmsm.reports.evidence import DEMO_DATA
from cmsm.tracking.queries import MissingArtifact, Row, fetched, read_json
from cmsm.tracking.store import Store

_CAPTION = (
    "Newest first. Each search chose on validation rows, and scored its choice and the defaults once on rows that it "
    "had set aside. That is no test of significance: for one, run cmsm cv with both settings."
)


def searches(store: Store, rows: list[Row]) -> Section:
    """`rows` are the runs of searches that have a best trial."""
    listed = [_listed(row, _best_settings(store, row)) for row in rows]
    findings = [_finding(row, each) for row, each in zip(rows, listed, strict=True)]
    table = ReportTable("searches", "Best settings and the defaults", pd.DataFrame(listed), _CAPTION)
    warning = DEMO * any(row["data_name"] == DEMO_DATA for row in rows)
    return Section("Searches", blocks=[table], findings=findings, warning=warning)


def _best_settings(store: Store, row: Row) -> str:
    with suppress(MissingArtifact), fetched(store, row["run_id"], "best.yaml", row["artifact_uri"]) as path:
        best, space = yaml.safe_load(path.read_bytes()), read_json(store, "", "space.json", row["artifact_uri"])
        return " ".join(setting_words({name: _rounded(best.get(name)) for name in space}))
    return ""


def _rounded(value: Any) -> Any:
    return float(f"{value:.3g}") if isinstance(value, float) else value


def _listed(row: Row, settings: str) -> dict[str, Any]:
    criterion = criterion_of_runs([row])
    return {
        **{"Study": row["study"], "Data": row["data_name"], "Trials": int(row["trials"]), "Best settings": settings},
        "Measure": criterion.title,
        "Validation": row.get(criterion.key),
        "Defaults' validation": row.get(f"default_{criterion.key}"),
        "Test": row.get(f"test_{criterion.name}"),
        "Defaults' test": row.get(f"default_test_{criterion.name}"),
    }


def _finding(row: Row, listed: dict[str, Any]) -> str:
    criterion, search = criterion_of_runs([row]), f"The search {row['study']} on {row['data_name']}"
    if listed["Validation"] == listed["Defaults' validation"]:
        return f"{search} found nothing better than the defaults in {listed['Trials']} trials: {scores_text(row)}."
    defaults = figure_text(row, f"default_test_{criterion.name}")
    return (
        f"{search} chose {listed['Best settings'] or 'trial ' + row['best_trial']} in {listed['Trials']} trials, with "
        f"{scores_text(row)}. The defaults' test {criterion.title} is {defaults}."
    )
