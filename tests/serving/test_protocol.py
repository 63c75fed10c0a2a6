import json
import subprocess
import sys

import pytest

import cmsm
from cmsm.serving.protocol import CSV, JSON, answer

TEXTS = ["not good", "", "awful, but good", 'a "bad"\nline', "NA", "5", "good \x00 café 🙂"]


@pytest.fixture(scope="module")
def model():
    texts = ["good", "bad", "not good", "not bad", "very good", "awful"] * 2
    return cmsm.CMSMRegressor(m=4, random_state=0, continue_from="none").fit(texts, [4, 2, 2, 3, 5, 1] * 2).model_


def ask(model, body, media_type=JSON):
    body = body if isinstance(body, bytes) else json.dumps(body).encode()
    reply = json.loads(answer(model, "name", body, media_type))
    assert reply["model"] == "name"
    return reply["predictions"]


def forms(items):
    records = [{"id": at, "text": item} for at, item in enumerate(items)]
    return [
        *({key: value} for key in ("inputs", "instances") for value in (items, records, {"text": items})),
        {"dataframe_records": records},
        {"dataframe_split": {"columns": ["id", "text"], "data": [[1, item] for item in items]}},
    ]


@pytest.mark.parametrize("texts", [TEXTS, TEXTS[:1], [], TEXTS * 700], ids=len)
def test_every_form_gets_one_score_for_each_row(model, texts):
    for body in forms(texts):
        assert ask(model, body) == pytest.approx(model.score(texts), abs=1e-6)


@pytest.mark.parametrize("item", [None, float("nan"), 5, True, ["good"]])
def test_what_is_not_text_is_named(model, item):
    for body in forms(["good", "bad", item]):
        for details in (False, True):
            with pytest.raises(cmsm.CmsmError, match="Item 2 must be text"):
                ask(model, {**body, "params": {"details": details}})


@pytest.mark.parametrize(
    ("body", "texts"),
    [
        (b"text\ngood\n\nbad\n", ["good", "", "bad"]),
        (b'\xef\xbb\xbfid, Text\r\n1,"awful, but\r\ngood"\r\n\r\n2,NA\r\n3,5', ["awful, but\r\ngood", "", "NA", "5"]),
        (b"text\n", []),
        pytest.param(b"text\n" + b"good " * 40_000, ["good " * 40_000], id="long"),
    ],
)
def test_csv_gets_one_score_for_each_row(model, body, texts):
    assert ask(model, body, CSV) == pytest.approx(model.score(texts), abs=1e-6)


@pytest.mark.parametrize(
    ("body", "media_type", "message"),
    [
        ({"instances": [{"id": 1, "text": "good"}, {"id": 2}, {"id": 3, "text": "awful"}]}, JSON, "Item 1 must be"),
        ({"dataframe_split": {"columns": ["id", "text"], "data": [[1, "a"], ["b"]]}}, JSON, "Item 1 has 1 cells"),
        ({"dataframe_split": {"columns": ["text", "text"], "data": []}}, JSON, "one column named 'text'"),
        ({"dataframe_split": []}, JSON, "must be like"),
        ({"inputs": {"phrase": ["good"]}}, JSON, "one column named 'text'"),
        ({"inputs": ["a"], "instances": ["b"]}, JSON, "exactly one of"),
        (["good"], JSON, "exactly one of"),
        ({"inputs": ["a"], "params": {"detail": True}}, JSON, "only parameter"),
        ({"inputs": ["a"], "params": {"details": "no"}}, JSON, "only parameter"),
        ({"inputs": [""] * 1_000_001}, JSON, "limit is 1,000,000"),
        (b'{"inputs": [' + b'"good", ' * 10_000, JSON, "cut short"),
        (b"[" * 100_000, JSON, "not valid JSON"),
        (b'{"inputs": ["caf\xe9"]}', JSON, "not UTF-8"),
        (b"text\nawful, but cheap\n", CSV, "Line 2 has 2 cells"),
        (b'text\n"good\nbad\n', CSV, "not valid CSV"),
        (b"", CSV, "one column named 'text'"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_faulty_request_gets_a_short_reason(model, body, media_type, message):
    with pytest.raises(cmsm.CmsmError, match=message) as refusal:
        ask(model, body, media_type)
    assert len(str(refusal.value)) < 300


def test_details_give_the_class_in_the_users_labels(model):
    texts = ["very good", "awful zzqx"]
    answers = ask(model, {"inputs": texts, "params": {"details": True}})
    assert [each["score"] for each in answers] == pytest.approx(model.score(texts), abs=1e-6)
    assert [each["class"] for each in answers] == model.classify(texts).tolist()
    assert [(each["known_words"], each["words"]) for each in answers] == [(2, 2), (1, 2)]
    assert answers[1]["probabilities"] == pytest.approx(dict(zip("12345", model.probabilities(texts)[1], strict=True)))


def test_serving_a_file_needs_no_import_of_mlflow():
    script = "import sys, cmsm.serving.server; cmsm.serving.server.Follower('english'); print('mlflow' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"
