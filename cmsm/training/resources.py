"""What a fit may learn from besides its own rows."""

from collections.abc import Sequence
from dataclasses import dataclass

from cmsm.data.dataset import Dataset
from cmsm.model.model import Model


@dataclass(frozen=True, eq=False)
class Resources:
    also: Sequence[Dataset] = ()
    lexicon: Dataset | None = None
    unlabelled: list[str] | None = None
    earlier: Model | None = None
