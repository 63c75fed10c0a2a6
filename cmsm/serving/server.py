"""MLflow's scoring server, run in this process around a model that is already loaded."""

import uvicorn
from mlflow.pyfunc import PyFuncModel, scoring_server

from cmsm.console import say
from cmsm.model.model import Model
from cmsm.tracking.logged_model import describe_model
from cmsm.tracking.ports import listen
from cmsm.tracking.served import ServedModel


def serve_model(model: Model, host: str, port: int) -> None:
    """Answer requests until interrupted. The port opens only once the kernels are compiled."""
    app = scoring_server.init(PyFuncModel(describe_model(), ServedModel(model)))
    with listen(host, port) as listener:
        url = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}/invocations"
        say(f"Serving at {url} (Ctrl-C stops it). Try:")
        say(f"""  curl {url} -H 'Content-Type: application/json' -d '{{"inputs": ["not bad"]}}'""")
        uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listener])
