"""Running the application on uvicorn: the port, the worker processes, stalled connections and stopping."""

import multiprocessing
import signal
import threading
from contextlib import suppress
from functools import partial
from typing import Any

import uvicorn
from starlette.applications import Starlette
from uvicorn.protocols.http.h11_impl import H11Protocol
from uvicorn.supervisors import Multiprocess

from cmsm.console import say
from cmsm.serving.app import Limits, make_app
from cmsm.serving.following import Follower
from cmsm.tracking.ports import listen

GRACE_SECONDS = 3  # for the requests in hand, once the server is told to stop
WORKER_START_SECONDS = 120
_CHECKS_IN_A_LIMIT = 4


class ImpatientConnection(H11Protocol):
    """uvicorn alone waits for ever on a client that sends no headers, or reads no reply.

    It builds on h11, as with httptools uvicorn drops the body of a request that offers to upgrade to HTTP/2.
    """

    def __init__(self, *arguments: Any, seconds: float, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._interval = seconds / _CHECKS_IN_A_LIMIT

    def connection_made(self, transport: Any) -> None:
        super().connection_made(transport)
        self._check(None, 0)

    def connection_lost(self, exc: Exception | None) -> None:
        self._timer.cancel()
        super().connection_lost(exc)

    def shutdown(self) -> None:
        super().shutdown()
        self.loop.call_later(GRACE_SECONDS, self.transport.abort)

    def _check(self, before: object, idle_checks: int) -> None:
        progress = self.cycle, self.transport.get_write_buffer_size()
        with_the_app = self.cycle is not None and not self.cycle.response_started
        idle_checks = idle_checks + 1 if progress == before and not with_the_app else 0
        if idle_checks == _CHECKS_IN_A_LIMIT:
            self.transport.abort()
        self._timer = self.loop.call_later(self._interval, self._check, progress, idle_checks)


def serve_model(source: str, host: str, port: int, workers: int, limits: Limits) -> None:
    """Answer requests until interrupted. The port opens only once the kernels are compiled."""
    follower = Follower(source)
    connection: Any = partial(ImpatientConnection, seconds=limits.seconds)
    config = uvicorn.Config(
        partial(_start_worker, follower, limits),
        factory=True,
        http=connection,
        ws="none",
        workers=workers,
        log_level="warning",
        access_log=False,
        proxy_headers=False,
        server_header=False,
        timeout_graceful_shutdown=GRACE_SECONDS + 2,
        timeout_worker_healthcheck=WORKER_START_SECONDS,
    )
    with listen(host, port) as listener, suppress(KeyboardInterrupt):
        url = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}/invocations"
        say(f"Serving at {url} (Ctrl-C stops it), with {follower.current.name}. Try:")
        say(f"""  curl {url} -H 'Content-Type: application/json' -d '{{"inputs": ["not bad"]}}'""")
        if workers == 1:
            uvicorn.Server(config).run([listener])
        else:
            Multiprocess(config, [listener]).run()


def _start_worker(follower: Follower, limits: Limits) -> Starlette:
    follower.current.model.warm_up()
    if follower.can_move:
        threading.Thread(target=follower.follow, daemon=True).start()
    if parent := multiprocessing.parent_process():
        threading.Thread(target=_stop_after, args=[parent], daemon=True).start()
    return make_app(follower, limits)


def _stop_after(parent: multiprocessing.process.BaseProcess) -> None:
    """A worker whose parent was killed must not keep the port."""
    parent.join()
    signal.raise_signal(signal.SIGTERM)
