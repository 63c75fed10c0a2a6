import os
import subprocess
import sys
from itertools import count, product
from pathlib import Path

import numpy as np
import optuna
import pytest
from optuna.storages.journal import JournalFileBackend
from optuna.trial import TrialState
from sqlalchemy import make_url

import cmsm
from cmsm.config import Settings, read_yaml
from cmsm.errors import CmsmError
from cmsm.search import folds, plan
from cmsm.search import tune as search
from cmsm.search.plan import new_plan
from cmsm.search.storage import study_storage
from cmsm.tracking.queries import fetched, find_rows
from cmsm.tracking.store import open_store
from cmsm.workers import open_workers

WORDS = {f"word{letter}": score for letter, score in zip("abcdefghijkl", np.linspace(-0.8, 0.8, 12), strict=True)}
MODIFIERS = {"": 1, "very": 1.2, "not": -0.6, "quite": 0.8, "so": 1.1, "never": -0.8}
ROWS = [(f"{before} {word}".strip(), WORDS[word] * MODIFIERS[before]) for word, before in product(WORDS, MODIFIERS)]
PAGE = "mlflow.note.content"
SMALL = {"data": "moods.tsv", "folds": 4, "max_iter": 8, "m": 4, "study": "s"}


def write_rows(name, rows):
    Path(name).write_text("".join(f"{text}\t{score:.4f}\n" for text, score in rows))


@pytest.fixture(autouse=True)
def moods(own_folder):
    write_rows("moods.tsv", ROWS)


def tune(store, interrupt_after=-1, given=SMALL, **chosen):
    """In this process, with Ctrl-C pressed as a chosen fit begins."""
    with open_workers(1) as workers:
        submit, fits = workers.submit, count()

        def submit_or_interrupt(*arguments):
            if next(fits) == interrupt_after:
                raise KeyboardInterrupt
            return submit(*arguments)

        workers.submit = submit_or_interrupt
        return search.tune(store, given | chosen, workers)


def trials_of(name="s", storage=None):
    storage = storage or optuna.storages.JournalStorage(JournalFileBackend(f"studies/{name}.journal"))
    return optuna.load_study(study_name=name, storage=storage).trials


def trial_rows(store):
    """Without those of other tests' studies, which a shared server may hold."""
    others = {row["run_id"] for row in find_rows(store, "tune") if row["study"] != SMALL["study"]}
    return [row for row in find_rows(store, "trial") if row["parent_id"] not in others]


def assert_whole(store, total, storage=None):
    """One parent with a child for each trial, no settings twice, and nothing running."""
    trials, (parent,) = trials_of(storage=storage), find_rows(store, "tune", {"study": SMALL["study"]})
    children = trial_rows(store)
    assert len({str(trial.params) for trial in trials}) == len(trials) == total
    assert all(trial.state.is_finished() for trial in trials)
    assert sorted(int(child["trial"]) for child in children) == list(range(total))
    assert {(child["parent_id"], child["status"]) for child in children} == {(parent["run_id"], "FINISHED")}
    assert parent["status"] == "FINISHED"


def test_a_search_starts_from_the_defaults_prunes_and_refits(store, run_cmsm):
    tuned = tune(store, trials=10)
    assert_whole(store, 10)
    children = {int(row["trial"]): row for row in find_rows(store, "trial")}
    assert (children[0]["folds_run"], children[0]["loss"], children[0]["m"]) == (4, Settings.loss, 4)
    pruned = [row for row in children.values() if row["outcome"] == "pruned"]
    assert pruned and all(row["folds_run"] < 4 and "validation_mae" not in row for row in pruned)
    assert tuned.metrics["validation_mae"] == min(row.get("validation_mae", 9) for row in children.values())
    trials = trials_of()
    for trial in (trial for trial in trials if trial.state == TrialState.PRUNED):
        best = min(
            (each for each in trials[: trial.number] if each.state == TrialState.COMPLETE), key=lambda t: t.value
        )
        assert trial.value >= best.intermediate_values[trial.last_step]
    assert tuned.metrics["default_validation_mae"] == children[0]["validation_mae"]

    aside = new_plan(SMALL, "default")[1].set_aside
    texts, scores = zip(*(ROWS[row] for row in aside), strict=True)
    errors = cmsm.load(f"runs:/{tuned.run_id}").score(texts) - scores
    assert tuned.metrics["test_mae"] == pytest.approx(np.abs(errors).mean(), abs=1e-4)

    marks = {"complete": "trial", "pruned": "[pruned] trial"}
    for number, row in children.items():
        assert row["name"].startswith("[best] trial" if number == tuned.best_trial else marks[row["outcome"]])
    assert f"test MAE {tuned.metrics['test_mae']:.3f}" in store.client.get_run(tuned.run_id).data.tags[PAGE]

    files = {entry.path for entry in store.client.list_artifacts(tuned.run_id)}
    assert {"best.yaml", "history.png", "importance.png", "trials.csv", "matrices"} <= files
    with fetched(store, tuned.run_id, "best.yaml") as path:
        assert Settings.for_method(**read_yaml(path)) == tuned.best
    for command in (["train"], ["cv", "--jobs", "1", "--folds", "3"]):
        ran = run_cmsm(*command, "--data", "moods.tsv", "--config", tuned.settings_file, "--json")
        assert store.client.get_run(ran["run_id"]).data.params["loss"] == tuned.best.loss


