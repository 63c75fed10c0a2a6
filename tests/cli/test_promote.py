import shlex
from functools import partial
from pathlib import Path

import numpy as np
import pytest

import cmsm
from cmsm.tracking.logged_model import log_model
from cmsm.tracking.runs import open_run

WORDS = {"good": 0.6, "bad": -0.6, "fine": 0.3, "poor": -0.4, "great": 0.8, "awful": -0.8}
MODIFIERS = {"": 1, "very": 1.2, "not": -0.6, "quite": 0.8, "so": 1.1, "never": -0.8}
ROWS = [
    (f"{before} {word}".strip(), score * factor)
    for word, score in WORDS.items()
    for before, factor in MODIFIERS.items()
]


@pytest.fixture
def promote(run_cmsm):
    def run(*arguments, fails=False):
        command = ("promote", "--name", "mood", *arguments)
        return run_cmsm(*command, code=1).stderr if fails else run_cmsm(*command, "--json")

    return run


def write_rows(name, rows):
    Path(name).write_text("".join(f"{text}\t{score}\n" for text, score in rows))


@pytest.fixture(scope="module")
def models():
    """One that learnt the first 24 rows, and one that learnt their opposite."""
    texts, scores = map(list, zip(*ROWS[:24], strict=True))
    regressor = partial(cmsm.CMSMRegressor, m=4, early_stopping=False, random_state=0)
    return {
        name: regressor().fit(texts, sign * np.array(scores)).model_ for name, sign in {"right": 1, "wrong": -1}.items()
    }


@pytest.fixture
def add_run(store, models):
    def add(validation_mae, rows="a", model="right", status="FINISHED", method="adaptive", test_mae=0.5, **params):
        tags = {"data_digest": "d", "data_name": "moods", "validation_digest": rows}
        with open_run(store, "train", f"on {rows}", tags=tags) as run:
            run.log({"method": method, **params}, {"validation_mae": validation_mae, "test_mae": test_mae})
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
    np.testing.assert_array_equal(cmsm.load("models:/mood@champion").blocks, models["right"].blocks)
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
    assert promote("--like", one)["run_id"] == one
    assert "--data" in promote("--like", other, fails=True)
    assert promote("--run", other)["run_id"] == other


@pytest.mark.parametrize(("champion", "challenger", "moves"), [("wrong", "right", True), ("right", "wrong", False)])
def test_data_scores_both_on_rows_that_neither_trained_on(promote, add_run, models, champion, challenger, moves):
    promote("--run", add_run(0.3, "a", champion))
    add_run(0.9 if moves else 0.01, "b", challenger)
    write_rows("seen.tsv", ROWS[:24])
    assert "all rows" in promote("--data", "seen.tsv", fails=True)
    fresh = [("very very good", 0.9), ("so very bad", -0.9)]
    write_rows("mixed.tsv", ROWS[:24] + fresh)
    verdict = promote("--data", "mixed.tsv")
    texts, scores = zip(*fresh, strict=True)
    assert verdict["promoted"] == moves
    assert verdict["challenger_mae"] == pytest.approx(np.abs(models[challenger].score(texts) - scores).mean(), abs=1e-6)
    assert "2 of 26 rows" in verdict["reason"]


def test_a_data_sets_own_test_rows_choose_no_champion(promote, add_run):
    promote("--run", add_run(0.3, "a", "right"))
    add_run(0.3, "b", "wrong")
    rows = [f"{text},{score},train" for text, score in ROWS[:24]]
    rows += ["very very good,0.9,dev", "so very good,-9,test", "so so good,-9,test", "so very bad,9,test"]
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
    assert (model.m, len(model.trained_on)) == (int(winner.data.params["m"]), len(ROWS))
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
