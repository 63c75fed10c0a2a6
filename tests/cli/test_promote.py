import json
import shlex
import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from mlflow.utils.file_utils import local_file_uri_to_path

import cmsm
from cmsm.text.tokens import tokenise
from cmsm.tracking.logged_model import log_model
from cmsm.tracking.model_uris import locate, logged_model_id
from cmsm.tracking.runs import open_run
from cmsm.tracking.store import open_store

WORDS = {"good": 0.6, "bad": -0.6, "fine": 0.3, "poor": -0.4, "great": 0.8, "awful": -0.8}
MODIFIERS = {"": 1, "very": 1.2, "not": -0.6, "quite": 0.8, "so": 1.1, "never": -0.8}
ROWS = [
    (f"{before} {word}".strip(), score * factor)
    for word, score in WORDS.items()
    for before, factor in MODIFIERS.items()
]
FRESH = [(f"{before} {text}", score) for before in ("so", "very", "quite") for text, score in ROWS[1:4] + ROWS[7:10]]


@pytest.fixture
def promote(run_cmsm):
    def run(*arguments, fails=False):
        command = ("promote", "--name", "mood", *arguments)
        return run_cmsm(*command, code=1).stderr if fails else run_cmsm(*command, "--json")

    return run


def write_rows(name, rows):
    Path(name).write_text("".join(f"{text}\t{score}\n" for text, score in rows))


def assert_the_champion_is(model):
    np.testing.assert_allclose(
        cmsm.load("models:/mood@champion").score(list(WORDS)), model.score(list(WORDS)), atol=1e-6
    )


def model_file(store, uri):
    return Path(local_file_uri_to_path(locate(uri, store).folder), "model.cmsm")


@pytest.fixture(scope="module")
def models():
    """One that learnt the first 24 rows, and one that learnt their opposite."""
    texts, scores = map(list, zip(*ROWS[:24], strict=True))
    regressor = partial(cmsm.CMSMRegressor, m=4, early_stopping=False, random_state=0, continue_from="none")
    return {
        name: regressor().fit(texts, sign * np.array(scores)).model_ for name, sign in {"right": 1, "wrong": -1}.items()
    }


@pytest.fixture
def add_run(store, models):
    def add(
        validation_mae, rows="a", model="right", status="FINISHED", method="adaptive", test_mae=0.5, f1=None, **params
    ):
        tags = {"data_digest": rows, "data_name": "moods", "validation_digest": rows}
        with open_run(store, "train", f"on {rows}", tags=tags) as run:
            run.log({"method": method, **params}, {"validation_mae": validation_mae, "test_mae": test_mae})
            run.log(metrics={} if f1 is None else {"validation_f1": f1})
            log_model(store.client, run.id, models[model])
            run.end(status)
        return run.id

    return add


def test_the_best_finished_cmsm_by_validation_error_wins(promote, add_run, models):
    best = add_run(0.2, test_mae=0.9)
    add_run(0.3, model="wrong", test_mae=0.1)
    add_run(0.1, status="KILLED")
    add_run(0.1, method="constant")
    verdict = promote()
    assert (verdict["run_id"], verdict["version"], verdict["promoted"]) == (best, 1, True)
    assert "best of 2" in verdict["reason"]
    assert_the_champion_is(models["right"])
    assert promote() | {"reason": ""} == verdict | {"promoted": False, "reason": ""}


def test_the_alias_moves_only_to_a_better_run_and_can_go_back(promote, run_cmsm, add_run, store):
    first = add_run(0.2)
    promote()
    store.client.delete_run(first)
    add_run(0.2)
    assert "does not beat" in promote()["reason"]
    store.client.restore_run(first)
    better = add_run(0.1)
    verdict = promote()
    assert (verdict["run_id"], verdict["version"], verdict["champion_mae"]) == (better, 2, 0.2)
    assert "is now version 1" in run_cmsm(*shlex.split(verdict["way_back"])[1:]).stdout
    assert promote("--version", 2)["run_id"] == better
    assert len(store.client.search_model_versions()) == 2


def test_runs_judged_on_other_rows_are_listed_and_never_compared(promote, add_run):
    one, other = add_run(0.2, "a"), add_run(0.1, "b")
    message = promote(fails=True)
    assert one in message and other in message
    assert promote("--like", one)["run_id"] == promote("--like", f"runs:/{one}")["run_id"] == one
    assert "--data" in promote("--like", other, fails=True)
    assert promote("--run", other)["run_id"] == other


