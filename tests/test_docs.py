"""Blocks marked `sh`, `bash` or `python` run offline as written. Those marked `console` need data or servers."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from cmsm.config import DataSettings, RunSettings, SearchSettings, Settings

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLE = re.compile(r"^```(sh|bash|python)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def read(page):
    return page.read_text(encoding="utf-8")


@pytest.mark.ci
@pytest.mark.parametrize("page", [page for page in PAGES if EXAMPLE.search(read(page))], ids=lambda page: page.name)
def test_the_examples_run(page, tracking_uri):
    environment = {**os.environ, "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    for language, code in EXAMPLE.findall(read(page)):
        command = [sys.executable, "-c", code] if language == "python" else ["bash", "-eo", "pipefail", "-c", code]
        result = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=900)
        assert result.returncode == 0, f"{code}\n{result.stderr}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", read(page)):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", read(target), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("group", [DataSettings, Settings, RunSettings, SearchSettings])
def test_the_reference_lists_every_setting_as_it_is(group):
    for name, rule in group.rules().items():
        default = getattr(group, name)
        shown = "" if default in (None, ()) else str(default).lower()
        assert f"| `{name}` | {shown} | {rule.help}" in read(ROOT / "docs" / "reference.md")
