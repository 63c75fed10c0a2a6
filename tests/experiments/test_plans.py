from pathlib import Path

import pytest

from cmsm.config import conf_folder
from cmsm.errors import CmsmError
from cmsm.experiments.plans import read_experiment


def plans(text, **overrides):
    Path("mine.yaml").write_text(text)
    return read_experiment("mine.yaml", overrides).plans


def test_lists_are_axes_and_grids_override_the_top_level():
    read = plans(
        """
        repeats: 2
        m: [2, 3]
        also: [a.csv, b.csv]
        grids:
          - {name: sizes, method: [gradual, constant]}
          - {label: "big {m}", m: 50, repeats: 1, also: [[], [sst]]}
        """
    )
    assert [(plan.grid, plan.label, plan.repeats, plan.data.also) for plan in read] == [
        ("sizes", "gradual m=2", 2, ("a.csv", "b.csv")),
        ("sizes", "constant", 2, ()),
        ("sizes", "gradual m=3", 2, ("a.csv", "b.csv")),
        ("", "big 50", 1, ()),
        ("", "big 50", 1, ("sst",)),
    ]


def test_overrides_hold_for_all_grids():
    assert [plan.data.data for plan in plans("grids: [{data: [sst, mpqa]}]", data="mine.csv", m=None)] == ["mine.csv"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("methd: gradual", "Did you mean 'method'"),
        ("grid: [{m: 2}]", "Did you mean 'grids'"),
        ("m: [2, big]", "m must be a whole number"),
        ("", "no settings"),
        ("m: []", "m has no values"),
        ("jobs: 2", "Give it as --jobs"),
        ("grids: {m: 2}", "grids must be a list"),
        ("label: '{size}'", "names no setting"),
        ("label: {method}", "label must be text"),
        ("probes: good", "must be a list of phrases"),
        (f"m: {list(range(1, 201))}\nseed: {list(range(200))}", "40,000 cells"),
    ],
    ids=lambda text: text[:20],
)
def test_mistakes_are_named_with_the_file(text, message):
    with pytest.raises(CmsmError, match=rf"mine\.yaml: .*{message}"):
        plans(text)


def test_the_packaged_experiments_are_valid():
    counts = [len(read_experiment(path.stem).plans) for path in conf_folder("experiments").glob("*.yaml")]
    assert counts and all(counts)
