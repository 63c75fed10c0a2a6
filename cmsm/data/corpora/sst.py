"""The Stanford Sentiment Treebank: one tree a line, such as (3 (2 not) (1 bad)), every node labelled 0 to 4."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from cmsm.data.dataset import Dataset, Parts
from cmsm.data.streams import check_file_size, line_blocks, open_bytes
from cmsm.errors import CmsmError

TREE_FILES = ("train.txt", "dev.txt", "test.txt")
MAX_TREE_WORDS = 1000  # the phrases of a tree take space that grows with the square of its words
# A leaf, an opening bracket with its label, a closing bracket, or anything else, which is a fault.
# Only the ASCII space separates: a few words hold a no-break space.
_PIECE = re.compile(r"\(([0-4]) ([^() ]+)\)|\(([0-4])(?= )|(\))|[^ ]")
_ESCAPES = {"-LRB-": "(", "-RRB-": ")", "\\/": "/", "\\*": "*", "\xa0": " "}


def tree_folder(folder: Path) -> Path | None:
    """The folder that holds the three files: this one, or `trees` inside it as the owners' archive unpacks."""
    return next((at for at in (folder, folder / "trees") if all((at / name).is_file() for name in TREE_FILES)), None)


def read_sst(folder: Path, encoding: str = "utf-8") -> Dataset:
    """Each distinct phrase of the training trees, then every validation sentence, then every test sentence."""
    training, validation, test = (_trees(folder / name, encoding) for name in TREE_FILES)
    phrases: dict[str, str] = {}
    for nodes in training:
        phrases.update(nodes)
    parts = [list(phrases.items()), [nodes[-1] for nodes in validation], [nodes[-1] for nodes in test]]
    for name, part in zip(TREE_FILES, parts, strict=True):
        if not part:
            raise CmsmError(f"{folder / name} holds no trees.")
    joined = "\n".join(text for part in parts for text, _ in part)
    for escape, plain in _ESCAPES.items():
        joined = joined.replace(escape, plain)
    scores = np.array([int(label) for part in parts for _, label in part])
    rows = Parts(*np.split(np.arange(len(scores)), np.cumsum([len(parts[0]), len(parts[1])])))
    dataset = Dataset("sst", joined.split("\n"), scores, "own").with_parts(rows)
    assert dataset.parts
    return dataset.take(np.concatenate(dataset.parts))


def _trees(path: Path, encoding: str) -> Iterator[list[tuple[str, str]]]:
    check_file_size(path)
    with open_bytes(path) as stream:
        lines = (line.decode() for block in line_blocks(stream, str(path), encoding) for line in block.splitlines())
        for number, line in enumerate(lines, 1):
            if line := line.strip():
                yield parse_tree(line, f"{path}, line {number}")


def parse_tree(line: str, place: str) -> list[tuple[str, str]]:
    """The phrase and label of every node, children before parents, so that the sentence comes last."""
    if line.count("(") > 2 * MAX_TREE_WORDS:
        raise CmsmError(f"{place}: the tree is over the limit of {MAX_TREE_WORDS:,} words.")
    nodes: list[tuple[str, str]] = []
    words: list[str] = []
    open_nodes: list[tuple[str, int]] = []
    for leaf_label, word, label, closing in _PIECE.findall(line):
        if nodes and not open_nodes:
            break
        if word:
            words.append(word)
            nodes.append((word, leaf_label))
        elif label:
            open_nodes.append((label, len(words)))
        elif closing and open_nodes and open_nodes[-1][1] < len(words):
            label, start = open_nodes.pop()
            nodes.append((" ".join(words[start:]), label))
        else:
            break
    else:
        if nodes and not open_nodes:
            return nodes
    raise CmsmError(f"{place}: not a tree of the form (3 (2 not) (1 bad)) with labels from 0 to 4.")
