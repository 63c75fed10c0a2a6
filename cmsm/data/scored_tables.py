"""A user's table of texts and scores as a data set."""

import math
from pathlib import Path

import numpy as np

from cmsm.console import say
from cmsm.data.dataset import Dataset, Parts
from cmsm.data.layout import is_numeric
from cmsm.data.streams import AnyPath, reading
from cmsm.data.tables import open_table
from cmsm.errors import CmsmError

_PART_OF = {"train": 0, "training": 0, "dev": 1, "val": 1, "valid": 1, "validation": 1, "test": 2}


def read_scored(
    path: AnyPath,
    encoding: str = "utf-8",
    text_column: str | None = None,
    score_column: str | None = None,
    lexicon: bool = False,
) -> Dataset:
    """All rows, in order. A `lexicon` without a header has its words and scores first, whatever follows them."""
    with open_table(path, encoding, expected=[text_column, score_column], whole=True) as table, reading(table.name):
        has_pos = table.has_scl_opp_columns
        if has_pos or (lexicon and not table.header and table.width > 2 and is_numeric(table.sample[1])):
            text_column, score_column = text_column or "1", score_column or "2"
        score_at = table.score_column(score_column)
        text_at = table.text_column(text_column, besides=score_at)
        if text_at == score_at:
            raise CmsmError(f"{table.name}: column {table.label(text_at)} cannot hold both the texts and the scores.")
        extra_at = 2 if has_pos else next(iter(table.named("split")), None)
        texts: list[str] = []
        extras: list[str] = []
        scores, textless_line, last_line = [], 0, 0
        for chunk in table.chunks():
            scores.append(table.numbers(chunk, score_at))
            stripped = list(map(str.strip, chunk.columns[text_at]))
            if not textless_line and not all(stripped):
                textless_line = chunk.lines[stripped.index("")]
            texts += stripped
            extras += () if extra_at is None else map(str.strip, chunk.columns[extra_at])
            last_line = chunk.lines[-1]
    if not any(texts):
        raise CmsmError(f"{table.name} has no rows with a text and a score.")
    dataset = Dataset(Path(path).name, texts, np.concatenate(scores), pos=extras if has_pos else None)
    if _ends_with_total(dataset):
        raise CmsmError(f"{table.name}, line {last_line}: this row is the total of the scores above it. Remove it.")
    if not has_pos and (parts := _own_parts(extras)):
        dataset = dataset.with_parts(parts)
    if textless_line:
        say(f"{table.name}: leaving out {texts.count(''):,} row(s) with no text, the first on line {textless_line}.")
        dataset = dataset.take(np.flatnonzero(list(map(bool, texts))))
    return dataset


def _ends_with_total(dataset: Dataset) -> bool:
    return (
        len(dataset) > 2
        and dataset.texts[-1].lower().rstrip(":") in ("total", "sum", "grand total")
        and math.isclose(dataset.scores[-1], dataset.scores[:-1].sum(), abs_tol=1e-9)
    )


def _own_parts(labels: list[str]) -> Parts | None:
    """The parts that a column named split gives, if it names all three and nothing else."""
    part_of = {label: _PART_OF.get(label.lower(), -1) for label in set(labels)}
    if set(part_of.values()) != {0, 1, 2}:
        return None
    parts = np.array([part_of[label] for label in labels])
    return Parts(*(np.flatnonzero(parts == part) for part in range(3)))
