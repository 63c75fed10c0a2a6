"""`cmsm score`: texts from the command line, a file or a pipe."""

import os
import sys
from contextlib import nullcontext
from typing import Any

import click
lazy import pyarrow as pa

from cmsm.cli.options import data_settings, json_option, print_json, settings_options
from cmsm.config import DataSettings
from cmsm.errors import CmsmError
lazy from cmsm.data.chunks import Chunk, Source, strings, to_arrow
lazy from cmsm.data.columns import find_text_column
lazy from cmsm.data.extending import extend_table
lazy from cmsm.data.tables import Table, open_table
lazy from cmsm.loading import load
lazy from cmsm.model.model import Details, Model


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
    """Score texts, and show their classes and how many of their words the model knows.

    MODEL is english, a file, runs:/ID or models:/NAME@ALIAS. A table comes back with all its rows and columns.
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

    model = load(source)
    if len(texts) == 1 and os.path.isfile(texts[0]):
        click.echo(f"Scoring {texts[0]!r} as a text. To score the file of that name, put --input before it.", err=True)
    if texts and not out:
        return _show(model, list(texts), as_json)

    rows = _score_table(model, list(texts), path, data_settings(chosen), format, out, as_json, verbatim)
    if out and as_json:
        print_json({"out": out, "rows": rows})
    elif out:
        click.echo(f"Wrote {rows:,} rows to {out}.", err=True)


def _score_table(
    model: Model, texts: list[str], path: str | None, settings: DataSettings, format: str | None, *output: Any
) -> int:
    def compute(cells: pa.Array) -> dict[str, pa.Array]:
        details = model.details(cells)
        results = _results(model, details)
        if model.classes is not None and model.levels is not None and details.levels is not None:
            labels = (
                to_arrow(model.classes)
                if model.classes.dtype.kind in "biuf"
                else strings(list(map(str, model.classes)))
            )
            results["class"] = pa.DictionaryArray.from_arrays(
                to_arrow(model.levels.searchsorted(details.levels)), labels
            )
        return {name: values if name == "class" else to_arrow(values) for name, values in results.items()}

    chosen = settings.text_column
    given = Source("lines", None, 1, iter([Chunk([strings(texts)], range(1, len(texts) + 1))]))
    with (
        nullcontext(Table("the texts", given))
        if path is None
        else open_table(path, settings.encoding, expected=[chosen], format=format, lines=chosen is None)
    ) as table:
        column = find_text_column(table, chosen)
        if table.width > 1:
            click.echo(f"{table.name}: texts from column {table.label(column)}.", err=True)
        return extend_table(table, column, compute, *output)


def _results(model: Model, details: Details) -> dict[str, Any]:
    """Probabilities come last, so that the other columns have the same places for any number of classes."""
    counts = {"known_words": details.known_words, "words": details.words}
    if model.classes is None or details.probabilities is None:
        return {"score": details.scores, **counts}
    names = (f"probability_{_spelt(label)}" for label in model.classes.tolist())
    return {
        "score": details.scores,
        "class": details.classes,
        **counts,
        **dict(zip(names, details.probabilities.T, strict=True)),
    }


def _spelt(label: Any) -> str:
    return f"{label:g}" if isinstance(label, float) else str(label)


def _show(model: Model, texts: list[str], as_json: bool) -> None:
    details = model.details(texts)
    if as_json:
        results = {"text": texts, **_results(model, details)}
        rows = [dict(zip(results, row, strict=True)) for row in zip(*results.values(), strict=True)]
        return print_json({"results": rows, "rows": len(rows)})
    form = ".3f" if max(-model.scale.low, model.scale.high) >= 0.1 else ".3g"
    columns = {
        "score": [format(score, ".1e" if 0 < abs(score) < 5e-4 and form == ".3f" else form) for score in details.scores]
    }
    if details.classes is not None and details.probabilities is not None:
        columns["class"] = list(map(_spelt, details.classes.tolist()))
        chances = details.probabilities[details.classes[:, None] == model.classes]
        columns["probability"] = [f"{chance:.2f}" for chance in chances]
    columns["known"] = [f"{known}/{words}" for known, words in zip(details.known_words, details.words, strict=True)]
    widths = [max(7, len(name), *map(len, cells)) for name, cells in columns.items()]
    # format_filename replaces bytes that are not text.
    shown = ["text", *(" ".join(click.format_filename(text).split()) for text in texts)]
    for row, text in zip([tuple(columns), *zip(*columns.values(), strict=True)], shown, strict=True):
        click.echo(f" {'  '.join(map(str.rjust, row, widths, strict=True))}  {text}")
