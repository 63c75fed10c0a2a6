"""Several folds as tables, means and spreads."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from cmsm.data.dataset import Dataset
from cmsm.experiments.fold import CURVE_COLUMNS, FoldResult, loss_points
from cmsm.experiments.inputs import digest_of
from cmsm.experiments.metrics import pearson
from cmsm.experiments.predictions import prediction_table
from cmsm.tracking.tags import as_text

_PLACE = ["repeat", "fold"]


def place_of(result: FoldResult) -> tuple[int, int]:
    """For a fold of a cross-validation."""
    return result.params["repeat"], result.params["fold"]


def fold_tables(by_run: Mapping[str, FoldResult], dataset: Dataset, probes: Sequence[str]) -> dict[str, pd.DataFrame]:
    """The tables that reports read, from a cross-validation's results by run id."""
    folds = [
        {
            **{"error": None, "diverged": None, **each.tags, **each.notes, "run_id": run_id, "status": each.status},
            **{name: as_text(value) if isinstance(value, list) else value for name, value in each.params.items()},
            **each.metrics,
        }
        for run_id, each in by_run.items()
    ]
    results = list(by_run.values())
    curves = [(*place_of(each), *point) for each in results for point in each.curves]
    probed = [(*place_of(each), *pair) for each in results for pair in zip(probes, each.probe_scores, strict=False)]
    places = np.repeat(list(map(place_of, results)), [len(each.test_rows) for each in results], axis=0)
    predictions = pd.DataFrame(places, columns=_PLACE).join(prediction_table(results, dataset))
    predictions["length"] = dataset.word_counts[predictions["row"]]
    predictions["pos"] = [dataset.pos[row] for row in predictions["row"]] if dataset.pos else None
    return {
        "folds": _with_one_type_a_column(pd.DataFrame(folds)),
        "curves": pd.DataFrame(curves, columns=[*_PLACE, *CURVE_COLUMNS]),
        "predictions": predictions,
        "probes": pd.DataFrame(probed, columns=[*_PLACE, "text", "score"]),
    }


def _with_one_type_a_column(frame: pd.DataFrame) -> pd.DataFrame:
    """Parquet needs that, and a rival may choose a number on one fold and a word on the next."""
    mixed = [name for name in frame if pd.api.types.infer_dtype(frame[name]) in ("mixed", "mixed-integer")]
    return frame.astype(dict.fromkeys(mixed, "string"))


def fold_preview(folds: pd.DataFrame) -> pd.DataFrame:
    """The columns of the table of folds that one reads first."""
    first = ["fold", "test_f1", "test_mae", "test_pearson", "test_auc", "test_constant_mae", "test_rows"]
    last = ["repeat", "status", "iterations", "fit_seconds", "outside_resources", "diverged", "error"]
    shown = folds.filter([*first, *(name for name in folds if re.match("validation_(?!digest)", name)), *last])
    return shown.replace("", None).dropna(axis=1, how="all").round(4)


def fold_means(metrics: pd.DataFrame) -> dict[str, float]:
    """Each column's mean, and its standard deviation as `NAME_sd`. `NAME_folds` counts the rows if it lacks some."""
    finite = metrics.astype(float).replace([np.inf, -np.inf], np.nan)
    counts = finite.count()
    return {
        **finite.mean().dropna().to_dict(),
        **finite.std().dropna().add_suffix("_sd").to_dict(),
        **counts[counts.between(1, len(finite) - 1)].add_suffix("_folds").to_dict(),
    }


def summary_metrics(results: Sequence[FoldResult], predictions: pd.DataFrame) -> dict[str, float]:
    finished = [each.metrics for each in results if each.status == "FINISHED"]
    if any("excluded_rows" in metrics for metrics in finished):
        finished = [{"excluded_rows": 0, **metrics} for metrics in finished]
    pooled = [pearson(rows["label"], rows["predicted"]) for _, rows in predictions.groupby("repeat")]
    return {
        **fold_means(pd.DataFrame(finished)),
        "test_pearson_pooled": float(np.mean(pooled)) if pooled else np.nan,
        "folds_finished": len(finished),
        "folds_failed": len(results) - len(finished),
        "folds_diverged": sum("diverged" in each.notes for each in results),
    }


def summary_tags(results: Sequence[FoldResult]) -> dict[str, Any]:
    return {
        "error": next((each.tags["error"] for each in results if "error" in each.tags), None),
        "outside_resources": outside_resources(results),
        "folds_digest": digest_of([each.tags.get("test_digest") for each in results]),
        "validation_digest": digest_of([each.tags.get("validation_digest") for each in results]),
    }


def outside_resources(results: Sequence[FoldResult]) -> str:
    """Those that any of the folds used."""
    used = (name for each in results for name in each.tags.get("outside_resources", "").split(","))
    return ",".join(filter(None, dict.fromkeys(used)))


def summary_notes(results: Sequence[FoldResult]) -> dict[str, str]:
    """Each note once, with the number of folds that have it. Notes that differ only in their figures count as one."""
    alike: dict[str, dict[str, list[str]]] = {}
    for each in results:
        for name, note in each.notes.items():
            alike.setdefault(name, {}).setdefault(re.sub(r"-?\d+([.,]\d+)*(e[+-]?\d+)?", "", note), []).append(note)
    return {
        name: " ".join(f"In {len(notes)} of {len(results)} folds: {notes[0]}" for notes in kinds.values())
        for name, kinds in alike.items()
    }


def agreed_settings(results: Sequence[FoldResult], asked: Mapping[str, Any]) -> dict[str, Any]:
    """The settings that every finished fold used. Where folds differ, as automatic values can, what was asked for."""
    used = [each.params for each in results if each.status == "FINISHED"] or [dict(asked)]
    agreed = {name: value for name, value in used[0].items() if all(params.get(name) == value for params in used)}
    return {name: value for name, value in asked.items() if value is not None} | agreed


def mean_curves(curves: pd.DataFrame) -> list[tuple[str, int, float]]:
    """Mean losses as MLflow metrics, for the iterations that every fold reached."""
    groups = curves.groupby(["stage", "iteration"], sort=False)[["train_loss", "validation_loss"]]
    means = groups.mean()[groups.size() == groups.size().max()]
    return [point for row in means.reset_index().itertuples(index=False) for point in loss_points(*row)]
