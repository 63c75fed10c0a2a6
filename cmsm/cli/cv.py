"""`cmsm cv`"""

from typing import Any

import click

from cmsm.cli import options
from cmsm.config import DataSettings, RunSettings, Settings, build, pick
from cmsm.errors import CmsmError
lazy from cmsm.cli.summary import print_caveats, print_measures, print_whereabouts
lazy from cmsm.experiments.inputs import begin_loading
lazy from cmsm.experiments.jobs import load_kernels
lazy from cmsm.experiments.plans import Plan
lazy from cmsm.experiments.running import cross_validate
lazy from cmsm.tracking.store import open_store
lazy from cmsm.workers import open_workers, warm_up


@click.command()
@options.settings_options(DataSettings, Settings, RunSettings, omit=("fold",))
@options.config_option
@options.json_option
def cv(config: str | None, as_json: bool, **chosen: Any) -> None:
    """Cross-validate a method or a rival. Running it again resumes."""
    chosen = options.with_config(chosen, config, DataSettings, Settings, RunSettings) | {"fold": None}
    data, settings = options.data_settings(chosen), options.model_settings(chosen)
    where = build(RunSettings, pick(RunSettings, chosen))

    with open_workers(where.jobs, where.scheduler, where.repeats * data.folds) as workers:
        # Importing MLflow takes seconds on one core, so the others get ready meanwhile.
        loaded = begin_loading(workers, data)
        warm_up(workers, load_kernels, settings)
        inputs, store = loaded(), open_store()
        done = cross_validate(store, Plan(data, settings, where.repeats, where.keep_models), where, workers, inputs)
    row = {"test_mae": float("nan"), "test_pearson": float("nan"), **done.row}
    if as_json:
        options.print_json(
            {**{name: value for name, value in row.items() if name != "asked"}, "folds_reused": done.reused}
        )
    elif count := row["folds_finished"]:
        over = f"mean ± standard deviation of {count:.0f} test folds" if count > 1 else "one test fold"
        click.echo(f"{done.label} on {row['data_name']}, {over}:")
        print_measures(row)
    if done.reused:
        click.echo(f"Reused {done.reused} finished folds with the same data, settings and code.", err=True)
    print_caveats(row)
    print_whereabouts(row["run_id"], store.ui_command)
    if row["folds_failed"]:
        raise CmsmError(f"{row['folds_failed']:.0f} of {len(done)} folds failed, and are in no mean: {row['error']}")
