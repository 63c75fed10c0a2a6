"""The model file: a zip of one JSON header and numpy arrays, with no pickle. docs/model.md gives the format."""

import json
import os
import zipfile
from dataclasses import asdict
from typing import Any

import numpy as np

from cmsm.errors import CmsmError
from cmsm.files import replacing
from cmsm.model.channel_matrices import ChannelMatrices
from cmsm.model.channels import Link
from cmsm.model.classes import Classes
from cmsm.model.full import FullMatrices
from cmsm.model.model import Model
from cmsm.model.scale import Scale
from cmsm.model.seen import RowKeys
from cmsm.model.vocabulary import Vocabulary
from cmsm.text.addresses import ADDRESS_KEYS
from cmsm.text.scanner import TOKENISER_VERSION
from cmsm.text.tokens import tokenise

FORMAT_VERSION = 2
_HEADER = "cmsm.json"
_FULL = {"blocks": "<f4", "slots": "<i4"}
_CHANNELS = {"shared": "<f4", "own": "<f2", "slots": "<i4", "flags": "u1", "scores": "<i2", "telling": "<i4"}
_CHANNELS |= {"piece_keys": "<i8", "piece_scores": "<i2"}
_ROW_SETS = ("trained_on", "stopped_on")


def save_model(model: Model, path: str | os.PathLike[str]) -> None:
    if not _is_finite(model):
        raise CmsmError(f"Not saving {path}: the model holds numbers that are not finite.")
    matrices, grading = model.matrices, model.grading
    header = {
        "format": FORMAT_VERSION,
        "tokeniser": TOKENISER_VERSION,
        "m": model.m,
        "scale": asdict(model.scale),
        "link": matrices.link._asdict() if isinstance(matrices, ChannelMatrices) else None,
        "levels": grading and grading.levels.tolist(),
        "names": grading and grading.names,
        "class_weights": grading and grading.weights.tolist(),
        "favours": grading and np.asarray(grading.favours).tolist(),
        "key_bits": {name: getattr(model, name).bits for name in _ROW_SETS},
        "words": model.words,
    }
    arrays = {name: np.asarray(getattr(matrices, name), dtype) for name, dtype in _dtypes(header).items()}
    arrays["keys"] = np.asarray(matrices.vocabulary.keys, "<i8")
    arrays |= {name: _as_gaps(getattr(model, name).keys) for name in _ROW_SETS}
    with replacing(path) as scratch, zipfile.ZipFile(scratch, "w") as archive:
        # ZipInfo's fixed date makes equal models equal files.
        archive.writestr(zipfile.ZipInfo(_HEADER), json.dumps(header, ensure_ascii=False))
        for name, array in arrays.items():
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)


def read_model(path: str | os.PathLike[str]) -> Model:
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > 20 * os.path.getsize(path) + 2**28:
                raise ValueError("it unpacks to far more than a model of its size")
            header = json.loads(archive.read(_HEADER))
            if header["format"] > FORMAT_VERSION or header["tokeniser"] > TOKENISER_VERSION:
                raise CmsmError(f"{path} was saved by a newer cmsm (format {header['format']}). Upgrade to read it.")
            return _checked((_read_format_1 if header["format"] == 1 else _read_format_2)(archive, header))
    except CmsmError:
        raise
    except OSError as error:
        raise CmsmError(f"Cannot read the model {path}: {error.strerror or error}.") from error
    except Exception as error:  # zipfile, json and numpy have many ways to say that bytes are damaged
        raise CmsmError(f"{path} is not a cmsm model, or is damaged or cut short ({error}).") from error


