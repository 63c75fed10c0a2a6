"""MLflow's scoring server, run in this process around a model that is already loaded."""

import socket

import uvicorn
from mlflow.pyfunc import PyFuncModel, scoring_server

from cmsm.errors import CmsmError
from cmsm.model.model import Model
from cmsm.progress import say
from cmsm.tracking.logged_model import describe_model
from cmsm.tracking.served import ServedModel


def serve_model(model: Model, host: str, port: int) -> None:
    """Answer requests until interrupted. The port opens only once the kernels are compiled."""
    app = scoring_server.init(PyFuncModel(describe_model(), ServedModel(model)))
    with _listen(host, port) as listener:
        url = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}/invocations"
        say(f"Serving at {url} (Ctrl-C stops it). Try:")
        say(f"""  curl {url} -H 'Content-Type: application/json' -d '{{"inputs": ["not bad"]}}'""")
        uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listener])


def _listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        reason = str(error.strerror).partition(" (while")[0]
        raise CmsmError(f"Cannot listen on {host}, port {port}: {reason}. Choose another --host or --port.") from None
    # Connections inherit this. Without it, each reply waits 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
