import socket
import sqlite3
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path

import psutil
import pytest
import requests
import uvicorn
from mlflow.utils.file_utils import local_file_uri_to_path

import cmsm
from benchmarks.ports import free_port
from benchmarks.servers import Server, running, served_by_mlflow
from cmsm.serving import app
from cmsm.serving.following import POLL_SECONDS, Follower
from cmsm.serving.protocol import answer
from cmsm.tracking.logged_model import log_model
from cmsm.tracking.model_uris import locate
from cmsm.tracking.runs import open_run

CHAMPION = "models:/mood@champion"
TEXTS = ["not bad", "", "very good", "Not very good, really.", "zzzz"]
HEAD = b"POST /invocations HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"


def trained(sign=1):
    regressor = cmsm.CMSMRegressor(m=2, early_stopping=False, random_state=0, continue_from="none")
    return regressor.fit(["good", "bad", "not bad"], [sign, -sign, 0.3 * sign]).model_


def post(server, **request):
    with requests.Session() as session:
        session.trust_env = False  # no proxy
        return session.post(f"http://127.0.0.1:{server.port}/invocations", timeout=120, **request)


def connect(server, sent=b""):
    connection = socket.create_connection(("127.0.0.1", server.port), timeout=120)
    connection.sendall(sent)
    return connection


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "mood.cmsm"
    trained().save(path)
    return str(path)


@pytest.fixture(scope="module")
def server(file):
    with running("cmsm", "serve", file, "--timeout", "1000", "--max-megabytes", "8") as server:
        yield server


def test_replies_name_the_model(server, file):
    reply = post(server, json={"inputs": TEXTS}).json()
    assert reply == {"predictions": pytest.approx(cmsm.load(file).score(TEXTS), abs=1e-6), "model": "mood.cmsm"}
    assert post(server, data="text\ngood\n", headers={"Content-Type": "text/csv; charset=UTF-8"}).ok
    with connect(server, b"GET /ping HTTP/1.1\r\nHost: localhost\r\n\r\n") as connection:
        assert connection.recv(1000).startswith(b"HTTP/1.1 200")


@pytest.mark.parametrize(
    ("body", "content_type", "status"),
    [
        (b'{"inputs": ["good"]}', None, 415),
        (b"text\ngood", "text/csv; charset=utf-16", 415),
        (b'{"inputs": [' + b'"good", ' * 900_000, "application/json", 400),
        (b'{"inputs": [' + b'"good", ' * 2_000_000, "application/json", 413),
        ([b" " * 1_000_000] * 9, "application/json", 413),
        (b'{"inputs": {"\\ud800": []}}', "application/json", 400),
    ],
    ids=["no type", "utf-16", "cut", "too large", "too large in chunks", "half a character"],
)
def test_a_refusal_is_a_short_4xx(server, body, content_type, status):
    reply = post(server, data=iter(body) if isinstance(body, list) else body, headers={"Content-Type": content_type})
    assert (reply.status_code, list(reply.json())) == (status, ["error_code", "message"])
    assert len(reply.content) < 400


def test_a_large_body_is_refused_before_it_is_sent(server):
    with connect(server, HEAD + b"Content-Length: 198000000\r\n\r\n") as connection:
        assert connection.recv(1000).startswith(b"HTTP/1.1 413")


@contextmanager
def stalled_clients(server):
    begun = HEAD + b"Content-Length: 100\r\n\r\n{"
    with connect(server) as silent, connect(server, HEAD) as in_headers, connect(server, begun) as in_body:
        yield silent, in_headers, in_body


def test_stalled_clients_hold_nobody_up(server):
    with stalled_clients(server):
        assert post(server, json={"inputs": ["good"]}).ok


def test_stalled_clients_are_dropped(file):
    with running("cmsm", "serve", file, "--timeout", "3") as server, stalled_clients(server) as clients:
        silent, in_headers, in_body = clients
        assert in_body.recv(1000).startswith(b"HTTP/1.1 408")
        assert silent.recv(1000) == in_headers.recv(1000) == b""


def test_small_requests_overtake_a_large_one(file, monkeypatch):
    begun, overtaken = threading.Event(), threading.Event()

    def answer_once_overtaken(model, name, body, media_type):
        if len(body) > app.SMALL_BYTES:
            begun.set()
            assert overtaken.wait(120)
        return answer(model, name, body, media_type)

    monkeypatch.setattr(app, "answer", answer_once_overtaken)
    inner = uvicorn.Server(
        uvicorn.Config(app.make_app(Follower(file), app.Limits(8, 1000)), log_config=None, ws="none")
    )
    with socket.create_server(("127.0.0.1", 0)) as listener, ThreadPoolExecutor(2) as threads:
        server = Server(listener.getsockname()[1], psutil.Process())
        threads.submit(inner.run, [listener])
        try:
            large = threads.submit(server.send, ["good"] * 10_000, 1)
            assert begun.wait(120) and server.send(["good"], 5) == 0 and not large.done()
        finally:
            overtaken.set()
            inner.should_exit = True
        assert large.result() == 0


