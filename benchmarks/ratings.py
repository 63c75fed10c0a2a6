"""Counting, querying and reading rating tables beside plain Python and pandas. Needs reviews/ in CMSM_DATA."""

import gzip
import json
import os
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from functools import partial
from itertools import islice, pairwise
from pathlib import Path

import numpy as np
import pandas as pd
from textblob.en.taggers import PatternTagger

from benchmarks.processes import environment, run
from benchmarks.timing import print_table, race
from cmsm import ratings
from cmsm.ratings.bigrams import NUMBER_COLUMNS, WORD_COLUMNS
from cmsm.ratings.counting import mark_breaks
from cmsm.ratings.tagging import TAGS, reduce_tag
from cmsm.text.tokens import tokenise

QUERIES = ({"word1": "w1", "word2": "w2"}, {"word1": "w0"}, {"word2": "w0", "tag2": "a"}, {"tag1": "r", "tag2": "a"})
# A child's peak as its parent sees it begins at the parent's own size, so the child reports it.
PEAK_MEMORY = """import sys; from cmsm import ratings; ratings.count_bigrams(sys.argv[1])
print(next(line.split()[1] for line in open("/proc/self/status") if line.startswith("VmHWM")))"""


def corpus(name: str) -> Path:
    if not (path := Path(os.environ.get("CMSM_DATA", "."), "reviews", f"{name}.jsonl.gz")).exists():
        sys.exit(f"Set CMSM_DATA to a folder that holds reviews/{path.name}.")
    return path.resolve()


def first_reviews(folder: Path, count: int, copies: int = 1) -> Path:
    with gzip.open(corpus("tripadvisor")) as stream:
        (path := folder / f"{count}x{copies}.jsonl").write_bytes(b"".join(islice(stream, count)) * copies)
    return path


def plain_count(path: Path) -> Counter[tuple]:
    """The obvious loop. It is given the compiled tokeniser, in one call, so that only tagging and counting differ."""
    with path.open("rb") as stream:
        reviews = [json.loads(line) for line in stream]
    tagger, counts = PatternTagger(), Counter[tuple]()
    for review, words in zip(reviews, tokenise([mark_breaks(row["text"]) for row in reviews]).lists(), strict=True):
        tagged = [(word, reduce_tag(word, tag)) for word, tag in tagger.tag(" ".join(words), tokenize=False) if word]
        counts.update((*one, *two, review["rating"]) for one, two in pairwise(tagged) if one[1] and two[1])
    return counts


def counting(folder: Path) -> Iterator[list[str]]:
    for count in (2_000, 20_000):
        path = first_reviews(folder, count)
        found = ratings.count_bigrams(path).to_frame().query("Count > 0").set_index([*WORD_COLUMNS, "Category"])
        if found["Count"].to_dict() != plain_count(path):
            sys.exit("The two counts differ.")
        ours, plain = partial(ratings.count_bigrams, path), partial(plain_count, path)
        seconds = race({"cmsm": ours, "plain": plain}, rounds=1, warm_up=False)
        yield [
            f"Count {count:,} reviews",
            "plain loop, same tagger and output",
            *_beside(seconds["cmsm"], seconds["plain"]),
        ]


def ten_million_rows() -> pd.DataFrame:
    """A million distinct bigrams of Zipfian words in ten categories. No count is 0, which is the slowest case."""
    generator, words = np.random.default_rng(0), 30_000
    drawn = (words ** generator.random((2, 4_000_000))).astype(np.int64) - 1
    first, second = np.divmod(pd.unique(drawn[0] * words + drawn[1])[:1_000_000].repeat(10), words)
    names = [f"w{number}" for number in range(words)]
    columns = [
        pd.Categorical.from_codes(codes % len(kinds), kinds) for codes in (first, second) for kinds in (names, TAGS)
    ]
    numbers = [np.tile(np.arange(1, 11), len(first) // 10), generator.integers(1, 20, len(first)), 10**8]
    return pd.DataFrame(dict(zip(WORD_COLUMNS + NUMBER_COLUMNS, [*columns, *numbers], strict=True)))


def pandas_query(frame: pd.DataFrame, query: dict[str, str]) -> pd.Series:
    matches = np.logical_and.reduce([frame[name.title()] == value for name, value in query.items()])
    return frame.loc[matches, ["Category", "Count"]].groupby("Category")["Count"].sum()


def large_table(folder: Path) -> Iterator[list[str]]:
    table = ratings.read_table(frame := ten_million_rows())
    assert isinstance(table, ratings.BigramTable)
    for query in QUERIES:
        seconds = race({"cmsm": partial(table.collapse, **query), "pandas": partial(pandas_query, frame, query)})
        yield [f"Query {len(frame):,} rows by {', '.join(query)}", "pandas, categorical", *_beside(*seconds.values())]
    for ending, read in (("csv", pd.read_csv), ("parquet", pd.read_parquet)):
        ratings.write_table(table, path := folder / f"large.{ending}")
        seconds = race({"cmsm": partial(ratings.read_table, path), "pandas": partial(read, path)}, 1, warm_up=False)
        yield [f"Read, check and index them, {ending}", f"pandas.{read.__name__} alone", *_beside(*seconds.values())]


def memory(folder: Path) -> Iterator[list[str]]:
    for copies in (1, 10):
        command = [sys.executable, "-c", PEAK_MEMORY, str(first_reviews(folder, 20_000, copies))]
        peak = int(subprocess.run(command, env=environment(), capture_output=True, check=True).stdout)
        yield [f"{20_000 * copies:,}", f"{peak / 1024:.0f} MB"]


def commands(folder: Path) -> Iterator[list[str]]:
    (folder / "tripadvisor.jsonl.gz").symlink_to(corpus("tripadvisor"))
    unit = min(run([sys.executable, "-c", "import pandas"], folder) for _ in range(2))
    for arguments in (
        "count sample --out small.csv",
        "count tripadvisor.jsonl.gz --out large.parquet",
        "show small.csv good",
        "show large.parquet good",
        "plot large.parquet good",
        "export large.parquet --out profiles.csv",
        "assess large.parquet --models intersective,matrix",
    ):
        seconds = run(["cmsm", "ratings", *arguments.split()], folder)
        yield [f"`cmsm ratings {arguments}`", f"{seconds:.1f} s", f"{seconds / unit:.1f}x"]


def _beside(ours: float, theirs: float) -> list[str]:
    return [f"{ours * 1000:,.1f} ms", f"{theirs * 1000:,.1f} ms", f"{theirs / ours:.1f}x"]


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        print_table(["Job", "Peer", "cmsm", "Peer's time", "Speed-up"], [*counting(folder), *large_table(folder)])
        print_table(["Reviews counted (the same bigrams)", "Peak memory"], memory(folder))
        print_table(["Command", "Time", "Against `import pandas`"], commands(folder))


if __name__ == "__main__":
    main()
