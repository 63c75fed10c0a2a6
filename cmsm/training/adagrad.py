"""RESEARCH"""

from typing import NamedTuple

import numpy as np

from cmsm.compiled import helper, kernel
from cmsm.model.lanes import load, size_of, store, total, zeros
from cmsm.model.recurrence import backward, count_sentences, forward
from cmsm.model.scoring import Scale, score_stream


class Rates(NamedTuple):
    own: float = 0.05
    score: float = 0.1
    shared: float = 0.02
    own_pen: float = 0.01
    score_pen: float = 0.01
    shared_pen: float = 0.0001
    clip: float = 0.25
    dropout: float = 0.0
    link: float = 0.0
    stem: float = 0.0
    low: float = -1.0
    high: float = 1.0


H = dict(
    **Rates()._asdict(),
    own_acc=0.1,
    score_acc=0.1,
    shared_acc=1.0,
    gamma=0.7,
    noise=0.02,
    shared_noise=0.02,
    average=0.3,
    count_power=0.5,
    min_count=1,
    max_full=100000,
    structured=1,
    stem_len=5,
    length_power=0.0,
    F=3,
    decay=0.85,
    prior=1.0,
)
RAW = (0.0, 1.0, -1e300, 1e300, 1e30)


@helper
def _build(target, at, size, identity, own, slot, shared, features, word):
    m = len(size)
    for i in range(m):
        row = load(identity, i * m, size) + load(own, (slot * m + i) * m, size)
        for f in range(features.shape[1]):
            row = row + features[word, f] * load(shared, (f * m + i) * m, size)
        store(target, at + i * m, row)


@kernel
def expand(size, identity, own, own_slots, shared, features):
    m = len(size)
    out = np.empty(len(features) * m * m, np.float32)
    for word in range(len(features)):
        _build(out, word * m * m, size, identity, own, own_slots[word], shared, features, word)
    return out


@kernel
def epoch(
    size,
    identity,
    own,
    own_slots,
    shared,
    shared0,
    features,
    prior,
    stems,
    stem_scores,
    word_scores,
    pull,
    acc,
    shared_acc,
    stream,
    starts,
    order,
    targets,
    weights,
    r,
    seed,
):
    m = len(size)
    longest = 1
    for text in range(len(targets)):
        longest = max(longest, starts[text + 1] - starts[text])
    local = np.empty(longest * m * m, np.float32)
    rows = np.empty((longest + 1) * m, np.float32)
    columns = np.empty(longest * m, np.float32)
    places = np.arange(longest).astype(np.int32)
    words = np.empty(longest, np.int32)
    ends = np.empty(longest, np.int32)
    F = features.shape[1]
    for text in order:
        at = starts[text]
        n = sentences = 0
        score = 0.0
        while at < starts[text + 1]:
            first = n
            for j in range(at + 1, at + 1 + stream[at]):
                seed = (seed * 6364136223846793005 + 1442695040888963407) & 0x7FFFFFFFFFFFFFFF
                if stream[at] > 4 and (seed >> 33) < r.dropout * 2**30:
                    continue
                w = words[n] = stream[j]
                features[w, 0] = word_scores[w] + stem_scores[stems[w], 0]
                if F > 2:
                    features[w, 2] = abs(features[w, 0])
                _build(local, n * m * m, size, identity, own, own_slots[w], shared, features, w)
                n += 1
            at += stream[at] + 1
            if n > first:
                store(rows, first * m, load(identity, 0, size))
                score += forward(local, size, 1, places[first:n], rows[first * m :])
                ends[sentences] = n
                sentences += 1
        if n == 0:
            continue
        score /= sentences
        y = targets[text]
        if r.link == 1:
            if (score > r.high and y >= r.high) or (score < r.low and y <= r.low):
                score = y
        elif r.link == 2:
            score = np.tanh(score)
        error = min(max(score - y, -r.clip), r.clip) * weights[text]
        first = 0
        for s in range(sentences):
            backward(local, size, places[first : ends[s]], error / sentences, columns[first * m :])
            first = ends[s]
        for t in range(n):
            w = words[t]
            p, c = load(rows, t * m, size), load(columns, t * m, size)
            g2 = total(p * p) * total(c * c)
            v = zeros(rows, size)
            for i in range(m):
                v = v + rows[t * m + i] * load(shared, i * m, size)
            if F > 2:
                sign = np.float32(np.sign(features[w, 0]))
                for i in range(m):
                    v = v + (sign * rows[t * m + i]) * load(shared, (2 * m + i) * m, size)
            ds = total(v * c)
            acc[w, 1] += ds * ds
            word_scores[w] -= r.score / np.sqrt(acc[w, 1]) * (ds + r.score_pen * pull[w] * (word_scores[w] - prior[w]))
            if r.stem > 0 and stems[w] > 0:
                stem_scores[stems[w], 1] += ds * ds
                stem_scores[stems[w], 0] -= (
                    r.stem / np.sqrt(stem_scores[stems[w], 1]) * (ds + r.score_pen * pull[w] * stem_scores[stems[w], 0])
                )
            if own_slots[w] > 0:
                acc[w, 0] += g2
                step = r.own / np.sqrt(acc[w, 0])
                keep, move = np.float32(1 / (1 + step * r.own_pen * pull[w])), np.float32(step) * c
                for i in range(m):
                    at = (own_slots[w] * m + i) * m
                    store(own, at, keep * load(own, at, size) - rows[t * m + i] * move)
            for f in range(F):
                shared_acc[f] += g2 * features[w, f] ** 2
                step = r.shared / np.sqrt(shared_acc[f])
                keep, move = np.float32(step * r.shared_pen), np.float32(step * features[w, f]) * c
                for i in range(m):
                    at = (f * m + i) * m
                    now = load(shared, at, size)
                    store(shared, at, now - keep * (now - load(shared0, at, size)) - rows[t * m + i] * move)


