import json
import re

import numpy as np
import pytest

import agentsf
from agentsf.agents.corrections import prose
from agentsf.agents.lessons.prompt_file import SavedPrompt
from agentsf.commands import run_optimization
from examples import own_parts
from tests.support.findings import said
from tests.support.llm_server import Fault, scripted_llm
from tests.support.ragpot_llm import is_forecast, is_refinement, playing
from tests.support.reviewers import edit, reviewing
from tests.support.series import frame, seasonal

DATA = frame(seasonal(400, period=50, noise=0.05))
MIXED = {"Harmful.": 1.0, "Aim lower.": -1.0, "Idle.": 0.0, "Lower again.": -0.8}
SMALL = {"context": 24, "memory": 4, "max_calls": 120}


@pytest.fixture
def server():
    with scripted_llm(playing(MIXED)) as running:
        yield running


@pytest.mark.parametrize("data", [DATA, frame(*(seasonal(60, seed, period=50, noise=0.05) for seed in range(8)))])
def test_it_keeps_the_helpful_lessons_and_measures_each(server, tmp_path, data):
    prompt = agentsf.optimize(data, 4, out=tmp_path / "p.toml", **SMALL, **server.options)
    assert prose(prompt.texts) == ("Aim lower.", "Lower again.")
    assert all(lesson.effect < -0.2 for lesson in prompt.lessons[:2])
    assert prompt.held_out.error < prompt.held_out.starting_error / 2
    assert len(server.prompts) <= 120
    assert SavedPrompt.load(tmp_path / "p.toml") == prompt


def test_the_hybrids_lessons_are_learned_on_reviews_of_its_blend():
    lesson = "Raise the last day."
    rises = reviewing(lambda days, prompt: [edit(days[-1], 4)] * (lesson in prompt), lessons=[lesson])
    with scripted_llm(rises) as server:
        data = frame(1.01 ** np.arange(300))
        prompt = agentsf.optimize(data, 4, method="hybrid", tools="naive", **SMALL, **server.options)
    assert (prompt.format, prompt.texts) == (2, (lesson,))
    assert prompt.held_out.error < 0.7 * prompt.held_out.starting_error


def test_the_refiner_sees_bias_shared_faults_and_earlier_lessons(server):
    agentsf.optimize(DATA, 4, **SMALL, **server.options)
    first, *later = filter(is_refinement, server.prompts)
    assert "forecast minus truth at each step" in first
    assert "too high on 12 of 12 windows" in first
    assert re.search(r"Discarded:\n- Harmful\. \(\+\d+%\)", later[-1])


def test_a_starting_lesson_can_be_rewritten_or_dropped(tmp_path):
    forecaster = playing({"Vague.": -0.3, "Sharp.": -1.8, "Harmful.": 1})

    def reply(prompt):
        edits = {"lessons": [], "rewrite": [{"number": 1, "text": "Sharp."}], "drop": [2, 9]}
        return json.dumps(edits) if is_refinement(prompt) else forecaster(prompt)

    (file := tmp_path / "p.toml").write_text('horizon = 4\nlessons = [{text = "Vague."}, {text = "Harmful."}]')
    with scripted_llm(reply) as server:
        prompt = agentsf.optimize(DATA, 4, prompt=file, out=file, **SMALL, **server.options)
    assert prose(prompt.texts) == ("Sharp.",)


def test_when_nothing_helps_it_says_so_and_keeps_the_starting_prompt(tmp_path):
    walk = frame(np.random.default_rng(0).normal(size=400).cumsum())
    with scripted_llm(playing({"Harmful.": 1}, bias=0)) as server:
        optimized, _ = run_optimization(walk, 4, out=tmp_path / "p.toml", **SMALL, **server.options)
    assert SavedPrompt.load(tmp_path / "p.toml").texts == ()
    assert "Nothing beat the starting prompt" in said(optimized.findings)


def test_a_budget_in_dollars_is_kept_to(server, isolated_home):
    options = {**server.options, "price": (10, 10), "max_cost": 0.6, "context": 24, "top_k": 0}
    assert agentsf.optimize(DATA, 4, **options).held_out.error < 1
    [record] = isolated_home.glob("runs/*/run.json")
    assert 0 < json.loads(record.read_text())["cost_usd"] <= 0.6


