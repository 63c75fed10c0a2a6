import io
import json
import subprocess
import sys
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import cmsm
from cmsm.errors import CmsmError

VERSION_1 = Path(__file__).with_name("starter-v1.cmsm")
SCORES = json.loads(VERSION_1.with_suffix(".json").read_text(encoding="utf-8"))


def rewritten(changes, path=VERSION_1):
    with zipfile.ZipFile(path) as source, zipfile.ZipFile("changed.cmsm", "w") as target:
        for name in source.namelist():
            target.writestr(name, changes.get(name, bytes)(source.read(name)))
    return "changed.cmsm"


def npy(array):
    np.save(stream := io.BytesIO(), array)
    return lambda _: stream.getvalue()


def test_a_version_1_file_scores_as_it_did():
    assert cmsm.load(VERSION_1).score(list(SCORES)).tolist() == list(SCORES.values())


def with_header(**changes):
    return {"cmsm.json": lambda header: json.dumps(json.loads(header) | changes)}


def test_a_version_1_file_keeps_its_thresholds_through_saving():
    cmsm.load(rewritten(with_header(levels=[-1, 0, 1], thresholds=[-0.2, 0.4]))).save("copy.cmsm")
    copy, texts = cmsm.load("copy.cmsm"), cmsm.load(VERSION_1).words
    assert copy.score(list(SCORES)).tolist() == list(SCORES.values())
    assert copy.classify(texts).tolist() == (np.searchsorted([-0.2, 0.4], copy.score(texts)) - 1).tolist()
    assert copy.trained_on.keys.tolist() == cmsm.load(VERSION_1).trained_on.keys.tolist() != []


def test_a_version_1_files_words_are_read_again():
    words = cmsm.load(VERSION_1).words
    respelt = [{"good": "جَيِّد", "bad": "www.example.com"}.get(word, word) for word in words]
    model = cmsm.load(rewritten(with_header(words=respelt)))
    assert model.score(["جيد", "www.example.org"]).tolist() == cmsm.load(VERSION_1).score(["good", ""]).tolist()


def test_saving_keeps_everything(graded_model):
    model = replace(graded_model, trained_on=graded_model.trained_on.cut_to(30))
    model.save("copy.cmsm")
    copy, texts = cmsm.load("copy.cmsm"), [*SCORES, "terible", "wonderfully"]
    for before, after in zip(model.details(texts), copy.details(texts), strict=True):
        assert before.tolist() == after.tolist()
    assert (copy.words, copy.names) == (model.words, ("negative", "neutral", "positive"))
    assert copy.seen(graded_model.trained_on.keys)[0].all()
    assert not copy.seen(graded_model.trained_on.keys[::-1] ^ np.uint64(1 << 50))[0].any()


def test_a_model_that_is_not_finite_is_not_saved_and_harms_nothing():
    model = cmsm.load(VERSION_1)
    Path("model.cmsm").write_text("earlier")
    model.matrices.blocks[0, 0, 0, 0] = np.nan
    with pytest.raises(CmsmError, match="not finite"):
        model.save("model.cmsm")
    assert Path("model.cmsm").read_text() == "earlier"


@pytest.mark.parametrize("member", ["shared", "own", "slots", "flags", "scores", "telling", "piece_scores", "keys"])
def test_channel_matrices_of_the_wrong_shape_are_refused(graded_model, member):
    graded_model.save("model.cmsm")
    with pytest.raises(CmsmError, match="damaged"):
        cmsm.load(rewritten({f"{member}.npy": npy(np.full((3, 3), 100))}, "model.cmsm"))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"cmsm.json": lambda header: header.replace(b'"format": 1', b'"format": 3')}, "newer cmsm"),
        (with_header(levels=[0, np.nan], thresholds=[0.5]), "not finite"),
        (with_header(levels=[0, 1], thresholds=[np.nan]), "not finite"),
        ({"cmsm.json": lambda _: b"{}"}, "not a cmsm model"),
        ({"blocks.npy": npy(np.zeros((1, 1, 2, 2)))}, "words and matrices do not match"),
        ({"blocks.npy": npy(np.array([{}], object))}, "pickle"),
    ],
)
def test_a_newer_or_foreign_file_is_refused(changes, message):
    with pytest.raises(CmsmError, match=message):
        cmsm.load(rewritten(changes))


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.integers(0, VERSION_1.stat().st_size - 1), st.booleans())
def test_damage_is_refused_or_harmless(place, cut):
    content = bytearray(VERSION_1.read_bytes())
    content[place] ^= 0x10
    Path("damaged.cmsm").write_bytes(content[:place] if cut else content)
    try:
        assert cmsm.load("damaged.cmsm").score(list(SCORES)).tolist() == list(SCORES.values())
    except CmsmError as error:
        assert "damaged.cmsm" in str(error)


def test_a_few_texts_are_scored_without_heavy_imports():
    program = f"import cmsm, sys; cmsm.load({str(VERSION_1)!r}).score(['not bad']); print(*sys.modules)"
    imported = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert not {"numba", "pandas", "mlflow", "sklearn"} & set(imported)
