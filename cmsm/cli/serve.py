"""`cmsm serve`."""

import click

lazy from cmsm.serving.app import Limits
lazy from cmsm.serving.server import serve_model

_POSITIVE = click.FloatRange(0, 1e6, min_open=True)


@click.command(context_settings={"show_default": True})
@click.argument("model")
@click.option("--host", default="127.0.0.1", help="Address to listen on. There is no login.")
@click.option("-p", "--port", type=click.IntRange(0, 65535), default=5001, help="0 picks a free one.")
@click.option("--workers", type=click.IntRange(1, 256), default=1, help="Processes that answer requests.")
@click.option("--max-megabytes", type=_POSITIVE, default=32, metavar="X", help="The largest body of a request.")
@click.option("--timeout", type=_POSITIVE, default=15, metavar="X", help="Seconds that a client may stall.")
def serve(model: str, host: str, port: int, workers: int, max_megabytes: float, timeout: float) -> None:
    """Score texts over HTTP. POST {"inputs": ["not bad"]} to /invocations.

    MODEL is english, a file, runs:/ID or models:/NAME@champion. An alias is followed as it moves.
    """
    serve_model(model, host, port, workers, Limits(max_megabytes, timeout))