def test_labels_of_the_rows_set_aside_change_nothing_but_the_test_score(store):
    aside = new_plan(SMALL, "default")[1].set_aside
    write_rows("flipped.tsv", [(text, 3 - score if row in aside else score) for row, (text, score) in enumerate(ROWS)])
    one = tune(store, trials=3, also=("moods.tsv",))
    other = tune(store, trials=3, also=("flipped.tsv",), data="flipped.tsv", study="t")
    assert [each.intermediate_values for each in trials_of("s")] == [
        each.intermediate_values for each in trials_of("t")
    ]
    texts = [text for text, _ in ROWS]
    np.testing.assert_array_equal(*(cmsm.load(f"runs:/{each.run_id}").score(texts) for each in (one, other)))
    assert other.metrics["test_mae"] > one.metrics["test_mae"] + 1


def test_a_diverged_trial_is_recorded_and_a_small_space_runs_out(store):
    Path("rates.yaml").write_text("learning_rate: [0.002, 1000, 5000]")
    tuned = tune(store, method="gradual-identity", space="rates.yaml", trials=20, learning_rate=None)
    diverged = [row for row in find_rows(store, "trial") if row["learning_rate"] >= 1000]
    assert [(row["outcome"], row["status"]) for row in diverged] == [("diverged", "FAILED")] * 2
    assert "learning_rate" in diverged[0]["error"]
    assert tuned.metrics["trials"] == 4  # the defaults lie outside this space
    assert tuned.best.learning_rate < 1


@pytest.mark.parametrize("after", [1, 6])
def test_an_interrupted_study_resumes_by_name_alone(store, after):
    with pytest.raises(KeyboardInterrupt):
        tune(store, after, trials=6)
    (lost,) = [trial for trial in trials_of() if not trial.state.is_finished()]
    assert lost.state == TrialState.WAITING
    assert [row["status"] for row in find_rows(store, "tune")] == ["KILLED"]
    for row in find_rows(store, "trial")[:1]:  # as if the kill had come while this one was being logged
        store.client.update_run(row["run_id"], "RUNNING")
    with open("studies/s.journal", "a") as journal:
        journal.write('{"op_code": 4, "wor')
    tuned = tune(store, given={"study": "s"})
    assert_whole(store, 6)
    assert trials_of()[lost.number].params == lost.params
    assert tune(store, 0, {"study": "s"}) == tuned  # nothing is fitted or tested again


def test_trials_of_other_code_are_kept_but_do_not_count(store, monkeypatch):
    falling = count(1)
    with monkeypatch.context() as patch:  # code whose errors are too good to beat
        patch.setattr(plan, "code_digest", lambda: "earlier")
        patch.setattr("cmsm.experiments.metrics.mean_error", lambda *_: 1e-3 / next(falling))
        old = tune(store, trials=3)
    before = trials_of()
    new = tune(store, given={"study": "s"}, trials=6)
    after = trials_of()
    assert after[:3] == before and len(after) == new.metrics["trials"] == 6 and new.metrics["trials_stale"] == 3
    assert [after[3].params, after[4].params] == [before[0].params, before[old.best_trial].params]
    assert new.best_trial >= 3 and new.metrics["validation_mae"] > 1e-3
    parents = [row["parent_id"] for row in find_rows(store, "trial")]
    assert (parents.count(old.run_id), parents.count(new.run_id)) == (3, 3)
    assert tune(store, 0, {"study": "s"}) == new


