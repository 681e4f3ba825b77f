"""`agentsf ask`, with scripted LLMs and with a capable model's recorded replies."""

import json
import re
import shlex
from pathlib import Path

import pytest
from typer.testing import CliRunner

import agentsf
from agentsf.agents.asking.figures import checked
from agentsf.cli.main import app
from agentsf.core.errors import SetupError
from agentsf.runs.catalog import Catalog
from agentsf.runs.store import PAYLOADS, SPANS
from benchmarks import questions
from tests.support.llm_server import scripted_llm
from tests.support.series import frame

# Written by a large general-purpose model: for each question, its reply at each step.
RECORDED = json.loads(Path(__file__).with_name("model_written_answers.json").read_text("utf-8"))
SHUT = {"date": "2020-03-03", "note": "Shut", "effect": "=0"}
CALL = {"tool": "forecast", "arguments": {"file": "sales.csv", "horizon": 7, "sum_over": 7, "notes": [SHUT]}}


@pytest.fixture
def ask(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame([120.0] * 60).to_csv("sales.csv", index=False)

    def ask(reply, *more, file="sales.csv"):
        with scripted_llm(lambda prompt: json.dumps(reply(prompt))) as server:
            llm = ["--llm", server.options["llm"], "--llm-url", server.options["llm_url"]]
            return CliRunner().invoke(app, ["ask", "What if we shut?", "--file", file, *llm, *more]), server.prompts

    return ask


def test_a_figure_that_no_tool_gave_is_marked_and_the_command_gives_the_rest(ask):
    result, prompts = ask(
        lambda p: {"answer": "720, worth 3,600."} if "You called" in p else {"calls": [CALL]}, "--json"
    )
    answer = json.loads(result.stdout)
    assert answer["answer"] == "720, worth 3,600 [unchecked]."
    assert len(prompts) == Catalog().find(answer["run"]).facts()["llm_calls"] == 2
    [command] = answer["commands"]
    again = json.loads(CliRunner().invoke(app, [*shlex.split(command)[1:], "--json"]).stdout)
    assert (again["llm"], again["forecast"][0]["forecast"]) == (None, pytest.approx(720))


def tool_spans(run):
    """Each one's name, error and outputs."""
    folder = Catalog().find(run).folder
    payloads = (folder / PAYLOADS).read_bytes()
    for span in map(json.loads, (folder / SPANS).read_bytes().splitlines()):
        if span["kind"] == "tool" and "end" in span:
            start, size = span.get("outputs", (0, 0))
            yield span["name"], span.get("error"), json.loads(payloads[start : start + size] or "{}")


def test_each_call_has_a_span_with_its_error_and_the_run_that_it_made(ask, monkeypatch):
    def broken(*_):
        raise SetupError("The disk is gone.")

    monkeypatch.setattr("agentsf.commands.run_jobs", broken)
    asked = {"file": "sales.csv", "horizon": 3}
    steps = iter(
        [
            {"calls": [{"tool": "forecast", "arguments": asked | {"method": "naive"}}]},
            {"calls": [{"tool": "compare", "arguments": asked | {"methods": ["naive"]}}]},
            {"calls": [{"tool": "score"}]},
            {"calls": [{"tool": "rm"}]},
            {"answer": "Done."},
        ]
    )
    result, _ = ask(lambda _: next(steps), "--json")
    names, errors, outputs = zip(*tool_spans(json.loads(result.stdout)["run"]), strict=True)
    runs = {run.command: run.id for run in Catalog().summaries()}
    assert names == ("look", "forecast", "compare", "score", "rm")
    assert [output.get("run") for output in outputs] == [None, runs["forecast"], runs["evaluate"], None, None]
    assert errors[:3] == (None, None, "The disk is gone.")
    assert "Field required" in errors[3] and "not a valid tool" in errors[4]


def test_a_question_on_the_latest_run_is_not_about_itself(ask):
    made = agentsf.forecast("sales.csv", 3, method="naive").attrs["run"]
    result, _ = ask(lambda _: {"answer": "120."}, "--run", "latest", "--json")
    *_, (name, _, page) = tool_spans(json.loads(result.stdout)["run"])
    assert (name, page["run"], page["row_count"]) == ("read_run", made, 3)


def test_a_failed_call_is_shown_to_the_llm_and_endless_calls_end_in_an_error(ask):
    result, prompts = ask(
        lambda _: {"calls": [{"tool": "look", "arguments": {"file": "../secret.csv"}}, {"tool": "rm"}]}
    )
    assert (result.exit_code, len(prompts)) == (2, 8)
    assert "kept calling tools" in result.stderr
    assert "is outside" in prompts[1]
    assert "rm is not a valid tool" in prompts[1]


@pytest.mark.parametrize(
    ("more", "file", "words", "calls"),
    [
        (["--max-calls", "1"], "sales.csv", "--max-calls", 1),
        ([], "../other.csv", "--root", 0),
        ([], "no.csv", "no file", 0),
        ([], "loop.csv", "Cannot open", 0),
        (["--root", "loop.csv"], "sales.csv", "Cannot open", 0),
        (["--run", "nothing"], "sales.csv", "no run", 0),
        (["--root", "~nosuchuser"], "sales.csv", "not a folder", 0),
    ],
)
def test_a_cap_or_a_bad_file_is_a_clear_error(ask, more, file, words, calls):
    Path("loop.csv").symlink_to("loop.csv")
    result, prompts = ask(lambda _: {"calls": [{"tool": "look", "arguments": {"file": file}}]}, *more, file=file)
    assert (result.exit_code, len(prompts)) == (2, calls)
    assert words in result.stderr


@pytest.mark.parametrize(
    ("answer", "missing"),
    [
        ("About 1,235, or 1234.6, or 1.2k, up 40%, which is 95% sure.", []),
        ("On 24 December 2025, the 25th, Dec 18-20, 2025-12-24 and at 09:30.", []),
        ("Monday 15 to Sunday 21 December, vom 15. bis 21. Dezember 2025, el 3 de mayo.", []),
        ("Von Montag, 15., bis Sonntag, 21. Dezember 2025.", []),
        ("It is 1,240 or 1234.9, and 41%.", ["1,240", "1234.9", "41%"]),
        ("Sell 12 or 24 on 3 May.", ["12", "24"]),
    ],
)
def test_figures_may_be_rounded_and_dates_are_none(answer, missing):
    assert checked(answer, ['{"2025-12-24": 1234.56, "note": "+40%", "quantile": 0.95}'])[1] == missing


@pytest.mark.parametrize("question", RECORDED)
def test_a_capable_models_calls_give_the_figures_of_its_answer(question):
    steps = iter(RECORDED[question])
    with scripted_llm(lambda _: json.dumps(next(steps))) as server:
        result = questions.ask(question, **server.options)
    # Another processor's forecast may differ in its last figure, which the recorded answer cannot follow.
    assert questions.is_right(question, result | {"unchecked": []})
    before, after = (set(re.findall(r"\d+(?:\.\d+)?", server.prompts[step])) for step in (0, -1))
    for figure in map(float, result["unchecked"]):
        assert any(float(returned) == pytest.approx(figure, rel=0.015, abs=1.5) for returned in after - before)
    assert result["commands"]
