import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from cmsm.errors import CmsmError
from cmsm.tracking.queries import MissingArtifact, read_json
from cmsm.tracking.runs import record_run


def test_a_file_that_is_not_there_is_missing(store):
    with pytest.raises(MissingArtifact, match="not there"):
        read_json(store, record_run(store, "fold", "x", files={"a.json": b"1"}), "fold.json")


@pytest.mark.parametrize(
    ("listing", "missing"),
    [(None, False), (b'{"files": [{"path": "fold.json", "is_dir": false}]}', False), (b"{}", True)],
)
def test_a_servers_fault_is_not_taken_for_a_missing_file(store, monkeypatch, listing, missing):
    class Artifacts(BaseHTTPRequestHandler):
        def do_GET(self):
            listed = listing and "?path=" in self.path
            self.send_response(200 if listed else 503)
            self.end_headers()
            self.wfile.write((b"{}" if "fold.json" in self.path else listing) if listed else b"")

    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
    with HTTPServer(("127.0.0.1", 0), Artifacts) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        place = f"http://127.0.0.1:{server.server_port}/api/2.0/mlflow-artifacts/artifacts/0/run/artifacts"
        with pytest.raises(CmsmError, match="Cannot read fold") as caught:
            read_json(store, "run", "fold.json", place)
        server.shutdown()
    assert isinstance(caught.value, MissingArtifact) == missing