def test_each_logged_model_and_registered_version_keeps_its_own_figures(store, run_cmsm):
    Path("longer.yaml").write_text("max_iter: [30]")
    Path("short.yaml").write_text("max_iter: 1")
    given = {**SMALL, "max_iter": None, "method": "short.yaml", "space": "longer.yaml", "continue_from": "none"}

    def tune_and_promote(trials):
        tuned = tune(store, given=given, trials=trials)
        assert run_cmsm("promote", "--name", "mood", "--study", "s", "--json")["version"] == trials
        return tuned

    first, second = tune_and_promote(1), tune_and_promote(2)
    assert (first.run_id, second.best_trial) == (second.run_id, 1)
    for number, tuned in enumerate((first, second), 1):
        version = store.client.get_model_version("mood", number)
        test, validation = tuned.metrics["test_mae"], tuned.metrics["validation_mae"]
        assert f"MAE: test {test:.4f}, validation {validation:.4f}" in version.description
        for model_id in (version.tags["cmsm.origin"], version.source.removeprefix("models:/")):
            model = store.client.get_logged_model(model_id)
            assert model.params["max_iter"] == str(tuned.best.max_iter)
            assert {metric.key: metric.value for metric in model.metrics}["test_mae"] == test
    assert [row["trial"] for row in find_rows(store, "trial", {"mark": "best"})] == ["1"]


def test_the_run_shows_the_size_of_its_winner_also_when_resuming_brings_another(store):
    Path("larger.yaml").write_text("{m: [8], max_iter: [30]}")
    Path("small.yaml").write_text("{m: 2, max_iter: 1}")
    given = {**SMALL, "m": None, "max_iter": None, "method": "small.yaml", "space": "larger.yaml"}
    for trials, m in [(1, 2), (2, 8)]:
        tuned = tune(store, given=given, trials=trials, continue_from="none")
        assert (tuned.best.m, store.client.get_run(tuned.run_id).data.tags["m"]) == (m, str(m))


def test_too_few_trials_are_called_so(store, capsys):
    tuned = tune(store, timeout=0)
    assert "after 1 trial, which is too few" in capsys.readouterr().err
    assert "cmsm tune --study s --trials 50" in store.client.get_run(tuned.run_id).data.tags[PAGE]


def test_only_as_many_folds_judge_as_are_needed_unless_folds_is_given(monkeypatch):
    monkeypatch.setattr(folds, "JUDGING_ROWS", 15)
    assert [len(new_plan({"data": "moods.tsv", **more}, "default")[1].folds) for more in ({}, {"folds": 10})] == [3, 10]


def test_resuming_refuses_whatever_would_mix_unlike_trials(store):
    assert tune(store, timeout=0).metrics["trials"] == 1
    write_rows("other.tsv", ROWS[1:])
    for change, message in [
        ({"data": "other.tsv"}, "other data"),
        ({"also": ("other.tsv",)}, "other data"),
        ({"folds": 5}, "has folds 4, not 5"),
        ({"m": 8}, "has m 4, not 8"),
        ({"loss": "huber"}, "searches loss"),
        ({"space": "wide"}, "searches the space default"),
    ]:
        with pytest.raises(CmsmError, match=message):
            tune(store, **change)
    with study_storage(store, "s", None), pytest.raises(CmsmError, match="Another process"):
        tune(store)
    os.rename("moods.tsv", "moved.tsv")
    tune(store, data="moved.tsv", trials=2)
    assert_whole(store, 2)


def test_a_search_from_an_earlier_model_is_not_judged_on_the_same_rows(store, monkeypatch):
    most = (
        cmsm.CMSMRegressor(m=4, max_iter=2, continue_from="none").fit(*map(list, zip(*ROWS[:40], strict=True))).model_
    )
    cmsm.CMSMRegressor(m=4, max_iter=2).fit(*map(list, zip(*ROWS[:12], strict=True))).model_.save("earlier.cmsm")
    plain, continued = tune(store, trials=1), tune(store, trials=1, study="on", continue_from="earlier.cmsm")
    assert plain.tags["validation_digest"] != continued.tags["validation_digest"]
    monkeypatch.setattr("cmsm.resources._ready_model", lambda: most)
    assert new_plan(SMALL | {"continue_from": "english"}, "default")[1].folds_digest != plain.tags["validation_digest"]


