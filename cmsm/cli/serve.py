"""`cmsm serve`."""

import click


@click.command()
@click.argument("model")
@click.option("--host", default="127.0.0.1", show_default=True, help="Address to listen on. There is no login.")
@click.option(
    "-p", "--port", type=click.IntRange(0, 65535), default=5001, show_default=True, help="0 picks a free one."
)
def serve(model: str, host: str, port: int) -> None:
    """Score texts over HTTP, with MLflow's scoring server.

    MODEL is a file, runs:/ID or models:/NAME@champion. POST {"inputs": ["not bad"]} to /invocations.
    """
    from cmsm.loading import load

    loaded = load(model)

    from cmsm.serving.server import serve_model

    serve_model(loaded, host, port)
