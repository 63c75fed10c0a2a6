"""The `cmsm` command. Each subcommand lives in the module of its name, which is imported only when needed."""

import os
import re
import signal
import threading
from importlib import import_module
from typing import Any

import click

from cmsm import __version__
from cmsm.errors import CmsmError, suggestion
from cmsm.startup import collect_garbage_rarely
lazy from cmsm.config import Rule
lazy from cmsm.passwords import hide_passwords

_COMMANDS = "train cv sweep tune promote score explain evaluate serve ui report gc ratings"
# Libraries whose errors are about a server or a database, which users can mend.
_SERVICE_LIBRARIES = {"mlflow", "sqlalchemy", "sqlite3", "psycopg", "distributed"}


class Commands(click.Group):
    """Finds subcommands lazily, and turns the faults that users can mend into one message."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return _COMMANDS.split()

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        return getattr(import_module(f"cmsm.cli.{cmd_name}"), cmd_name)

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if not args[0].startswith("-") and args[0] not in self.list_commands(ctx):
            ctx.fail(f"No such command {args[0]!r}. {suggestion(args[0], self.list_commands(ctx))}")
        name, command, rest = super().resolve_command(ctx, args)
        return name, command, _without_switch_values(command, rest) if command and ctx.params["folder"] else rest

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:
            click.echo("Interrupted.", err=True)
            ctx.exit(130)
        except BrokenPipeError:
            raise  # click ends quietly when a reader such as `head` has had enough
        except Exception as error:
            message = _explanation(error)
            if message is None:
                raise
            raise click.ClickException(hide_passwords(message)) from None


def _explanation(error: Exception) -> str | None:
    """What to tell the user, or None for a bug, which keeps its traceback."""
    if isinstance(error, CmsmError):
        return str(error)
    if isinstance(error, MemoryError):
        return "Out of memory. Try a smaller --m, or fewer --jobs."
    if isinstance(error, OSError):
        return f"{error.strerror}: {error.filename}" if error.filename else str(error.strerror or error)
    if type(error).__module__.partition(".")[0] in _SERVICE_LIBRARIES:
        message = re.split(r"\n(?:\[SQL:|\(Background)", str(error))[0].strip()
        return re.sub(r"\((?:sqlite3|psycopg)[\w.]+\)", "The database of runs reports:", message)
    return None


def _without_switch_values(command: click.Command, args: list[str]) -> list[str]:
    """MLflow passes `-P rescale=false` as `--rescale false`, which here is spelt `--no-rescale`."""
    if isinstance(command, click.Group) and args and args[0] in command.commands:
        return [args[0], *_without_switch_values(command.commands[args[0]], args[1:])]
    switches = {p.opts[0]: p for p in command.params if isinstance(p, click.Option) and p.is_bool_flag}
    kept: list[str] = []
    for word in args:
        switch = switches.get(kept[-1].replace("_", "-")) if kept else None
        if switch is None or word.startswith("--"):
            kept.append(word)
        elif not Rule(bool, "").check(kept[-1].removeprefix("--"), word):
            kept[-1:] = switch.secondary_opts
    return kept


def _interrupt_on_termination(ctx: click.Context) -> None:
    """Treat `kill` as Ctrl-C, so that runs end as KILLED and no scratch file stays."""
    if threading.current_thread() is threading.main_thread():
        before = signal.signal(signal.SIGTERM, signal.default_int_handler)
        ctx.call_on_close(lambda: signal.signal(signal.SIGTERM, before))


@click.group(
    cls=Commands,
    context_settings={
        "help_option_names": ["-h", "--help"],
        "max_content_width": 110,
        "token_normalize_func": lambda name: name.replace("_", "-"),  # MLflow passes --learning_rate
    },
)
@click.version_option(__version__, prog_name="cmsm")
@click.option("--folder", hidden=True, help="The folder that `mlflow run` was called from.")
@click.pass_context
def main(ctx: click.Context, folder: str | None) -> None:
    """Learn how words combine into sentiment: each word is a matrix, each phrase their product."""
    collect_garbage_rarely()
    _interrupt_on_termination(ctx)
    if folder:
        os.chdir(folder)
