"""fastText behind a bare route, as it has no server of its own. `uvicorn` loads this, with `FASTTEXT_MODEL` set."""

import os

import fasttext
import orjson
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

model = fasttext.load_model(os.environ["FASTTEXT_MODEL"])


async def invocations(request: Request) -> Response:
    labels, _ = model.predict(orjson.loads(await request.body())["inputs"])
    return Response(orjson.dumps({"predictions": [label for (label,) in labels]}), media_type="application/json")


app = Starlette(routes=[Route("/invocations", invocations, methods=["POST"])])
