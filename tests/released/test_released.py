"""What release 0.1.0 stored still opens, with the same scores. make_fixtures.py wrote the archive."""

import json
import sqlite3
import subprocess
import sys
import tarfile
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

import cmsm
from cmsm.experiments.results import cv_runs, read_results
from cmsm.tracking.queries import find_rows
from cmsm.tracking.store import open_store

ARCHIVE = Path(__file__).with_name("0.1.0.tar.xz")
CHAMPION = "models:/mood@champion"


def unpack(folder, recorded_in):
    """The project in `folder`, as if the release had written it in `recorded_in`. Returns what its commands said."""
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(folder, filter="data")
    for path in (folder / "mlflow.sql", folder / "studies" / "first.journal"):
        path.write_bytes(path.read_bytes().replace(b"/@FOLDER@", bytes(recorded_in)))
    with closing(sqlite3.connect(folder / "mlflow.db")) as database:
        database.executescript((folder / "mlflow.sql").read_text(encoding="utf-8"))
    return json.loads((folder / "expected.json").read_text())


@pytest.fixture
def released(tmp_path):
    return unpack(tmp_path, tmp_path)


def assert_same_scores(released, source, loaded_as=None):
    scores = cmsm.load(loaded_as or source).score(released["texts"])
    np.testing.assert_allclose(scores, released["scores"][source], atol=1e-5)


def test_the_archive_names_no_machine():
    with tarfile.open(ARCHIVE) as archive:
        content = b"".join(archive.extractfile(member).read() for member in archive if member.isfile())
    assert not [folder for folder in (b"/tmp/", b"/home/", b"/root/", b"/Users/") if folder in content]


def test_every_model_scores_as_it_did_and_saves_again(released):
    for source in released["scores"]:
        assert_same_scores(released, source)
        cmsm.load(source).save("again.cmsm")
        assert_same_scores(released, source, "again.cmsm")


def test_a_model_file_still_knows_its_rows(released, run_cmsm):
    result, then = run_cmsm("evaluate", "model.cmsm", "--data", "starter", "--json"), released["train"]
    assert [result[f"{kind}_rows"] for kind in ("trained_on", "stopped_on", "test")] == [
        then[f"{kind}_rows"] for kind in ("train", "validation", "test")
    ]
    assert result["test_mae"] == pytest.approx(then["test_mae"], abs=1e-5)


def test_a_model_file_can_be_explained_and_continued(released, run_cmsm):
    assert cmsm.load("model.cmsm").explain("not bad")[-1].prefix_score == pytest.approx(
        released["scores"]["model.cmsm"][0]
    )
    continued = run_cmsm("train", "--folds", 3, "--max-iter", 2, "--continue-from", "model.cmsm", "--json")
    assert continued["test_mae"] < 1.1 * released["train"]["test_mae"]


def test_logged_models_load_through_plain_mlflow_with_their_own_loader(released):
    """In a process of its own: that loader changes MLflow, and calls the installed `read_model` and `CmsmError`."""
    code = """
import json, sys, mlflow, pandas
uris, texts = json.loads(sys.argv[1])
for uri in uris:
    model = mlflow.pyfunc.load_model(uri)
    assert model.predict(pandas.DataFrame({"text": texts})).tolist() == model.predict(texts).tolist()
    print(*model.predict(texts))
try:
    model.predict([None])
except mlflow.MlflowException as error:
    assert "Item 0 must be text" in error.message
else:
    sys.exit("None was scored")
"""
    sources = [source for source in released["scores"] if ":" in source]
    uris = [source + "/model" * source.startswith("runs:") for source in sources]
    command = [sys.executable, "-c", code, json.dumps([uris, released["texts"]])]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    expected = [released["scores"][source] for source in sources]
    np.testing.assert_allclose(np.loadtxt(done.stdout.splitlines()), expected, atol=1e-5)


def test_runs_and_cross_validations_keep_their_figures_and_are_reported(released, run_cmsm):
    store = open_store(create=False)
    rows = {row["run_id"]: row for row in find_rows(store)}
    for name in ("train", "gradual", "cv", "rival", "tune"):
        assert rows[released[name]["run_id"]]["test_mae"] == released[name]["test_mae"]
    folds = read_results(store, cv_runs(store), "folds").groupby("cv_run_id")["test_mae"].mean()
    assert folds.to_dict() == pytest.approx({released[k]["run_id"]: released[k]["test_mae"] for k in ("cv", "rival")})
    page = Path(run_cmsm("report", "--json")["page"]).read_text(encoding="utf-8")
    assert all(f"{released[name]['test_mae']:.3f}" in page for name in ("cv", "rival"))


def test_the_champion_holds_and_can_be_replaced_and_brought_back(released, run_cmsm):
    def promote(*arguments):
        return run_cmsm("promote", "--name", "mood", *arguments, "--json")

    kept = promote("--like", released["gradual"]["run_id"])
    assert (kept["version"], kept["promoted"]) == (1, False)
    assert promote("--run", released["train"]["run_id"])["version"] == 1
    assert promote("--run", released["tune"]["run_id"])["version"] == 2
    assert_same_scores(released, released["tune"]["model"], CHAMPION)
    assert promote("--version", 1)["promoted"]
    assert_same_scores(released, CHAMPION)
    assert promote("--run", released["cv"]["run_id"])["version"] == 3


def test_a_study_resumes_and_is_promoted(released, run_cmsm):
    resumed = run_cmsm("tune", "--study", "first", "--trials", 5, "--jobs", 1, "--json")
    assert (resumed["study"], resumed["trials"], resumed["best"]["m"]) == ("first", 5, 8)
    assert run_cmsm("promote", "--name", "tuned", "--study", "first", "--json")["run_id"] == resumed["run_id"]


def test_a_studys_settings_file_trains(released, run_cmsm):
    trained = run_cmsm("train", "--config", "studies/first.yaml", "--json")
    assert trained["settings"]["m"] == 8 and trained["test_pearson"] > 0.7


def test_a_store_that_was_moved_works_where_it_is(tmp_path):
    assert_same_scores(unpack(tmp_path, tmp_path / "gone"), CHAMPION)


@pytest.mark.parametrize("table", ["bigrams.csv", "bigrams.parquet"])
def test_a_rating_table_gives_the_same_profiles(released, run_cmsm, table):
    profiles = run_cmsm("ratings", "show", table, "not good", "very/r */a", "--json")["profiles"]
    for now, then in zip(profiles, released["ratings"]["profiles"], strict=True):
        assert (now["Count"], now["Total"], now["EC"]) == (then["Count"], then["Total"], pytest.approx(then["EC"]))
