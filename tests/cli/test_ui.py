import json
import socket
from urllib.request import urlopen

import pytest

from cmsm.tracking.runs import record_run


@pytest.mark.ci
def test_the_ui_serves_the_stores_runs_and_files(store, start_cmsm, wait_until):
    run_id = record_run(store, "fold", "mine", files={"a.txt": b"kept"})
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    process = start_cmsm("ui", "--port", port)

    def get(path):
        try:
            with urlopen(f"http://127.0.0.1:{port}/{path}") as response:
                return response.read()
        except OSError:
            return None

    wait_until(lambda: get("health"), process)
    assert json.loads(get(f"api/2.0/mlflow/runs/get?run_id={run_id}"))["run"]["info"]["run_name"] == "mine"
    assert get(f"get-artifact?run_id={run_id}&path=a.txt") == b"kept"


def test_a_port_in_use_is_one_message_and_no_link(run_cmsm, tracking_uri):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        output = run_cmsm("ui", "--port", taken.getsockname()[1], code=1).output
    assert output.startswith("Error: Cannot listen") and output.count("\n") == 1
