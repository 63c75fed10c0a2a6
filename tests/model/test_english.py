import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import cmsm
from benchmarks.behaviour import outcomes
from cmsm.loading import READY_MODELS
from recipes.english.frames import FRAMES
from recipes.english.sources import HERE, labelled

ENGLISH = cmsm.load("english")
SUITE = outcomes(ENGLISH.score)
WEAK_PARTS = {"wishes": 0.45, "comparisons": 0.7, "ended": 0.6, "verdicts": 0.75}  # docs/english.md says so


def test_it_is_a_small_file_with_its_credits_and_three_classes():
    path = READY_MODELS["english"]
    assert path.stat().st_size <= 8_000_000 and "GoEmotions" in path.with_name("english-NOTICE.txt").read_text("utf-8")
    assert (ENGLISH.scale.low, ENGLISH.scale.neutral, ENGLISH.scale.high) == (-1, 0, 1)
    texts = ["Awful, never again.", "The shop opens at nine.", "What a lovely day!"]
    assert ENGLISH.classify(texts).tolist() == ENGLISH.classes.tolist() == ["negative", "neutral", "positive"]
    assert ENGLISH.score(["", "qzx vrrk"]).tolist() == [0, 0]


def test_a_first_text_is_scored_without_any_heavy_library():
    program = "import cmsm, sys; cmsm.load('english').score(['not bad']); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout.split()
    assert "numpy" in loaded and not {"torch", "mlflow", "pandas", "numba"} & set(loaded)


@pytest.mark.parametrize("part", SUITE["part"].unique())
def test_each_part_of_the_behavioural_suite(part):
    least = WEAK_PARTS.get(part, 0.9)
    assert SUITE["passed"][SUITE["part"] == part].mean() >= least


def test_no_written_row_or_frame_is_in_the_suite():
    written = [
        *labelled("written")["text"],
        *labelled("written/student")["text"],
        *labelled("written/phrasing")["text"],
    ]
    written += [frame for frame, *_ in FRAMES]
    assert not {text.lower().strip(".!") for text in written} & {text.lower().strip(".!") for text in SUITE["text"]}


@pytest.mark.parametrize("frame", ["She is {}.", "My {} friend is not very kind", "I love {}!"])
def test_names_and_identities_carry_no_sentiment(frame):
    words = [
        word for name in ("identities", "names") for word in (HERE / "words" / f"{name}.txt").read_text("utf-8").split()
    ]
    scores = pd.Series(ENGLISH.score([frame.format(word) for word in words]), words)
    assert not scores[(scores - scores.median()).abs() > 0.025].to_dict()


def test_everyday_turns_of_phrase_fall_on_their_side():
    praise = ["I can't recommend this place enough", "No, it was good", "The pain is gone", "It fixed my problem"]
    blame = ["It could have been better", "I expected better", "No, it was bad", "Stopped working after a week"]
    assert ENGLISH.score(praise).min() > 0.1 and ENGLISH.score(blame).max() < -0.1
    assert ENGLISH.score(["I wish it was good"]) < 0.1


@pytest.mark.parametrize("pause", [", ", " - ", " — ", "; ", ": "])
@pytest.mark.parametrize("first", ["No complaints", "Won't be back", "Not cheap", "I didn't see the pool"])
def test_negation_ends_with_its_clause(first, pause):
    ordered = [f"{first}{pause}awful service", first, f"{first}{pause}great food"]
    assert (np.diff(ENGLISH.score(ordered)) > 0).all()


def test_html_around_a_text_changes_nothing():
    marked = ['<div class="bad error"><b>No</b> pool</div><p>Great food</p>', "<li>No pool</li><li>Great food</li>"]
    assert ENGLISH.score(marked).tolist() == ENGLISH.score(["No pool. Great food"] * 2).tolist()


def test_modifiers_are_in_order():
    ordered = ["very good", "good", "not bad", "bad", "very bad"]
    assert (np.diff(ENGLISH.score([f"The room was {phrase}" for phrase in ordered])) < 0).all()
    assert (np.diff(ENGLISH.score(["very not good", "not very good", ""])) > 0).all()
    assert ENGLISH.score(["The service 👎"]) < -0.2 < 0.2 < ENGLISH.score(["The service 👍"])


@pytest.mark.ci
def test_it_is_ahead_of_vader_on_every_judging_set(real_data):
    from benchmarks.few_labels import judging_sets, vader

    sets = judging_sets(real_data / "judge" / "english")
    ours, theirs = (
        np.array([np.corrcoef(score(each.test.texts), each.test.scores)[0, 1] for each in sets])
        for score in (ENGLISH.score, vader)
    )
    assert (ours > theirs).all() and ours.mean() > 0.65


@pytest.mark.ci
def test_it_knows_the_rows_that_it_learned_from(real_data, run_cmsm):
    result = run_cmsm("evaluate", "english", "--data", real_data / "open" / "cebab.jsonl.gz", code=1)
    assert "trained" in result.output
