"""The guides show what their commands really print.

In a `console` block, a line `...` stands for output that is left out. Words and dates must match exactly. Figures may
differ by 5%, and percentages by 4 points, because processors round Chronos-2 differently. A comment before a block,
`<!-- within 10 points: why -->`, allows its percentages more.

    REFRESH_GUIDES=1 pytest tests/test_guides.py    # writes today's output into the pages
"""

import io
import json
import os
import re
import shlex
import shutil
from contextlib import redirect_stderr, redirect_stdout
from difflib import SequenceMatcher
from pathlib import Path

import pytest

from agentsf.cli import console
from agentsf.cli.main import app
from examples.make_guide_files import write_files
from tests.support.llm_server import scripted_llm
from tests.support.ragpot_llm import playing
from tests.support.reviewers import days_of, is_review, series_of

ROOT = Path(__file__).parents[1]
GUIDES = sorted(ROOT.glob("docs/guides/*.md"))
BLOCK = re.compile(r"^(?:<!-- within (\d+) points.*?-->\n)?```(console|python)\n(.*?)^```", re.S | re.M)
COMMAND = re.compile(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", re.M)
UNSTEADY = re.compile(r"\d{8}-\d{6}-\w{6}|─+|\b[\d.]+ s\b")  # a run's id, a table's rule and a duration
FIGURE = re.compile(r"(?<![\w.-])[-+]?\d+(?:,\d{3})*(?:\.\d+)?%?(?![\w-])")
SHARE, POINTS = 0.05, 4


def words(text):
    return tuple(FIGURE.sub("#", UNSTEADY.sub("_", text)).split())


def figures(text):
    return FIGURE.findall(UNSTEADY.sub("_", text))


def size(figure):
    return float(figure.replace(",", "").rstrip("%"))


def lines(text):
    """A line that the terminal wrapped counts as one."""
    return [line.rstrip() for line in re.split(r"\n(?!  \S)", text.strip("\n"))]


def excerpt(printed, shown):
    """What was printed, without the parts that the page leaves out."""
    old, new = lines(shown), lines(printed)
    matcher = SequenceMatcher(None, list(map(words, old)), list(map(words, new)), autojunk=False)
    parts = (["..."] if old[a:b] == ["..."] else new[c:d] for _, a, b, c, d in matcher.get_opcodes())
    return "".join(f"{line}\n" for part in parts for line in part) if printed else ""


def is_close(shown, fresh, line, points):
    slack = 0
    if shown.endswith("%"):
        slack = points
    elif shown[0] in "+-":  # a difference is as unsteady as the figures that it was taken from
        slack = max(1, *(abs(size(figure)) / 100 for figure in figures(line)))
    return shown.endswith("%") == fresh.endswith("%") and size(fresh) == pytest.approx(size(shown), SHARE, slack)


def matches(shown, printed, points=POINTS):
    old, new = lines(shown), lines(excerpt(printed, shown))
    return list(map(words, old)) == list(map(words, new)) and all(
        is_close(*pair, line, points)
        for line, fresh in zip(old, new, strict=True)
        for pair in zip(figures(line), figures(fresh), strict=True)
    )


class Terminal(io.StringIO):
    def isatty(self):
        return True


def output_of(command):
    program, *arguments = shlex.split(os.path.expandvars(command.replace("\\\n", " ")))
    if program != "agentsf":
        rows = Path(arguments[-1]).read_text("utf-8").splitlines(keepends=True)
        count = 0 if program == "cat" else int(arguments[0].lstrip("-"))
        return "".join({"cat": rows, "head": rows[:count], "tail": rows[-count:]}[program])
    with redirect_stdout(Terminal()) as screen, redirect_stderr(screen), pytest.raises(SystemExit) as ended:
        app(arguments)
    assert not ended.value.code, screen.getvalue()
    return re.sub(r"\x1b\[[\d;]*m| +$", "", screen.getvalue(), flags=re.M)


@pytest.fixture
def clone(tmp_path, monkeypatch):
    """A folder with the examples, a terminal of 100 columns, and the LLM that the guide calls $MODEL."""
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "100")
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(console.messages, "_width", 100)
    monkeypatch.setattr(console, "_Bars", lambda: None)
    readings = json.loads((ROOT / "tests/agents/notes/model_written_replies.json").read_text("utf-8"))
    reviews = json.loads((ROOT / "tests/graphs/model_written_reviews.json").read_text("utf-8"))
    ragpot = playing({"Your forecasts run high, so aim lower.": -2})

    def reply(prompt):
        if "\nNote: " in prompt:
            return json.dumps(readings[json.loads(prompt.split("\nNote: ")[-1].splitlines()[0])])
        if "You name the region" in prompt:
            return '{"region": ""}'
        if is_review(prompt) and series_of(prompt) == "meals":
            return json.dumps(reviews[f"meals {days_of(prompt)[0]:%Y-%m-%d}"])
        return '{"edits": []}' if is_review(prompt) else ragpot(prompt)

    with scripted_llm(reply) as server:
        monkeypatch.setenv("MODEL", f"test-server --llm-url {server.url} --price 0,0")
        yield


@pytest.mark.parametrize("page", GUIDES, ids=lambda page: page.stem)
def test_a_guide_shows_what_its_commands_print(page, clone):
    stale = []

    def refreshed(block):
        def rerun(step):
            command, shown = step.groups()
            printed = output_of(command)
            if not matches(shown, printed, int(block[1] or POINTS)):
                stale.append(f"$ {command}\nThe page shows:\n{shown}\nIt prints:\n{printed}")
            return f"$ {command}\n{excerpt(printed, shown)}"

        if block[2] == "python":
            exec(block[3], {"__name__": "guide"})
            return block[0]
        return block[0].replace(block[3], COMMAND.sub(rerun, block[3]))

    text = page.read_text("utf-8")
    assert COMMAND.search(text)
    fresh = BLOCK.sub(refreshed, text)
    if os.environ.get("REFRESH_GUIDES"):
        page.write_text(fresh, "utf-8")
    elif stale:
        pytest.fail("\n".join(stale), pytrace=False)


SHOWN = "...\ncake 2025-12-08  1,463  +6.1\n...\nThe interval held 80%\n  of the values.\n"
PRINTED = "Read it.\ncake 2025-12-08 1,471 -2.5\nsoup 2025-12-08 437 +1\nThe interval held 82% of the values.\n"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("1,471", "1,571"),
        ("-2.5", "+40"),
        ("82%", "70%"),
        ("82%", "82"),
        ("cake 2025-12-08", "cake 2025-12-09"),
        ("held", "missed"),
        ("values.\n", "values.\nOne more line.\n"),
        ("cake 2025-12-08 1,471 -2.5\n", ""),
        (PRINTED, ""),
    ],
)
def test_the_check_allows_for_rounding_and_for_nothing_else(old, new):
    assert matches(SHOWN, PRINTED)
    assert not matches(SHOWN, PRINTED.replace(old, new))


def test_the_guides_files_are_what_their_script_writes(tmp_path):
    write_files(tmp_path)
    for name in ("canteen.csv", "kiosk.csv", "pubs.csv", "pubs-listing.csv"):
        assert (tmp_path / name).read_text() == (ROOT / "examples" / name).read_text()
