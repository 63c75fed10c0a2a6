"""What the `cmsm ratings` commands answer, as text and as JSON."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any, NamedTuple

import pandas as pd

from cmsm.errors import CmsmError
from cmsm.ratings.composer import fit_model
from cmsm.ratings.effects import adverb_effect
from cmsm.ratings.pairs import NO_COUNTS
from cmsm.ratings.profile_table import ProfileTable
from cmsm.ratings.queries import category_totals, collapse, ec_adjustments, expected_category, tag_table
from cmsm.ratings.reading import RatingTable

_FORMATS = {"Category": "{:g}".format, "Freq": "{:.6e}".format, "Pr": "{:.8f}".format}


class Answer(NamedTuple):
    facts: dict[str, Any]  # for --json
    text: str = ""
    remark: str = ""  # for standard error


def show(
    table: RatingTable, phrases: Sequence[str], query: Mapping[str, Any], adverb: str | None, min_count: int | None
) -> Answer:
    """`query` holds the keywords of `collapse`."""
    frames = [collapse(table, phrase) for phrase in phrases]
    if any(value is not None for value in query.values()):
        frames.append(collapse(table, **query))
    if adverb is None:
        return _profiles(frames) if frames else _overview(table)
    if frames:
        raise CmsmError("--adverb cannot be combined with a phrase, a word or a tag.")
    return _adverb(table, adverb, min_count)


def predict(table: RatingTable, phrases: Sequence[str], model: str | None, settings: Mapping[str, Any]) -> Answer:
    pairs = table.pairs()
    for phrase in phrases:  # a misspelling should not have to wait for the fit
        pairs.find_phrase(phrase)
    composer = fit_model(table, model, **settings)
    return _profiles([composer.predict(phrase) for phrase in phrases], model=composer.name)


def _profiles(frames: list[pd.DataFrame], **facts: Any) -> Answer:
    profiles = [
        {**frame.to_dict("list"), "Phrase": frame["Phrase"].iloc[0], "EC": expected_category(frame)} for frame in frames
    ]
    texts = (
        f"{frame.to_string(index=False, formatters=_FORMATS)}\nExpected Category: {expected_category(frame):z.7f}"
        for frame in frames
    )
    return Answer({**facts, "profiles": profiles}, "\n\n".join(texts))


def _adverb(table: RatingTable, adverb: str, min_count: int | None) -> Answer:
    """The sentence comes last, where a long list cannot push it out of sight."""
    effect = adverb_effect(table, adverb, min_count)
    facts = {**asdict(effect), "effect": effect.overall.effect, "sentence": str(effect)}
    try:
        frame = ec_adjustments(table, adverb, min_count)
    except CmsmError:  # it has no frequent pair
        return Answer({**facts, "adjustments": [], "mean_adjustment": None}, str(effect))
    mean, listing = frame["Adjustment"].mean(), frame.to_string(index=False, float_format="{:z.7f}".format)
    return Answer(
        {**facts, "adjustments": frame.to_dict("records"), "mean_adjustment": mean},
        f"{listing}\nMean of ArgumentEC - BigramEC: {mean:z.7f}\n\n{effect}",
    )


def _overview(table: RatingTable) -> Answer:
    if isinstance(table, ProfileTable):
        return Answer(
            {"pairs": len(table), "categories": table.categories},
            f"{len(table):,} pairs in categories {', '.join(map(str, table.categories))}.",
            f"{NO_COUNTS} --adverb lists an adverb's ECs.",
        )
    tags = tag_table(table)
    return Answer(
        {"bigrams": len(table), "categories": table.categories, "totals": table.totals, "tags": tags.to_dict("index")},
        f"{category_totals(table).to_string(index=False)}\n\nShares of the {len(table):,} distinct bigrams:\n"
        + tags.to_string(float_format="{:.4f}".format),
    )
