"""The bodies of MLflow's `/invocations`: exactly one answer for each row of a request, or an error."""

import csv
import io
import json
from typing import Any

import orjson

from cmsm.errors import CmsmError
from cmsm.model.model import Model
from cmsm.tracking.served import detailed, text_place, texts_of

JSON, CSV = MEDIA_TYPES = ("application/json", "text/csv")
FORMS = ("inputs", "instances", "dataframe_records", "dataframe_split")
MOST_TEXTS = 1_000_000
_ROWS_AT_ONCE = 2000  # writing holds the interpreter's lock for a whole call, and other requests wait for it
_EXAMPLE = '{"inputs": ["not bad"]}'


def answer(model: Model, name: str, body: bytes, media_type: str) -> bytes:
    try:
        text = body.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise CmsmError(f"The body is not UTF-8, at byte {error.start:,}.") from None
    texts, with_details = (_read_csv(text), False) if media_type == CSV else _read_json(text)
    if len(texts) > MOST_TEXTS:
        raise CmsmError(f"The request has {len(texts):,} texts; the limit is {MOST_TEXTS:,}.")
    batches = [slice(first, first + _ROWS_AT_ONCE) for first in range(0, len(texts), _ROWS_AT_ONCE)]
    if with_details:
        details = model.details(texts)
        parts = (detailed(model, details, rows) for rows in batches)
    else:
        scores = model.score(texts)
        parts = (scores[rows].tolist() for rows in batches)
    # json takes longer to write scores than the model takes to make them. But it can read a NaN, which we then name.
    predictions = b",".join(orjson.dumps(part, option=orjson.OPT_NON_STR_KEYS)[1:-1] for part in parts)
    return b'{"predictions":[%b],"model":%b}' % (predictions, json.dumps(name).encode())


def _read_json(text: str) -> tuple[list[Any], bool]:
    try:
        request = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise CmsmError(f"The body is not valid JSON, or is cut short: {error!s:.200}") from None
    forms = [form for form in FORMS if form in request] if isinstance(request, dict) else []
    if len(forms) != 1:
        raise CmsmError(f"The body must be an object with exactly one of {', '.join(FORMS)}, such as {_EXAMPLE}.")
    params = {} if request.get("params") is None else request["params"]
    if not isinstance(params, dict) or params.keys() - {"details"} or type(params.get("details", False)) is not bool:
        raise CmsmError('The only parameter is details, which is true or false: "params": {"details": true}.')
    data = request[forms[0]]
    return _read_split(data) if forms == ["dataframe_split"] else texts_of(data), params.get("details", False)


def _read_split(table: Any) -> list[Any]:
    if not (isinstance(table, dict) and all(isinstance(table.get(key), list) for key in ("columns", "data"))):
        raise CmsmError('dataframe_split must be like {"columns": ["text"], "data": [["not bad"]]}.')
    columns = table["columns"]
    place, texts = text_place(columns), []
    for number, row in enumerate(table["data"]):
        cells = row if isinstance(row, list) else [row]
        if len(cells) != len(columns):
            raise CmsmError(f"Item {number} has {len(cells):,} cells, but there are {len(columns):,} columns.")
        texts.append(cells[place])
    return texts


def _read_csv(text: str) -> list[Any]:
    """A blank line is a row with an empty text."""
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    reader, texts = csv.reader(io.StringIO(text, newline=""), strict=True), []
    try:
        columns = next(reader, [])
        place = text_place([name.strip().lower() for name in columns])
        for cells in reader:
            if cells and len(cells) != len(columns):
                raise CmsmError(
                    f"Line {reader.line_num} has {len(cells):,} cells, but the header has {len(columns):,}. "
                    "Put a text with a comma in double quotes."
                )
            texts.append(cells[place] if cells else "")
    except csv.Error as error:
        raise CmsmError(f"Line {reader.line_num} is not valid CSV: {error}.") from None
    return texts
