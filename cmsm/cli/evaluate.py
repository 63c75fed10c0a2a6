"""`cmsm evaluate`: a stored model against labelled rows."""

from typing import Any

import click
lazy from tabulate import tabulate

from cmsm.cli.options import data_settings, json_option, print_json, settings_options
from cmsm.cli.summary import print_measures
from cmsm.config import DataSettings
lazy from cmsm.experiments.aligning import load_labelled
lazy from cmsm.experiments.evaluate import evaluate_model
lazy from cmsm.loading import READY_MODELS, load


@click.command()
@click.argument("source", metavar="MODEL")
@settings_options(DataSettings, only=("data", "text_column", "score_column", "encoding", "labels", "odd_labels"))
@click.option(
    "--part",
    type=click.Choice(["all", "validation", "test"]),
    help="Which part of data that has its own split.  [default: test if it has one, else all]",
)
@json_option
def evaluate(source: str, part: str | None, as_json: bool, **chosen: Any) -> None:
    """Measure a model on labelled rows, leaving out those that it trained or stopped on.

    MODEL is english, a file, runs:/ID or models:/NAME@ALIAS.
    """
    model = load(source)
    dataset = load_labelled(data_settings(chosen), model.names)
    result = evaluate_model(model, dataset, part, ready=source in READY_MODELS)
    counts = result.counts
    click.echo(
        f"{dataset.name}{'' if result.part == 'all' else f', {result.part} part'}: {counts['rows']:,} rows. "
        f"Left out: {counts['trained_on_rows']:,} that the model trained on and {counts['stopped_on_rows']:,} that it "
        f"stopped on.\nMeasured on {counts['test_rows']:,} rows, of whose words it knows {result.known_share:.0%}.",
        err=as_json,
    )
    if result.note:
        click.echo(result.note, err=True)
    metrics = {f"test_{name}": value for name, value in result.metrics.items()}
    if as_json:
        about = {"data": dataset.name, "part": result.part, "known_word_share": result.known_share}
        classes = {"classes": result.classes, "confusion_matrix": result.confusion} if result.classes else {}
        return print_json({**metrics, **counts, **about, **classes})
    print_measures(metrics)
    if result.classes:
        rows = [[title, *cells] for title, cells in zip(result.classes, result.confusion, strict=True)]
        click.echo("\n" + tabulate(rows, ["Label, predicted as:", *result.classes], disable_numparse=[0]))
