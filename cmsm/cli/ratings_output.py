"""What the `cmsm ratings` commands print."""

from typing import TYPE_CHECKING, Any

import click
import pandas as pd

from cmsm.cli.options import print_json
from cmsm.display.tables import to_markdown
from cmsm.ratings.pairs import NO_COUNTS
from cmsm.ratings.profile_table import ProfileTable
from cmsm.ratings.queries import category_totals, expected_category, tag_table
from cmsm.ratings.reading import RatingTable

if TYPE_CHECKING:
    from cmsm.ratings.assessment import Assessment

SIGNIFICANCE = 0.05
_FORMATS = {"Category": "{:g}".format, "Freq": "{:.6e}".format, "Pr": "{:.8f}".format}


def print_profiles(frames: list[pd.DataFrame], as_json: bool, **more: Any) -> None:
    if as_json:
        profiles = [
            {**frame.to_dict("list"), "Phrase": frame["Phrase"].iloc[0], "EC": expected_category(frame)}
            for frame in frames
        ]
        return print_json({**more, "profiles": profiles})
    texts = (
        f"{frame.to_string(index=False, formatters=_FORMATS)}\nExpected Category: {expected_category(frame):z.7f}"
        for frame in frames
    )
    click.echo("\n\n".join(texts))


def print_adjustments(frame: pd.DataFrame, as_json: bool) -> None:
    if as_json:
        return print_json({"adjustments": frame.to_dict("records"), "mean_adjustment": frame["Adjustment"].mean()})
    click.echo(frame.to_string(index=False, float_format="{:z.7f}".format))
    click.echo(f"Mean of ArgumentEC - BigramEC: {frame['Adjustment'].mean():z.7f}")


def print_overview(table: RatingTable, as_json: bool) -> None:
    if isinstance(table, ProfileTable):
        if as_json:
            return print_json({"pairs": len(table), "categories": table.categories})
        click.echo(f"{len(table):,} pairs in categories {', '.join(map(str, table.categories))}.")
        return click.echo(f"{NO_COUNTS} --adverb lists an adverb's ECs.", err=True)
    tags = tag_table(table)
    if as_json:
        sizes = {"bigrams": len(table), "categories": table.categories, "totals": table.totals}
        return print_json({**sizes, "tags": tags.to_dict("index")})
    click.echo(f"{category_totals(table).to_string(index=False)}\n\nShares of the {len(table):,} distinct bigrams:")
    click.echo(tags.to_string(float_format="{:.4f}".format))


def print_assessment(result: "Assessment", run_id: str, as_json: bool) -> None:
    from cmsm.ratings.charts import kl_table

    adverbs, tests = result.pairs["adverb"].nunique(), result.tests
    if as_json:
        facts = {"run_id": run_id, "protocol": result.protocol, "pairs": len(result.pairs), "adverbs": adverbs}
        tables = {"summary": result.summary.to_dict("records"), "tests": tests.to_dict("records")}
        return print_json({"kl": result.kl, "floor": result.floor, **facts, "baseline": result.baseline, **tables})
    seen = f" seen at least {result.settings.min_count:,} times" if result.settings.min_count else ""
    click.echo(f"{len(result.pairs):,} pairs{seen}, of {adverbs:,} adverbs, {result.protocol}:\n")
    click.echo(to_markdown(kl_table(result.summary, result.baseline, result.floor)))
    if len(tests):
        best, differs = result.summary["model"][0], tests["p_holm"] < SIGNIFICANCE
        tied = ", ".join(tests["worse"][(tests["better"] == best) & ~differs])
        click.echo(
            f"Wilcoxon tests with Holm's correction: {differs.sum()} of {len(tests)} differences are significant at "
            f"{SIGNIFICANCE}. {best} {f'cannot be told from {tied}' if tied else 'differs from every other model'}."
        )
