import runpy
from pathlib import Path

import pandas as pd

import cmsm
from cmsm.text.tokens import tokenise
from cmsm.tracking.learned import write_learned


def test_a_run_shows_its_strongest_words_and_modifiers_and_loads_its_matrices(store, run_cmsm):
    run_id = run_cmsm("train", "--json")["run_id"]
    folder = Path(store.client.download_artifacts(run_id, "matrices"))
    model, words = cmsm.load(f"runs:/{run_id}"), pd.read_csv(folder / "strongest_words.csv", index_col="word")
    assert words.loc["good", "score"] > 0 > words.loc["bad", "score"]
    assert abs(model.score(words.index) - words["score"]).max() < 0.001
    effects = pd.read_csv(folder / "modifiers.csv", index_col="word")["effect"]
    assert (effects["not"], effects["extremely"]) == ("reverses", "strengthens")
    matrices = runpy.run_path(str(folder / "load.py"))["matrices"]
    assert list(matrices) == model.words and (matrices["not"] == model.matrix("not")).all()
    assert (folder / "words.png").is_file()

    for name, texts in {"unknown": ["zzqzz"], "one-sided": ["good"]}.items():
        write_learned(Path(name), model, run_id, tokenise(texts))
        assert Path(name, "matrices", "load.py").is_file()
    assert pd.read_csv("one-sided/matrices/modifiers.csv").empty


def test_a_common_negator_heads_the_modifiers_although_it_is_also_the_most_telling_low_word():
    texts = ["not no never"] * 500 + ["good great love best", "bad awful worst terrible", "zero"]
    write_learned(Path(), cmsm.load("english"), "run", tokenise(texts))
    modifiers = pd.read_csv("matrices/modifiers.csv").head(3)
    assert set(modifiers["word"]) == {"not", "no", "never"} and set(modifiers["effect"]) == {"reverses"}
