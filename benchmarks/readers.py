"""Each reader beside its nearest peer, and `cmsm score --input` beside scoring from Python.

Run with `python -m benchmarks.readers`. Needs SST and MPQA in the folder that CMSM_DATA names.
"""

import io
import os
import subprocess
import sys
import tarfile
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import redirect_stderr
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow.parquet
from nltk import Tree

from benchmarks.processes import environment
from benchmarks.timing import print_table, race
from cmsm.config import DataSettings, Settings
from cmsm.data.corpora.sst import TREE_FILES
from cmsm.data.dataset import Dataset
from cmsm.data.sources import load_dataset, locate
from cmsm.data.splits import make_fold
from cmsm.model.model import Model
from cmsm.training.fit import fit

ROWS = 20_000
SHEET_ROWS = 2000
LINES = 1_000_000
# Each file's name, and how pandas writes and reads it.
TABLES: dict[str, tuple[Callable[..., Any], Callable[..., Any]]] = {
    "table.csv": (pd.DataFrame.to_csv, pd.read_csv),
    "table.csv.gz": (pd.DataFrame.to_csv, pd.read_csv),
    "table.tsv": (partial(pd.DataFrame.to_csv, sep="\t"), partial(pd.read_csv, sep="\t")),
    "table.jsonl": (partial(pd.DataFrame.to_json, orient="records", lines=True), partial(pd.read_json, lines=True)),
    "table.parquet": (pd.DataFrame.to_parquet, pd.read_parquet),
    "table.xlsx": (pd.DataFrame.to_excel, pd.read_excel),
}
# Linux starts a child's peak memory at its parent's size, except in this figure, which only the child can read.
COMMAND = """import sys; from cmsm.cli import main; main(standalone_mode=False)
print(next(line.split()[1] for line in open("/proc/self/status") if line.startswith("VmHWM")), file=sys.stderr)"""


def load(path: Path | str) -> Dataset:
    with redirect_stderr(io.StringIO()):
        return load_dataset(DataSettings(data=str(path)))


def frame_of(sentences: Dataset, rows: int) -> pd.DataFrame:
    """Numbered, so that no reader gains from repeated texts."""
    repeated = sentences.take(list(islice(cycle(range(len(sentences))), rows)))
    return pd.DataFrame({"text": [f"{text} {at}" for at, text in enumerate(repeated.texts)], "score": repeated.scores})


def beside(title: str, path: Path, peer_name: str, peer: Callable[[Path], object], rounds: int = 3) -> list[str]:
    ours, theirs = race({"cmsm": lambda: load(path), "peer": lambda: peer(path)}, rounds, rounds > 1).values()
    return [title, f"{1000 * ours:,.0f}", peer_name, f"{1000 * theirs:,.0f}", f"{theirs / ours:.2f}"]


def pandas_rows(read: Callable[[Path], pd.DataFrame], path: Path) -> object:
    frame = read(path)
    return frame["text"].tolist(), frame["score"].to_numpy()


def nltk_phrases(folder: Path) -> object:
    training, *others = (
        [Tree.fromstring(line) for line in (folder / name).read_text("utf-8").split("\n") if line]
        for name in TREE_FILES
    )
    nodes = [node for tree in training for node in tree.subtrees()] + [tree for part in others for tree in part]
    return {" ".join(node.leaves()): node.label() for node in nodes}


def unpack(path: Path) -> object:
    with tarfile.open(path) as archive:
        return [stream.read() for member in archive if (stream := archive.extractfile(member))]


