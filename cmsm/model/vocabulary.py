"""Which words a model knows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cmsm.model.code_table import code_table, codes_in
from cmsm.model.codes import KNOWN, code_of, slot_in
from cmsm.text.addresses import ADDRESS_KEYS
from cmsm.text.bytewise import Bytes, Integers
from cmsm.text.tokens import Tokens


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """Words with their scanner keys."""

    words: list[str]
    keys: Integers

    @classmethod
    def of(cls, *texts: Tokens, earlier: Vocabulary | None = None) -> Vocabulary:
        """The words that occur, in an order that does not depend on other rows. Links and handles are no words."""
        words, keys = ([*earlier.words], [earlier.keys]) if earlier else ([], [np.empty(0, np.int64)])
        for tokens in texts:
            used = np.flatnonzero(np.bincount(tokens.ids))
            used = used[~np.isin(tokens.word_keys[used], ADDRESS_KEYS)]
            words += map(tokens.words.__getitem__, used.tolist())
            keys.append(tokens.word_keys[used])
        distinct, places = np.unique(np.concatenate(keys), return_index=True)
        return cls(list(map(words.__getitem__, places.tolist())), distinct)

    def __len__(self) -> int:
        return len(self.words)

    def take(self, places: Integers) -> Vocabulary:
        return Vocabulary(list(map(self.words.__getitem__, places.tolist())), self.keys[places])

    def places_of(self, keys: Integers) -> Integers:
        """Where each key's word stands, or -1."""
        codes = self.codes_of(keys)
        return np.where(codes & KNOWN, slot_in(codes), -1)

    def codes_of(self, keys: Integers) -> Integers:
        """Codes whose slots are the words' places."""
        return codes_in(self._table, keys)[0]

    @cached_property
    def _table(self) -> Bytes:
        return code_table(self.keys, code_of(KNOWN, np.arange(len(self)), 0, 0))
