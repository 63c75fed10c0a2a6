"""Which figure `cmsm ratings plot` draws for its arguments."""

from typing import Any

from matplotlib.figure import Figure

from cmsm.errors import CmsmError
from cmsm.ratings import plots
from cmsm.ratings.composer import fit_model
from cmsm.ratings.reading import RatingTable
lazy from cmsm.ratings.assessment import assess

_OPTIONS = {
    "totals": (),
    "profiles": ("phrases", "ec", "freq", "top"),
    "composition": ("phrases", "model", "min_count", "ec", "arrows", "top"),
    "adjustments": ("phrases", "adverb", "min_count"),
    "assessment": ("model", "min_count"),
}


def draw(table: RatingTable, phrases: tuple[str, ...], kind: str | None, **options: Any) -> Figure:
    given = {name: value for name, value in {"phrases": phrases, **options}.items() if value}
    kind = kind or _suitable_kind(phrases, given)
    for name in given.keys() - _OPTIONS[kind]:
        what = "a phrase" if name == "phrases" else f"--{name.replace('_', '-')}"
        raise CmsmError(f"A plot of kind {kind} has no use for {what}. --kind chooses another.")
    given.pop("phrases", None)
    model, min_count = given.pop("model", None), given.pop("min_count", None)
    if kind == "totals":
        return plots.plot_totals(table)
    if kind == "profiles":
        return plots.plot_profiles(table, phrases, **given)
    if kind == "assessment":
        return plots.plot_assessment(assess(table, jobs=None, models=model, min_count=min_count))
    if kind == "adjustments":
        if len(adverbs := [*phrases, *given.values()]) != 1:
            raise CmsmError("A plot of adjustments needs one adverb.")
        return plots.plot_adjustments(table, adverbs[0], min_count)
    composer = fit_model(table, model, min_count=min_count) if model else None
    return plots.plot_composition(table, " ".join(phrases), composer, **given)


def _suitable_kind(phrases: tuple[str, ...], given: dict[str, Any]) -> str:
    if "adverb" in given:
        return "adjustments"
    if not phrases:
        return "totals"
    is_bigram = len(phrases) == 1 and len(phrases[0].split()) > 1 and "*" not in phrases[0] and "freq" not in given
    return "composition" if is_bigram or given.keys() & {"model", "arrows"} else "profiles"
