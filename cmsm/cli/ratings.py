"""`cmsm ratings ...`"""

import os
from typing import Any

import click

from cmsm.cli.options import config_option, figure_option, json_option, print_json, settings_options, with_config
from cmsm.config import RunSettings, build
from cmsm.errors import CmsmError
from cmsm.ratings.settings import SAMPLE, SAMPLE_NOTICE, AssessSettings, CountSettings, ModelSettings
lazy from cmsm.cli.summary import print_whereabouts
lazy from cmsm.display.figures import save_figure
lazy from cmsm.ratings import answers, as_profile_table, count_bigrams, plot_assessment, read_table, write_table
lazy from cmsm.ratings.plot_kinds import draw
lazy from cmsm.ratings.reading import read_bigrams
lazy from cmsm.ratings.tracked import run_assessment
lazy from cmsm.ratings.writing import check_ending
lazy from cmsm.tracking.store import open_store

_KINDS = ("totals", "profiles", "composition", "adjustments", "assessment")
_encoding_option = settings_options(CountSettings, only=("encoding",))
_min_count_option = settings_options(ModelSettings, only=("min_count",))
_table_out_option = click.option("--out", required=True, metavar="FILE", help="A .csv, .csv.gz or .parquet file.")


@click.group()
def ratings() -> None:
    """Words as distributions over star ratings, and how adverbs reshape them.

    A TABLE is a file that `count` or `export` wrote, or one of the lecture's own. For REVIEWS or TABLE, the name
    `sample` stands for 300 model-written reviews.
    """


@ratings.command()
@click.argument("reviews")
@_table_out_option
@settings_options(CountSettings)
@json_option
def count(reviews: str, out: str, as_json: bool, **chosen: Any) -> None:
    """Build a table of tagged bigrams from a file of reviews with ratings."""
    _check_table_out(reviews, out)
    table = count_bigrams(reviews, **chosen)
    write_table(table, out)
    sizes = "; ".join(f"{rating:g}: {total:,}" for rating, total in zip(table.categories, table.totals, strict=True))
    facts = {"table": out, "bigrams": len(table), "categories": table.categories, "totals": table.totals}
    _answer(as_json, facts, remark=f"Wrote {len(table):,} distinct bigrams to {out}. Bigrams by rating: {sizes}.")


@ratings.command()
@click.argument("table")
@click.argument("phrases", nargs=-1)
@click.option("--word1", help="Only bigrams with this first word.")
@click.option("--tag1", help="Only bigrams with this first tag: a, n, r or v.")
@click.option("--word2", help="Only bigrams with this second word.")
@click.option("--tag2", help="Only bigrams with this second tag.")
@click.option("--adverb", help="Say what this adverb does to adjectives, and list its EC adjustments.")
@_min_count_option
@_encoding_option
@json_option
def show(
    table: str, phrases: tuple[str, ...], adverb: str | None, min_count: Any, encoding: Any, as_json: bool, **query: Any
) -> None:
    """Print profiles and Expected Categories, or with no query the category sizes and tags.

    A phrase is "very good", "very/r */a" or "amazing/a". A word alone is taken as a second word, unless it is
    tagged /r.
    """
    _answer(as_json, *answers.show(_read(table, encoding), phrases, query, adverb, min_count))


@ratings.command()
@click.argument("table")
@click.argument("phrases", nargs=-1, required=True)
@click.option("--model", metavar="NAME", help="Default: matrix, or ratios for a table without counts.")
@settings_options(ModelSettings)
@_encoding_option
@json_option
def predict(table: str, phrases: tuple[str, ...], model: Any, encoding: Any, as_json: bool, **chosen: Any) -> None:
    """Predict the profile of adverbs before an adjective, such as "not very good"."""
    _answer(as_json, *answers.predict(_read(table, encoding), phrases, model, chosen))


