import numpy as np
import pytest

from cmsm.config import Settings
from cmsm.data.dataset import Dataset
from cmsm.model.channels import CARRY, LANES, OWN
from cmsm.training.adaptive.calibration import Calibration, calibrate, polarities
from cmsm.training.adaptive.learner import Adaptive
from cmsm.training.adaptive.member import Member
from cmsm.training.adaptive.rescaling import rescaled
from cmsm.training.adaptive.steps import COLUMNS, LARGEST_OWN_CARRY, SQUARES, USES, Parameters
from cmsm.training.fit import fit
from cmsm.training.resources import Resources
from cmsm.training.slopes import slope_at, slope_table, slopes_at
from cmsm.training.training_set import gather

ROWS = Dataset(
    "few", ["not lovely , very very lovelier . " * 2 + "bad not bad ! lovely . " * 4, "a b", "b a"], [0.3, -1, 1]
)


def test_a_tiny_step_follows_the_finite_difference_gradient():
    """With huge sums of squares, AdaGrad is plain gradient descent, on the cross-entropy of a soft label."""
    training_set = gather(ROWS, ROWS.take([]), Resources(), np.empty(0, np.uint64), ready=False)
    settings = Adaptive.complete(Settings(m=24, dropout=0, noise=0.1, loss="squared"), training_set)
    course, row, step = Adaptive(training_set, settings)._course, np.array([0]), 1e-3
    start, random = Parameters(*map(np.copy, course.start.parameters)), np.random.default_rng(0)
    start.words.reshape(-1, COLUMNS)[:, :SQUARES] = random.normal(0, 0.3, (len(start.words) // COLUMNS, 2))
    start.shared.reshape(-1, 7, 16)[:, -1] *= 0.7  # so that no carry is at its limit
    start.shared_squares[:] = start.link[2:] = 1e8
    course.start.words.facts["rate"], course.start.words.feature_rates[:], course.rows.weights[:] = 1, step * 1e4, 1
    rates = dict.fromkeys(["score", "send", "carry", "hear", "shared", "link"], step * 1e4)
    rates |= dict.fromkeys(["score_squares", "feature_squares", "own_squares"], 1e8) | {"intensity": 1}
    course = course._replace(rates=course.rates._replace(**{name: np.float32(rate) for name, rate in rates.items()}))

    def loss(parameters):
        evidence, intensity = course.read(parameters, row)[:, 0]
        return np.log(np.cosh(evidence) + np.exp(-intensity)) - 0.3 * evidence + 0.7 * intensity

    stepped = Parameters(*map(np.copy, start))
    course.run(stepped, row, 1)
    for name in ("words", "features", "own", "shared", "link"):
        before = getattr(start, name)
        slope = (before - getattr(stepped, name)) / step
        if name in ("words", "features", "link"):
            slope.reshape(-1, COLUMNS)[:, SQUARES:] = 0
        nudge = (1e-2 * slope / np.linalg.norm(slope)).astype(np.float32)
        change = loss(start._replace(**{name: before + nudge})) - loss(start._replace(**{name: before - nudge}))
        np.testing.assert_allclose(np.linalg.norm(slope), change / 2e-2, rtol=0.02, err_msg=name)


@pytest.mark.parametrize("dropout", [0.1, 0.5, 0.9])
def test_a_rare_word_is_left_out_as_often_as_the_setting_says(dropout):
    rows = Dataset("rare", [" ".join(f"w{row}x{at}" for at in range(10)) for row in range(2000)], [-1, 1] * 1000)
    training_set = gather(rows, rows.take([]), Resources(), np.empty(0, np.uint64), ready=False)
    course = Adaptive(training_set, Adaptive.complete(Settings(dropout=dropout), training_set))._course
    learned = Parameters(*map(np.copy, course.start.parameters))
    course.run(learned, np.arange(len(rows)), 12345)
    assert 1 - learned.words[USES::COLUMNS][:-1].mean() == pytest.approx(dropout, rel=0.1)


def test_merged_shards_keep_each_carry_within_its_limit():
    """Four shards that each step to the limit would add up to four times it, and then swing ever wider."""
    rows = Dataset("same", ["not very good", "not very bad", "good", "bad"] * 4, [-1, 1, 1, -1] * 4)
    training_set = gather(rows, rows.take([]), Resources(), np.empty(0, np.uint64), ready=False)
    course = Adaptive(training_set, Adaptive.complete(Settings(dropout=0), training_set))._course
    course = course._replace(rates=course.rates._replace(carry=np.float32(1000)))
    member = Member(course, np.random.default_rng(0))
    for _ in range(20):
        member.step(np.arange(len(rows)), 0, sharded=True)
    assert 1 < np.abs(member.average.own.reshape(-1, OWN, LANES)[:, CARRY]).max() <= LARGEST_OWN_CARRY + 1e-5


def test_a_slope_table_gives_the_loss_at_any_error():
    errors, table = np.array([-1e9, -2, -0.551, -0.2, 0, 1e-7, 0.55, 1.999, 37]), slope_table("huber")
    np.testing.assert_allclose(slopes_at(table, errors), np.clip(errors, -0.55, 0.55), atol=1e-12)
    np.testing.assert_allclose([slope_at(table, error) for error in errors], slopes_at(table, errors))
    np.testing.assert_allclose(slopes_at(slope_table("squared"), errors), errors, atol=1e-12)


def test_calibration_finds_the_link_that_made_the_labels():
    sums, true = np.random.default_rng(0).normal(0, 1, (2, 500)), Calibration(0.4, -1.5, -0.7, 0.6)
    targets, start = polarities(*true.apply(sums))[0], Calibration(0, 1, 0, 1)
    found = calibrate(sums, targets, np.ones(500), start, np.full(4, 1e-3), slope_table("squared"), 1.0)
    np.testing.assert_allclose(found, true, atol=0.02)


def test_rescaling_multiplies_every_corner():
    model = fit(Settings(max_iter=5), ROWS, None).model
    turned = type(model)(rescaled(model.matrices, Calibration(0, -2.5, 0, 1)))
    for text in ["lovely", "not very bad , lovely", "bad not"]:
        np.testing.assert_allclose(turned.matrix(text)[0, -1], -2.5 * model.matrix(text)[0, -1], atol=3e-3)
