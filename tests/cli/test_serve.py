import json
import socket

import pytest
import requests
from click.testing import CliRunner

import cmsm
from benchmarks.serving import running, served_by_mlflow
from cmsm.cli import main

CHAMPION = "models:/mood@champion"
TEXTS = ["not bad", "", "very good", "Not very good, really.", "zzzz"]


@pytest.mark.parametrize(
    "command",
    [("cmsm", "serve", CHAMPION), pytest.param(served_by_mlflow(CHAMPION), marks=pytest.mark.ci)],
    ids=["cmsm", "mlflow"],
)
def test_tune_promote_serve_and_query(tracking_uri, command):
    arguments = ["tune", "--trials", "2", "--folds", "3", "--m", "4", "--max-iter", "3", "--jobs", "1", "--json"]
    tuned = json.loads(CliRunner().invoke(main, arguments, catch_exceptions=False).stdout)
    promoted = CliRunner().invoke(main, ["promote", "--name", "mood", "--study", tuned["study"]])
    assert tuned["run_id"] in promoted.stdout
    expected = cmsm.load(tuned["model"]).score(TEXTS)
    assert len(set(expected)) > 2
    with running(*command) as server, requests.Session() as session:
        session.trust_env = False  # no proxy
        url = f"http://127.0.0.1:{server.port}/invocations"
        for body in ({"inputs": TEXTS}, {"dataframe_records": [{"text": text} for text in TEXTS]}):
            assert session.post(url, json=body).json()["predictions"] == pytest.approx(expected, abs=1e-6)
        refusal = session.post(url, json={"inputs": ["good", None]})
        assert refusal.status_code == 400
        assert "Item 1 must be text" in refusal.json()["message"]
        assert server.crowd(TEXTS, 64) == 0
        serving = [server.process, *server.process.children()]
        assert {
            each.laddr.ip for process in serving for each in process.net_connections() if each.status == "LISTEN"
        } == {"127.0.0.1"}


def test_a_port_in_use_or_a_missing_model_is_one_message():
    cmsm.CMSMRegressor(m=2, early_stopping=False).fit(["good", "bad", "not bad"], [1, -1, 0.3]).model_.save("a.cmsm")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = CliRunner().invoke(main, ["serve", "a.cmsm", "--port", str(taken.getsockname()[1])])
    assert result.exit_code == 1 and "Choose another --host or --port" in result.stderr
    assert "Cannot read the model b.cmsm" in CliRunner().invoke(main, ["serve", "b.cmsm"]).stderr
