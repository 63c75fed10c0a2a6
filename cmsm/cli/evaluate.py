"""`cmsm evaluate`: a stored model against labelled rows."""

from typing import Any

import click

from cmsm.cli.options import data_settings, json_option, print_json, settings_options
from cmsm.config import DataSettings

_TITLES = {
    "mae": "MAE",
    "constant_mae": "MAE of the best constant",
    "pearson": "Pearson r",
    "spearman": "Spearman rho",
    "kendall": "Kendall tau",
    "mae_rounded": "MAE, rounded to a level",
    "accuracy": "Accuracy, rounded to a level",
    "mae_classified": "MAE, by learnt thresholds",
    "accuracy_classified": "Accuracy, by learnt thresholds",
}


@click.command()
@click.argument("source", metavar="MODEL")
@settings_options(DataSettings, only=("data", "text_column", "score_column", "encoding"))
@click.option(
    "--part",
    type=click.Choice(["all", "validation", "test"]),
    help="Which part of data that has its own split.  [default: test for SST, else all]",
)
@json_option
def evaluate(source: str, part: str | None, as_json: bool, **chosen: Any) -> None:
    """Measure a model on labelled rows, leaving out those that it trained or stopped on.

    MODEL is english, a file, runs:/ID or models:/NAME@ALIAS.
    """
    from cmsm.data.sources import load_dataset
    from cmsm.experiments.evaluate import evaluate_model
    from cmsm.loading import load

    model = load(source)
    dataset = load_dataset(data_settings(chosen))
    result = evaluate_model(model, dataset, part)
    counts = result.counts
    click.echo(
        f"{dataset.name}{'' if result.part == 'all' else f', {result.part} part'}: {counts['rows']:,} rows. "
        f"Left out: {counts['trained_on_rows']:,} that the model trained on and {counts['stopped_on_rows']:,} that it "
        f"stopped on.\nMeasured on {counts['test_rows']:,} rows, of whose words it knows {result.known_share:.0%}.",
        err=as_json,
    )
    if result.warning:
        click.echo(result.warning, err=True)
    if as_json:
        metrics = {f"test_{name}": value for name, value in result.metrics.items()}
        about = {"data": dataset.name, "part": result.part, "known_word_share": result.known_share}
        return print_json({**metrics, **counts, **about})
    for name, title in _TITLES.items():
        if (value := result.metrics.get(name)) is not None:
            click.echo(f"  {title:<30}{f'{value:.3f}' if value == value else 'undefined':>9}")
