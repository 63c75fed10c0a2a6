"""`cmsm explain`: what each word does to a score."""

from dataclasses import asdict

import click

from cmsm.cli.options import figure_option, json_option, print_json
lazy from cmsm.display.explanations import modifier_figure, text_figure
lazy from cmsm.display.figures import save_figure
lazy from cmsm.loading import load
lazy from cmsm.model.explaining import Sentence, Step
lazy from cmsm.model.model import Model

_LONG_TEXT, _STRONGEST_WORDS, _SENTENCE_WIDTH = 30, 10, 90
_DRAWN = ("word", "prefix_score", "effect")
_MEANING = "An effect is the score minus the score without that part; a weight is the same before the scale levels off."


@click.command()
@click.argument("source", metavar="MODEL")
@click.argument("text", nargs=-1, required=True)
@click.option("--modifier", is_flag=True, help='Show what TEXT, such as "not", does to the word after it.')
@figure_option("--plot", help="Also draw it")
@json_option
def explain(source: str, text: tuple[str, ...], modifier: bool, plot: str | None, as_json: bool) -> None:
    """Show the score of each prefix of a text, and each word's effect.

    A long text's sentences and strongest words come first. MODEL is english, a file, runs:/ID or models:/NAME@ALIAS.
    """
    (_show_modifier if modifier else _show_text)(load(source), " ".join(text), plot, as_json)


def _show_text(model: Model, text: str, plot: str | None, as_json: bool) -> None:
    steps, sentences, score = model.explain(text), model.explain_sentences(text), float(model.score([text])[0])
    if plot:
        words, prefixes, effects = ([getattr(step, name) for step in steps] for name in _DRAWN)
        save_figure(text_figure(words, prefixes, effects, model.scale.neutral), plot)
    if as_json:
        parts = {"sentences": list(map(asdict, sentences)), "words": list(map(asdict, steps))}
        return print_json({"text": text, "score": score, **parts})
    if len(steps) > _LONG_TEXT:
        _show_summary(score, sentences, steps)
    click.echo(f"{'so far':>8}{'effect':>9}{'weight':>9}  word")
    for step in steps:
        click.echo(f"{step.prefix_score:8.3f}{_effects(step) if step.known else 'unknown':>18}  {step.word}")
    click.echo(f"Score {score:.3f}. {_MEANING}")


def _show_summary(score: float, sentences: list[Sentence], steps: list[Step]) -> None:
    click.echo(f"Score {score:.3f}.\n\n{'alone':>8}{'effect':>9}{'weight':>9}  sentence")
    for sentence in sentences:
        shown = sentence.text if len(sentence.text) <= _SENTENCE_WIDTH else sentence.text[: _SENTENCE_WIDTH - 3] + "..."
        click.echo(f"{sentence.score:8.3f}{_effects(sentence)}  {shown}")
    words = (step for step in steps if step.weight and step.word != ".")  # whose weight is that of joining sentences
    strongest = sorted(words, key=lambda step: -abs(step.weight))[:_STRONGEST_WORDS]
    click.echo("\nStrongest words: " + ", ".join(f"{step.word} ({step.weight:+.2f})" for step in strongest) + "\n")


def _effects(part: Sentence | Step) -> str:
    return f"{part.effect:+9.3f}{part.weight:+9.3f}"


def _show_modifier(model: Model, text: str, plot: str | None, as_json: bool) -> None:
    found = model.explain_modifier(text)
    if plot:
        save_figure(modifier_figure(text, found.alone, found.modified, found.curve), plot)
    if as_json:
        curve = [{"alone": alone, "modified": modified} for alone, modified in found.curve]
        similar = [{"word": word, "distance": distance} for word, distance in found.similar]
        return print_json({"modifier": text, "curve": curve, "similar": similar})
    click.echo(f'{"alone":>8}  after "{text}" (means over {len(found.words):,} words)')
    for alone, modified in found.curve:
        click.echo(f"{alone:8.3f}{modified:8.3f}")
    click.echo("Acts most like: " + ", ".join(f"{word} ({distance:.2f})" for word, distance in found.similar))
