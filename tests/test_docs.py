"""The manual's commands, code and links."""

import re
import shlex
import shutil
from pathlib import Path

import pytest
from typer.main import get_command
from typer.testing import CliRunner

from agentsf.cli.main import app

ROOT = Path(__file__).parents[1]
PAGES = {page.relative_to(ROOT).as_posix(): page.read_text() for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]}
# The other pages' commands train models, call an LLM or need the benchmark files, so they are only parsed.
RUN = ("README.md", "docs/forecasting.md", "docs/evaluating.md", "docs/notes.md")


def blocks(page, language=r"\w*"):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGES[page], re.S | re.M)


def commands(page):
    lines = "\n".join(blocks(page)).replace("\\\n", " ").splitlines()
    found = (re.match(r"(?:\$ )?(?:\./run )?agentsf ([^|>]*)", line) for line in lines)
    return [shlex.split(match[1], comments=True) for match in found if match]


@pytest.mark.parametrize("page", PAGES)
def test_every_command_parses_and_every_link_leads_somewhere(page):
    group = get_command(app)
    for name, *words in commands(page):
        group.commands[name].make_context(name, words)
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", PAGES[page]):
        path = (ROOT / page).parent / target if target else ROOT / page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("page", RUN)
def test_the_examples_run(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    quick = [
        words
        for words in commands(page)
        if not any("llm" in word for word in words)
        and ("examples/shop.csv" in words or {"co2", "--methods"} <= set(words))
    ]
    assert quick
    for words in quick:
        result = CliRunner().invoke(app, words, catch_exceptions=False)
        assert result.exit_code == 0, result.stderr
    for code in blocks(page, "python"):
        exec(code, {"__name__": "docs"})
