"""What a fit may learn from besides its own rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from cmsm.data.dataset import Dataset
from cmsm.model.model import Model
from cmsm.model.simd.lanes import Floats


@dataclass(frozen=True)
class Transformer:
    """A pretrained model, which gives each text a vector."""

    vectors: Callable[[Sequence[str]], Floats]
    fine_tuned: bool  # the vector is then its score or its probabilities of classes, and not an embedding


@dataclass(frozen=True, eq=False)
class Resources:
    also: Sequence[Dataset] = ()
    lexicon: Dataset | None = None
    unlabelled: list[str] | None = None
    earlier: Model | None = None  # under `continue_from=auto`, the model that training may start from
    teacher: Transformer | None = None
