"""The lecture's plots. Each gives a matplotlib Figure."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

import pandas as pd
from matplotlib.figure import Figure

from cmsm.errors import CmsmError
from cmsm.ratings import charts
from cmsm.ratings.bigrams import BigramTable
from cmsm.ratings.composer import Composer, find_phrase, fit_model
from cmsm.ratings.pairs import NO_COUNTS
from cmsm.ratings.profile_table import ProfileTable
from cmsm.ratings.profiles import centred
from cmsm.ratings.queries import category_totals, collapse, ec_adjustments, expected_category
from cmsm.ratings.reading import AnyTable, read_bigrams, read_table
from cmsm.ratings.words import split_tag

if TYPE_CHECKING:
    from cmsm.ratings.assessment import Assessment


def plot_totals(table: AnyTable) -> Figure:
    """The size of each category."""
    return charts.category_sizes(category_totals(table))


def plot_profiles(
    table: AnyTable, phrases: str | Iterable[str], *, ec: bool = False, freq: bool = False, top: float | None = None
) -> Figure:
    """A line for each phrase, written as for `collapse`. `freq` draws Freq for Pr; `top` ends the y axis."""
    bigrams = read_bigrams(table)
    profiles = {phrase: collapse(bigrams, phrase) for phrase in ([phrases] if isinstance(phrases, str) else phrases)}
    if not profiles:
        raise CmsmError("Give at least one phrase to plot.")
    return charts.profile_lines(profiles, "Freq" if freq else "Pr", _marks(profiles) if ec else None, top=top)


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
        profiles = _stored_profiles(table, words[-2:])
    else:
        profiles = _counted_profiles(table, words[-2:], must_occur=model is None)
    argument, target, observed = next(iter(profiles)), list(profiles)[-1], set(profiles)
    if model is not None:
        composer = model if isinstance(model, Composer) else fit_model(table, model)
        steps = [" ".join(words[-length:]) for length in range(2, len(words) + 1)]
        profiles |= {f"{step}, by {composer.name}": composer.predict(step) for step in steps}
        if " ".join(words) not in observed:
            target = list(profiles)[-1]
    marks, ends = _marks(profiles) if ec else None, (argument, target) if arrows else None
    return charts.profile_lines(profiles, "Pr", marks, profiles.keys() - observed, ends, top)


def plot_adjustments(table: AnyTable, adverb: str, min_count: int | None = None) -> Figure:
    """The distribution of ArgumentEC - BigramEC over the adjectives that an adverb modifies."""
    return charts.adjustment_histogram(ec_adjustments(table, adverb, min_count))


def plot_assessment(assessment: "Assessment") -> Figure:
    title = f"{len(assessment.pairs):,} pairs, {assessment.protocol.partition(',')[0]}"
    return charts.kl_intervals(assessment.summary, assessment.floor, title)


def _marks(profiles: dict[str, pd.DataFrame]) -> dict[str, float]:
    return {label: expected_category(frame) for label, frame in profiles.items()}


def _counted_profiles(table: BigramTable, words: list[str], must_occur: bool) -> dict[str, pd.DataFrame]:
    first, second = map(split_tag, words)
    profiles = {f"* {words[1]}": table.collapse(None, None, *second), f"{words[0]} *": table.collapse(*first)}
    try:
        profiles[" ".join(words)] = table.collapse(*first, *second)
    except CmsmError:
        if must_occur:
            raise
    return profiles


def _stored_profiles(table: ProfileTable, words: list[str]) -> dict[str, pd.DataFrame]:
    pairs = table.pairs()
    (adverb,), adjective = find_phrase(pairs, " ".join(words))
    shares = {f"* {words[1]}": pairs.adjective_profiles[adjective]}
    for observed in pairs.observed[(pairs.adverb == adverb) & (pairs.adjective == adjective)]:
        shares[" ".join(words)] = observed
    return {label: pd.DataFrame({"Category": centred(table.categories), "Pr": pr}) for label, pr in shares.items()}
