"""Which rows a model has seen, so that they are never counted as a test of it."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

Keys = NDArray[np.uint64]


@dataclass(frozen=True, eq=False)
class RowKeys:
    """A sorted set of `Tokens.keys()`. To save space, a very large one may hold just their first `bits`."""

    keys: Keys = field(default_factory=lambda: np.empty(0, np.uint64))
    bits: int = 64

    def __len__(self) -> int:
        return len(self.keys)

    def holds(self, keys: Keys) -> NDArray[np.bool_]:
        if not len(self):
            return np.zeros(len(keys), bool)
        cut = keys >> np.uint64(64 - self.bits)
        return self.keys.take(np.searchsorted(self.keys, cut), mode="clip") == cut

    def plus(self, *more: Keys) -> RowKeys:
        added = np.sort(np.concatenate(more) >> np.uint64(64 - self.bits))
        keys = np.sort(np.concatenate([self.keys, added]), kind="stable")
        return RowKeys(keys[np.r_[True, keys[1:] != keys[:-1]]] if len(keys) else keys, self.bits)

    def cut_to(self, bits: int) -> RowKeys:
        return RowKeys(bits=bits).plus(self.keys << np.uint64(64 - self.bits))