class Adagrad:
    def __init__(self, words, counts, prior, size, random, extra=None, h=None):
        h = self.h = h or H
        self.k, self.random, V, F = size, random, len(counts), h["F"]
        self.size = size_of(size)
        full = (counts >= h["min_count"]) & (np.argsort(np.argsort(-counts, kind="stable")) < h["max_full"])
        self.own_slots = (np.cumsum(full) * full).astype(np.int32)
        self.own = random.standard_normal((full.sum() + 1, size, size), np.float32) * np.float32(h["noise"])
        self.own[0] = 0
        self.own[:, 0, -1] = 0
        E = 0 if extra is None else extra.shape[1]
        shared = np.zeros((F + E, size, size), np.float32)
        shared[:, 1:-1, 1:-1] = random.standard_normal((F + E, max(size - 2, 0), max(size - 2, 0))) * h["shared_noise"]
        shared[0, 0, -1] = 1
        if h["structured"]:
            for j in range(1, size - 1):
                level = (j - 1) // 2 / max((size - 3) // 2, 1)
                shared[1, j, j] = h["decay"] * level**0.7 - 1
                if j % 2:
                    shared[0, j, -1] = h["gamma"]
                else:
                    shared[0, 0, j] = h["gamma"]
                if h["structured"] == 2 and j in (3, 4):
                    shared[2 if j else 0, j if j % 2 else 0, -1 if j % 2 else j] = h["gamma"] * random.choice([-1, 1])
        self.shared, self.shared0 = shared, shared.copy()
        self.prior = (prior * h["prior"]).astype(np.float32)
        self.scores = self.prior.copy()
        index = {}
        L = h["stem_len"]
        self.stems = np.array(
            [index.setdefault(w.lstrip("#")[:L], len(index) + 1) if len(w) >= L else 0 for w in words], np.int32
        )
        self.stem_scores = np.zeros((len(index) + 1, 2), np.float32)
        self.stem_scores[:, 1] = h["score_acc"]
        self.features = np.ones((V, F + E), np.float32)
        if E:
            self.features[:, F:] = extra
        self.pull = (np.maximum(counts, 1) ** -h["count_power"]).astype(np.float32)
        self.acc = np.tile(np.float32([h["own_acc"], h["score_acc"]]), (V, 1))
        self.shared_acc = np.full(F + E, h["shared_acc"], np.float32)
        self.identity = np.eye(size, dtype=np.float32).ravel()
        self.rates = Rates(*(float(h[n]) for n in Rates._fields))
        self.matrices = self._expand()
        self.steps = 0

    def _expand(self):
        self.features[:, 0] = self.scores + self.stem_scores[self.stems, 0]
        if self.h["F"] > 2:
            self.features[:, 2] = np.abs(self.features[:, 0])
        return expand(
            self.size, self.identity, self.own.ravel(), self.own_slots, self.shared.ravel(), self.features
        ).reshape(-1, self.k, self.k)

    def begin(self, lesson):
        self.lesson = lesson
        self.watched = lesson.phrases.take(lesson.watched)

    def step(self):
        l = self.lesson
        epoch(
            self.size,
            self.identity,
            self.own.ravel(),
            self.own_slots,
            self.shared.ravel(),
            self.shared0.ravel(),
            self.features,
            self.prior,
            self.stems,
            self.stem_scores,
            self.scores,
            self.pull,
            self.acc,
            self.shared_acc,
            l.phrases.stream,
            l.phrases.starts,
            self.random.permutation(len(l.targets)),
            l.targets,
            l.weights,
            self.rates,
            int(self.random.integers(2**62)),
        )
        self.steps += 1
        self.matrices = self.matrices + np.float32(max(self.h["average"], 1 / self.steps)) * (
            self._expand() - self.matrices
        )

    def products(self):
        out = [
            score_stream(self.matrices.ravel(), self.size, 1, RAW, p.stream, p.starts)
            for p in (self.watched, self.lesson.validation)
        ]
        return tuple(np.tanh(o) for o in out) if self.h["link"] == 2 else tuple(out)

    def keep(self):
        self.kept = self.matrices

    def end(self):
        self.matrices = self.kept
