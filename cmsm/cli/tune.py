"""`cmsm tune`."""

import math
from shlex import quote
from typing import Any

import click

from cmsm.cli.options import config_option, json_option, model_settings, print_json, settings_options, with_config
from cmsm.config import DataSettings, RunSettings, SearchSettings, Settings, build, pick
lazy from cmsm.cli.summary import print_caveats
lazy from cmsm.experiments.jobs import load_kernels
lazy from cmsm.experiments.metrics import TITLES
lazy from cmsm.search import tune as search
lazy from cmsm.search.conclusion import Tuned
lazy from cmsm.tracking.store import open_store
lazy from cmsm.workers import open_workers, warm_up


@click.command()
@settings_options(SearchSettings)
@settings_options(RunSettings, only=("jobs", "scheduler"))
@settings_options(DataSettings, Settings, omit=("fold",))
@config_option
@json_option
def tune(config: str | None, as_json: bool, **chosen: Any) -> None:
    """Search for the best settings with Optuna, then refit them.

    The first trial is the defaults, and a setting that you give stays fixed. Rows set aside at the start
    score the best settings once, beside the defaults.
    """
    chosen = with_config(chosen, config, SearchSettings, RunSettings, DataSettings, Settings)
    where = build(RunSettings, pick(RunSettings, chosen))
    settings = model_settings(chosen)
    build(SearchSettings, pick(SearchSettings, chosen))  # refuse a typo before the slow imports

    with open_workers(where.jobs, where.scheduler) as workers:
        warm_up(workers, load_kernels, settings)  # while MLflow and Optuna are imported
        store = open_store()
        tuned = search.tune(store, chosen, workers)
    if as_json:
        named = {"study": tuned.study, "run_id": tuned.run_id, "model": f"runs:/{tuned.run_id}"}
        best = {"best_trial": tuned.best_trial, "best": vars(tuned.best), "settings_file": tuned.settings_file}
        print_json({**named, **best, **tuned.metrics})
    else:
        _print_summary(tuned, store.ui_command)
    print_caveats(tuned.tags)


def _print_summary(tuned: Tuned, ui_command: str) -> None:
    metrics = tuned.metrics
    counts = [f"{metrics[name]} {name[7:]}" for name in metrics if name.startswith("trials_") and metrics[name]]
    click.echo(f"{metrics['trials']} trials: {', '.join(counts)}.\n")
    click.echo(f"{'':20}{'defaults':>12}{f'trial {tuned.best_trial}':>12}")
    for name, values in tuned.searched.items():
        click.echo(f"{name:20}" + "".join(f"{v:12.3g}" if isinstance(v, float) else f"{v!s:>12}" for v in values))
    for name in dict.fromkeys([tuned.criterion.key, f"test_{tuned.criterion.name}", "test_mae", "test_pearson"]):
        part, _, measure = name.partition("_")
        default, best = (metrics.get(prefix + name, math.nan) for prefix in ("default_", ""))
        click.echo(f"{f'{part} {TITLES[measure]}':20}{default:12.4f}{best:12.4f}")
    click.echo(f"\nThe test scores are on {metrics['test_rows']:,.0f} rows that no trial saw.")
    click.echo(f"Model:     runs:/{tuned.run_id}")
    click.echo(f"Settings:  {tuned.settings_file}  (for --config of cmsm train or cmsm cv)")
    click.echo(f"Register:  cmsm promote --name NAME --study {quote(tuned.study)}")
    click.echo(f"Plots:     {ui_command}")