def test_a_model_cannot_win_on_validation_rows_that_its_start_trained_on(promote, run_cmsm, store, models, monkeypatch):
    monkeypatch.setattr("cmsm.resources._ready_model", lambda: models["right"])
    models["right"].save("earlier.cmsm")
    write_rows("seen.tsv", ROWS[:24])
    command = ("train", "--data", "seen.tsv", "--folds", 3, "--m", 4, "--max-iter", 1, "--json", "--continue-from")
    for start in ("english", "earlier.cmsm"):
        run_cmsm(*command, start)
    assert "a validation score" in promote(fails=True)
    plain = run_cmsm(*command, "none")
    assert promote()["run_id"] == plain["run_id"]


def test_candidates_come_from_the_chosen_experiment(promote, run_cmsm, add_run, store, monkeypatch):
    elsewhere = add_run(0.0, "other rows")
    Path("sizes.yaml").write_text("{m: 2, max_iter: 1, folds: 3, continue_from: none}")
    store.client.create_experiment("empty")
    sweeps = {}
    for seed, name in enumerate(["mine", "theirs"]):
        monkeypatch.setenv("MLFLOW_EXPERIMENT_NAME", name)
        (sweeps[name],) = run_cmsm("sweep", "sizes.yaml", "--seed", seed, "--jobs", 1, "--json")["cells"]
    monkeypatch.setenv("MLFLOW_EXPERIMENT_NAME", "mine")
    for arguments in ((), ("--sweep", "sizes")):
        assert f"Chose run {sweeps['mine']['run_id']}" in promote(*arguments)["reason"]
    monkeypatch.setenv("MLFLOW_EXPERIMENT_NAME", "mien")
    assert "Did you mean 'mine'?" in promote(fails=True)
    monkeypatch.setenv("MLFLOW_EXPERIMENT_NAME", "empty")
    assert "in the experiment 'empty'" in promote(fails=True)
    assert f"Chose run {sweeps['theirs']['run_id']}" in promote("--sweep", "sizes")["reason"]
    assert promote("--run", elsewhere)["promoted"]


@pytest.mark.parametrize(("champion", "challenger", "moves"), [("wrong", "right", True), ("right", "wrong", False)])
def test_data_scores_both_on_rows_that_neither_trained_on(promote, add_run, models, champion, challenger, moves):
    promote("--run", add_run(0.3, "a", champion))
    add_run(0.9 if moves else 0.01, "b", challenger)
    write_rows("seen.tsv", ROWS[:24])
    assert "all rows" in promote("--data", "seen.tsv", fails=True)
    write_rows("mixed.tsv", ROWS[:24] + FRESH)
    verdict = promote("--data", "mixed.tsv")
    texts, scores = zip(*FRESH, strict=True)
    assert verdict["promoted"] == moves
    assert verdict["challenger_mae"] == pytest.approx(np.abs(models[challenger].score(texts) - scores).mean(), abs=1e-6)
    assert "18 of 42 rows" in verdict["reason"]
    low, high = verdict["gain_interval"]
    assert low < verdict["gain"] < high and (low > 0 if moves else high < 0)


def test_data_compares_the_runs_of_every_data_version(promote, add_run, models):
    runs = [add_run(error, rows, model) for error, rows, model in [(0.1, "a", "wrong"), (0.9, "b", "right")]]
    add_run(0.1, "c", "wrong")
    write_rows("fresh.tsv", FRESH)
    verdict = promote("--data", "fresh.tsv")
    assert verdict["run_id"] == runs[1] and "best of 3" in verdict["reason"]
    assert not promote("--data", "fresh.tsv")["promoted"]


def test_a_gain_within_noise_keeps_the_champion(promote, add_run):
    promote("--run", add_run(0.3, "a", "wrong"))
    add_run(0.3, "b", "right")
    write_rows("noisy.tsv", [(text, score * (1 if at % 9 < 5 else -1)) for at, (text, score) in enumerate(FRESH)])
    write_rows("few.tsv", FRESH[:3])
    for data in ("noisy.tsv", "few.tsv"):
        verdict = promote("--data", data)
        assert verdict["gain"] > 0 and not verdict["promoted"] and "within noise" in verdict["reason"]


