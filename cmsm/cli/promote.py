"""`cmsm promote`"""

from shlex import quote
from typing import Any

import click

from cmsm.cli.options import data_settings, json_option, print_json, settings_options
from cmsm.config import DataSettings
from cmsm.errors import CmsmError
lazy from cmsm.serving import candidates
lazy from cmsm.serving.promote import Promotion
lazy from cmsm.serving.registry import ALIAS, check_registry
lazy from cmsm.tracking.store import open_store


@click.command()
@click.option("--name", required=True, help="The registered model, as in models:/NAME@champion.")
@click.option("--study", metavar="NAME", help="Take this study's refit.")
@click.option("--sweep", metavar="NAME", help="Take this sweep's winner, and refit it.")
@click.option("--like", metavar="ID", help="Choose among the runs judged on the same rows as this run.")
@click.option("--run", metavar="ID", help="Promote this run outright.")
@click.option("--version", type=int, metavar="N", help="Make this registered version the champion again.")
@click.option(
    "--data",
    metavar="TEXT",
    help="Compare the candidates and the champion on the rows of this data that are new to all.",
)
@settings_options(DataSettings, only=("text_column", "score_column", "encoding", "labels", "odd_labels"))
@json_option
def promote(name: str, as_json: bool, **chosen: Any) -> None:
    """Register the best run as models:/NAME@champion, if it beats the current champion.

    Runs are compared on their validation rows, if those are the same: by macro-F1 for classes, else by error. With
    --data, the champion stays unless the gain is beyond noise.
    """
    given = [option for option in ("run", "version", "study", "sweep", "like", "data") if chosen[option] is not None]
    if len(given) > 1 and (given[0] in ("run", "version") or given[:2] == ["study", "sweep"]):
        raise CmsmError(f"--{given[0]} and --{given[1]} do not go together. Give one of them.")
    data = data_settings(chosen) if "data" in given else None

    check_registry(name)
    store = open_store(create=False)
    promotion = Promotion(store, name)
    if "run" in given:
        verdict = promotion.of_run(chosen["run"])
    elif "version" in given:
        verdict = promotion.of_version(chosen["version"])
    else:
        if "study" in given:
            rows = candidates.study_runs(store, chosen["study"])
        elif "sweep" in given:
            rows = candidates.sweep_runs(store, chosen["sweep"])
        else:
            rows = candidates.finished_runs(store)
        verdict = promotion.of_best(rows, chosen["like"], data)

    uri, champion = f"models:/{name}@{ALIAS}", verdict.champion
    way_back = verdict.previous and f"cmsm promote --name {quote(name)} --version {verdict.previous.number}"
    if as_json:
        standing = {"model": uri, "version": champion.number, "run_id": champion.run_id, "promoted": verdict.promoted}
        print_json({**standing, "reason": verdict.reason, "way_back": way_back, **verdict.figures})
        return
    click.echo(verdict.reason)
    click.echo(f"{uri} {'is now' if verdict.promoted else 'stays'} version {champion.number}.")
    if verdict.promoted:
        click.echo(f"Serve it:  cmsm serve {quote(uri)}")
    if way_back:
        click.echo(f"Go back:   {way_back}")
