import subprocess
import sys

import pytest


@pytest.mark.ci
def test_a_command_that_used_a_teacher_ends_quietly():
    program = "from cmsm.startup import collect_garbage_rarely; collect_garbage_rarely(); import sentence_transformers"
    assert (
        "leaked"
        not in subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stderr
    )