def test_word_labels_are_compared_by_f1(promote, add_run):
    promote("--run", add_run(0.3, "a", "wrong"))
    add_run(0.3, "b", "right")
    write_rows("words.tsv", [("text", "label"), *((text, "pos" if score > 0 else "neg") for text, score in FRESH)])
    verdict = promote("--data", "words.tsv")
    assert (verdict["measure"], verdict["promoted"]) == ("f1", True)
    assert verdict["gain"] == pytest.approx(verdict["challenger_f1"] - verdict["champion_f1"])


def test_always_guessing_the_majority_does_not_win(promote, add_run):
    useful = add_run(0.12, f1=0.8)
    assert promote()["run_id"] == useful
    add_run(0.05, f1=0.49)
    assert promote()["run_id"] == useful
    better = add_run(0.2, f1=0.9)
    assert (promote()["run_id"], promote()["promoted"]) == (better, False)


@pytest.mark.parametrize("harm", ["no file", "cut file", "no logged model"])
def test_a_model_that_does_not_load_never_becomes_the_champion(promote, add_run, store, models, harm):
    first = add_run(0.3)
    promote()
    broken = add_run(0.1, model="wrong")
    file = model_file(store, f"runs:/{broken}")
    if harm == "no logged model":
        store.client.delete_logged_model(logged_model_id(store, broken))
    else:
        file.unlink() if harm == "no file" else file.write_bytes(file.read_bytes()[:200])
    verdict = promote()
    assert (verdict["run_id"], verdict["promoted"]) == (first, False)
    assert f"Passed over run {broken}" in verdict["reason"]
    promote("--run", broken, fails=True)
    assert_the_champion_is(models["right"])
    following = add_run(0.2)
    assert promote()["run_id"] == following


def test_a_version_that_lost_its_file_is_replaced_and_cannot_come_back(promote, add_run, store, models):
    add_run(0.2)
    promote()
    model_file(store, "models:/mood/1").unlink()
    assert promote()["version"] == 2
    assert "not there" in promote("--version", 1, fails=True)
    assert_the_champion_is(models["right"])


@pytest.mark.ci
def test_the_champions_run_can_be_erased(promote, run_cmsm, add_run, store, models):
    first = add_run(0.2)
    promote()
    store.client.delete_run(first)
    assert "was deleted" in promote("--run", first, fails=True)
    subprocess.run([sys.executable, "-m", "mlflow", "gc"], check=True, capture_output=True)
    add_run(0.1, model="wrong")
    verdict = promote()
    assert verdict["promoted"]
    run_cmsm(*shlex.split(verdict["way_back"])[1:])
    assert_the_champion_is(models["right"])


def test_each_version_keeps_its_own_page_model_and_figures(promote, add_run, store, models):
    client, run = store.client, add_run(0.2, test_mae=0.25)
    promote()
    for name, value in {"validation_mae": 0.1, "test_mae": 0.15}.items():  # as when a study is resumed
        client.log_metric(run, name, value)
    log_model(client, run, models["wrong"])
    assert promote()["version"] == 2
    for number, test, validation in [(1, 0.25, 0.2), (2, 0.15, 0.1)]:
        version = client.get_model_version("mood", number)
        for fact in (
            f"- MAE: test {test:.4f}, validation {validation:.4f}",
            "moods",
            "Scores run from",
            f"serve models:/mood/{number}",
        ):
            assert fact in version.description
        logged = client.get_logged_model(version.source.removeprefix("models:/"))
        assert logged.name == "mood on a"
        assert {metric.key: metric.value for metric in logged.metrics} == {
            "test_mae": test,
            "validation_mae": validation,
        }
        assert json.loads(logged.tags["mlflow.modelVersions"]) == [{"name": "mood", "version": number}]


def test_an_older_file_store_beside_the_database_is_no_obstacle(promote, add_run, monkeypatch):
    run = add_run(0.2)
    Path("mlruns/7").mkdir()
    Path("mlruns/7/meta.yaml").write_text("name: old\n")
    monkeypatch.delenv("MLFLOW_TRACKING_URI")
    assert promote()["run_id"] == run


def test_databricks_is_refused_before_the_store_is_opened(promote, monkeypatch):
    monkeypatch.setattr("cmsm.tracking.store.open_store", lambda **_: pytest.fail("the store was opened"))
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "databricks")
    assert "Databricks" in promote(fails=True)


