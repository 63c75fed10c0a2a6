"""Figures and tables of star-rating profiles. A profile is a frame with the columns Category and Pr."""

from collections.abc import Collection, Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from cmsm.display.figures import COLOURS, new_figure, plain

MOST_TICKS = 12
NAMED_EXTREMES = 3
_VALUE_NAMES = {"Pr": "Probability", "Freq": "Relative frequency"}


def _category_axis(axes: Axes, categories: pd.Series, name: str) -> None:
    if len(categories) <= MOST_TICKS:
        axes.set_xticks(categories, [f"{category:g}" for category in categories])
    axes.set_xlabel(name)


def category_sizes(totals: pd.DataFrame) -> Figure:
    figure, (axes,) = new_figure()
    gaps = np.diff(totals["Category"])
    axes.bar(totals["Category"], totals["Total"], width=0.8 * (gaps.min() if len(gaps) else 1))
    _category_axis(axes, totals["Category"], "Rating")
    axes.yaxis.set_major_formatter("{x:,.0f}")
    axes.set(ylabel="Bigrams", title="Category sizes")
    return figure


def profile_lines(
    profiles: Mapping[str, pd.DataFrame],
    value: str = "Pr",
    marks: Mapping[str, float] | None = None,
    predicted: Collection[str] = (),
    arrows: tuple[str, str] | None = None,
    top: float | None = None,
) -> Figure:
    """A line for each label: dashed if `predicted`, with a vertical mark at its EC if `marks` has one.

    `arrows` names two profiles, and points from the first to the second in each category.
    """
    figure, (axes,) = new_figure(size=(7.5, 4.6))
    for label, frame in profiles.items():
        mark = (marks or {}).get(label)
        shown = plain(label) + ("" if mark is None else f"  (EC {mark:z.2f})")
        style = "s--" if label in predicted else "o-"
        (line,) = axes.plot(frame["Category"], frame[value], style, markersize=4, label=shown)
        if mark is not None:
            axes.axvline(mark, color=line.get_color(), linestyle=":", linewidth=1.2)
    if arrows:
        start, end = (profiles[label] for label in arrows)
        for category, before, after in zip(start["Category"], start[value], end[value], strict=True):
            arrow = {"arrowstyle": "->", "color": "#555555", "shrinkA": 2, "shrinkB": 2}
            axes.annotate("", (category, after), (category, before), arrowprops=arrow)
    _category_axis(axes, frame["Category"], "Rating, centred")
    axes.set(ylabel=_VALUE_NAMES[value], ylim=(0, top))
    figure.legend(loc="outside upper center", ncols=2, frameon=False)
    return figure


def adjustment_histogram(adjustments: pd.DataFrame) -> Figure:
    """One adverb's EC adjustments, with the adjectives at either end named."""
    figure, (axes,) = new_figure()
    ordered = adjustments.sort_values("Adjustment")
    values = ordered["Adjustment"].to_numpy()
    axes.hist(values, bins=min(max(int(2 * np.sqrt(len(values))), 3), 40), edgecolor="white")
    axes.axvline(0, color=COLOURS[2], label="no adjustment")
    axes.axvline(values.mean(), color=COLOURS[1], linestyle="--", label=f"mean {values.mean():z.2f}")
    axes.locator_params("y", integer=True)
    if named := min(NAMED_EXTREMES, len(values) // 2):
        for side, end, words in (("left", "lowest", ordered["Word2"]), ("right", "highest", ordered["Word2"][::-1])):
            axes.set_title(plain(f"{end}: {', '.join(words.iloc[:named])}"), fontsize=9, loc=side)  # type: ignore[arg-type]
    axes.set(xlabel="ArgumentEC - BigramEC (above 0, the adverb lowers the rating)", ylabel="Adjectives")
    figure.suptitle(f"EC adjustments by {plain(ordered['Word1'].iloc[0])} ({len(values):,} adjectives)")
    axes.legend(frameon=False)
    return figure


def kl_intervals(summary: pd.DataFrame, floor: float | None, title: str) -> Figure:
    """Each model's mean KL with its interval, best at the top."""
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


def kl_table(summary: pd.DataFrame, reference: str, floor: float | None) -> pd.DataFrame:
    """An assessment's summary as text, with each interval beside its figure."""

    def with_interval(name: str, form: str) -> list[str]:
        return [
            ""
            if np.isnan(value)
            else format(value, form) + ("" if np.isnan(low) else f" ({low:{form}} to {high:{form}})")
            for value, low, high in summary[[name, f"{name}_low", f"{name}_high"]].to_numpy()
        ]

    table = pd.DataFrame({"Model": summary["model"].tolist(), "KL (95% interval)": with_interval("kl", ".3f")})
    if len(table) > 1:
        table[f"Gain over {reference}"] = np.where(table["Model"] == reference, "", with_interval("gain", "z.0%"))
    if summary["published_kl"].notna().any():
        table["Socher's KL, his data"] = summary["published_kl"].to_numpy()
    if floor is not None:
        table.loc[len(table)] = pd.Series({"Model": "sampling noise alone", "KL (95% interval)": f"{floor:.3f}"})
    return table
