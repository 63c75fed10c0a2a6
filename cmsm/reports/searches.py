"""What each search found."""

from contextlib import suppress
from typing import Any

import pandas as pd
import yaml

from cmsm.display.document import ReportTable, Section
from cmsm.experiments.findings import DEMO, DEMO_DATA, point_text, search_finding
from cmsm.experiments.metrics import criterion_of_runs
from cmsm.tracking.queries import MissingArtifact, Row, fetched, read_json
from cmsm.tracking.store import Store

_CAPTION = (
    "Newest first. Each search chose on validation rows, and scored its choice and the defaults once on rows that it "
    "had set aside. That is no test of significance: for one, run cmsm cv with both settings."
)


def searches(store: Store, rows: list[Row]) -> Section:
    """`rows` are the runs of searches that have a best trial."""
    listed = [_listed(row, _best_settings(store, row)) for row in rows]
    findings = [
        f"Study {row['study']}, on {row['data_name']}. {search_finding(row, each['Best settings'])}"
        for row, each in zip(rows, listed, strict=True)
    ]
    table = ReportTable("searches", "Best settings and the defaults", pd.DataFrame(listed), _CAPTION)
    warning = DEMO * any(row["data_name"] == DEMO_DATA for row in rows)
    return Section("Searches", blocks=[table], findings=findings, warning=warning)


def _best_settings(store: Store, row: Row) -> str:
    with suppress(MissingArtifact), fetched(store, row["run_id"], "best.yaml") as path:
        best, space = yaml.safe_load(path.read_bytes()), read_json(store, row["run_id"], "space.json")
        return point_text({name: best.get(name) for name in space})
    return "its settings are no longer stored"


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