@ratings.command()
@click.argument("table")
@click.argument("phrases", nargs=-1)
@figure_option("--out", default="ratings.png", show_default=True, help="Where to draw")
@click.option("--kind", type=click.Choice(_KINDS), help="Default: what suits the phrases.")
@click.option("--adverb", help="Draw the distribution of this adverb's EC adjustments.")
@click.option("--model", metavar="NAME", help="Add this model's prediction. For an assessment, the models to compare.")
@click.option("--ec", is_flag=True, help="Mark Expected Categories.")
@click.option("--arrows", is_flag=True, help="Draw arrows from the second word to the bigram.")
@click.option("--freq", is_flag=True, help="Draw profiles as Freq, not Pr.")
@click.option("--top", type=click.FloatRange(0, 1, min_open=True), help="Upper end of the y axis.")
@_min_count_option
@_encoding_option
@json_option
def plot(table: str, phrases: tuple[str, ...], out: str, encoding: Any, as_json: bool, **chosen: Any) -> None:
    """Draw category sizes, profiles, a bigram beside its words, an adverb's EC adjustments or an assessment.

    With no phrase it draws the category sizes; with one bigram, that beside its two words; else the profiles.
    """
    save_figure(draw(_read(table, encoding), phrases, **chosen), out)
    _answer(as_json, {"figure": out}, remark=f"Wrote {out}.")


@ratings.command()
@click.argument("table")
@_table_out_option
@click.option("--bigrams", is_flag=True, help="Write the whole table of bigrams, as in imdb-bigrams.csv.")
@_min_count_option
@_encoding_option
@json_option
def export(table: str, out: str, bigrams: bool, min_count: Any, encoding: Any, as_json: bool) -> None:
    """Write the frequent adverb-adjective pairs' profiles and ECs, as in advadj-ecs-probs.csv."""
    _check_table_out(table, out)
    if bigrams and min_count is not None:
        raise CmsmError("--min-count selects adverb-adjective pairs, and --bigrams writes the whole table.")
    loaded = _read(table, encoding)
    written = read_bigrams(loaded) if bigrams else as_profile_table(loaded, min_count)
    write_table(written, out)
    unit = "bigrams" if bigrams else "pairs"
    _answer(as_json, {"table": out, unit: len(written)}, remark=f"Wrote {len(written):,} {unit} to {out}.")


@ratings.command()
@click.argument("table", required=False)
@click.option("--data", "--file", "--table", "named", metavar="TABLE", help="TABLE, as `mlflow run` passes it.")
@settings_options(AssessSettings)
@settings_options(RunSettings, only=("jobs",))
@figure_option("--plot", help="Also draw the result")
@_encoding_option
@config_option
@json_option
def assess(table: str | None, named: str | None, plot: str | None, config: Any, as_json: bool, **chosen: Any) -> None:
    """Compare models by mean KL(observed || predicted) over adverb-adjective pairs, as an MLflow run.

    The models: uniform, mean; the lecture's intersective, disjunctive, differences, ratios; Socher's average,
    product, concatenation, matrix-vector, rnn, linear-mvr, mv-rnn; and matrix. TABLE defaults to sample.
    """
    if table and named:
        raise CmsmError(f"Give one table, not both {table} and {named}.")
    source, encoding, jobs = table or named or SAMPLE, chosen.pop("encoding"), RunSettings(jobs=chosen.pop("jobs")).jobs
    settings = build(AssessSettings, with_config(chosen, config, AssessSettings))
    loaded = _read(source, encoding)  # a mistake in it leaves no run

    store = open_store()
    result, answer = run_assessment(store, source, loaded, settings, jobs)
    _answer(as_json, *answer)
    if source == SAMPLE:
        click.echo(SAMPLE_NOTICE, err=True)
    print_whereabouts(answer.facts["run_id"], store.ui_command)
    if plot:
        save_figure(plot_assessment(result), plot)


def _answer(as_json: bool, facts: dict[str, Any], text: str = "", remark: str = "") -> None:
    if as_json:
        return print_json(facts)
    if text:
        click.echo(text)
    if remark:
        click.echo(remark, err=True)


def _read(table: str, encoding: str | None) -> Any:
    return read_table(table, encoding or "utf-8")


def _check_table_out(source: str, out: str) -> None:
    check_ending(out)
    if os.path.exists(source) and os.path.exists(out) and os.path.samefile(source, out):
        raise CmsmError(f"--out {out} is the file being read. Choose another name.")
