import numpy as np
import pytest

import cmsm
from cmsm.jit import Kernel


@pytest.fixture(scope="session")
def graded_model():
    rows = cmsm.load_data("starter")
    labels = np.array(["negative", "neutral", "positive"])[np.digitize(rows["score"], [-0.2, 0.2])]
    return cmsm.CMSMRegressor(continue_from="none", random_state=0).fit(rows["text"], labels).model_


@pytest.fixture
def both_ways(monkeypatch):
    """What a call gives with every kernel compiled, and with none."""

    def run(call):
        for version in (Kernel.compiled, lambda kernel: kernel.plain):
            monkeypatch.setattr(Kernel, "sized", lambda kernel, _, version=version: version(kernel))
            yield call()

    return run
