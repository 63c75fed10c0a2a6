"""The folds of one cross-validation as tables, means and spreads."""

from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from cmsm.data.dataset import Dataset
from cmsm.experiments.fold import CURVE_COLUMNS, loss_points
from cmsm.experiments.jobs import Outcome
from cmsm.experiments.metrics import pearson


def fold_tables(outcomes: Mapping[str, Outcome], dataset: Dataset, probes: Sequence[str]) -> dict[str, pd.DataFrame]:
    """The tables that reports read, from the outcomes by run id."""
    folds = [
        {
            **{
                name: ", ".join(value) if isinstance(value, list | tuple) else value
                for name, value in each.params.items()
            },
            **each.metrics,
            **{"error": None, "diverged": None, **each.tags},
            **{"repeat": each.repeat, "fold": each.fold, "run_id": run_id, "status": each.status},
        }
        for run_id, each in outcomes.items()
    ]
    listed = list(outcomes.values())
    curves = [(each.repeat, each.fold, *point) for each in listed for point in each.curves]
    probed = [
        (each.repeat, each.fold, *pair) for each in listed for pair in zip(probes, each.probe_scores, strict=False)
    ]
    return {
        "folds": _with_one_type_a_column(pd.DataFrame(folds)),
        "curves": pd.DataFrame(curves, columns=["repeat", "fold", *CURVE_COLUMNS]),
        "predictions": _predictions(listed, dataset),
        "probes": pd.DataFrame(probed, columns=["repeat", "fold", "text", "score"]),
    }


def _with_one_type_a_column(frame: pd.DataFrame) -> pd.DataFrame:
    """Parquet needs that, and a rival may choose a number on one fold and a word on the next."""
    mixed = [name for name in frame if pd.api.types.infer_dtype(frame[name]) in ("mixed", "mixed-integer")]
    return frame.astype(dict.fromkeys(mixed, "string"))


def _predictions(outcomes: Sequence[Outcome], dataset: Dataset) -> pd.DataFrame:
    counts = [len(each.test_rows) for each in outcomes]
    rows = np.fromiter(chain.from_iterable(each.test_rows for each in outcomes), np.int64)
    return pd.DataFrame(
        {
            "repeat": np.repeat([each.repeat for each in outcomes], counts),
            "fold": np.repeat([each.fold for each in outcomes], counts),
            "row": rows,
            "text": [dataset.texts[row] for row in rows],
            "label": dataset.scores[rows],
            "predicted": np.fromiter(chain.from_iterable(each.predicted for each in outcomes), float),
            "length": dataset.word_counts[rows],
            "pos": [dataset.pos[row] for row in rows] if dataset.pos else None,
        }
    )


def summary_metrics(outcomes: Sequence[Outcome], predictions: pd.DataFrame) -> dict[str, float]:
    """Each metric's mean and standard deviation. `NAME_folds` counts the folds behind a mean that lacks some."""
    finished = pd.DataFrame([each.metrics for each in outcomes if each.status == "FINISHED"], dtype=float)
    means, spreads, counts = finished.mean().dropna(), finished.std().dropna(), finished.count()
    pooled = [pearson(rows["label"], rows["predicted"]) for _, rows in predictions.groupby("repeat")]
    return {
        **means.to_dict(),
        **spreads.add_suffix("_sd").to_dict(),
        **counts[counts.between(1, len(finished) - 1)].add_suffix("_folds").to_dict(),
        "test_pearson_pooled": float(np.mean(pooled)) if pooled else np.nan,
        "folds_finished": len(finished),
        "folds_failed": len(outcomes) - len(finished),
        "folds_diverged": sum("diverged" in each.tags for each in outcomes),
    }


def shared_params(outcomes: Sequence[Outcome]) -> dict[str, Any]:
    """The settings that every finished fold used."""
    used = [each.params for each in outcomes if each.status == "FINISHED"] or [outcomes[0].params]
    return {name: value for name, value in used[0].items() if all(params.get(name) == value for params in used)}


def mean_curves(curves: pd.DataFrame) -> list[tuple[str, int, float]]:
    """Mean losses as MLflow metrics, for the iterations that every fold reached."""
    groups = curves.groupby(["stage", "iteration"], sort=False)[["train_loss", "validation_loss"]]
    means = groups.mean()[groups.size() == groups.size().max()]
    return [point for row in means.reset_index().itertuples(index=False) for point in loss_points(*row)]
