"""Each command from start to end, beside the least that a command of its kind can cost."""

import shlex
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from urllib.request import urlopen

import psutil

from benchmarks.processes import environment, run
from benchmarks.timing import print_table, race
from cmsm.ratings.counting import SAMPLE_REVIEWS

PROJECT = Path(__file__).parents[1]
IMPORT_MLFLOW = 'python -c "import mlflow"'
# The command, its peer, rounds, and the target for their ratio.
PAIRS = [
    ("cmsm --help", 'python -c "import click"', 15, 2.0),
    ('cmsm score m.cmsm "not bad"', IMPORT_MLFLOW, 3, 0.5),
    ('cmsm score english "not bad"', IMPORT_MLFLOW, 3, 0.5),
    ("mlflow run PROJECT -P m=200 --env-manager local", "mlflow run one-metric --env-manager local", 2, 1.5),
]
OTHERS = [
    "cmsm train",
    "cmsm cv",
    "cmsm sweep grid.yaml",
    "cmsm sweep grid.yaml",
    "cmsm report",
    "cmsm tune --trials 5 --study first",
    "cmsm promote --name first --study first",
    'cmsm score models:/first@champion "not bad"',
    'cmsm explain m.cmsm "not very good"',
    "cmsm evaluate m.cmsm",
    "cmsm ratings count REVIEWS --out table.csv",
    'cmsm ratings show table.csv "very good"',
    'cmsm ratings plot table.csv "very good"',
    "cmsm ratings assess",
]
SERVERS = ["cmsm serve m.cmsm", "cmsm ui"]


def words(command: str) -> list[str]:
    places = {"PROJECT": str(PROJECT), "REVIEWS": str(SAMPLE_REVIEWS)}
    return [places.get(word, word) for word in shlex.split(command)]


def prepare(folder: Path) -> None:
    (folder / "grid.yaml").write_text("m: [8, 16]")
    (folder / "one-metric").mkdir()
    (folder / "one-metric/MLproject").write_text("entry_points: {main: {command: python log.py}}")
    (folder / "one-metric/log.py").write_text("import mlflow\nmlflow.log_metric('one', 1)")
    run(words("cmsm train --m 200 --out m.cmsm"), folder)  # also makes the store and compiles the kernels


def seconds_until_it_answers(command: str, folder: Path) -> float:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    started, arguments = time.perf_counter(), [*words(command), "--port", str(port)]
    silence = subprocess.DEVNULL
    with subprocess.Popen(arguments, cwd=folder, env=environment(), stdout=silence, stderr=silence) as server:
        while server.poll() is None:
            try:
                urlopen(f"http://127.0.0.1:{port}/health").close()
            except OSError:
                time.sleep(0.05)
                continue
            seconds = time.perf_counter() - started
            for process in [*psutil.Process(server.pid).children(recursive=True), server]:
                process.kill()
            return seconds
    raise SystemExit(f"{command} ended before it answered.")


def paired_rows(folder: Path) -> Iterator[list[str]]:
    for command, peer, rounds, target in PAIRS:
        contenders = {each: partial(run, words(each), folder) for each in (command, peer)}
        ours, theirs = race(contenders, rounds, warm_up=rounds > 2).values()
        yield [f"`{command}`", f"{ours:.3f}", f"`{peer}`", f"{theirs:.3f}", f"{ours / theirs:.2f}", f"{target}"]


def other_rows(folder: Path) -> Iterator[list[str]]:
    floor = run(words(IMPORT_MLFLOW), folder)
    for place, command in enumerate(OTHERS):
        seconds = run(words(command), folder)
        yield [f"`{command}`{', again' * (command in OTHERS[:place])}", f"{seconds:.2f}", f"{seconds / floor:.2f}"]
    for command in SERVERS:
        seconds = seconds_until_it_answers(command, folder)
        yield [f"`{command}`, until it answers", f"{seconds:.2f}", f"{seconds / floor:.2f}"]


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        prepare(folder)
        print_table(["Command", "Seconds", "Beside", "Seconds", "Ratio", "Target, at most"], paired_rows(folder))
        print_table(["Command, on the shipped data", "Seconds", "Ratio to importing MLflow"], other_rows(folder))


if __name__ == "__main__":
    main()
