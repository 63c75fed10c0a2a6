import json
import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import mlflow.pyfunc
import numpy as np
import pandas as pd
import pytest
from mlflow.exceptions import MlflowException
from mlflow.pyfunc import scoring_server

import cmsm
from cmsm.tracking.logged_model import log_model, write_model_folder
from cmsm.tracking.runs import open_run

TEXTS = ["not good", "very bad", "", "NA", "5", "good \ud800 café 🙂"]


@pytest.fixture(scope="module")
def model():
    texts = ["good", "bad", "not good", "not bad", "very good", "very bad"] * 2
    return (
        cmsm.CMSMRegressor(m=4, random_state=0, continue_from="none")
        .fit(texts, [0.6, -0.6, -0.4, 0.3, 0.9, -0.9] * 2)
        .model_
    )


@pytest.fixture(scope="module")
def folder(model, tmp_path_factory):
    path = tmp_path_factory.mktemp("model")
    write_model_folder(model, path)
    return path


@pytest.fixture(scope="module")
def pyfunc(folder):
    return mlflow.pyfunc.load_model(str(folder))


def invoke(pyfunc, body, content_type="application/json"):
    text = body if isinstance(body, str) else json.dumps(body)
    reply = scoring_server.invocations(text, content_type, pyfunc, pyfunc.metadata.get_input_schema())
    return json.loads(reply.response)["predictions"]


def request_forms(items):
    return [
        {"inputs": items},
        {"instances": items},
        {"inputs": {"text": items}},
        {"inputs": [{"text": item} for item in items]},
        {"instances": [{"text": item} for item in items]},
        {"dataframe_records": [{"id": "x", "text": item} for item in items]},
        {"dataframe_split": {"columns": ["id", "text"], "data": [["x", item] for item in items]}},
    ]


@pytest.mark.parametrize("form", range(7))
@pytest.mark.parametrize("texts", [TEXTS[:-1], TEXTS[:1]])
def test_every_form_of_request_gets_one_score_for_each_text(pyfunc, model, form, texts):
    assert invoke(pyfunc, request_forms(texts)[form]) == pytest.approx(model.score(texts), abs=1e-6)


def test_odd_characters_an_empty_list_and_csv(pyfunc, model):
    assert invoke(pyfunc, {"inputs": TEXTS}) == pytest.approx(model.score(TEXTS), abs=1e-6)
    assert invoke(pyfunc, {"inputs": []}) == []
    assert invoke(pyfunc, "id,text\n1,not good\n", "text/csv") == pytest.approx(model.score(["not good"]), abs=1e-6)


@pytest.mark.parametrize("form", [3, 5, 6])  # in the others, MLflow makes text of a number before the model sees it
@pytest.mark.parametrize("item", [None, float("nan"), 5, 2.5, True])
def test_what_is_not_text_gets_a_400_that_names_it(pyfunc, form, item):
    with pytest.raises(MlflowException, match=r"Item 2 must be text") as refusal:
        invoke(pyfunc, request_forms(["good", "bad", item])[form])
    assert refusal.value.get_http_status_code() == 400


@pytest.mark.parametrize("form", range(7))
def test_a_lone_null_is_named_too(pyfunc, form):
    with pytest.raises(MlflowException, match="Item 0 must be text"):
        invoke(pyfunc, request_forms([None])[form])


def test_a_frame_without_the_column_is_refused(pyfunc):
    with pytest.raises(MlflowException, match="one column named 'text'"):
        invoke(pyfunc, {"dataframe_records": [{"phrase": "good"}]})


@pytest.mark.parametrize(
    "shape", [list, tuple, np.array, pd.Series, lambda texts: {"text": texts}, lambda t: pd.DataFrame({"text": t})]
)
def test_python_callers_may_pass_lists_arrays_and_frames(pyfunc, model, shape):
    np.testing.assert_allclose(pyfunc.predict(shape(TEXTS[:3])), model.score(TEXTS[:3]), atol=1e-6)


def test_loading_changes_nothing_in_mlflow(pyfunc):
    assert mlflow.pyfunc.PyFuncModel.predict.__code__.co_filename == mlflow.pyfunc.__file__


def test_a_record_without_its_text_is_refused(pyfunc):
    with pytest.raises(MlflowException) as refusal:
        invoke(pyfunc, {"instances": [{"id": 1, "text": "good"}, {"id": 2}, {"id": 3, "text": "bad"}]})
    assert refusal.value.get_http_status_code() == 400


def test_spark_gets_a_double_for_its_unnamed_column(pyfunc, model):
    # `spark_udf` infers `array<double>` from a tensor, and names columns by their place where no input is declared.
    assert pyfunc.metadata.get_output_schema().to_dict() == [{"type": "double", "required": True}]
    np.testing.assert_allclose(pyfunc.predict(pd.DataFrame({"0": TEXTS[:2]})), model.score(TEXTS[:2]), atol=1e-6)


def test_details_are_a_parameter(pyfunc, model):
    (answer,) = invoke(pyfunc, {"inputs": ["good zzqx"], "params": {"details": True}})
    assert (answer["known_words"], answer["words"]) == (1, 2)
    assert answer["score"] == pytest.approx(model.score(["good zzqx"])[0], abs=1e-6)


def test_the_input_examples_work(pyfunc, folder, model):
    expected = model.score(pyfunc.input_example["text"].tolist())
    np.testing.assert_allclose(pyfunc.predict(pyfunc.input_example), expected, atol=1e-6)
    assert invoke(pyfunc, (folder / "serving_input_example.json").read_text()) == pytest.approx(expected, abs=1e-6)


