"""Fine-tuning the teacher: E5 (Wang et al. 2022) as a regressor, sized for half an hour on one ordinary core."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cmsm.errors import import_extra
from recipes.english.sources import labelled

PRETRAINED = "intfloat/e5-small-v2"
# Rows from each source. The rate falls during the second stage, so that the teacher ends on the written rows' scale.
STAGES = [
    {"tweeteval": 10_000, "goemotions": 6000, "tweet-extraction": 3000, "sst": 6000, "cebab": 1500}
    | {"pros-cons": 2000, "newsmtsc": 800, "poems": 300, "afinn": 1500, "written": 6000},
    {"written": 6000, "tweeteval": 3000, "goemotions": 1500, "sst": 2500, "cebab": 600, "afinn": 500},
]
_FROZEN_LAYERS, _RATE, _WARM_UP = 2, 1.2e-4, 0.08
_TOKENS_PER_BATCH, _LONGEST = 640, 64


def tune(folder: Path) -> None:
    """Write the teacher to `folder`. A finished stage is kept beside it, and not run again."""
    torch, transformers = import_extra("torch", "teacher"), import_extra("transformers", "teacher")
    torch.manual_seed(0)
    start = PRETRAINED
    for stage, sizes in enumerate(STAGES):
        last = stage == len(STAGES) - 1
        target = folder if last else folder.with_name(f"{folder.name}-stage-{stage}")
        if not target.exists():
            tokeniser = transformers.AutoTokenizer.from_pretrained(start)
            network = transformers.AutoModelForSequenceClassification.from_pretrained(
                start, num_labels=1, hidden_dropout_prob=0, attention_probs_dropout_prob=0
            )
            _train(torch, network, list(_batches(tokeniser, sizes, stage)), last)
            for part in (tokeniser, network):
                part.save_pretrained(target.with_suffix(".partial"))
            target.with_suffix(".partial").rename(target)
        start = str(target)


def _batches(tokeniser: Any, sizes: dict[str, int], seed: int) -> Iterator[tuple[Any, np.ndarray]]:
    """Texts of about one length go together, so that no time goes on padding."""
    shuffled = {name: labelled(name).sample(frac=1, random_state=seed) for name in sizes}
    rows = pd.concat(shuffled[name].head(size) for name, size in sizes.items()).sample(frac=1, random_state=seed)
    ids = tokeniser(rows["text"].tolist(), truncation=True, max_length=_LONGEST)["input_ids"]
    lengths = np.array([len(text) for text in ids])
    order = np.argsort(lengths, kind="stable")
    batch_of_row = np.cumsum(np.maximum(lengths[order], 12)) // _TOKENS_PER_BATCH
    for batch in np.random.default_rng(seed).permutation(np.unique(batch_of_row)):
        chosen = order[batch_of_row == batch]
        padded = tokeniser.pad({"input_ids": [ids[row] for row in chosen]}, return_tensors="pt")
        yield padded, rows["score"].to_numpy(np.float32)[chosen]


def _train(torch: Any, network: Any, batches: list[tuple[Any, np.ndarray]], anneal: bool) -> None:
    for part in (network.bert.embeddings, *network.bert.encoder.layer[:_FROZEN_LAYERS]):
        part.requires_grad_(False)
    learned = [parameter for parameter in network.train().parameters() if parameter.requires_grad]
    optimiser = torch.optim.AdamW(learned, _RATE, fused=True)
    for step, (inputs, labels) in enumerate(batches):
        done = (step + 1) / len(batches)
        optimiser.param_groups[0]["lr"] = _RATE * min(done / _WARM_UP, 0.6 * (1 - done) if anneal else 1 - 0.4 * done)
        loss = ((network(**inputs).logits[:, 0] - torch.from_numpy(labels)) ** 2).mean()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(learned, 1.0)
        optimiser.step()
        optimiser.zero_grad()
        if step % 50 == 0:
            print(f"Teacher: batch {step} of {len(batches)}, loss {loss.item():.3f}", flush=True)
