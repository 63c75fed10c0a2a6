"""Servers on loopback, and a client that posts texts to them."""

import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from benchmarks.ports import free_port

CLIENTS = 32
START_SECONDS = 120


def request_for(texts: list[str]) -> bytes:
    body = json.dumps({"inputs": texts})
    head = "POST /invocations HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
    return f"{head}Content-Length: {len(body)}\r\n\r\n{body}".encode()


@dataclass(frozen=True)
class Server:
    port: int
    process: psutil.Process

    def send(self, texts: list[str], times: int) -> int:
        return self.post([request_for(texts)] * times, len(texts))

    def post(self, requests: list[bytes], texts_each: int) -> int:
        """On one connection. Returns how many failed. A bare socket takes the least CPU from the server."""
        failures = 0
        with socket.create_connection(("127.0.0.1", self.port)) as connection, connection.makefile("rb") as replies:
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            for request in requests:
                connection.sendall(request)
                status, *headers = iter(lambda: replies.readline().strip(), b"")
                length = next(int(line[15:]) for line in headers if line.startswith(b"content-length:"))
                scores = replies.read(length).partition(b"]")[0]
                failures += scores.count(b",") != texts_each - 1 or b" 200 " not in status
        return failures

    def crowd(self, texts: list[str], times: int) -> int:
        with ThreadPoolExecutor(CLIENTS) as clients:
            return sum(clients.map(self.send, [texts] * CLIENTS, [times // CLIENTS] * CLIENTS))

    def longest_wait_beside(self, texts: list[str]) -> float:
        """Seconds, for single texts that are sent while one large request is being answered."""
        longest = 0.0
        with ThreadPoolExecutor(1) as client:
            large = client.submit(self.send, texts, 1)
            while not large.done():
                started = time.perf_counter()
                self.send(texts[:1], 1)
                longest = max(longest, time.perf_counter() - started)
        return longest

    def megabytes(self) -> float:
        return max(each.memory_info().rss for each in [self.process, *self.process.children()]) / 1e6


@contextmanager
def running(*command: str, **variables: str) -> Iterator[Server]:
    """Run `python -m COMMAND --port N` until the block ends, with these further environment variables."""
    port = free_port()
    # `mlflow models serve` looks for uvicorn on the PATH.
    environment = {**os.environ, "PATH": os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])}
    with tempfile.TemporaryFile() as log:
        arguments = [sys.executable, "-m", *command, "--port", str(port)]
        process = psutil.Popen(arguments, env=environment | variables, stdout=log, stderr=subprocess.STDOUT)
        try:
            deadline = time.monotonic() + START_SECONDS
            while not _is_listening(port):
                if process.poll() is not None or time.monotonic() > deadline:
                    log.seek(0)
                    raise RuntimeError(f"{' '.join(command)} did not start:\n{log.read().decode()}")
                time.sleep(0.05)
            yield Server(port, process)
        finally:
            with suppress(psutil.NoSuchProcess):
                for each in [*process.children(recursive=True), process]:
                    each.kill()
            process.wait()


def served_by_mlflow(model: str | Path) -> tuple[str, ...]:
    return "mlflow", "models", "serve", "-m", str(model), "--env-manager", "local"


def _is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