def test_rows_that_the_ready_model_has_seen_judge_no_fold_that_starts_from_it(store, monkeypatch):
    """`auto` declines it on over 50 such rows, which are here fewer once they are folded."""
    rows = [(text, "positive" if score > 0 else "negative") for text, score in ROWS[:60]]
    Path("sides.tsv").write_text("".join(f"{text}\t{side}\n" for text, side in rows))
    ready = cmsm.CMSMRegressor(m=4, continue_from="none").fit(*map(list, zip(*ROWS, strict=True))).model_
    monkeypatch.setattr("cmsm.resources._ready_model", lambda: ready)
    with pytest.raises(CmsmError, match=r"has seen all rows of sides\.tsv .* Add --continue-from none"):
        tune(store, data="sides.tsv", split="rows", trials=1)
    assert tune(store, data="sides.tsv", split="rows", trials=1, continue_from="none").metrics["test_rows"] == 6


def test_bad_input_leaves_no_study_and_no_run(store, tracking_uri):
    for change, message in [
        ({"data": "absent.tsv"}, "absent.tsv"),
        ({"method": "constant"}, "is a rival"),
        ({"study": " "}, "name must be"),
        ({"storage": "optuna.db"}, "database URI"),
        ({"storage": tracking_uri}, "needs its own"),
    ]:
        with pytest.raises(CmsmError, match=message):
            tune(store, **change)
    assert not list(Path().glob("studies/*.journal")) and not find_rows(store)


@pytest.fixture
def kill_and_resume(start_cmsm, kill_cmsm):
    def run(store, *arguments, storage=None):
        """Returns what the two commands printed."""
        command = ["tune", *(word for name, value in SMALL.items() for word in (f"--{name}", value)), *arguments]
        kill_cmsm("cmsm.search.trials.TrialRunner._end", 4, *command, "--trials", 1000)
        printed, before = Path("service.log").read_text(), trials_of(storage=storage)
        assert any(trial.state == TrialState.RUNNING for trial in before)
        assert start_cmsm(*command, "--trials", len(before) + 3).wait(240) == 0, Path("service.log").read_text()
        assert_whole(store, len(before) + 3, storage)
        for earlier, later in zip(before, trials_of(storage=storage), strict=False):
            assert earlier.params.items() <= later.params.items()
        return printed + Path("service.log").read_text()

    return run


@pytest.mark.ci
def test_a_study_survives_sigkill(store, kill_and_resume):
    assert "Resuming after" in kill_and_resume(store, "--jobs", "2")


@pytest.mark.ci
def test_a_study_on_a_cluster_survives_sigkill_and_shows_no_password(
    postgres, mlflow_server, cluster, kill_and_resume, run_cmsm
):
    store, storage = open_store(), postgres("optuna")
    printed = kill_and_resume(store, "--scheduler", cluster.address, "--storage", storage, storage=storage)
    password = make_url(storage).password
    assert password not in printed + str([run.to_dictionary() for run in store.search({"study": "s"})])
    with study_storage(store, "s", storage), pytest.raises(CmsmError, match="Another process"):
        tune(store, storage=storage)
    with pytest.raises(CmsmError, match="Cannot reach") as refusal:
        tune(store, storage=storage.replace(password, "mistyped"))
    assert "mistyped" not in str(refusal.value)
    run_cmsm("promote", "--name", "clustered", "--study", "s")
    assert cmsm.load("models:/clustered@champion").m == 4


@pytest.mark.ci
def test_mlflow_run_resumes_a_study_under_its_own_run(store):
    tune(store, trials=2)
    project = Path(cmsm.__file__).parents[1]
    command = ["mlflow", "run", project, "-e", "tune", "--env-manager", "local", "-P", "study=s", "-P", "trials=3"]
    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
    subprocess.run([*command, "-P", "jobs=1"], check=True, env={**os.environ, "PATH": path})
    newest = find_rows(store, "tune")[0]
    assert (newest["status"], newest["trials"]) == ("FINISHED", 3)
    assert [row["parent_id"] for row in find_rows(store, "trial")] == [newest["run_id"]] * 3
    assert cmsm.load(f"runs:/{newest['run_id']}").m == 4