@pytest.mark.parametrize("workers", [1, pytest.param(2, marks=pytest.mark.ci)])
def test_sigterm_stops_it_although_a_client_stalls(file, workers, wait_until):
    with running("cmsm", "serve", file, "--workers", str(workers), "--timeout", "1000") as server:
        assert server.crowd(TEXTS, 64) == 0
        children = server.process.children()
        assert len(children) >= 2 if workers > 1 else not children
        with connect(server, HEAD + b"Content-Length: 100\r\n\r\n{"):
            assert server.send(TEXTS, 1) == 0
            server.process.terminate()
            assert server.process.wait(60) == 0
        wait_until(lambda: all(map(has_ended, children)))


def test_an_alias_is_followed_and_a_version_that_does_not_load_is_not(store, run_cmsm, start_cmsm, wait_until):
    models = {f"models:/mood/{number}": trained(sign) for number, sign in [(1, 1), (2, -1), (3, 2)]}
    for model in models.values():
        with open_run(store, "train", "one") as run:
            log_model(store.client, run.id, model)
        run_cmsm("promote", "--name", "mood", "--run", run.id)
    Path(local_file_uri_to_path(locate("models:/mood/3", store).folder), "model.cmsm").write_text("damaged")
    run_cmsm("promote", "--name", "mood", "--version", 1)

    process, log = start_cmsm("serve", CHAMPION, "--port", port := free_port()), Path("service.log")
    wait_until(lambda: "Serving at" in log.read_text(), process)

    def serving():
        reply = post(Server(port, process), json={"inputs": TEXTS}).json()
        assert reply["predictions"] == pytest.approx(models[reply["model"]].score(TEXTS), abs=1e-6)
        return reply["model"]

    def served_after_complaint(number):
        wait_until(lambda: log.read_text().count("Still serving") >= number, process)
        return serving()

    store.client.set_registered_model_alias("mood", "champion", "3")
    assert served_after_complaint(1) == "models:/mood/1"
    store.client.delete_registered_model_alias("mood", "champion")
    assert served_after_complaint(2) == "models:/mood/1"
    run_cmsm("promote", "--name", "mood", "--version", 2)
    wait_until(lambda: serving() == "models:/mood/2")


@pytest.mark.ci
def test_it_answers_while_the_store_is_down_and_follows_once_it_is_back(
    tracking_uri, store, run_cmsm, monkeypatch, wait_until
):
    for sign in (1, -1):
        with open_run(store, "train", "one") as run:
            log_model(store.client, run.id, trained(sign))
        run_cmsm("promote", "--name", "mood", "--run", run.id)
    monkeypatch.setenv("MLFLOW_SERVER_ENABLE_JOB_EXECUTION", "false")
    with running("mlflow", "server", "--workers", "1", "--backend-store-uri", tracking_uri) as tracking:
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://127.0.0.1:{tracking.port}")
        with running("cmsm", "serve", CHAMPION) as server:
            processes = tracking.process.children(recursive=True)
            with closing(sqlite3.connect(store.file, timeout=120)) as database:
                database.execute("BEGIN EXCLUSIVE")  # else it might be stopped in a query, and keep the file locked
                for process in processes:
                    process.suspend()
                wait_until(lambda: all(each.status() == psutil.STATUS_STOPPED for each in processes))
            store.client.set_registered_model_alias("mood", "champion", "1")
            time.sleep(2 * POLL_SECONDS)
            assert post(server, json={"inputs": TEXTS}).json()["model"] == "models:/mood/2"
            for process in processes:
                process.resume()
            wait_until(lambda: post(server, json={"inputs": TEXTS}).json()["model"] == "models:/mood/1")


@pytest.mark.parametrize(
    "command",
    [("cmsm", "serve", CHAMPION), served_by_mlflow(CHAMPION)],
    ids=["cmsm", "mlflow"],
)
@pytest.mark.ci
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
    trained().save("a.cmsm")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = run_cmsm("serve", "a.cmsm", "--port", taken.getsockname()[1], code=1)
    assert "Choose another --host or --port" in result.stderr
    assert "Cannot read the model b.cmsm" in run_cmsm("serve", "b.cmsm", code=1).stderr