def _read_format_2(archive: zipfile.ZipFile, header: dict[str, Any]) -> Model:
    common = int(header["m"]), Vocabulary(header["words"], _array(archive, "keys", "<i8")), _scale(header)
    arrays = {name: _array(archive, name, dtype) for name, dtype in _dtypes(header).items()}
    link = header["link"] and Link(**{name: float(value) for name, value in header["link"].items()})
    grading = header["levels"] and Classes(
        np.array(header["levels"], float),
        np.array(header["class_weights"], float),
        header["names"] and tuple(header["names"]),
        np.array(header["favours"], float),
    )
    rows = (RowKeys(_from_gaps(_array(archive, name, "u1")), int(header["key_bits"][name])) for name in _ROW_SETS)
    return Model(ChannelMatrices(*common, link, **arrays) if link else FullMatrices(*common, **arrays), grading, *rows)


def _read_format_1(archive: zipfile.ZipFile, header: dict[str, Any]) -> Model:
    """Its words get today's keys. Where several now read alike, the one that reads as it is spelt is kept."""
    words, tokens, scale, grading = header["words"], tokenise(header["words"]), _scale(header), None
    single = np.flatnonzero(tokens.lengths == 1)
    ids = tokens.ids[tokens.offsets[single]]
    changed = [tokens.words[token] != words[word] for word, token in zip(single.tolist(), ids.tolist(), strict=True)]
    order = np.lexsort((changed, ids))
    kept = np.sort(order[np.unique(ids[order], return_index=True)[1]])
    kept = kept[~np.isin(tokens.word_keys[ids[kept]], ADDRESS_KEYS)]
    vocabulary = Vocabulary(tokens.words, tokens.word_keys).take(ids[kept])
    slots, blocks = _array(archive, "slots", "<i4")[single[kept]], _array(archive, "blocks", "<f4")
    if header["levels"]:
        thresholds = scale.standardise(np.array(header["thresholds"], float))
        grading = Classes.between(np.array(header["levels"], float), thresholds)
    rows = (RowKeys().plus(_array(archive, name, "<u8")) for name in _ROW_SETS)
    return Model(FullMatrices(int(header["m"]), vocabulary, scale, slots, blocks), grading, *rows)


def _dtypes(header: dict[str, Any]) -> dict[str, str]:
    return _CHANNELS if header["link"] else _FULL


def _scale(header: dict[str, Any]) -> Scale:
    return Scale(**{name: float(value) for name, value in header["scale"].items()})


def _array(archive: zipfile.ZipFile, name: str, dtype: str) -> Any:
    with archive.open(f"{name}.npy") as member:
        return np.ascontiguousarray(np.lib.format.read_array(member, allow_pickle=False), dtype)


def _as_gaps(keys: Any) -> Any:
    """Sorted keys as their differences, in as many bytes as the largest needs."""
    gaps = np.diff(keys, prepend=np.uint64(0)).astype("<u8")
    return gaps.view(np.uint8).reshape(-1, 8)[:, : -(-int(gaps.max(initial=1)).bit_length() // 8)]


def _from_gaps(gaps: Any) -> Any:
    whole = np.zeros((len(gaps), 8), np.uint8)
    whole[:, : gaps.shape[1]] = gaps
    return np.cumsum(whole.view("<u8"), dtype=np.uint64)


def _checked(model: Model) -> Model:
    """Kernels check no index, so everything that they will index with is checked here."""
    if model.matrices.vocabulary.keys.shape != (len(model.words),):
        raise ValueError("its words and keys do not match")
    for part in (model.matrices, model.grading):
        if part:
            part.check()
    if not _is_finite(model):
        raise ValueError("it holds numbers that are not finite")
    return model


def _is_finite(model: Model) -> bool:
    parts = [*vars(model.scale).values()]
    if grading := model.grading:
        parts += [grading.levels, grading.weights, grading.favours]
    if isinstance(matrices := model.matrices, ChannelMatrices):
        parts += [*matrices.link, matrices.shared, matrices.own]
    else:
        parts += [matrices.blocks.min(initial=0), matrices.blocks.max(initial=0)]
    return all(np.isfinite(part).all() for part in parts)
