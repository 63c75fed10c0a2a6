"""The web application: `/invocations` and `/ping`, as MLflow's scoring server has them."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from http import HTTPStatus

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from cmsm.errors import CmsmError
from cmsm.serving.following import Follower
from cmsm.serving.protocol import JSON, MEDIA_TYPES, answer

SMALL_BYTES = 64_000  # up to here, answering at once is quicker than handing over to a thread
LARGE_AT_ONCE = 2
SLOWEST_BYTES_A_SECOND = 10_000


@dataclass(frozen=True)
class Limits:
    megabytes: float  # of a request's body
    seconds: float  # that a client may stall


def make_app(follower: Follower, limits: Limits) -> Starlette:
    threads = ThreadPoolExecutor(LARGE_AT_ONCE, "large-request")

    async def invocations(request: Request) -> Response:
        media_type = _media_type(request)
        body = await _read_body(request, limits)
        model, name, _ = follower.current
        try:
            if len(body) <= SMALL_BYTES:
                reply = answer(model, name, body, media_type)
            else:
                reply = await asyncio.wrap_future(threads.submit(answer, model, name, body, media_type))
        except CmsmError as error:
            raise HTTPException(400, str(error)) from None
        return Response(reply, media_type=JSON)

    async def ping(request: Request) -> Response:
        return JSONResponse({"model": follower.current.name})

    routes = [Route("/invocations", invocations, methods=["POST"]), Route("/ping", ping), Route("/health", ping)]
    return Starlette(routes=routes, exception_handlers={HTTPException: _refusal})


async def _refusal(request: Request, error: Exception) -> Response:
    assert isinstance(error, HTTPException)
    message = error.detail.encode(errors="backslashreplace").decode()  # it can quote half a surrogate pair
    content = {"error_code": HTTPStatus(error.status_code).name, "message": message}
    return JSONResponse(content, error.status_code, error.headers)


def _media_type(request: Request) -> str:
    media_type, *options = request.headers.get("content-type", "").lower().replace(" ", "").replace('"', "").split(";")
    charsets = {option for option in options if option.startswith("charset=")}
    if media_type not in MEDIA_TYPES or charsets - {"charset=utf-8", "charset=utf8"}:
        raise HTTPException(415, f"Send UTF-8, with a Content-Type of {' or '.join(MEDIA_TYPES)}.")
    return media_type


async def _read_body(request: Request, limits: Limits) -> bytes:
    def check(size: int) -> None:
        if size > limits.megabytes * 1e6:
            raise HTTPException(413, f"The body is over the limit of {limits.megabytes:g} MB. Send it in parts.")

    check(expected := int(request.headers.get("content-length", 0)))
    clock, chunks, size = asyncio.get_running_loop().time, [], 0
    started = clock()
    try:
        async with asyncio.timeout(limits.seconds) as deadline:
            async for chunk in request.stream():
                chunks.append(chunk)
                check(size := size + len(chunk))
                if size != expected:  # a trickle earns less time than it takes
                    deadline.reschedule(min(clock(), started + size / SLOWEST_BYTES_A_SECOND) + limits.seconds)
    except TimeoutError, ClientDisconnect:
        raise HTTPException(408, f"The body stalled for {limits.seconds:g} s.", {"Connection": "close"}) from None
    return b"".join(chunks)
