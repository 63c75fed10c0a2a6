"""The words in which `train`, `cv`, `sweep` and `tune` close."""

import math
from collections.abc import Mapping
from typing import Any

import click

lazy from cmsm.experiments.metrics import TITLES

DEMO_NOTICE = """This is a demo: the starter data is small and model-labelled, so its figures say nothing about quality.
For the paper's own experiment, run:
  mlflow run . -P m=200 -P data=scl-opp -P method=gradual
  (or: cmsm train --m 200 --data scl-opp --method gradual)"""


def print_measures(metrics: Mapping[str, Any]) -> None:
    """The test metrics, each with its spread if it has one, and then each class's precision and recall."""
    titles = {**TITLES, "pearson_pooled": "Pearson r, folds pooled"}
    shown = {f"test_{name}": title for name, title in titles.items() if f"test_{name}" in metrics}
    width = max(map(len, shown.values()), default=0)
    for name, title in shown.items():
        value = "undefined" if math.isnan(metrics[name]) else f"{metrics[name]: .4f}"
        spread = f" ± {metrics[f'{name}_sd']:.4f}" if f"{name}_sd" in metrics else ""
        partial = f"  (defined in {metrics[f'{name}_folds']:.0f} folds only)" if f"{name}_folds" in metrics else ""
        click.echo(f"  {title:{width}}  {value}{spread}{partial}")
    named = [name.removeprefix("test_precision_") for name in metrics if name.startswith("test_precision_")]
    for name in named:
        if not any(name in (f"{other}_sd", f"{other}_folds") for other in named):
            precision, recall = (metrics.get(f"test_{kind}_{name}", math.nan) for kind in ("precision", "recall"))
            click.echo(f"  {f'Class {name}':{width}}   precision {precision:.3f}, recall {recall:.3f}")


def print_caveats(run: Mapping[str, Any]) -> None:
    """What a reader must know to trust the figures, from a run's metrics and tags."""
    for name, note in (notes := run.get("notes", {})).items():
        click.echo(note if name == "start" else f"Warning: {note}", err=True)
    if run.get("iterations") == 0 and "diverged" not in notes:
        click.echo(
            "Warning: no iteration beat the start on the validation rows, so the start was kept. "
            "Try more rows, --patience 0 or another --learning-rate.",
            err=True,
        )
    if run.get("excluded_rows"):
        count = f"{run['excluded_rows']:.0f} test and validation rows{' a fold' if 'folds_planned' in run else ''}"
        click.echo(f"Left out {count} that the earlier model had seen.", err=True)
    if run.get("outside_resources"):
        click.echo(f"These figures use outside resources: {run['outside_resources'].replace(',', ', ')}.", err=True)
    if run.get("data_name") == "starter":
        click.echo(DEMO_NOTICE, err=True)


def print_whereabouts(run_id: str, ui: str) -> None:
    click.echo(f"Run {run_id}. To see it, {'open' if '://' in ui else 'run'}: {ui}", err=True)
