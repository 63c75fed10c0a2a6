"""`cmsm train`"""

from typing import Any

import click

from cmsm.cli import options
from cmsm.config import DataSettings, Settings
lazy from cmsm.cli.summary import print_caveats, print_measures, print_whereabouts
lazy from cmsm.experiments import train as training
lazy from cmsm.tracking.store import open_store

EXAMPLES = ("good", "very good", "not good", "bad", "not bad", "very bad")


@click.command()
@options.settings_options(DataSettings, Settings)
@click.option("--out", metavar="FILE", help="Also save the model here.")
@click.option("--final-fit", is_flag=True, help="Then train again on all rows. Test metrics are those from before.")
@options.config_option
@options.json_option
def train(out: str | None, final_fit: bool, config: str | None, as_json: bool, **chosen: Any) -> None:
    """Train a model on one fold, as an MLflow run."""
    chosen = options.with_config(chosen, config, DataSettings, Settings)
    data, settings = options.data_settings(chosen), options.model_settings(chosen)

    store = open_store()
    trained = training.train(store, data, settings, out, final_fit)
    model = out or (f"runs:/{trained.run_id}" if trained.model else None)
    if as_json:
        facts = {**trained.metrics, **trained.tags, "settings": trained.params}
        options.print_json({"run_id": trained.run_id, "model": model, **facts})
    else:
        before = ", before the final fit" if final_fit else ""
        click.echo(f"On {trained.metrics['test_rows']:,} test rows of {trained.tags['data_name']}{before}:")
        print_measures(trained.metrics)
        if trained.model:
            found = trained.model.details(EXAMPLES)
            for row in (found.known_words == found.words).nonzero()[0]:
                label = f"  ({found.classes[row]})" if trained.model.names and found.classes is not None else ""
                click.echo(f"  {found.scores[row]:+8.3f}  {EXAMPLES[row]}{label}")
            click.echo(f'Score your own: cmsm score {model} "not very good"')
    print_caveats({**trained.metrics, **trained.tags})
    print_whereabouts(trained.run_id, store.ui_command)
