"""Reads what the settings name, so that training itself opens no file."""

from collections.abc import Sequence

from cmsm.config import Settings
from cmsm.data.dataset import Dataset
from cmsm.data.sources import load_lexicon
from cmsm.data.tables import read_texts
from cmsm.loading import load
from cmsm.training.resources import Resources


def names_a_file(continue_from: str | None) -> bool:
    """Whether the setting is a path or a URI, whose model must travel to workers."""
    return continue_from not in (None, "auto", "none", "english")


def load_resources(settings: Settings, dataset: Dataset, also: Sequence[Dataset] = ()) -> Resources:
    return Resources(
        also,
        load_lexicon(settings.lexicon) if settings.lexicon else None,
        read_texts(settings.unlabelled) if settings.unlabelled else None,
        load(str(settings.continue_from)) if names_a_file(settings.continue_from) else None,
    )
