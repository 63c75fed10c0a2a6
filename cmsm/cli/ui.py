"""`cmsm ui`"""

import click

lazy from cmsm.tracking.store import open_store
lazy from cmsm.tracking.ui import serve_ui


@click.command()
@click.option("--port", type=click.IntRange(1, 65535), default=5000, show_default=True, help="Port to listen on.")
@click.option("--host", default="127.0.0.1", show_default=True, help="Address to listen on. The UI has no login.")
def ui(port: int, host: str) -> None:
    """Browse the runs in MLflow's UI."""
    serve_ui(open_store(create=False), host, port)
