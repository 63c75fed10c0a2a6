"""`cmsm score`: texts from the command line, a file or a pipe."""

import os
import sys
from typing import TYPE_CHECKING, Any

import click

from cmsm.cli.options import data_settings, json_option, print_json, settings_options
from cmsm.config import DataSettings
from cmsm.errors import CmsmError

if TYPE_CHECKING:
    from cmsm.model.model import Model


@click.command()
@click.argument("source", metavar="MODEL")
@click.argument("texts", metavar="[TEXT]...", nargs=-1)
@click.option("--input", "path", metavar="FILE", help="A table, or one text a line; - reads standard input.")
@click.option("--out", metavar="FILE", help="Write a .csv, .tsv, .jsonl, .json, .parquet or .xlsx file; .gz packs it.")
@click.option(
    "--format",
    type=click.Choice(["lines", "csv", "tsv", "jsonl"]),
    help="Format of the input, where its name does not tell.",
)
@settings_options(DataSettings, only=("text_column", "encoding"))
@click.option("--verbatim", is_flag=True, help="Put no apostrophe before CSV or TSV cells that begin like a formula.")
@json_option
def score(
    source: str,
    texts: tuple[str, ...],
    path: str | None,
    out: str | None,
    format: str | None,
    verbatim: bool,
    as_json: bool,
    **chosen: Any,
) -> None:
    """Score texts, and show how many of their words the model knows.

    MODEL is a file, runs:/ID or models:/NAME@ALIAS. A table comes back with all its rows and columns.
    """
    if texts and path is not None:
        raise click.UsageError("Give texts or --input, not both.")
    if not texts and path is None:
        if sys.stdin.isatty():
            raise click.UsageError("Give some texts, or a file with --input.")
        path = "-"
    out = None if out == "-" else out
    for kept in (source, path):
        if out and kept and os.path.isfile(out) and os.path.isfile(kept) and os.path.samefile(out, kept):
            raise CmsmError(f"--out would overwrite {kept}. Choose another name.")

    from cmsm.loading import load

    model = load(source)
    if len(texts) == 1 and os.path.isfile(texts[0]):
        click.echo(f"Scoring {texts[0]!r} as a text. To score the file of that name, put --input before it.", err=True)
    if texts and not out:
        return _show(model, list(texts), as_json)

    from contextlib import nullcontext

    from cmsm.data.extending import extend_table
    from cmsm.data.tables import open_table, table_of_texts

    settings = data_settings(chosen)
    column = settings.text_column
    with (
        nullcontext(table_of_texts(list(texts)))
        if path is None
        else open_table(path, settings.encoding, expected=[column], format=format, lines=column is None)
    ) as table:
        names = list(_results(model, []))
        rows = extend_table(
            table,
            table.text_column(column),
            names,
            lambda batch: list(_results(model, batch).values()),
            out,
            as_json,
            verbatim,
        )
    if out and as_json:
        print_json({"out": out, "rows": rows})
    elif out:
        click.echo(f"Wrote {rows:,} rows to {out}.", err=True)


def _results(model: "Model", texts: list[str]) -> dict[str, Any]:
    scores, known, words = model.score_and_count(texts)
    classes = {} if model.levels is None else {"class": model.classes_of(scores)}
    return {"score": scores, **classes, "known_words": known, "words": words}


def _show(model: "Model", texts: list[str], as_json: bool) -> None:
    results = {"text": texts, **_results(model, texts)}
    rows = [dict(zip(results, row, strict=True)) for row in zip(*results.values(), strict=True)]
    if as_json:
        return print_json({"results": rows, "rows": len(rows)})
    graded = "class" in results
    click.echo(f"{'score':>8}{'  class' * graded}  {'known':>7}  text")
    for row in rows:
        level = f"{row['class']:7g}" if graded else ""
        known = f"{row['known_words']}/{row['words']}"
        text = " ".join(click.format_filename(row["text"]).split())  # which replaces bytes that are not text
        click.echo(f"{row['score']:8.3f}{level}  {known:>7}  {text}")
