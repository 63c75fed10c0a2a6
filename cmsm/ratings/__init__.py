"""Star-rating profiles of words, and models of how an adverb reshapes an adjective's. See docs/ratings.md.

Wherever a function takes a table, it also takes a data frame in either of the lecture's formats, a path, or "sample".
"""

# Lazy, since the command line imports this package for its settings.
lazy from cmsm.ratings.assessment import Assessment, assess
lazy from cmsm.ratings.bigrams import BigramTable
lazy from cmsm.ratings.composer import Composer, fit_model
lazy from cmsm.ratings.counting import count_bigrams
lazy from cmsm.ratings.effects import AdverbEffect, adverb_effect
lazy from cmsm.ratings.plots import plot_adjustments, plot_assessment, plot_composition, plot_profiles, plot_totals
lazy from cmsm.ratings.profile_table import ProfileTable
lazy from cmsm.ratings.queries import (
    as_profile_table,
    category_totals,
    collapse,
    ec_adjustments,
    expected_category,
    tag_table,
)
lazy from cmsm.ratings.reading import read_table
lazy from cmsm.ratings.writing import write_table

__all__ = [
    "AdverbEffect",
    "Assessment",
    "BigramTable",
    "Composer",
    "ProfileTable",
    "adverb_effect",
    "as_profile_table",
    "assess",
    "category_totals",
    "collapse",
    "count_bigrams",
    "ec_adjustments",
    "expected_category",
    "fit_model",
    "plot_adjustments",
    "plot_assessment",
    "plot_composition",
    "plot_profiles",
    "plot_totals",
    "read_table",
    "tag_table",
    "write_table",
]
