"""The words in which `train`, `cv` and `sweep` close."""

import math
from collections.abc import Mapping
from typing import Any

import click

DEMO_NOTICE = """This is a demo: the starter data is small and model-labelled, so its figures say nothing about quality.
For the paper's own experiment, run:
  mlflow run . -P m=200 -P data=scl-opp -P method=gradual
  (or: cmsm train --m 200 --data scl-opp --method gradual)"""

_MEASURES = {
    "test_mae": "MAE",
    "test_constant_mae": "MAE of a constant",
    "test_mae_rounded": "MAE, rounded to a level",
    "test_accuracy": "Accuracy, rounded to a level",
    "test_accuracy_classified": "Accuracy, by learnt thresholds",
    "test_pearson": "Pearson r",
    "test_pearson_pooled": "Pearson r, folds pooled",
    "test_spearman": "Spearman rho",
    "test_kendall": "Kendall tau",
}


def print_measures(metrics: Mapping[str, Any]) -> None:
    """The test metrics, each with its spread if it has one."""
    shown = {name: title for name, title in _MEASURES.items() if name in metrics}
    width = max(map(len, shown.values()), default=0)
    for name, title in shown.items():
        value = "undefined" if math.isnan(metrics[name]) else f"{metrics[name]: .4f}"
        spread = f" ± {metrics[f'{name}_sd']:.4f}" if f"{name}_sd" in metrics else ""
        partial = f"  (defined in {metrics[f'{name}_folds']:.0f} folds only)" if f"{name}_folds" in metrics else ""
        click.echo(f"  {title:{width}}  {value}{spread}{partial}")


def print_caveats(run: Mapping[str, Any]) -> None:
    """What a reader must know to trust the figures, from a run's metrics and tags."""
    if run.get("diverged"):
        folds = f"{run['folds_diverged']:.0f} of the folds diverged. " if "folds_diverged" in run else ""
        click.echo(f"Warning: {folds}{run['diverged']}", err=True)
    elif run.get("iterations") == 0:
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
