"""Assessments of composition models as runs: making one, and reading them back."""

from dataclasses import asdict
from pathlib import PurePath
from typing import Any

import pandas as pd

from cmsm.errors import CmsmError
from cmsm.experiments.inputs import code_digest
from cmsm.ratings.assessment import Assessment, assess
from cmsm.ratings.plots import plot_assessment
from cmsm.ratings.reading import read_table as read_rating_table
from cmsm.ratings.settings import AssessSettings
from cmsm.reports.figures import save_figure
from cmsm.reports.tables import to_csv, write_text
from cmsm.tracking.queries import find_rows, read_table
from cmsm.tracking.runs import open_run
from cmsm.tracking.store import Store

KIND = "ratings"


def run_assessment(
    store: Store, source: str, settings: AssessSettings, encoding: str = "utf-8", jobs: int | None = None
) -> tuple[str, Assessment]:
    """Assess the table at `source`. Returns the run's id and the result."""
    name = PurePath(source).name
    title = f"ratings {name}{', in sample' if settings.in_sample else ''}"
    with open_run(store, KIND, title, tags={"data_name": name, "code": code_digest()}) as run:
        result = assess(read_rating_table(source, encoding), jobs=jobs, **asdict(settings))
        metrics: dict[str, Any] = {f"kl_{model}": kl for model, kl in result.kl.items()}
        metrics |= {
            "noise_floor": result.floor,
            "pairs": len(result.pairs),
            "adverbs": result.pairs["adverb"].nunique(),
        }
        tags = {"data_digest": result.digest, "baseline": result.baseline, "protocol": result.protocol}
        run.log({"data": source, **asdict(result.settings)}, metrics, tags)
        with run.artifacts() as folder:
            result.summary.to_parquet(folder / "summary.parquet", index=False)
            for table in ("summary", "pairs", "tests", "penalties"):
                write_text(to_csv(getattr(result, table)), folder / f"{table}.csv")
            save_figure(plot_assessment(result), folder / "assessment.png")
    return run.id, result


def latest_assessments(store: Store) -> list[tuple[dict[str, Any], pd.DataFrame]]:
    """The row and the summary of the newest finished run for each table and choice of settings, oldest first."""
    latest: dict[str, dict[str, Any]] = {}
    for row in find_rows(store, KIND, status="FINISHED"):
        latest.setdefault(repr([row.get(name) for name in ("data_digest", *AssessSettings.rules())]), row)
    if not latest:
        raise CmsmError(f"{store.shown_uri} has no assessments. Make one with: cmsm ratings assess TABLE")
    rows = reversed(latest.values())
    return [(row, read_table(store, row["run_id"], "summary.parquet", row["artifact_uri"])) for row in rows]