def reader_rows(folder: Path, sentences: Dataset) -> Iterator[list[str]]:
    for name, (write, read) in TABLES.items():
        small = SHEET_ROWS if name.endswith("xlsx") else ROWS
        for rows in (small, 10 * small):
            write(frame_of(sentences, rows), folder / name, index=False)
            yield beside(
                f"{name.partition('.')[2]}, {rows:,} rows", folder / name, "pandas", partial(pandas_rows, read)
            )
    yield beside(f"csv, {10 * ROWS:,} rows", folder / "table.csv", "pandas, texts left in Arrow", pd.read_csv)
    for name in TREE_FILES:
        lines = (locate("sst") / name).read_bytes().splitlines(keepends=True)
        (folder / name).write_bytes(b"".join(lines[::10]))
    yield beside("SST, a tenth of the trees", folder, "NLTK", nltk_phrases)
    yield beside("SST", locate("sst"), "NLTK", nltk_phrases, rounds=1)
    yield beside("MPQA archive", locate("mpqa"), "tarfile, unpacking only", unpack)


def score_command(folder: Path, name: str, piped: bool, out: str) -> tuple[float, float]:
    """Seconds from start to exit, and peak megabytes. The output is formatted in full, then discarded."""
    command = [sys.executable, "-c", COMMAND, "score", "model.cmsm", "--input", "-" if piped else name, "--out", out]
    started = time.perf_counter()
    with subprocess.Popen(["cat", name] if piped else ["true"], cwd=folder, stdout=subprocess.PIPE) as feeder:
        streams: dict[str, Any] = {"stdin": feeder.stdout, "stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
        finished = subprocess.run(command, cwd=folder, env=environment(), check=True, **streams)
    return time.perf_counter() - started, int(finished.stderr.split()[-1]) / 1024


def scoring_rows(folder: Path, model: Model, sentences: Dataset) -> Iterator[list[str]]:
    model.save(folder / "model.cmsm")
    frame = frame_of(sentences, LINES)
    texts = frame["text"].tolist()
    for name, rows in [
        ("lines.txt", "\n".join([*texts, ""])),
        ("table.csv", frame.to_csv(index=False, header=False)),
        ("table.jsonl", frame.to_json(orient="records", lines=True)),
    ]:
        (folder / name).write_text(rows, "utf-8")
        with open(folder / f"long-{name}", "wb") as stream:
            stream.writelines([rows.encode()] * 10)
    table = pyarrow.Table.from_pandas(frame)
    pyarrow.parquet.write_table(pyarrow.concat_tables([table] * 10), folder / "long-table.parquet")
    score_command(folder, "table.csv", False, "-")  # compiling is not timed
    os.sync()  # or the disk's work would be timed along with the first command
    for title, name, count, options in [
        ("CSV, two columns", "table.csv", LINES, {}),
        ("CSV, two columns", "long-table.csv", 10 * LINES, {}),
        ("Parquet to Parquet", "long-table.parquet", 10 * LINES, {"out": "scored.parquet"}),
        ("Parquet to CSV", "long-table.parquet", 10 * LINES, {}),
        ("JSON lines, two keys", "long-table.jsonl", 10 * LINES, {}),
        ("lines, from a pipe", "long-lines.txt", 10 * LINES, {"piped": "yes"}),
    ]:
        python_rate = LINES / race({"python": lambda: model.score(texts)}, rounds=3)["python"]
        seconds, megabytes = score_command(folder, name, "piped" in options, options.get("out", "-"))
        rates = [f"{rate / 1e6:.2f}" for rate in (count / seconds, python_rate)]
        yield [title, f"{count:,}", *rates, f"{count / seconds / python_rate:.2f}", f"{megabytes:.0f}"]


def main() -> None:
    sst = load("sst")
    fold = make_fold(sst, DataSettings())
    sentences = sst.take([*fold.validation, *fold.test])
    model = fit(Settings.for_method(max_iter=2), sst.take(fold.train), sst.take(fold.validation)).model
    with tempfile.TemporaryDirectory() as folder:
        print_table(
            ["File to texts and scores", "ms", "Peer", "Peer, ms", "Speed-up"], reader_rows(Path(folder), sentences)
        )
        print_table(
            ["cmsm score --input, start-up included", "Rows", "Million/s", "Python, million/s", "Ratio", "Peak MB"],
            scoring_rows(Path(folder), model, sentences),
        )


if __name__ == "__main__":
    main()
