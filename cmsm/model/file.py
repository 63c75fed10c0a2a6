"""The model file: a zip of one JSON header and numpy arrays, with no pickle. docs/model.md gives the format."""

import json
import os
import zipfile
from dataclasses import asdict
from typing import Any

import numpy as np

from cmsm.errors import CmsmError
from cmsm.files import replacing
from cmsm.model.model import Model
from cmsm.model.scoring import Scale
from cmsm.model.simd.lanes import MAX_LANES
from cmsm.model.vocabulary import Vocabulary
from cmsm.text.scanner import TOKENISER_VERSION

FORMAT_VERSION = 1
_HEADER = "cmsm.json"
_ARRAYS = {"blocks": "<f4", "keys": "<i8", "slots": "<i4", "trained_on": "<u8", "stopped_on": "<u8"}


def save_model(model: Model, path: str | os.PathLike[str]) -> None:
    if not _is_finite(model):
        raise CmsmError(f"Not saving {path}: the model holds numbers that are not finite.")
    header = {
        "format": FORMAT_VERSION,
        "tokeniser": TOKENISER_VERSION,
        "m": model.m,
        "scale": asdict(model.scale),
        "levels": None if model.levels is None else model.levels.tolist(),
        "thresholds": None if model.thresholds is None else model.thresholds.tolist(),
        "names": model.names,
        "words": model.words,
    }
    arrays = vars(model) | vars(model.vocabulary)
    with replacing(path) as scratch, zipfile.ZipFile(scratch, "w") as archive:
        # ZipInfo's fixed date makes equal models equal files.
        archive.writestr(zipfile.ZipInfo(_HEADER), json.dumps(header, ensure_ascii=False))
        for name, dtype in _ARRAYS.items():
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as member:
                np.save(member, np.asarray(arrays[name], dtype), allow_pickle=False)


def read_model(path: str | os.PathLike[str]) -> Model:
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > 20 * os.path.getsize(path) + 2**28:
                raise ValueError("it unpacks to far more than a model of its size")
            header = json.loads(archive.read(_HEADER))
            if header["format"] > FORMAT_VERSION or header["tokeniser"] > TOKENISER_VERSION:
                raise CmsmError(f"{path} was saved by a newer cmsm (format {header['format']}). Upgrade to read it.")
            arrays = {name: _read_array(archive, name) for name in _ARRAYS}
        return _assemble(header, arrays)
    except CmsmError:
        raise
    except OSError as error:
        raise CmsmError(f"Cannot read the model {path}: {error.strerror or error}.") from error
    except Exception as error:  # zipfile, json and numpy have many ways to say that bytes are damaged
        raise CmsmError(f"{path} is not a cmsm model, or is damaged or cut short ({error}).") from error


def _read_array(archive: zipfile.ZipFile, name: str) -> Any:
    with archive.open(f"{name}.npy") as member:
        return np.ascontiguousarray(np.lib.format.read_array(member, allow_pickle=False), _ARRAYS[name])


def _assemble(header: dict[str, Any], arrays: dict[str, Any]) -> Model:
    """Kernels check no index, so everything that they will index with is checked here."""
    keys, slots = arrays.pop("keys"), arrays.pop("slots")
    graded = {name: np.array(header[name], float) for name in ("levels", "thresholds") if header["levels"]}
    scale = Scale(**{name: float(value) for name, value in header["scale"].items()})
    model = Model(
        int(header["m"]),
        Vocabulary(header["words"], keys, slots),
        scale=scale,
        names=header.get("names") and tuple(header["names"]),
        **graded,
        **arrays,
    )
    count, blocks, rows, columns = model.blocks.shape
    if not (rows == columns <= MAX_LANES and 0 < blocks * rows <= model.m and _is_finite(model)):
        raise ValueError("its matrices are malformed")
    if not (keys.shape == slots.shape == (len(model.words),) and ((slots >= 0) & (slots < count)).all()):
        raise ValueError("its words and matrices do not match")
    if graded and len(graded["levels"]) != len(graded["thresholds"]) + 1:
        raise ValueError("its levels and thresholds do not match")
    return model


def _is_finite(model: Model) -> bool:
    extremes = [model.blocks.min(initial=0), model.blocks.max(initial=0)]
    return bool(np.isfinite([*extremes, *model.scale.numbers]).all())
