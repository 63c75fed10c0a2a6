import numpy as np

from cmsm.config import Settings
from cmsm.data.dataset import Dataset
from cmsm.model.scoring import Scale, score_stream
from cmsm.training import adagrad
from cmsm.training.material import gather
from cmsm.training.recipe import complete
from cmsm.training.sharing import Parameters, expand, train_pass, word_scores


def test_a_tiny_step_follows_the_finite_difference_gradient():
    """With huge sums of squares and no pull, AdaGrad is plain gradient descent."""
    text = "not lovely , very very lovelier . " * 2 + "bad not bad . lovely . " * 4
    rows = Dataset("one", [text], [0.3])
    settings = complete(Settings(m=8, penalty=0, dropout=0, noise=0.1, loss="squared", rescale=False), np.ones(1))
    material = gather(settings, rows)
    random = np.random.default_rng(0)
    (learner,) = adagrad.start_learners(material, settings, 8, [random])
    count, phrases = len(material.vocabulary), material.phrases
    words = learner.words._replace(hints=random.normal(0, 0.3, count).astype(np.float32))
    start = learner.average._replace(word_scores=random.normal(0, 0.3, count).astype(np.float32))

    def loss(learned):
        matrices = expand(learner.size, learned, words, np.arange(count), word_scores(learned, words))
        return (
            score_stream(matrices, learner.size, 1, Scale().numbers, phrases.stream, phrases.starts)[0] - 0.3
        ) ** 2 / 2

    step, stepped = 1e-3, Parameters(*map(np.copy, start))
    squares = Parameters(*(np.full_like(sums, 1e8) for sums in learner._squares))
    rates = learner._rates._replace(**dict.fromkeys(["own", "score", "stem", "shared"], step * 1e4))
    lesson = phrases.stream, phrases.starts, material.targets, material.weights
    train_pass(learner.size, stepped, squares, start.shared, words, rates, lesson, np.array([0]), 0)
    for name, before, after in zip(Parameters._fields, start, stepped, strict=True):
        slope = (before - after) / step
        nudge = (1e-3 * slope / np.linalg.norm(slope)).astype(np.float32)
        change = loss(start._replace(**{name: before + nudge})) - loss(start._replace(**{name: before - nudge}))
        np.testing.assert_allclose(np.linalg.norm(slope), change / 2e-3, rtol=0.02, err_msg=name)