def test_settings_too_long_for_one_tag_break_neither_promote_nor_report(promote, run_cmsm, store):
    path = Path(*["é" * 100] * 15, "moods.tsv")  # 9,000 characters in JSON
    path.parent.mkdir(parents=True)
    write_rows(path, ROWS)
    run_id = run_cmsm("cv", "--data", path, "--m", 2, "--max-iter", 2, "--folds", 3, "--jobs", 1, "--json")["run_id"]
    assert promote()["promoted"]
    assert run_cmsm("report", "--json")["cross_validations"] == 1
    store.client.delete_run(promote()["run_id"])
    store.client.set_tag(run_id, "cmsm.asked", '{"data": {"data": "\\u00e9')  # as release 0.1 left it
    assert promote("--run", run_id)["version"] == 2


@pytest.mark.ci
def test_promoting_on_a_server(mlflow_server, run_cmsm):
    trained = run_cmsm("train", "--m", 4, "--max-iter", 2, "--continue-from", "none", "--json")
    run_cmsm("promote", "--name", "on-a-server", "--run", trained["run_id"])
    client = open_store().client
    version = client.get_model_version_by_alias("on-a-server", "champion")
    assert f"{trained['test_mae']:.4f}" in version.description
    logged = client.get_logged_model(version.source.removeprefix("models:/"))
    assert "mlflow.modelVersions" in logged.tags and "test_mae" in {metric.key for metric in logged.metrics}
    assert cmsm.load("models:/on-a-server@champion").m == 4


def test_a_data_sets_own_test_rows_choose_no_champion(promote, add_run):
    promote("--run", add_run(0.3, "a", "right"))
    add_run(0.3, "b", "wrong")
    rows = [f"{text},{score},train" for text, score in ROWS[:24]]
    rows += ["very very good,0.9,dev", "so very good,-0.7,test", "so so good,-0.7,test", "so very bad,0.9,test"]
    rows += ["so so good,-0.7,train"]
    Path("own.csv").write_text("\n".join(["text,score,split", *rows]))
    verdict = promote("--data", "own.csv")
    assert not verdict["promoted"] and "1 of 25 train and dev rows" in verdict["reason"]


def test_a_final_fit_wins_a_tie_with_the_run_that_it_repeats(promote, add_run):
    add_run(0.2, final_fit=False)
    final = add_run(0.2, final_fit=True)
    assert promote()["run_id"] == final


def test_a_sweeps_winner_is_refitted_once(promote, run_cmsm, store):
    write_rows("moods.tsv", ROWS)
    Path("sizes.yaml").write_text("data: moods.tsv\nfolds: 3\nmethod: [adaptive, constant]\nm: [2, 4]\nmax_iter: 5\n")
    run_cmsm("sweep", "sizes.yaml", "--jobs", 1)
    cells = store.client.search_runs(["0"], "tags.cmsm.kind = 'cv' and params.method = 'adaptive'")
    winner = min(cells, key=lambda run: run.data.metrics["validation_mae"])
    verdict = promote("--sweep", "sizes")
    model = cmsm.load("models:/mood@champion")
    assert winner.info.run_id in verdict["reason"]
    assert model.m == int(winner.data.params["m"])
    assert model.seen(tokenise([text for text, _ in ROWS]).keys())[0].all()
    assert not promote("--sweep", "sizes.yaml")["promoted"]
    assert promote("--run", winner.info.run_id)["run_id"] == verdict["run_id"]
    assert "Did you mean 'sizes'" in promote("--sweep", "size", fails=True)
    write_rows("moods.tsv", ROWS[1:])
    loser = next(run for run in cells if run is not winner)
    assert "no longer holds" in promote("--run", loser.info.run_id, fails=True)


def test_mistakes_are_named_and_register_nothing(promote, run_cmsm, add_run, store):
    assert "No finished run" in promote(fails=True)
    assert "no study 'x'" in promote("--study", "x", fails=True)
    assert "nothing" in promote("--run", "nothing", fails=True)
    assert "is FAILED" in promote("--run", add_run(0.1, status="FAILED"), fails=True)
    assert "do not go together" in promote("--run", "x", "--data", "starter", fails=True)
    assert "no version 3" in promote("--version", 3, fails=True)
    assert "name must be" in run_cmsm("promote", "--name", "a@b", code=1).stderr
    assert store.client.search_registered_models() == []
