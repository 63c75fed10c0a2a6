"""Writes 0.1.0.tar.xz with the code of that release (commit 0db83d6), from `starter` and the sample reviews.

    git worktree add ../released 0db83d6
    python tests/released/make_fixtures.py ../released

The store is kept as SQL, and its folder as the word FOLDER, so that the archive names no machine.
"""

import getpass
import json
import os
import socket
import sqlite3
import subprocess
import sys
import tarfile
import tempfile
from contextlib import closing
from pathlib import Path

FOLDER = "/@FOLDER@"
TEXTS = ["not bad", "very good", "Not very good, really.", "I don't love it", "awful", "GREAT!", "zzzz", ""]
SMALL = ["--m", "8", "--folds", "3", "--max-iter", "3"]
SCORE = "import cmsm, json, sys; print(json.dumps(cmsm.load(sys.argv[1]).score(sys.argv[2:]).tolist()))"


def write_project(checkout, folder):
    def run(*arguments):
        environment = {name: value for name, value in os.environ.items() if not name.startswith("MLFLOW_")}
        environment |= {"PYTHONPATH": str(checkout), "LOGNAME": "user"}
        done = subprocess.run([sys.executable, *arguments], cwd=folder, env=environment, stdout=subprocess.PIPE)
        done.check_returncode()
        return done.stdout

    def cmsm(*arguments):
        return json.loads(run("-m", "cmsm", *arguments, "--json"))

    expected = {
        "train": cmsm("train", *SMALL, "--out", "model.cmsm"),
        "promote": cmsm("promote", "--name", "mood"),
        "gradual": cmsm("train", *SMALL, "--method", "gradual", "--m", "3"),
        "cv": cmsm("cv", *SMALL, "--jobs", "1"),
        "rival": cmsm("cv", "--folds", "3", "--method", "bow-ridge", "--jobs", "1"),
        "tune": cmsm("tune", *SMALL, "--trials", "3", "--study", "first", "--jobs", "1"),
    }
    for table in ("bigrams.csv", "bigrams.parquet"):
        cmsm("ratings", "count", "sample", "--out", table)
    expected["ratings"] = cmsm("ratings", "show", "bigrams.csv", "not good", "very/r */a")
    sources = ["model.cmsm", "models:/mood@champion", *(f"runs:/{expected[k]['run_id']}" for k in ("gradual", "tune"))]
    expected["texts"] = TEXTS
    expected["scores"] = {source: json.loads(run("-c", SCORE, source, *TEXTS)) for source in sources}
    (folder / "expected.json").write_text(json.dumps(expected, indent=1))


def forget_the_machine(checkout, folder):
    with closing(sqlite3.connect(folder / "mlflow.db")) as database:
        database.execute("UPDATE tags SET value = 'host' WHERE value = ?", [socket.gethostname()])
        database.execute("UPDATE tags SET value = 'user' WHERE value = ?", [getpass.getuser()])
        (folder / "mlflow.sql").write_text("\n".join(database.iterdump()))
    for path in [folder / "mlflow.db", *folder.rglob("*.lock")]:
        path.unlink()
    for path in filter(Path.is_file, folder.rglob("*")):
        content = path.read_bytes().replace(bytes(folder), FOLDER.encode()).replace(bytes(checkout), b"/checkout")
        path.write_bytes(
            content.replace(socket.gethostname().encode(), b"host") if path.suffix == ".journal" else content
        )


def anonymous(entry):
    return entry.replace(uid=0, gid=0, uname="", gname="", mtime=0, deep=False)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        places = Path(sys.argv[1]).resolve(), Path(name).resolve()
        write_project(*places)
        forget_the_machine(*places)
        with tarfile.open(Path(__file__).with_name("0.1.0.tar.xz"), "w:xz") as archive:
            archive.add(name, ".", filter=anonymous)
