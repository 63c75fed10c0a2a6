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


def rewritten(changes):
    with zipfile.ZipFile(VERSION_1) as source, zipfile.ZipFile("changed.cmsm", "w") as target:
        for name in source.namelist():
            target.writestr(name, changes.get(name, bytes)(source.read(name)))
    return "changed.cmsm"


def npy(array):
    np.save(stream := io.BytesIO(), array)
    return lambda _: stream.getvalue()


def test_a_version_1_file_scores_as_it_did():
    assert cmsm.load(VERSION_1).score(list(SCORES)).tolist() == list(SCORES.values())


def test_saving_keeps_everything():
    model = replace(cmsm.load(VERSION_1), levels=np.array([-1.0, 0, 1]), thresholds=np.array([-0.2, 0.4]))
    model.save("copy.cmsm")
    copy = cmsm.load("copy.cmsm")
    assert copy.score(list(SCORES)).tolist() == list(SCORES.values())
    assert copy.classes_of([-0.3, 0.3, 0.5]).tolist() == [-1, 0, 1]
    assert copy.words == model.words
    assert copy.trained_on.tolist() == model.trained_on.tolist() != []


def test_a_model_that_is_not_finite_is_not_saved_and_harms_nothing():
    model = cmsm.load(VERSION_1)
    Path("model.cmsm").write_text("earlier")
    model.blocks[0, 0, 0, 0] = np.nan
    with pytest.raises(CmsmError, match="not finite"):
        model.save("model.cmsm")
    assert Path("model.cmsm").read_text() == "earlier"


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"cmsm.json": lambda header: header.replace(b'"format": 1', b'"format": 2')}, "newer cmsm"),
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
