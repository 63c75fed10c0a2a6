import socket

import pytest
import requests

import cmsm
from benchmarks.serving import running, served_by_mlflow

CHAMPION = "models:/mood@champion"
TEXTS = ["not bad", "", "very good", "Not very good, really.", "zzzz"]


@pytest.mark.parametrize(
    "command",
    [("cmsm", "serve", CHAMPION), pytest.param(served_by_mlflow(CHAMPION), marks=pytest.mark.ci)],
    ids=["cmsm", "mlflow"],
)
def test_tune_promote_serve_and_query(tracking_uri, run_cmsm, command):
    arguments = ["tune", "--trials", "2", "--folds", "3", "--m", "4", "--max-iter", "3", "--jobs", "1", "--json"]
    tuned = run_cmsm(*arguments)
    promoted = run_cmsm("promote", "--name", "mood", "--study", tuned["study"])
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


def test_a_port_in_use_or_a_missing_model_is_one_message(run_cmsm):
    cmsm.CMSMRegressor(m=2, early_stopping=False).fit(["good", "bad", "not bad"], [1, -1, 0.3]).model_.save("a.cmsm")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = run_cmsm("serve", "a.cmsm", "--port", taken.getsockname()[1], code=1)
    assert "Choose another --host or --port" in result.stderr
    assert "Cannot read the model b.cmsm" in run_cmsm("serve", "b.cmsm", code=1).stderr
