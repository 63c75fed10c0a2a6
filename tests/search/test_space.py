import math
from pathlib import Path

import optuna
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cmsm.config import Settings, conf_folder
from cmsm.errors import CmsmError
from cmsm.search.space import holds, propose, read_space, resolve_space, size_of


def space_of(text, fixed=(), **defaults):
    Path("space.yaml").write_text(text)
    return resolve_space(read_space("space.yaml", fixed), defaults)


@pytest.mark.parametrize("name", [path.stem for path in conf_folder("spaces").glob("*.yaml")])
def test_the_shipped_spaces_hold_the_defaults(name):
    defaults = {key: 0.01 if value is None else value for key, value in vars(Settings.for_method()).items()}
    space = resolve_space(read_space(name), defaults)
    assert {"m", "learning_rate", "penalty", "start", "loss", "stages"} <= space.keys()
    assert all(holds(distribution, defaults[key]) for key, distribution in space.items())


def test_ranges_choices_and_factors_as_people_type_them():
    text = "M: {low: 2, high: 5}\nlearning-rate: {Low: 1e-3, High: 1e-1, log: yes}\nloss: huber\nnoise: [0.1, 1e-1, 1]"
    space = space_of(text + "\npenalty: {factor: 4}\nseed: [1, 2]", fixed=["seed"], penalty=0.2)
    assert space == {
        "m": optuna.distributions.IntDistribution(2, 5),
        "learning_rate": optuna.distributions.FloatDistribution(0.001, 0.1, log=True),
        "loss": optuna.distributions.CategoricalDistribution(["huber"]),
        "noise": optuna.distributions.CategoricalDistribution([0.1, 1.0]),
        "penalty": optuna.distributions.FloatDistribution(0.05, 0.8, log=True),
    }
    assert size_of(space) == math.inf
    assert size_of({name: space[name] for name in ("m", "loss", "noise")}) == 8


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("learning_rte: [1]", "Did you mean 'learning_rate'"),
        ("m: {low: 0, high: 4}", "m must be at least 1"),
        ("m: {low: 8, high: 4}", "low <= high"),
        ("m: {min: 1, max: 4}", "takes a list"),
        ("m: []", "whole number"),
        ("penalty: {low: 0, high: 1, log: true}", "0 < low"),
        ("penalty: {factor: 2}", "needs a low and a high"),
        ("loss: [hubber]", "Did you mean 'huber'"),
        ("loss: {factor: 2}", "list of choices"),
        ("method: [gradual, adaptive]", "cannot be searched"),
        ("", "nothing to search"),
    ],
)
def test_a_bad_space_is_explained(text, message):
    with pytest.raises(CmsmError, match=message):
        space_of(text, penalty=0)


@given(st.integers(1, 2000), st.floats(1, 1e6))
def test_a_factor_keeps_within_the_settings_limits(default, factor):
    (distribution,) = resolve_space({"m": {"factor": factor}}, {"m": default}).values()
    assert 1 <= distribution.low <= default <= distribution.high <= Settings.rules()["m"].high


def test_the_sampler_visits_every_point_once_though_its_seed_stays():
    space = space_of("m: {low: 1, high: 12}\nloss: [huber, squared]\nstart: identity")
    study = optuna.create_study()
    for _ in range(24):
        study.enqueue_trial(propose(study.trials, space, seed=0))
        trial = study.ask(space)
        study.tell(trial, trial.params["m"])
    assert len({tuple(trial.params.values()) for trial in study.trials}) == 24
