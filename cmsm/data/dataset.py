"""Scored texts, with what the splits and the runs need to know about them."""

import hashlib
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from cmsm.errors import CmsmError
from cmsm.text.tokens import Tokens, tokenise

MAX_LEVELS = 11
_OPTIONAL_COLUMNS = ("weights", "owners", "times")
# Thai to Myanmar, Khmer, kana and Han: white space says nothing about the number of words.
UNSPACED_SCRIPT = re.compile("[\u0e00-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]")


class Parts(NamedTuple):
    """Row indices of the split that a data set brings with it."""

    train: np.ndarray
    validation: np.ndarray
    test: np.ndarray


@dataclass(eq=False, repr=False)
class Dataset:
    """Texts and their scores. Treat it as read-only: what is derived from them is computed once."""

    name: str
    texts: list[str]
    scores: np.ndarray
    default_split: str = "rows"
    parts: Parts | None = None
    pos: list[str] | None = None
    names: tuple[Any, ...] | None = None  # the user's own labels, lowest first, where a score is a place among them
    weights: np.ndarray | None = None  # how much each row counts in training
    owners: np.ndarray | None = None  # a number for each row's hotel or author, whose rows share a fold
    times: np.ndarray | None = None  # numbers in the order of time
    scale: tuple[float, float, float] | None = None  # lowest, neutral and highest, where stated or published
    sides: str | None = None  # "praise", "blame" or "both", where the words themselves show it
    published: bool = False  # a named data set or an SCL file, as opposed to a user's own data

    def __post_init__(self) -> None:
        self.scores = np.asarray(self.scores, dtype=np.float64)
        if self.scores.shape != (len(self.texts),):
            raise CmsmError(f"{self.name} has {len(self.texts):,} texts but {self.scores.size:,} scores.")

    def __len__(self) -> int:
        return len(self.texts)

    def __repr__(self) -> str:
        return f"Dataset({self.name!r}, {len(self):,} rows)"

    @cached_property
    def tokens(self) -> Tokens:
        return tokenise(self.texts)

    @cached_property
    def groups(self) -> np.ndarray:
        """For each row a number from 0 up, shared by rows with the same tokens, whatever the order of rows."""
        return np.unique(self.tokens.keys(), return_inverse=True)[1]

    @cached_property
    def word_counts(self) -> np.ndarray:
        """Words as a reader counts them: "doesn't" is one, although it makes two tokens."""
        counts = np.fromiter(map(len, map(str.split, self.texts)), np.int64, len(self))
        unspaced = [row for row, text in enumerate(self.texts) if not text.isascii() and UNSPACED_SCRIPT.search(text)]
        if unspaced:
            counts[unspaced] = self.tokens.lengths[unspaced]
        return counts

    @cached_property
    def digest(self) -> str:
        """Identifies the parsed rows in their order, whichever format or name they came under."""
        digest = hashlib.sha256((self.scores + 0.0).astype("<f8").tobytes())  # adding 0.0 turns -0.0 into 0.0
        digest.update(unicodedata.normalize("NFC", "\0".join(self.texts)).encode(errors="surrogatepass"))
        for rows in self.parts or ():
            digest.update(rows.astype("<i8").tobytes() + b"|")
        if self.names:
            digest.update("\0".join(map(str, self.names)).casefold().encode())
        for column in _OPTIONAL_COLUMNS:
            if (values := getattr(self, column)) is not None:
                digest.update(column.encode() + values.astype("<f8").tobytes())
        return digest.hexdigest()[:16]

    @cached_property
    def levels(self) -> np.ndarray | None:
        """The sorted distinct scores, if they repeat and lie on a short, even scale such as 1-5 stars."""
        if self.names:
            return np.arange(float(len(self.names)))
        distinct = np.unique(self.scores)
        if not 2 <= len(distinct) <= min(MAX_LEVELS, len(self) // 2):
            return None
        steps = (distinct - distinct[0]) / np.diff(distinct).min()
        return distinct if steps[-1] < MAX_LEVELS and np.allclose(steps, steps.round(), atol=0.1) else None

    def take(self, rows: Sequence[int] | np.ndarray) -> Dataset:
        """These rows, by index or mask. The data's own split goes along while it has rows to train and stop on."""
        rows = np.asarray(rows)
        rows = np.flatnonzero(rows) if rows.dtype == bool else rows.astype(np.int64)
        indices = rows.tolist()
        parts = self.parts and Parts(*(np.flatnonzero(np.isin(rows, part, kind="table")) for part in self.parts))
        if parts and not (len(parts.train) and len(parts.validation)):
            parts = None
        present = (name for name in ("scores", *_OPTIONAL_COLUMNS) if getattr(self, name) is not None)
        columns: dict[str, Any] = {name: getattr(self, name)[rows] for name in present}
        taken = replace(
            self,
            texts=list(map(self.texts.__getitem__, indices)),
            default_split="rows" if self.default_split == "own" and not parts else self.default_split,
            parts=parts,
            pos=self.pos and list(map(self.pos.__getitem__, indices)),
            **columns,
        )
        if "tokens" in self.__dict__:
            taken.tokens = self.tokens.take(rows)
        return taken

    def with_parts(self, parts: Parts) -> Dataset:
        """These rows with their own split."""
        divided = replace(self, parts=self.kept_apart(parts))
        divided.tokens, divided.groups = self.tokens, self.groups
        return divided

    def kept_apart(self, parts: Parts) -> Parts:
        """A row gives way to one with the same tokens, or the same owner, in a later part."""

        def without(rows: np.ndarray, later: np.ndarray) -> np.ndarray:
            for shared in (self.groups, self.owners):
                if shared is not None:
                    rows = rows[~np.isin(shared[rows], shared[later], kind="table")]
            return rows

        train, validation, test = parts
        return Parts(without(train, np.concatenate([validation, test])), without(validation, test), test)