def test_the_folder_names_no_local_path_and_not_cmsm_as_a_requirement(folder):
    names = [line.partition("==")[0] for line in (folder / "requirements.txt").read_text().split()]
    assert names == ["mlflow", "numba", "numpy"]
    for path in folder.glob("*"):
        if path.is_file():
            assert str(folder).encode() not in path.read_bytes()
            assert str(Path(cmsm.__file__).parent).encode() not in path.read_bytes()


def test_a_logged_model_loads_by_every_uri_and_is_stored_once(store, model):
    with open_run(store, "train", "one") as run:
        run.log(metrics={"test_mae": 0.25, "fit_seconds": 1})
        model_id = log_model(store.client, run.id, model)
    scores = {metric.key: metric.value for metric in store.client.get_logged_model(model_id).metrics}
    assert scores == {"test_mae": 0.25}
    assert len(store.client.get_metric_history(run.id, "test_mae")) == 1
    for uri in (f"runs:/{run.id}", f"runs:/{run.id}/model", f"models:/{model_id}"):
        np.testing.assert_allclose(cmsm.load(uri).score(TEXTS), model.score(TEXTS), atol=1e-6)
    scores = mlflow.pyfunc.load_model(f"runs:/{run.id}/model").predict(pd.DataFrame({"text": ["not good"]}))
    np.testing.assert_allclose(scores, model.score(["not good"]), atol=1e-6)
    location = Path(store.client.get_logged_model(model_id).artifact_location)
    assert [path.name for path in location.rglob("*.cmsm")] == ["model.cmsm"]
    assert store.client.list_artifacts(run.id) == []


@pytest.mark.parametrize(
    ("uri", "message"),
    [
        ("runs:/nothing", "Cannot find runs:/nothing"),
        ("models:/a@champion", "cmsm promote"),
        ("models:/", "Cannot find"),
    ],
)
def test_an_unknown_uri_is_named(store, uri, message):
    with pytest.raises(cmsm.CmsmError, match=message):
        cmsm.load(uri)


def test_a_run_without_a_model_says_so(store):
    with open_run(store, "cv", "folds") as run, pytest.raises(cmsm.CmsmError, match="has no model"):
        cmsm.load(f"runs:/{run.id}")


def test_loading_a_uri_makes_no_store():
    with pytest.raises(cmsm.CmsmError, match="no tracking store"):
        cmsm.load("runs:/abc")
    assert not Path("mlflow.db").exists()


def run_python(code, *arguments, flags=()):
    done = subprocess.run([sys.executable, *flags, "-c", code, *map(str, arguments)], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_loading_a_file_or_folder_does_not_import_mlflow(folder):
    code = "import cmsm, sys; [cmsm.load(path) for path in sys.argv[1:]]; print('mlflow' in sys.modules)"
    assert run_python(code, folder, folder / "model.cmsm") == "False\n"


@pytest.mark.ci
def test_the_carried_code_does_not_hide_an_installed_cmsm(folder):
    code = "import mlflow, sys; mlflow.pyfunc.load_model(sys.argv[1]); import cmsm.cli; print(cmsm.__file__)"
    assert run_python(code, folder).strip() == cmsm.__file__


def test_the_model_pickles_into_another_process(pyfunc, model):
    Path("pyfunc.pickle").write_bytes(pickle.dumps(pyfunc))
    scores = run_python("import pickle; print(*pickle.load(open('pyfunc.pickle', 'rb')).predict(['good', 'bad']))")
    np.testing.assert_allclose(np.array(scores.split(), float), model.score(["good", "bad"]), atol=1e-6)


def test_only_the_code_that_scores_is_carried(folder):
    (package,) = (folder / "code").iterdir()
    carried = [path.relative_to(package) for path in package.rglob("*") if path.is_file()]
    assert {path.suffix for path in carried if "__pycache__" not in path.parts} == {".py"}
    assert {path.parts[0] for path in carried if len(path.parts) > 1} <= {"model", "text", "tracking", "__pycache__"}


@pytest.mark.ci
def test_models_of_two_releases_each_run_their_own_code_with_or_without_cmsm(folder, model, tmp_path):
    """The second release is a copy of this one, whose loader adds 100 to each score."""
    later = shutil.copytree(Path(cmsm.__file__).parent, tmp_path / "later" / "cmsm")
    loader = later / "tracking" / "served.py"
    loader.write_text(loader.read_text().replace("self.model.score(texts)", "self.model.score(texts) + 100"))
    write = """
import pathlib, sys
sys.path.insert(0, "later")
import cmsm.tracking.logged_model
pathlib.Path("other").mkdir()
cmsm.tracking.logged_model.write_model_folder(cmsm.load(sys.argv[1]), pathlib.Path("other"))
"""
    run_python(write, folder)
    libraries = tmp_path / "libraries"
    libraries.mkdir()
    for entry in Path(np.__file__).parents[1].iterdir():
        if "cmsm" not in entry.name and entry.suffix != ".pth":
            (libraries / entry.name).symlink_to(entry)
    score = """
import mlflow, pickle
for path in (sys.argv[1], "other"):
    print(*pickle.loads(pickle.dumps(mlflow.pyfunc.load_model(path))).predict(["not good", "very bad"]))
"""
    absent = "import importlib.util, sys; sys.path.append('libraries'); assert not importlib.util.find_spec('cmsm')"
    expected = np.add.outer([0, 100], model.score(["not good", "very bad"])).ravel()
    for scores in (run_python(absent + score, folder, flags=["-I", "-S"]), run_python("import sys" + score, folder)):
        np.testing.assert_allclose(np.array(scores.split(), float), expected, atol=1e-4)
