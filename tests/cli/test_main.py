import errno
import os
import subprocess
import sys
from pathlib import Path

import pytest

from cmsm.cli import main
from cmsm.config import DataSettings, Settings


def test_help_imports_nothing_heavy():
    script = (
        "import sys; from cmsm.cli import main; main(['--help'], standalone_mode=False); "
        "print({'numpy', 'mlflow', 'yaml', 'pandas'} & set(sys.modules))"
    )
    output = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert "train" in output and output.endswith("set()\n")


@pytest.mark.parametrize(("chosen", "used"), [({}, "true"), ({"MLFLOW_DISABLE_TELEMETRY": "false"}, "false")])
def test_telemetry_is_off_unless_the_user_chose(chosen, used):
    script = "import os, cmsm.tracking; print(os.environ['MLFLOW_DISABLE_TELEMETRY'], end='')"
    environment = {name: value for name, value in os.environ.items() if not name.startswith("MLFLOW")} | chosen
    assert subprocess.check_output([sys.executable, "-c", script], env=environment, text=True) == used


def test_every_setting_has_a_flag():
    flags = {parameter.name for parameter in main.get_command(None, "train").params}
    assert flags >= {*DataSettings.rules(), *Settings.rules()}


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        ("trian", 2, "Did you mean 'train'?"),
        ("train --lerning-rate 1", 2, "--learning-rate"),
        ("train --m 0", 1, "m must be at least 1"),
        ("train --learning_rate fast", 1, "learning_rate must be a number"),
        ("cv --method gradaul", 1, "Did you mean 'gradual'?"),
        ("cv --config typo.yaml", 1, "typo.yaml: Unknown setting 'penalti'. Did you mean 'penalty'?"),
        ("cv --config absent.yaml", 1, "Cannot read absent.yaml"),
        ("--folder . train --final_fit maybe", 1, "final_fit must be true or false, got 'maybe'"),
        ("ui", 1, "no tracking store"),
    ],
)
def test_mistakes_are_named(run_cmsm, arguments, code, message):
    Path("typo.yaml").write_text("penalti: 1")
    assert message in run_cmsm(*arguments.split(), code=code).stderr


@pytest.mark.parametrize(
    ("error", "code", "message"),
    [
        (OSError(errno.ENOSPC, "No space left on device", "a.db"), 1, "Error: No space left on device: a.db\n"),
        (ConnectionError("lost http://me:secret@host"), 1, "Error: lost http://me:***@host\n"),
        (KeyboardInterrupt(), 130, "Interrupted.\n"),
    ],
)
def test_faults_become_one_line(run_cmsm, monkeypatch, error, code, message):
    def fail(**_):
        raise error

    monkeypatch.setattr(main.get_command(None, "ui"), "callback", fail)
    assert run_cmsm("ui", code=code).output == message
