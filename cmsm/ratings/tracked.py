"""Assessments of composition models as runs: making one, and reading them back."""

from dataclasses import asdict
from pathlib import PurePath
from typing import Any

import pandas as pd

from cmsm.display.document import Block, Chart, Notice, ReportTable
from cmsm.display.figures import save_figure
from cmsm.display.tables import to_csv, to_markdown, write_text
from cmsm.experiments.inputs import code_digest
from cmsm.ratings.answers import Answer
from cmsm.ratings.assessment import Assessment, assess, kl_table, reference_model
from cmsm.ratings.plots import kl_intervals, plot_assessment
from cmsm.ratings.reading import RatingTable
from cmsm.ratings.settings import SAMPLE, SAMPLE_NOTICE, AssessSettings
from cmsm.tracking.queries import find_rows, read_artifact_table
from cmsm.tracking.runs import open_run
from cmsm.tracking.store import Store

KIND = "ratings"
_CAPTIONED = [name for name in AssessSettings.rules() if name not in ("models", "in_sample")]


def run_assessment(
    store: Store, source: str, table: RatingTable, settings: AssessSettings, jobs: int | None
) -> tuple[Assessment, Answer]:
    """Assess the table that was read from `source`, as a run."""
    name = PurePath(source).name
    title = f"ratings {name}{', in sample' if settings.in_sample else ''}"
    with open_run(store, KIND, title, tags={"data_name": name, "code": code_digest()}) as run:
        result = assess(table, jobs=jobs, **asdict(settings))
        sizes = {"pairs": len(result.pairs), "adverbs": result.pairs["adverb"].nunique()}
        metrics = {f"kl_{model}": kl for model, kl in result.kl.items()} | sizes
        metrics |= {} if result.floor is None else {"noise_floor": result.floor}
        note = f"{result.finding} {SAMPLE_NOTICE}" if source == SAMPLE else result.finding
        tags = {"data_digest": result.digest, "protocol": result.protocol, "mlflow.note.content": note}
        run.log({"data": source, **asdict(result.settings)}, metrics, tags)
        with run.artifacts() as folder:
            result.summary.to_parquet(folder / "summary.parquet", index=False)
            for part in ("summary", "pairs", "tests", "penalties"):
                write_text(to_csv(getattr(result, part)), folder / f"{part}.csv")
            save_figure(plot_assessment(result), folder / "assessment.png")
    facts = {"kl": result.kl, "floor": result.floor, "run_id": run.id, "protocol": result.protocol, **sizes}
    tables = {"summary": result.summary.to_dict("records"), "tests": result.tests.to_dict("records")}
    seen = f" seen at least {result.settings.min_count:,} times" if result.settings.min_count else ""
    text = (
        f"{sizes['pairs']:,} pairs{seen}, of {sizes['adverbs']:,} adverbs, {result.protocol}:\n\n"
        f"{to_markdown(kl_table(result.summary, result.reference, result.floor))}\n{result.finding}"
    )
    return result, Answer({**facts, "baseline": result.reference, **tables}, text)


def assessment_blocks(store: Store) -> list[Block]:
    """A table and a chart of the newest finished run for each rating table and choice of settings."""
    latest: dict[str, dict[str, Any]] = {}
    for row in find_rows(store, KIND, status="FINISHED"):
        latest.setdefault(repr([row.get(name) for name in ("data_digest", *AssessSettings.rules())]), row)
    if not latest:
        return [Notice("There are no assessments of star-rating composition.", "cmsm ratings assess TABLE")]
    blocks: list[Block] = []
    columns = {}
    for number, row in enumerate(reversed(latest.values()), 1):
        summary = read_artifact_table(store, row["run_id"], "summary.parquet", row["artifact_uri"])
        title, floor = f"{number}. {row['data_name']}, {row['protocol']}", row.get("noise_floor")
        settings = ", ".join(f"{name} {row[name]}" for name in _CAPTIONED if row.get(name) is not None)
        caption = f"{row['pairs']:,.0f} pairs; {settings}. Run {row['run_id']}."
        shown = kl_table(summary, reference_model(row["models"]), floor)
        blocks.append(ReportTable(f"ratings-{number}", title, shown, caption, summary))
        blocks.append(Chart(f"ratings-{number}", title, kl_intervals(summary, floor, title)))
        columns[title] = summary.set_index("model")["kl"]
    if len(columns) > 1:
        beside = pd.concat(columns, axis=1).rename_axis("Model").reset_index()
        caption = "Compare models down a column: columns differ in their pairs or their protocol."
        blocks.append(ReportTable("ratings", "Mean KL in each assessment", beside, caption))
    return blocks
