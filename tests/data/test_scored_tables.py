"""Columns, labels and splits of users' own files."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from cmsm.config import DataSettings, Settings
from cmsm.data.public import folds, load_data
from cmsm.data.scales import on_scale
from cmsm.data.sources import load_also, load_dataset, load_lexicon
from cmsm.data.splits import fold_count, make_fold, set_aside
from cmsm.errors import CmsmError
from cmsm.resources import load_resources
from cmsm.training.fit import fit

ROWS = 120
TEXTS = [f"the stay was {'very ' * (at % 3)}like number w{at}" for at in range(ROWS)]
STARS = [at % 5 + 1 for at in range(ROWS)]
WORDS = [["negative", "negative", "neutral", "positive", "positive"][stars - 1] for stars in STARS]
PLACES = [[0, 0, 1, 2, 2][stars - 1] for stars in STARS]
NOISE = np.random.default_rng(0).integers(0, 9, ROWS).tolist()


def saved(name="a.csv", header=True, encoding="utf-8", **columns):
    pd.DataFrame(columns).to_csv(name, index=False, header=header, encoding=encoding)
    return name


def load(path, **settings):
    return load_dataset(DataSettings(path, **settings))


@pytest.mark.parametrize(
    ("columns", "scores"),
    [
        ({"text": TEXTS, "label": WORDS}, PLACES),
        ({"Satz": TEXTS, "Urteil": WORDS}, PLACES),
        ({"text": TEXTS, "airline_sentiment": WORDS, "retweet_count": NOISE, "sentiment_confidence": 0.5}, PLACES),
        ({"text": TEXTS, "mood": WORDS, "retweets": NOISE}, PLACES),
        ({"text": TEXTS, "label": STARS, "label_text": WORDS}, STARS),
        ({"text": TEXTS, "verdict": [f"{stars} stars" for stars in STARS], "likes": NOISE}, STARS),
        ({"text": TEXTS, "rating": [f"{stars}/5" for stars in STARS], "helpful": NOISE}, STARS),
        ({"text": TEXTS, "score": [f"{20 * stars}%" for stars in STARS]}, [20 * stars for stars in STARS]),
        ({"text": TEXTS, "liked": ["FALSE", "TRUE"] * 60}, [0, 1] * 60),
        ({"text": TEXTS, "label": ["FALSE", "TRUE"] * 60, "n": NOISE}, [0, 1] * 60),
        ({"text": TEXTS, "rating": [f"{stars}0%" for stars in STARS], "n": NOISE}, [10 * stars for stars in STARS]),
        ({"document": [f"scan {at}.pdf" for at in range(ROWS)], "opinion": TEXTS, "rating": STARS}, STARS),
        ({"term": ["Fall 2015", "Spring 2016"] * 60, "student comments": TEXTS, "rating": STARS}, STARS),
        ({"content": ["film", "book"] * 60, "opinion": TEXTS, "rating": STARS}, STARS),
    ],
)
def test_columns_are_chosen_by_content_and_the_choice_is_stated(columns, scores, capsys):
    dataset = load(saved(**columns))
    assert (dataset.texts, dataset.scores.tolist()) == (TEXTS, scores)
    name = next(name for name, cells in columns.items() if cells is TEXTS)
    assert f"texts from column {name!r}, labels from column" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("columns", "both"),
    [
        ({"body": TEXTS, "score": NOISE, "human_rating": STARS}, "'score' and 'human_rating'"),
        ({"text": TEXTS, "Score": 0, "Note": STARS}, "'Score' and 'Note'"),
        ({"text": TEXTS, "mood": WORDS, "n": NOISE}, "'mood' and 'n'"),
        ({"text": TEXTS, "label": [-stars for stars in STARS], "sentiment": WORDS}, "'label' and 'sentiment'"),
        ({"word": [f"w{'a' * at}" for at in range(ROWS)], "opinion": TEXTS, "rating": STARS}, "'word' and 'opinion'"),
    ],
)
def test_two_plausible_columns_are_listed(columns, both):
    with pytest.raises(CmsmError, match=f"more than one column could hold the .*: {both}"):
        load(saved(**columns))


def test_sentiment140_needs_no_options():
    labels, users = [0] * 110 + [4] * 10, [f"user_{'a' * at}" for at in range(ROWS)]
    ids = 1467810369 + 7 * np.arange(ROWS)
    dataset = load(
        saved(header=False, a=labels, b=ids, c="Mon Apr 06 22:19:45 PDT 2009", d="NO_QUERY", e=users, f=TEXTS)
    )
    assert (dataset.texts, dataset.scores.tolist()) == (TEXTS, labels)


@pytest.mark.parametrize("line", ["__label__{1} {0}\n", "{0}@{1}\n", "{0}\t{1}\n", "{1},{0}\n"])
def test_lines_with_word_labels(line):
    Path("a.txt").write_text("".join(map(line.format, TEXTS, WORDS, strict=False)))
    dataset = load("a.txt")
    assert (dataset.texts, dataset.scores.tolist(), dataset.names) == (
        TEXTS,
        PLACES,
        ("negative", "neutral", "positive"),
    )


def test_the_advice_for_unknown_words_works():
    path = saved(text=TEXTS, urgency=["low", "high", "mid"] * 40)
    with pytest.raises(CmsmError, match=r"no known order: high, low, mid.*--labels high,low,mid"):
        load(path)
    dataset = load(path, labels="low, mid,high")
    assert (dataset.names, dataset.scores[:3].tolist()) == (("low", "mid", "high"), [0, 2, 1])
    assert dataset.digest != load(path, labels=["high", "mid", "low"]).digest
    assert load_data(path, labels="low,mid,high")["label"].tolist() == ["low", "high", "mid"] * 40


def test_typed_truth_values_stay_so():
    pd.DataFrame({"text": TEXTS, "label": [True, False] * 60}).to_json("a.jsonl", orient="records", lines=True)
    assert load("a.jsonl").names == (False, True)


def test_folders_of_texts():
    for at, text in enumerate(TEXTS):
        folder = Path("films", "test" if at < 20 else "train", "unsup" if at > 115 else ["neg", "pos"][at % 2])
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"{at}.txt").write_text(text)
    Path("films/train/pos/.ipynb_checkpoints").mkdir()
    Path("films/train/pos/.ipynb_checkpoints/21-checkpoint.txt").write_text("an older draft")
    flat, split = load("films/train"), load("films")
    assert flat.names == ("neg", "pos") and flat.parts is None
    assert dict(zip(flat.texts, flat.scores, strict=True)) == {TEXTS[at]: at % 2 for at in range(20, 116)}
    assert set(split.take(make_fold(split, DataSettings()).test).texts) == set(TEXTS[:20])


@pytest.mark.parametrize("line_break", [b"\n", b"\r\n", b"\r"])
def test_files_in_folders_are_the_same_from_any_system(line_break):
    for label in ("neg", "pos"):
        Path("films", label).mkdir(parents=True)
        Path("films", label, "1.txt").write_bytes(line_break.join([b"so", label.encode(), b""]))
    assert load("films").texts == ["so\nneg", "so\npos"]


def test_an_odd_label_names_its_line_and_can_be_dropped():
    path = saved(text=TEXTS, stars=[*STARS[:7], 55, *STARS[8:]])
    with pytest.raises(CmsmError, match=r"a\.csv, line 9: column 'stars' holds 55.*--odd-labels drop"):
        load(path)
    assert load(path, odd_labels="drop").texts == TEXTS[:7] + TEXTS[8:]
    assert len(load(path, odd_labels="keep")) == ROWS


@pytest.mark.parametrize("middle", ["train", "Dev"])
def test_a_row_marked_test_never_trains(middle):
    path = saved(text=[TEXTS[-1], *TEXTS[1:]], score=STARS, Split=["train"] * 80 + [middle] * 20 + ["TEST"] * 20)
    ((train, validation, test),) = folds(path)
    assert test.tolist() == list(range(100, 120)) and len(validation) >= 10
    assert sorted([*train, *validation]) == list(range(1, 100))
    assert set_aside(load(path), seed=1)[1].tolist() == test.tolist()
    (also,) = load_also(DataSettings(also=path))
    assert also.texts == TEXTS[1 : 100 if middle == "train" else 80]


def test_a_split_column_can_be_ignored_but_not_misspelt():
    plain = load(saved(text=TEXTS, score=STARS))
    path = saved(text=TEXTS, score=STARS, split=["train"] * 100 + ["test"] * 19 + ["tset"])
    with pytest.raises(CmsmError, match=r"line 121: column 'split' holds 'tset'.*--split rows"):
        load(path)
    assert load(path, split="rows").digest == plain.digest
    with pytest.raises(CmsmError, match="too few rows marked train"):
        folds(saved(text=TEXTS, score=STARS, split="test"))


def test_a_group_is_on_one_side_of_each_fold():
    hotels = np.array([f"hotel {at % 12}" for at in range(ROWS)])
    texts = np.array(["Great!"] * 12 + TEXTS[12:])
    path = saved(text=texts, score=STARS, hotel=[*hotels[:-2], "Hotel\xa010 ", "ｈotel 11."])
    dealt = folds(path, group_column="hotel")
    assert sorted(np.concatenate([test for _, _, test in dealt])) == list(range(ROWS))
    for parts in [*dealt, set_aside(load(path, group_column="hotel"), seed=0)]:
        for column in (hotels, texts):
            assert sum(len(set(column[rows])) for rows in parts) == len(set(column[np.concatenate(parts)]))
    assert load(path, group_column="hotel").digest != load(path).digest
    with pytest.raises(CmsmError, match="12 different groups, too few for 20 folds"):
        folds(path, group_column="hotel", folds=20)


@pytest.mark.parametrize("form", ["%Y-%m-%d", "%d.%m.%Y", "%m/%d/%Y %I:%M %p", "%Y/%m/%d", "%B %d, %Y", "%Y%m%d"])
def test_a_time_column_tests_on_the_future(form):
    days = np.random.default_rng(0).permutation(ROWS) // 2 * 9
    path = saved(text=TEXTS, score=STARS, when=(pd.Timestamp("2023-01-02") + pd.to_timedelta(days, "D")).strftime(form))
    dealt = folds(path, time_column="when")
    assert len(dealt) == 10 and sum(map(len, dealt[0])) == ROWS
    for train, validation, test in dealt:
        assert days[train].max() < days[validation].min() <= days[validation].max() < days[test].min()
    kept, aside = set_aside(load(path, time_column="when"), seed=0)
    assert days[kept].max() < days[aside].min() and len(aside) == 12


@pytest.mark.parametrize(
    "dates",
    [
        ["2024-01-05", "2024-02-01 00:00:00", "25/03/2024"],
        ["25 DEC 2023", "07 SEPT 2024", "05 OCT 2024"],
        ["Fri 05/01/2024", "Thu 01/02/2024", "Mon 25/03/2024"],
        ["10:00 05.01.24", "10:00 01.02.24", "10:00 25.03.24"],
        ["5. 1. 2024", "1. 2. 2024", "25. 3. 2024"],
        ["2024. 01. 05. 10:00", "2024. 02. 01. 10:00", "2024. 02. 03. 10:00"],
        ["12.2023", "01.2024", "02.2024"],
        ["Mon Apr 06 22:19:45 PDT 2009", "Mon Apr 06 22:19:49 PDT 2009", "Sat May 02 01:00:00 PDT 2009"],
    ],
)
def test_dates_as_people_write_them_keep_their_order(dates):
    assert load(saved(text=TEXTS, score=STARS, when=dates * 40), time_column="when").times.tolist() == [0, 1, 2] * 40


def test_few_or_unclear_times():
    years = load(saved(text=TEXTS, score=STARS, year=[2020] * 100 + [2021, 2022, 2023, 2023] * 5), time_column="year")
    assert fold_count(years, DataSettings()) == 2 and len(make_fold(years, DataSettings(fold=1)).train) == 100
    for dates, message in [
        (["01/02/2024", "02/01/2024"], "the day or the month"),
        (["2024-01-02", "soon"], "line 3"),
        (["Dec-23", "Jan-24"], "line 2: column 'when' holds 'Dec-23', which is not a date"),
    ]:
        with pytest.raises(CmsmError, match=message):
            load(saved(text=TEXTS, score=STARS, when=dates * 60), time_column="when")
    with pytest.raises(CmsmError, match="starter has no column 'when'"):
        load("starter", time_column="when")


def test_weights_follow_their_rows():
    dataset = load(saved(text=TEXTS, V=STARS, n=NOISE), weight_column="n")
    assert dataset.take([5, 2]).weights.tolist() == [NOISE[5], NOISE[2]] and dataset.scores.tolist() == STARS
    with pytest.raises(CmsmError, match="line 3: column 'n': weights must be 0 or more"):
        load(saved(text=TEXTS, V=STARS, n=[1, -1] * 60), weight_column="n")


def test_also_takes_the_encoding_and_the_columns_where_they_fit():
    saved("old.csv", encoding="cp1252", a=["un café noir"] * 2, b=["un thé vert"] * 2, stars=[4, 5])
    saved("new.csv", text=["café", "thé"], stars=[4, 5])
    old, new = load_also(DataSettings(also=["old.csv", "new.csv@1..5"], encoding="cp1252", text_column="b"))
    assert (old.texts[0], new.texts[0], new.scale) == ("un thé vert", "café", (1, 3, 5))
    assert on_scale(old, 1, 3, 5).scores.tolist() == [4, 5]


@pytest.mark.parametrize(
    ("order", "labels", "stated", "places"),
    [
        ("5,4,3,2,1", [1, 2, 5], "", [4, 3, 0]),  # school grades, of which 1 is the best
        ("5,4,3,2,1", [1, 2, 5], "@1..5", [0, 1, 4]),
        ("5,4,3,2,1", [0, 25, 100], "", [0, 1, 4]),
        ("0,1,2,3,4", [0, 1, 1], "", [0, 4, 4]),
        ("e,d,c,b,a", ["a", "b", "e"], "", [4, 3, 0]),
        ("e,d,c,b,a", [1, 2, 5], "", [0, 1, 4]),
    ],
)
def test_also_takes_the_order_of_labels_where_it_fits(order, labels, stated, places):
    (also,) = load_also(
        DataSettings(also=saved(text=TEXTS[:3], grade=labels) + stated, labels=order, score_column="grade")
    )
    assert on_scale(also, 0, 2, 4, order.split(",")).scores.tolist() == places


@pytest.mark.parametrize("scale", [(1, 3, 5), (-1, 0, 1), (0, 2, 4), (0, 1, 2), (0, 0.5, 1)])
def test_a_lexicon_of_praise_stays_above_neutral(scale):
    words = {"nice": 1, "good": 2, "superb": 3, "comfy": 1}
    for lexicon in (words, saved(word=list(words), score=list(words.values()))):
        scores = on_scale(load_lexicon(lexicon), *scale).scores
        assert scale[1] < scores[0] < scores[1] < scores[2] <= scale[2]
    both = on_scale(load_lexicon({"bad": 1, "okay": 2, "good": 3}), *scale).scores
    assert np.sign(both - scale[1]).tolist() == [-1, 0, 1]


def test_praise_from_also_and_from_a_lexicon_trains_as_praise():
    main = [f"{word} room {at}" for at in range(24) for word in ("awful", "poor", "okay", "nice", "superb")]
    also = saved(
        "more.csv", text=[f"{word} room {at}" for at in range(30) for word in ("good", "ace")], stars=[4, 5] * 30
    )
    lexicon = saved("words.csv", word=["comfy", "lovely", "perfect"], score=[1, 2, 3])
    settings, dataset = Settings(continue_from="none", lexicon=lexicon), load(saved(text=main, stars=STARS))
    resources = load_resources(settings, dataset, load_also(DataSettings(also=also)))
    model = fit(settings, dataset, None, resources).model
    assert model.score(["good room"])[0] == pytest.approx(4, abs=0.5)
    assert model.score(["comfy room", "lovely room", "perfect room"]).min() > model.score(["room"])[0]


def test_the_public_folds_are_those_of_cv():
    frame, dealt = load_data("starter"), folds("starter", folds=5, split_seed=3)
    dataset = load("starter")
    assert list(frame) == ["text", "score"] and frame["text"].tolist() == dataset.texts and dataset.published
    assert dealt[2][2].tolist() == make_fold(dataset, DataSettings(folds=5, split_seed=3, fold=2)).test.tolist()
    assert not load(saved(text=TEXTS, score=STARS)).published


def test_a_short_lexicon_of_words_that_could_be_labels():
    Path("words.csv").write_text("good,1\nbad,-1\nfine,0.5")
    assert load_lexicon("words.csv").texts == ["good", "bad", "fine"]
