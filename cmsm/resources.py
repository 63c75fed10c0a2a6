"""Reads what the settings name, so that training itself opens no file."""

from collections.abc import Sequence
from functools import cache, partial

from cmsm.config import Settings
from cmsm.data.dataset import Dataset
from cmsm.data.sources import load_lexicon, load_unlabelled
from cmsm.loading import load
from cmsm.model.model import Model
from cmsm.training.fit import READY
from cmsm.training.resources import Resources, Transformer
lazy from cmsm.text.embeddings import classifier_outputs, embed, is_classifier


def names_a_file(continue_from: str | None) -> bool:
    """Whether the setting is a path or a URI, whose model must travel to workers."""
    return continue_from not in (None, "auto", "none", READY)


def load_resources(settings: Settings, dataset: Dataset, also: Sequence[Dataset] = ()) -> Resources:
    return Resources(
        also,
        load_lexicon(settings.lexicon) if settings.lexicon else None,
        load_unlabelled(settings.unlabelled) if settings.unlabelled else None,
        _earlier(settings, dataset),
        load_transformer(settings.teacher) if settings.teacher else None,
    )


def load_transformer(name: str) -> Transformer:
    return Transformer(partial(classifier_outputs if is_classifier(name) else embed, name), is_classifier(name))


def _earlier(settings: Settings, dataset: Dataset) -> Model | None:
    """Research data sets and the paper's methods start from nothing unless asked."""
    source = settings.continue_from
    if source == "none" or (source == "auto" and (dataset.published or settings.optimiser != "adagrad")):
        return None
    return load(source) if names_a_file(source) else _ready_model()


@cache
def _ready_model() -> Model:
    return load(READY)
