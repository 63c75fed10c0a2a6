"""The lecture's plots. Each gives a matplotlib Figure."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from cmsm.display.figures import COLOURS, new_figure, plain
from cmsm.errors import CmsmError
from cmsm.ratings.bigrams import BigramTable
from cmsm.ratings.composer import Composer, fit_model
from cmsm.ratings.pairs import NO_COUNTS, Pairs
from cmsm.ratings.profile_table import ProfileTable
from cmsm.ratings.profiles import centred
from cmsm.ratings.queries import collapse, ec_adjustments, expected_category
from cmsm.ratings.reading import AnyTable, read_bigrams, read_table
from cmsm.ratings.words import split_tag
lazy from cmsm.ratings.assessment import Assessment

MOST_TICKS = 12
NAMED_EXTREMES = 3
_ARROW = {"arrowstyle": "->", "color": "#555555", "shrinkA": 2, "shrinkB": 2}

Profiles = dict[str, pd.DataFrame]  # by label, each with the columns Category and Pr


def plot_totals(table: AnyTable) -> Figure:
    """The size of each category."""
    bigrams, (figure, (axes,)) = read_bigrams(table), new_figure()
    axes.bar(bigrams.categories, bigrams.totals, width=0.8 * min(np.diff(bigrams.categories), default=1))
    _category_axis(axes, bigrams.categories.tolist(), "Rating")
    axes.yaxis.set_major_formatter("{x:,.0f}")
    axes.set(ylabel="Bigrams", title="Category sizes")
    return figure


def plot_profiles(
    table: AnyTable, phrases: str | Iterable[str], *, ec: bool = False, freq: bool = False, top: float | None = None
) -> Figure:
    """A line for each phrase, written as for `collapse`. `freq` draws Freq for Pr; `top` ends the y axis."""
    bigrams = read_bigrams(table)
    profiles = {phrase: collapse(bigrams, phrase) for phrase in ([phrases] if isinstance(phrases, str) else phrases)}
    if not profiles:
        raise CmsmError("Give at least one phrase to plot.")
    return _lines(profiles, {}, ec, top, freq)


def plot_composition(
    table: AnyTable,
    phrase: str,
    model: str | Composer | None = None,
    *,
    ec: bool = False,
    arrows: bool = False,
    top: float | None = None,
) -> Figure:
    """A bigram beside its two words, and a model's prediction. `arrows` run from the second word to the bigram.

    With a model the phrase may be one that the table lacks, or a chain, whose every step is drawn.
    """
    table, words = read_table(table), phrase.split()
    if model is None and isinstance(table, ProfileTable):
        raise CmsmError(NO_COUNTS)
    if len(words) < 2 or (len(words) > 2 and model is None):
        raise CmsmError(f"Expected two words, or a longer chain with a model to predict it, got {phrase!r}.")
    if isinstance(table, ProfileTable):
        observed = _stored_profiles(table.pairs(), words[-2:])
    else:
        observed = _counted_profiles(table, words[-2:], must_occur=model is None)
    predicted = {}
    if model is not None:
        composer = model if isinstance(model, Composer) else fit_model(table, model)
        steps = [" ".join(words[-length:]) for length in range(2, len(words) + 1)]
        predicted = {f"{step}, by {composer.name}": composer.predict(step) for step in steps}
    figure = _lines(observed, predicted, ec, top)
    if arrows:
        start, end = observed[f"* {words[-1]}"], observed.get(" ".join(words), [*(observed | predicted).values()][-1])
        for category, before, after in zip(start["Category"], start["Pr"], end["Pr"], strict=True):
            figure.axes[0].annotate("", (category, after), (category, before), arrowprops=_ARROW)
    return figure


def plot_adjustments(table: AnyTable, adverb: str, min_count: int | None = None) -> Figure:
    """The distribution of ArgumentEC - BigramEC over the adjectives that an adverb modifies."""
    ordered = ec_adjustments(table, adverb, min_count).sort_values("Adjustment")
    values, (figure, (axes,)) = ordered["Adjustment"].to_numpy(), new_figure()
    axes.hist(values, bins=min(max(int(2 * np.sqrt(len(values))), 3), 40), edgecolor="white")
    axes.axvline(0, color=COLOURS[2], label="no adjustment")
    axes.axvline(values.mean(), color=COLOURS[1], linestyle="--", label=f"mean {values.mean():z.2f}")
    axes.locator_params("y", integer=True)
    if named := min(NAMED_EXTREMES, len(values) // 2):
        for side, end, words in (("left", "lowest", ordered["Word2"]), ("right", "highest", ordered["Word2"][::-1])):
            axes.set_title(plain(f"{end}: {', '.join(words.iloc[:named])}"), fontsize=9, loc=side)  # type: ignore[arg-type]
    axes.set(xlabel="ArgumentEC - BigramEC (above 0, the adverb lowers the rating)", ylabel="Adjectives")
    figure.suptitle(f"EC adjustments by {plain(ordered['Word1'].iloc[0])} ({len(values):,} adjectives)")
    figure.legend(loc="outside lower center", ncols=2, frameon=False)
    return figure


def plot_assessment(assessment: Assessment) -> Figure:
    """Each model's mean KL with its interval, best at the top."""
    title = f"{len(assessment.pairs):,} pairs, {assessment.protocol.partition(',')[0]}"
    return kl_intervals(assessment.summary, assessment.floor, title)


