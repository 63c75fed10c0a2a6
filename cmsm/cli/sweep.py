"""`cmsm sweep`"""

from typing import Any

import click

from cmsm.cli.options import json_option, print_json, settings_options
from cmsm.config import DataSettings, RunSettings, Settings
from cmsm.errors import CmsmError
lazy from cmsm.cli.summary import print_caveats, print_whereabouts
lazy from cmsm.display.tables import to_markdown
lazy from cmsm.experiments.sweep import run_sweep
lazy from cmsm.tracking.store import open_store


@click.command()
@click.argument("experiment")
@settings_options(RunSettings, DataSettings, Settings, omit=("fold",))
@json_option
def sweep(experiment: str, as_json: bool, **chosen: Any) -> None:
    """Cross-validate a grid of settings. Running it again resumes.

    EXPERIMENT is a name in conf/experiments, or a YAML file. A setting given as a flag holds for all its grids.
    """
    store = open_store()
    swept = run_sweep(store, experiment, chosen)
    table = swept.table
    if as_json:
        counts = {"folds": swept.folds, "folds_reused": swept.reused, "folds_failed": swept.failed}
        print_json({"run_id": swept.run_id, **counts, "findings": swept.findings, "cells": table.to_dict("records")})
    else:
        hidden = ["run_id", "error", "best", "m", *table.filter(like="validation_")]
        shown = (
            table.drop(columns=hidden)
            .dropna(axis=1, how="all")
            .rename(columns=lambda name: name.removeprefix("test_").removeprefix("folds_").replace("_", " "))
        )
        click.echo(to_markdown(shown.loc[:, shown.astype(bool).any()]), nl=False)
        for finding in swept.findings:
            click.echo(f"\n{finding}")
    if swept.reused:
        click.echo(f"Reused {swept.reused:,} of {swept.folds:,} folds with the same data, settings and code.", err=True)
    if table["folds_diverged"].any():
        click.echo("Warning: some folds diverged and kept an earlier iteration. Try a lower learning_rate.", err=True)
    for name in table["data"].unique():
        print_caveats({"data_name": name})
    print_whereabouts(swept.run_id, store.ui_command)
    if swept.failed:
        failures = table[table["folds_failed"] > 0].groupby("error", sort=False)["label"].agg(", ".join)
        reasons = "".join(f"\n  {labels}: {error}" for error, labels in failures.items())
        raise CmsmError(
            f"{swept.failed} of {swept.folds} folds failed, and are in no mean. Run again to retry.{reasons}"
        )
