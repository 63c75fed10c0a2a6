"""Scoring texts that the models have not seen, beside fastText, DistilBERT and VADER. Needs `bench` and real data."""

import sys
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import batched, cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pyarrow as pa
from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

import cmsm
from benchmarks import fasttext_peer
from benchmarks.processes import run
from benchmarks.real_texts import NEWS, REVIEWS, TWEETS, manual_paragraphs, split_texts, training_and_test
from benchmarks.servers import Server, request_for, running
from benchmarks.timing import on_threads, print_table, race

# Each gives the rows to train on, and the rows to score.
TEXTS = {
    "News sentences": partial(training_and_test, NEWS, 4000, 4000),
    "Tweets": partial(training_and_test, TWEETS, 10_000, 30_000),
    "Whole reviews": partial(training_and_test, REVIEWS, 4000, 4000),
    **{
        language: partial(training_and_test, f"judge/other/{language.lower()}", 2000, 1000)
        for language in ("Arabic", "French", "German", "Chinese")
    },
    "Portuguese": partial(manual_paragraphs, "pt-br", " "),
    "Japanese": partial(manual_paragraphs, "ja", ""),
}
UNSPACED = {"Chinese", "Japanese"}
WAYS = ["One text a call", "100 a call", "A long list", "An Arrow column", "The command"]
WAYS += ["HTTP, one text", "HTTP, 1,000", "The list, all cores"]
LARGE_BYTES, FILE_BYTES = 3_000_000, 30_000_000
DISTILBERT = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"


def in_calls(score: Callable[[Any], object], texts: Sequence[str], size: int) -> Callable[[], object]:
    calls = [texts[first : first + size] for first in range(0, len(texts), size)]
    return lambda: list(map(score, calls))


def copies_to_fill(size: int, texts: list[str]) -> int:
    return max(round(size / len("".join(texts).encode())), 1)


def beside_fasttext(name: str, folder: Path) -> list[str]:
    try:
        training, test = TEXTS[name]()
    except FileNotFoundError as remedy:
        return [name, f"Not run: {remedy}"]
    their_training, their_texts = (split_texts(rows) if name in UNSPACED else rows.texts for rows in (training, test))
    fasttext_peer.write_training_file(folder / "training.txt", their_training, training.scores)
    theirs = fasttext_peer.train_untimed(folder / "training.txt")
    ours = cmsm.CMSMRegressor(random_state=0).fit(training.texts, training.scores).model_
    ours.warm_up()

    ratios = []
    for size in (1, 100):
        sides = {"fastText": (theirs.predict, their_texts), "cmsm": (ours.score, test.texts)}
        seconds = race({side: in_calls(score, texts[:1000], size) for side, (score, texts) in sides.items()})
        ratios.append(seconds["fastText"] / seconds["cmsm"])

    copies = copies_to_fill(LARGE_BYTES, test.texts)
    texts = test.texts * copies
    seconds = race(
        {
            "fastText": partial(theirs.predict, their_texts * copies),
            "list": partial(on_threads, 1, partial(ours.score, texts)),
            "arrow": partial(on_threads, 1, partial(ours.score, pa.array(texts))),
            "all cores": partial(ours.score, texts),
        },
    )
    ratios += [seconds["fastText"] / seconds[way] for way in ("list", "arrow")]

    ours.save(folder / "cmsm.model")
    theirs.save_model(str(folder / "fasttext.model"))
    ratios += [commands_ratio(folder, test.texts, their_texts), *http_ratios(folder, test.texts, their_texts)]
    ratios.append(seconds["fastText"] / seconds["all cores"])
    return [name, f"{len(texts) / seconds['list']:,.0f}", *(f"{ratio:.1f}x" for ratio in ratios)]


