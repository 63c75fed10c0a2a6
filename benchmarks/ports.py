"""A port for a server that is yet to start."""

import socket


def free_port() -> int:
    """It is left in TIME_WAIT, so for a minute the system gives it only to a server that asks for it by number."""
    with socket.create_server(("127.0.0.1", 0)) as listener, socket.create_connection(listener.getsockname()):
        listener.accept()[0].close()
        return listener.getsockname()[1]
