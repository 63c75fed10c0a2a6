"""`cmsm explain`: what each word does to a score."""

from dataclasses import asdict
from typing import TYPE_CHECKING

import click

from cmsm.cli.options import json_option, print_json

if TYPE_CHECKING:
    from cmsm.model.model import Model


@click.command()
@click.argument("source", metavar="MODEL")
@click.argument("text", nargs=-1, required=True)
@click.option("--modifier", is_flag=True, help='Show what TEXT, such as "not", does to the word after it.')
@click.option("--plot", metavar="FILE", help="Also draw it, as .png, .svg or .pdf.")
@json_option
def explain(source: str, text: tuple[str, ...], modifier: bool, plot: str | None, as_json: bool) -> None:
    """Show the score of each prefix of a text, and each word's effect.

    MODEL is a file, runs:/ID or models:/NAME@ALIAS.
    """
    from cmsm.loading import load

    if plot and not plot.lower().endswith((".png", ".svg", ".pdf")):
        raise click.BadParameter(f"the name must end in .png, .svg or .pdf, got {plot!r}.", param_hint="--plot")
    (_show_modifier if modifier else _show_text)(load(source), " ".join(text), plot, as_json)


def _show_text(model: "Model", text: str, plot: str | None, as_json: bool) -> None:
    steps, score = model.explain(text), float(model.score([text])[0])
    if plot:
        from cmsm.display.explanations import text_figure
        from cmsm.display.figures import save_figure

        words, prefixes, effects = (
            [getattr(step, name) for step in steps] for name in ("word", "prefix_score", "effect")
        )
        save_figure(text_figure(words, prefixes, effects, model.scale.neutral), plot)
    if as_json:
        return print_json({"text": text, "score": score, "words": [asdict(step) for step in steps]})
    click.echo(f"{'so far':>8}{'effect':>9}  word")
    for step in steps:
        effect = f"{step.effect:+.3f}" if step.known else "unknown"
        click.echo(f"{step.prefix_score:8.3f}{effect:>9}  {step.word}")
    click.echo(f"Score {score:.3f}. A word's effect is the score minus the score without that word.")


def _show_modifier(model: "Model", text: str, plot: str | None, as_json: bool) -> None:
    found = model.explain_modifier(text)
    if plot:
        from cmsm.display.explanations import modifier_figure
        from cmsm.display.figures import save_figure

        save_figure(modifier_figure(text, found.alone, found.modified, found.curve), plot)
    if as_json:
        curve = [{"alone": alone, "modified": modified} for alone, modified in found.curve]
        similar = [{"word": word, "distance": distance} for word, distance in found.similar]
        return print_json({"modifier": text, "curve": curve, "similar": similar})
    click.echo(f'{"alone":>8}  after "{text}" (means over {len(found.words):,} words)')
    for alone, modified in found.curve:
        click.echo(f"{alone:8.3f}{modified:8.3f}")
    click.echo("Acts most like: " + ", ".join(f"{word} ({distance:.2f})" for word, distance in found.similar))