def test_a_strong_model_can_teach_a_cheap_one(server, isolated_home):
    prompt = agentsf.optimize(DATA, 4, refiner_llm="teacher", **SMALL, **server.options)
    assert prompt.texts
    assert {
        r.body["model"] for r, text in zip(server.requests, server.prompts, strict=True) if is_refinement(text)
    } == {"teacher"}
    assert "teacher" not in {
        r.body["model"] for r, text in zip(server.requests, server.prompts, strict=True) if is_forecast(text)
    }


def test_an_interrupted_search_resumes_without_paying_twice(tmp_path, monkeypatch):
    answered, working = [], playing(MIXED)

    def reply(prompt):
        if len(answered) >= allowed:
            return Fault(401)
        answered.append(prompt)
        return working(prompt)

    with scripted_llm(reply) as server:
        allowed = 25
        with pytest.raises(agentsf.SetupError):
            agentsf.optimize(DATA, 4, **SMALL, **server.options)
        allowed = 1000
        resumed = agentsf.optimize(DATA, 4, **SMALL, **server.options)
        assert len(answered) == len(set(answered))
        monkeypatch.setenv("AGENTSF_HOME", str(tmp_path / "fresh"))
        assert agentsf.optimize(DATA, 4, **SMALL, **server.options) == resumed


def test_a_saved_prompt_owes_nothing_to_later_rows_and_is_refused_on_its_own(server, tmp_path):
    file, options = tmp_path / "p.toml", {"context": 24, "memory": 4, **server.options}
    altered = DATA.assign(y=np.where(DATA["ds"] > "2020-10-31", 99.0, DATA["y"]))
    prompt = agentsf.optimize(DATA, 4, cutoff="2020-10-31", out=file, **options)
    asked = len(server.prompts)
    assert agentsf.optimize(altered, 4, cutoff="2020-10-31", **options) == prompt
    assert len(server.prompts) == asked

    scores = agentsf.evaluate(DATA, 4, methods="ragpot", prompt=file, cutoff="2020-10-31", max_windows=3, **options)
    agentsf.forecast(DATA, 4, method="ragpot", prompt=file, **options)
    assert all("Aim lower." in one for one in server.prompts[asked:] if is_forecast(one))
    assert not any(map(is_refinement, server.prompts[asked:]))
    assert scores["windows"].tolist() == [3, 3]
    with pytest.raises(agentsf.InputError, match="learned from rows up to 2020-"):
        agentsf.evaluate(DATA, 4, methods="ragpot", prompt=file, cutoff="2020-03-01", **options)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "cannot be read"),
        ("horizon = ", "malformed"),
        ('horizon = 4\n[[lessons]]\ntext = "Fine."\n[[lessons]]\ntxet = "x"', "lessons 2 text"),
        ('horizon = 4\nlearned_until = "some day"', "malformed"),
        ("horizon = 4\nformat = 4", "format"),
        ("horizon = 7", "made for horizon 7, not 4"),
    ],
)
def test_a_bad_prompt_file_is_refused_before_any_call(server, tmp_path, content, message):
    if content:
        (tmp_path / "p.toml").write_text(content)
    with pytest.raises(agentsf.InputError, match=message):
        agentsf.forecast(DATA, 4, method="ragpot", prompt=tmp_path / "p.toml", **server.options)
    assert not server.prompts


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [(DATA, {"max_calls": 10}, "a search needs"), (DATA[:60], {}, "too little history")],
)
def test_too_small_a_budget_or_history_is_refused_before_any_call(server, data, options, message):
    with pytest.raises(agentsf.InputError, match=message):
        agentsf.optimize(data, 4, **options, **server.options)
    assert not server.prompts


def test_the_example_replaces_the_refiner():
    with scripted_llm(playing({"lower than you first think": -4}, bias=4)) as server:
        lessons = own_parts.learn(**server.options).texts
    assert "lower than you first think" in lessons[0]
    assert not any(map(is_refinement, server.prompts))
