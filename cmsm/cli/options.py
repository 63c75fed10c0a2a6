"""Flags that commands share. Those of settings derive from the groups in cmsm.config."""

import json
from collections.abc import Callable, Collection, Mapping
from typing import Any

import click

from cmsm.config import DataSettings, Group, Rule, Settings, build, check_names, pick, read_yaml
from cmsm.errors import CmsmError

_METAVARS = {int: "N", float: "X", str: "TEXT", tuple: "TEXT"}
_FIGURE_ENDINGS = (".png", ".svg", ".pdf", ".jpg", ".jpeg", ".eps")

type Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object and nothing else.")
config_option = click.option(
    "--config", metavar="FILE", help="A YAML file of settings, such as `cmsm tune` writes. Flags override it."
)


def figure_option(*names: str, help: str, **more: Any) -> Decorator:
    """A file to draw in. Its ending is checked before any work."""

    def checked(_context: click.Context, _parameter: click.Parameter, path: str | None) -> str | None:
        if path is not None and not path.lower().endswith(_FIGURE_ENDINGS):
            raise CmsmError(f"Cannot write {path}: a figure's name must end in {', '.join(_FIGURE_ENDINGS)}.")
        return path

    return click.option(*names, metavar="FILE", callback=checked, help=f"{help}, as .png, .svg or .pdf.", **more)


def settings_options(
    *groups: type[Group], omit: Collection[str] = (), only: Collection[str] | None = None
) -> Decorator:
    """A flag for each setting of the groups. Its value arrives as typed, or None; the group checks it."""

    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        for group in reversed(groups):
            for name, rule in reversed(group.rules().items()):
                if name not in omit and (only is None or name in only):
                    command = _option(name, rule, getattr(group, name))(command)
        return command

    return decorate


def _option(name: str, rule: Rule, default: Any) -> Decorator:
    flag = name.replace("_", "-")
    shown = "" if default in (None, ()) else f"  [default: {str(default).lower()}]"
    if rule.kind is bool:
        return click.option(f"--{flag}/--no-{flag}", name, default=None, help=rule.help + shown)

    def given(_context: click.Context, _parameter: click.Parameter, values: tuple[str, ...]) -> Any:
        """The last value wins, unless it would look as if several files or columns were read."""
        if (name == "data" or name.endswith("_column")) and len(set(values)) > 1:
            remedy = "To train on a second data set, use --also." if name == "data" else "Name one column."
            raise click.UsageError(f"--{flag} is given twice: {' and '.join(values)}. {remedy}")
        return None if not values else values if rule.kind is tuple else values[-1]

    return click.option(
        f"--{flag}",
        *(["--file"] if name == "data" else []),
        name,
        multiple=True,
        callback=given,
        metavar=f"[{'|'.join(rule.choices)}]" if rule.choices else _METAVARS[rule.kind],
        help=rule.help + shown,
    )


def with_config(chosen: Mapping[str, Any], config: str | None, *groups: type[Group]) -> dict[str, Any]:
    """The settings in the YAML file, if there is one, overridden by the flags that were given."""
    stored = read_yaml(config) if config else {}
    try:
        check_names(stored, *groups)
    except CmsmError as error:
        raise CmsmError(f"{config}: {error}") from None
    return {**stored, **{name: value for name, value in chosen.items() if value is not None}}


def data_settings(chosen: Mapping[str, Any]) -> DataSettings:
    return build(DataSettings, pick(DataSettings, chosen))


def model_settings(chosen: Mapping[str, Any]) -> Settings:
    return Settings.for_method(**pick(Settings, chosen))


def print_json(result: Mapping[str, Any]) -> None:
    """One line of strict JSON, in which a number that is not finite becomes null."""
    lenient = json.dumps(result, default=lambda value: value.tolist() if hasattr(value, "tolist") else str(value))
    click.echo(json.dumps(json.loads(lenient, parse_constant=lambda _: None)))
