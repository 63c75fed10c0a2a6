"""A result in a sentence or two, as Markdown for the top of its run's page."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

from cmsm.display.tables import markdown_text
from cmsm.experiments.metrics import F1, Criterion, criterion_of_runs

LONGEST_PAGE = 5000
DEMO = "The starter data is a model-labelled demo, so these figures say nothing about quality."


def page_tag(paragraphs: Iterable[str], data_name: str = "") -> dict[str, str]:
    """The run's description. The paragraphs are plain text, and stay so."""
    text = "\n\n".join(map(markdown_text, filter(None, [*paragraphs, DEMO * (data_name == "starter")])))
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

    if criterion_of_runs([metrics]) is F1:
        accuracy = shown("accuracy_classified" if "test_accuracy_classified" in metrics else "accuracy")
        majority = f"{metrics['test_majority_accuracy']:.3f}"
        return f"test macro-F1 {shown('f1')} and accuracy {accuracy} (the majority class has {majority})"
    constant = f"{metrics['test_constant_mae']:.3f}"
    return f"test MAE {shown('mae')} (a constant has {constant}) and Pearson r {shown('pearson')}"


def choice_text(criterion: Criterion, metrics: Mapping[str, Any]) -> str:
    return f"validation {criterion.title} {metrics[criterion.key]:.3f}"
