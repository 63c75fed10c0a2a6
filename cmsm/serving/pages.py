"""What the MLflow UI shows of a registered version: its scores, its data, its answers and how to call it."""

import math
from shlex import quote

from cmsm.display.tables import markdown_text
from cmsm.experiments.findings import DEMO, DEMO_DATA
from cmsm.experiments.metrics import TITLES, class_titles
from cmsm.model.model import Model
from cmsm.tracking.queries import Row

MOST_CHARACTERS = 5000  # MLflow's limit for a description
_PARTS = ("test", "validation")
_SHOWN = ("f1", "auc", "accuracy_classified", "majority_accuracy", "mae", "constant_mae", "rmse", "pearson")


def scores_of(row: Row) -> dict[str, float]:
    keys = (f"{part}_{name}" for name in _SHOWN for part in _PARTS)
    return {key: row[key] for key in keys if math.isfinite(row.get(key, math.nan))}


def how_to_call(uri: str) -> str:
    return f"""```
cmsm score {quote(uri)} "not bad"
cmsm serve {quote(uri)}
curl http://127.0.0.1:5001/invocations -H 'Content-Type: application/json' -d '{{"inputs": ["not bad"]}}'
```

In Python: `cmsm.load("{uri}").score(["not bad"])`, or `mlflow.pyfunc.load_model("{uri}").predict(["not bad"])`."""


def version_page(uri: str, row: Row, model: Model, reason: str) -> str:
    """Markdown. It holds copies of the figures, since the run of a resumed study moves on."""
    scores = scores_of(row)
    lines = []  # a list, since MLflow shows a table's cells with no space between them
    for name in _SHOWN:
        if parts := [f"{part} {scores[f'{part}_{name}']:.4f}" for part in _PARTS if f"{part}_{name}" in scores]:
            lines.append(f"- {TITLES[name]}: {', '.join(parts)}")
    paragraphs = [
        f"{_origin(row, model)} {_answers(model)}",
        DEMO * (row.get("data_name") == DEMO_DATA),
        how_to_call(uri),
        "\n".join(lines),
        _caveat(row),
        markdown_text(" ".join(reason.split())),
    ]
    return "\n\n".join(filter(None, paragraphs))[:MOST_CHARACTERS]


def _origin(row: Row, model: Model) -> str:
    method, data = (_shown(row.get(key, "unknown")) for key in ("method", "data_name"))
    return f"Trained by **{method}** with m={model.m} on **{data}**."


def _answers(model: Model) -> str:
    low, high = model.scale.low, model.scale.high
    scale = f"Scores run from {low:g} to {high:g}." if model.scale.bounded else "Scores are on the labels' scale."
    if model.levels is None:
        return scale
    return f"{scale} Classes, lowest first: {', '.join(map(_shown, class_titles(model.levels, model.names)))}."


def _caveat(row: Row) -> str:
    if row.get("kind") in ("cv", "tune"):
        return "Validation figures are means over folds. This model was then fitted anew with the same settings."
    if row.get("final_fit"):
        return "The figures are those of the model before it was trained again on all rows."
    return ""


def _shown(value: object) -> str:
    return markdown_text(" ".join(str(value).split())[:100])
