"""Star-rating profiles of words, and models of how an adverb reshapes an adjective's. See docs/ratings.md.

Wherever a function takes a table, it also takes a data frame in either of the lecture's formats, a path, or "sample".
"""

from importlib import import_module
from typing import Any

# Loaded on first use, since the command line imports this package for its settings.
_EXPORTS = {
    "assessment": ["Assessment", "assess"],
    "bigrams": ["BigramTable"],
    "composer": ["Composer", "fit_model"],
    "counting": ["count_bigrams"],
    "effects": ["AdverbEffect", "adverb_effect"],
    "plots": ["plot_adjustments", "plot_assessment", "plot_composition", "plot_profiles", "plot_totals"],
    "profile_table": ["ProfileTable"],
    "queries": ["as_profile_table", "category_totals", "collapse", "ec_adjustments", "expected_category", "tag_table"],
    "reading": ["read_table"],
    "writing": ["write_table"],
}
__all__ = [name for names in _EXPORTS.values() for name in names]


def __getattr__(name: str) -> Any:
    for module, names in _EXPORTS.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
