"""What a setting may hold, and groups of settings that check themselves."""

import math
import numbers
import os
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, fields
from typing import Any

from cmsm.errors import CmsmError, suggestion

_TRUTH = {"true": True, "yes": True, "on": True, "1": True, "false": False, "no": False, "off": False, "0": False}
_KIND_NAMES = {int: "a whole number", float: "a number", bool: "true or false", str: "text", tuple: "a list of names"}


@dataclass(frozen=True)
class Rule:
    """What one setting may hold. A kind of `tuple` is a list of strings, and a flag that can be repeated."""

    kind: type
    help: str
    low: float | None = None
    high: float | None = None
    choices: Collection[str] = ()  # a table may gain entries later

    def check(self, name: str, typed: Any) -> Any:
        """The value as its kind, from a value or from how people type one."""
        try:
            value = self._convert(typed)
        except ValueError, TypeError, KeyError, OverflowError:
            raise CmsmError(f"{name} must be {_KIND_NAMES[self.kind]}, got {typed!r}.") from None
        if self.low is not None and value < self.low:
            raise CmsmError(f"{name} must be at least {self.low}, got {typed}.")
        if self.high is not None and value > self.high:
            raise CmsmError(f"{name} must be at most {self.high}, got {typed}.")
        if self.choices and value not in self.choices:
            raise CmsmError(f"{name} cannot be {value!r}. {suggestion(value, self.choices)}")
        return value

    def _convert(self, typed: Any) -> Any:
        if self.kind is bool:
            return _TRUTH[str(typed).lower()]
        if self.kind is tuple:
            return tuple(map(os.fspath, typed if isinstance(typed, list | tuple) else [typed]))
        if isinstance(typed, bool):
            raise TypeError
        if self.kind is str:
            return str(typed) if isinstance(typed, int) else os.fspath(typed)
        if self.kind is int and isinstance(typed, numbers.Integral):
            return int(typed)
        number = float(typed)
        if not math.isfinite(number) or number != self.kind(number):
            raise ValueError
        return self.kind(number)


def setting(kind: type, default: Any, help: str, **limits: Any) -> Any:
    """A field of a settings group. A default of None means that the data decides."""
    return field(default=default, metadata={"rule": Rule(kind, help, **limits)})


@dataclass(frozen=True)
class Group:
    """Base of the settings groups: checks and converts every field on construction."""

    def __post_init__(self) -> None:
        for entry in fields(self):
            value = getattr(self, entry.name)
            if value is not None or entry.default is not None:
                object.__setattr__(self, entry.name, entry.metadata["rule"].check(entry.name, value))

    @classmethod
    def rules(cls) -> dict[str, Rule]:
        return {entry.name: entry.metadata["rule"] for entry in fields(cls)}

    @classmethod
    def shared(cls, name: str) -> Any:
        """One of this group's settings, as a field of another group."""
        return field(default=getattr(cls, name), metadata={"rule": cls.rules()[name]})


def check_names(values: Mapping[str, Any], *groups: type[Group]) -> None:
    known = [name for group in groups for name in group.rules()]
    for name in values:
        if name not in known:
            raise CmsmError(f"Unknown setting {name!r}. {suggestion(str(name), known)}")


def build[AnyGroup: Group](group: type[AnyGroup], values: Mapping[str, Any]) -> AnyGroup:
    """A group from named values, where None means the default."""
    check_names(values, group)
    return group(**{name: value for name, value in values.items() if value is not None})


def pick(group: type[Group], values: Mapping[str, Any]) -> dict[str, Any]:
    """Those of the values that belong to the group."""
    return {name: values[name] for name in group.rules() if name in values}