def commands_ratio(folder: Path, our_texts: list[str], their_texts: list[str]) -> float:
    """From a file of lines to a file of results, with starting up and loading the model."""
    copies = copies_to_fill(FILE_BYTES, our_texts)
    for side, texts in {"cmsm": our_texts, "fasttext": their_texts}.items():
        (folder / f"{side}.txt").write_text("".join(f"{text}\n" for text in texts) * copies, "utf-8")
    commands = {
        "fastText": [sys.executable, "-c", fasttext_peer.COMMAND, "fasttext.model", "fasttext.txt", "labels.txt"],
        "cmsm": [sys.executable, "-m", "cmsm", "score", "cmsm.model", "--input", "cmsm.txt", "--out", "scores.tsv"],
    }
    runs = {side: partial(run, command, folder, NUMBA_NUM_THREADS="1") for side, command in commands.items()}
    seconds = race(runs, rounds=3)
    return seconds["fastText"] / seconds["cmsm"]


def http_ratios(folder: Path, our_texts: list[str], their_texts: list[str]) -> Iterator[float]:
    """With one client, which sends each request when the last is answered."""

    def post(server: Server, requests: list[bytes], size: int) -> None:
        if server.post(requests, size):
            sys.exit("A request failed.")

    peer = "uvicorn", "benchmarks.fasttext_server:app", "--no-access-log", "--no-proxy-headers", "--no-server-header"
    with (
        running(*peer, FASTTEXT_MODEL=str(folder / "fasttext.model")) as theirs,
        running("cmsm", "serve", str(folder / "cmsm.model"), NUMBA_NUM_THREADS="1") as ours,
    ):
        for size, count in ((1, 300), (1000, 4)):
            sides = {}
            for side, server, texts in (("fastText", theirs, their_texts), ("cmsm", ours, our_texts)):
                parts = batched(islice(cycle(texts), size * count), size, strict=True)
                sides[side] = partial(post, server, [request_for(list(part)) for part in parts], size)
            seconds = race(sides)
            yield seconds["fastText"] / seconds["cmsm"]


def distilbert() -> Callable[[list[str]], object]:
    """In float32, in batches of texts of like length."""
    import torch
    from transformers import AutoModelForSequenceClassification, AutoTokenizer

    torch.set_num_threads(1)
    tokeniser = AutoTokenizer.from_pretrained(DISTILBERT)
    model = AutoModelForSequenceClassification.from_pretrained(DISTILBERT)

    @torch.inference_mode()
    def logits(texts: list[str]) -> object:
        return model(**tokeniser(texts, padding=True, truncation=True, return_tensors="pt")).logits

    return lambda texts: in_calls(logits, sorted(texts, key=len), 16)()


def ready_model_rows() -> Iterator[list[str]]:
    """The slower a scorer, the fewer texts it gets."""
    english, vader, transformer = cmsm.load("english"), SentimentIntensityAnalyzer(), distilbert()
    for name, fewest in {"News sentences": 128, "Tweets": 128, "Whole reviews": 16}.items():
        texts = TEXTS[name]()[1].texts
        work: dict[str, Callable[[], object]] = {
            "english": partial(on_threads, 1, partial(english.score, texts)),
            "VADER": in_calls(lambda one: vader.polarity_scores(*one), texts[: 8 * fewest], 1),
            "DistilBERT": partial(transformer, texts[:fewest]),
        }
        counts = [len(texts), 8 * fewest, fewest]
        rates = [count / seconds for count, seconds in zip(counts, race(work, rounds=1).values(), strict=True)]
        yield [name, *(f"{rate:,.0f}" for rate in rates), *(f"{rates[0] / rate:,.0f}x" for rate in rates[1:])]


def main() -> None:
    with TemporaryDirectory() as folder:
        rows = (beside_fasttext(name, Path(folder)) for name in TEXTS)
        print_table(["One thread each, against fastText", "Texts a second", *WAYS], rows)
    header = ["One thread each, texts a second", "`english`", "VADER", "DistilBERT"]
    print_table([*header, "Against VADER", "Against DistilBERT"], ready_model_rows())


if __name__ == "__main__":
    main()
