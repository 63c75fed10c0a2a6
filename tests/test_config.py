from pathlib import Path

import pytest

from cmsm.config import DataSettings, Settings, build, conf_folder, read_yaml
from cmsm.errors import CmsmError
from cmsm.files import replacing


def test_choices_override_the_preset_and_the_preset_the_defaults():
    settings = Settings.for_method(method="gradual", m="3", learning_rate=None, early_stopping="no")
    assert (settings.m, settings.learning_rate, settings.early_stopping, settings.seed) == (3, 0.1, False, 0)


@pytest.mark.parametrize("preset", sorted(conf_folder("methods").iterdir()), ids=lambda path: path.stem)
def test_every_preset_is_valid(preset):
    assert Settings.for_method(method=preset.stem).method == preset.stem


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"learning_rat": 1}, "Did you mean 'learning_rate'"),
        ({"m": "2.5"}, "m must be a whole number, got '2.5'"),
        ({"m": True}, "m must be a whole number"),
        ({"m": 10**6}, "m must be at most 10000"),
        ({"penalty": "nan"}, "penalty must be a number"),
        ({"loss": "hubber"}, "Did you mean 'huber'"),
    ],
)
def test_a_bad_setting_is_named(values, message):
    with pytest.raises(CmsmError, match=message):
        build(Settings, values)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_yaml_as_people_save_it(encoding):
    Path("settings.yaml").write_text("Learning-Rate: 1e-3\r\n\r\nm: 8\r\n", encoding)
    assert build(Settings, read_yaml("settings.yaml")) == Settings(learning_rate=0.001, m=8)


def test_yaml_values_mean_what_they_would_as_flags():
    lines = "split_seed: 010", "labels: [no, 1.50, yes]", "data: 2024_01", "text_column: on", "time_column: 2024-13-45"
    Path("settings.yaml").write_text("\n".join([*lines, "split: null", "group_column:"]))
    assert build(DataSettings, read_yaml("settings.yaml")) == DataSettings(
        "2024_01", "on", split_seed=10, labels=("no", "1.50", "yes"), time_column="2024-13-45"
    )


def test_yaml_aliases_are_not_unfolded():
    lines = [f"a{depth}: &a{depth} [*a{depth - 1}, *a{depth - 1}]" for depth in range(1, 60)]
    Path("settings.yaml").write_text("\n".join(["a0: &a0 [x]", *lines]))
    content = read_yaml("settings.yaml")
    assert content["a1"] == [["x"], ["x"]] and content["a59"][0] is content["a58"]


@pytest.mark.parametrize(
    ("text", "message"), [("m: 1\nm: 2", "line 2: 'm' is given twice"), ("m: [", "line 1"), ("- m", "name: value")]
)
def test_bad_yaml_is_named(text, message):
    Path("settings.yaml").write_text(text)
    with pytest.raises(CmsmError, match=message):
        read_yaml("settings.yaml")


def test_a_failed_write_leaves_the_old_file_and_no_scratch(tmp_path):
    Path("kept.txt").write_text("old")
    with pytest.raises(CmsmError, match="No space left"), replacing("kept.txt") as scratch:
        scratch.write_text("half")
        Path("/dev/full").write_text("more")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("kept.txt", "old")]


def test_a_name_that_ends_like_a_folder_makes_no_file(tmp_path):
    with pytest.raises(CmsmError, match="not of a folder"), replacing("scores/"):
        pass
    assert not list(tmp_path.iterdir())


def test_a_method_file_adjusts_the_method_that_it_names():
    Path("conf").mkdir()
    Path("conf/small.yaml").write_text("method: gradual\nm: 3")
    Path("conf/seeded.yaml").write_text("method: small.yaml\nseed: 2")
    assert Settings.for_method(method="conf/seeded.yaml") == Settings.for_method(method="gradual", m=3, seed=2)
    Path("plain.yaml").write_text("m: 3")
    assert Settings.for_method(method="plain.yaml") == Settings(method="plain.yaml", m=3)


@pytest.mark.parametrize("name", ["bow-ridge", "gradual", "svr"])
def test_a_preset_by_path_is_that_method(name):
    assert Settings.for_method(method=conf_folder("methods") / f"{name}.yaml") == Settings.for_method(method=name)


@pytest.mark.parametrize(("line", "message"), [("penalti: 1", "Unknown setting 'penalti'"), ("m: 0", "m must be")])
def test_a_fault_in_a_method_file_names_the_file(line, message):
    Path("mine.yaml").write_text(line)
    with pytest.raises(CmsmError, match=rf"mine\.yaml: {message}"):
        Settings.for_method(method="mine.yaml")


@pytest.mark.parametrize(("named", "message"), [("mine.yaml", "names itself"), ("gradul", "Did you mean 'gradual'")])
def test_a_method_file_that_names_no_method_is_refused(named, message):
    Path("mine.yaml").write_text(f"method: {named}")
    with pytest.raises(CmsmError, match=rf"mine\.yaml.*{message}"):
        Settings.for_method(method="mine.yaml")
