"""`cmsm gc`"""

import click

lazy from cmsm.tracking.purge import find_garbage, purge
lazy from cmsm.tracking.store import open_store


@click.command()
@click.option("--dry-run", is_flag=True, help="Only list what would be erased.")
@click.option("--database", metavar="URI", help="If the store is a server: its --backend-store-uri.")
def gc(dry_run: bool, database: str | None) -> None:
    """Free the space of deleted runs, for good.

    Their folds, trials and logged models go with them. Whatever a registered version uses is kept.
    """
    store = open_store(create=False)
    garbage = find_garbage(store)
    if dry_run:
        for run in garbage.runs:
            click.echo(f"{run.info.run_id}  {run.info.run_name}")
    else:
        purge(store, garbage, database)
    for run in garbage.kept:
        click.echo(f"Kept {run.info.run_name} ({run.info.run_id}): a registered version came from it.", err=True)
    counts = f"Runs: {len(garbage.runs):,}. Logged models: {len(garbage.model_ids):,}."
    click.echo(f"{'Nothing was erased yet' if dry_run else 'Erased'}. {counts}", err=True)
