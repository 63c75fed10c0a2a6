from pathlib import Path

import pytest

import cmsm
from cmsm.config import DataSettings, Settings
from cmsm.data.sources import load_dataset
from cmsm.training.fit import fit


@pytest.fixture(scope="module")
def model_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("explain") / "model.cmsm"
    fit(Settings(m=8, max_iter=15), load_dataset(DataSettings()), None).model.save(path)
    return str(path)


def test_prefixes_and_effects_are_scores_of_parts_of_the_text(run_cmsm, model_file):
    result = run_cmsm("explain", model_file, "not $xyzzy$ good", "--json", "--plot", "plot.svg")
    not_alone, whole, good_alone = cmsm.load(model_file).score(["not", "not good", "good"])
    steps = [step for step in result["words"] if step["word"] != "$"]
    assert [step["known"] for step in steps] == [True, False, True]
    assert [step["prefix_score"] for step in steps] == [not_alone, not_alone, whole]
    assert [step["effect"] for step in steps] == [whole - good_alone, 0, whole - not_alone]
    assert "<!-- $ -->" in Path("plot.svg").read_text().replace("\\$", "$")


def test_a_negator_has_a_falling_curve_and_acts_like_other_negators(run_cmsm, model_file):
    result = run_cmsm("explain", model_file, "not", "--modifier", "--json", "--plot", "not.png")
    assert result["curve"][0]["modified"] > 0 > result["curve"][-1]["modified"]
    assert {"never", "no", "hardly"} & {entry["word"] for entry in result["similar"]}
    assert Path("not.png").stat().st_size > 5000


def test_nothing_to_explain(run_cmsm, model_file):
    empty = run_cmsm("explain", model_file, "", "--json", "--plot", "empty.png")
    assert empty == {"text": "", "score": pytest.approx(0, abs=0.1), "sentences": [], "words": []}
    with pytest.raises(cmsm.CmsmError, match="knows no word"):
        cmsm.load(model_file).explain_modifier("xyzzy")
    with pytest.raises(cmsm.CmsmError, match="at most 10,000"):
        cmsm.load(model_file).explain("good " * 10_001)


def test_a_long_text_leads_with_its_sentences_and_strongest_words(run_cmsm, model_file):
    text = "It was very good and wonderful, really excellent. " * 12 + "But it was terrible."
    summary = run_cmsm("explain", model_file, text).stdout.partition("so far")[0]
    assert summary.count("it was very good and wonderful") == 12 and "but it was terrible ." in summary
    found = run_cmsm("explain", model_file, text, "--json")
    assert found["sentences"][-1]["effect"] < 0 < found["sentences"][0]["effect"]
    assert (
        min((step for step in found["words"] if step["word"] != "."), key=lambda step: step["weight"])["word"]
        == "terrible"
    )
