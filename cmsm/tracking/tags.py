"""Values as MLflow's tags and parameters, which hold short texts, and back again."""

import json
from collections.abc import Mapping
from typing import Any

from mlflow.entities import RunData

from cmsm.passwords import hide_passwords
from cmsm.tracking.store import TAG_PREFIX, tag_name

LONGEST_VALUE = 5000  # of a tag or a parameter: MLflow cuts longer ones, at a length that depends on the store


def stored_tags(tags: Mapping[str, Any]) -> dict[str, str]:
    """One of ours that is too long goes on in NAME/1, NAME/2 and so on, and ends with a piece that is not full."""
    stored = {}
    for name, text in ((tag_name(name), as_text(value)) for name, value in tags.items() if value is not None):
        pieces = len(text) // LONGEST_VALUE + 1 if name.startswith(TAG_PREFIX) else 1
        for number in range(pieces):
            stored[f"{name}/{number}" if number else name] = text[number * LONGEST_VALUE :][:LONGEST_VALUE]
    return stored


def own_tags(data: RunData) -> dict[str, str]:
    """A run's `cmsm.` tags, whole and without that prefix."""
    tags = {}
    for name, text in data.tags.items():
        if name.startswith(TAG_PREFIX) and "/" not in name:
            pieces = [text]
            while len(pieces[-1]) == LONGEST_VALUE:
                pieces.append(data.tags.get(f"{name}/{len(pieces)}", ""))
            tags[name.removeprefix(TAG_PREFIX)] = "".join(pieces)
    return tags


def typed_params(data: RunData) -> dict[str, Any]:
    try:
        return json.loads(own_tags(data).get("params", "{}"))
    except json.JSONDecodeError:  # release 0.1 let MLflow cut this tag short
        return {name: _from_text(text) for name, text in data.params.items()}


def _from_text(text: str) -> Any:
    try:
        return json.loads(text.lower() if text in ("True", "False") else text)
    except json.JSONDecodeError:
        return text


def as_text(value: Any) -> str:
    return hide_passwords(", ".join(map(str, value)) if isinstance(value, list | tuple) else str(value))