def kl_intervals(summary: pd.DataFrame, floor: float | None, title: str) -> Figure:
    figure, (axes,) = new_figure(size=(7.5, 1.5 + 0.28 * len(summary)))
    places = np.arange(len(summary))
    axes.hlines(places, summary["kl_low"], summary["kl_high"], color=COLOURS[5], linewidth=3, label="95% interval")
    axes.plot(summary["kl"], places, "o", color=COLOURS[0])
    if floor is not None:
        axes.axvline(floor, color=COLOURS[1], linestyle="--", label="sampling noise alone")
    axes.set_yticks(places, list(map(plain, summary["model"])))
    axes.set(xlabel="Mean KL(observed || predicted), lower is better", xlim=(0, None), ylim=(len(summary) - 0.4, -0.6))
    axes.set_title(plain(title))
    figure.legend(loc="outside lower center", ncols=2, frameon=False)
    return figure


def _category_axis(axes: Axes, categories: list[float], name: str) -> None:
    if len(categories) <= MOST_TICKS:
        axes.set_xticks(categories, [f"{category:g}" for category in categories])
    axes.set_xlabel(name)


def _lines(observed: Profiles, predicted: Profiles, ec: bool, top: float | None, freq: bool = False) -> Figure:
    figure, (axes,) = new_figure(size=(7.5, 4.6))
    for place, (label, frame) in enumerate((observed | predicted).items()):
        shown = plain(label) + (f"  (EC {expected_category(frame):z.2f})" if ec else "")
        style = "s--" if label in predicted else "o^vD"[place // len(COLOURS) % 4] + "-"  # the colours repeat
        (line,) = axes.plot(frame["Category"], frame["Freq" if freq else "Pr"], style, markersize=4, label=shown)
        if ec:
            axes.axvline(expected_category(frame), color=line.get_color(), linestyle=":", linewidth=1.2)
    _category_axis(axes, frame["Category"].tolist(), "Rating, centred")
    axes.set(ylabel="Relative frequency" if freq else "Probability", ylim=(0, top))
    figure.legend(loc="outside upper center", ncols=2, frameon=False)
    return figure


def _counted_profiles(table: BigramTable, words: list[str], must_occur: bool) -> Profiles:
    first, second = map(split_tag, words)
    profiles = {f"* {words[1]}": table.collapse(None, None, *second), f"{words[0]} *": table.collapse(*first)}
    try:
        profiles[" ".join(words)] = table.collapse(*first, *second)
    except CmsmError:
        if must_occur:
            raise
    return profiles


def _stored_profiles(pairs: Pairs, words: list[str]) -> Profiles:
    (adverb,), adjective = pairs.find_phrase(" ".join(words))
    shares = {f"* {words[1]}": pairs.adjective_profiles[adjective]}
    for observed in pairs.observed[(pairs.adverb == adverb) & (pairs.adjective == adjective)]:
        shares[" ".join(words)] = observed
    return {label: pd.DataFrame({"Category": centred(pairs.categories), "Pr": pr}) for label, pr in shares.items()}
