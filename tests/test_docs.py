"""The examples that need no file of the user's run as written, and links lead somewhere."""

import re
import shlex
from pathlib import Path

import pytest
from typer.testing import CliRunner

from sgs_jit.cli.main import app

ROOT = Path(__file__).parents[1]
PAGES = ("sample", "analysis", "hitting-time", "results", "formats", "networks", "generators")


@pytest.mark.parametrize("page", ["README.md", *(f"docs/{name}.md" for name in PAGES)])
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    blocks = re.findall(
        r"^```(sh|python)\n(.*?)^```", (ROOT / page).read_text("utf-8"), re.M | re.S
    )
    assert blocks
    names = {}
    for language, code in blocks:
        if language == "python":
            exec(code, names)
            continue
        for line in code.splitlines():
            program, *arguments = shlex.split(line, comments=True)
            result = CliRunner().invoke(app, arguments)
            assert (program, result.exit_code) == ("sgs-jit", 0), line + "\n" + result.output


def test_links_lead_to_files():
    links = [
        (page.name, page.parent / target)
        for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]
        for target in re.findall(
            r"\]\(([\w./-]+\.(?:md|png|svg))(?:#[\w-]+)?\)", page.read_text("utf-8")
        )
    ]
    assert links and [(page, str(target)) for page, target in links if not target.exists()] == []
