"""A result in a sentence or two, as Markdown for the top of its run's page."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

from cmsm.display.tables import markdown_text
from cmsm.experiments.describing import setting_words
from cmsm.experiments.metrics import F1, RMSE, criterion_of_runs

LONGEST_PAGE = 5000
DEMO_DATA = "starter"
DEMO = "The starter data is a model-labelled demo, so these figures say nothing about quality."


def page_tag(paragraphs: Iterable[str], *data_names: str) -> dict[str, str]:
    """The run's description. The paragraphs are plain text, and stay so."""
    text = "\n\n".join(map(markdown_text, filter(None, [*paragraphs, DEMO * (DEMO_DATA in data_names)])))
    return {"mlflow.note.content": text[:LONGEST_PAGE]}


def figure_text(metrics: Mapping[str, Any], name: str) -> str:
    if math.isnan(value := metrics.get(name, math.nan)):
        return "undefined"
    return f"{value:.3f}" + (f" ± {metrics[f'{name}_sd']:.3f}" if f"{name}_sd" in metrics else "")


def scores_text(metrics: Mapping[str, Any]) -> str:
    """The test scores beside those of guessing."""
    if not metrics.get("test_rows"):
        return "no test rows that it had not seen"

    def shown(name: str) -> str:
        return figure_text(metrics, f"test_{name}")

    if (criterion := criterion_of_runs([metrics])) is F1:
        accuracy = shown("accuracy_classified" if "test_accuracy_classified" in metrics else "accuracy")
        majority = f"{metrics['test_majority_accuracy']:.3f}"
        return f"test macro-F1 {shown('f1')} and accuracy {accuracy} (the majority class has {majority})"
    constant = f"{metrics['test_constant_mae']:.3f}"
    rmse = f"RMSE {shown('rmse')}, " * (criterion is RMSE)
    return f"test {rmse}MAE {shown('mae')} (a constant has {constant}) and Pearson r {shown('pearson')}"


def point_text(settings: Mapping[str, Any]) -> str:
    rounded = {name: float(f"{value:.3g}") if isinstance(value, float) else value for name, value in settings.items()}
    return " ".join(setting_words(rounded))


def search_finding(row: Mapping[str, Any], settings: str) -> str:
    """From the run of a search that has concluded, and the `point_text` of its best trial."""
    criterion, count = criterion_of_runs([row]), int(row["trials"] - row.get("trials_stale", 0))
    score = f"validation {criterion.title} {figure_text(row, criterion.key)}"
    tested = f"On {row['test_rows']:,.0f} rows that no trial saw, it has {scores_text(row)}"
    if row["best_trial"] == row.get("first_trial", "0"):
        standing = f"None of {count} trials did better than" if count > 1 else "The only trial is"
        return f"{standing} the defaults ({settings}), with {score}. {tested}."
    return (
        f"The best of {count} trials is trial {row['best_trial']} ({settings}), with {score} against the defaults' "
        f"{figure_text(row, f'default_{criterion.key}')}. {tested}; the defaults' test {criterion.title} is "
        f"{figure_text(row, f'default_test_{criterion.name}')}."
    )
