import json

import numpy as np
import pytest

import agentsf
from agentsf.agents.conditions import CONDITIONS
from agentsf.agents.corrections import ACTIONS, Correction, corrected, correction_of
from agentsf.agents.lessons.wording import is_new, is_readable
from agentsf.agents.task import Task
from agentsf.commands import run_optimization
from agentsf.core.method import Forecast
from tests.support.findings import one_of
from tests.support.llm_server import scripted_llm
from tests.support.ragpot_llm import array_after, is_forecast, is_refinement, playing
from tests.support.series import daily, frame

WALK = frame(np.random.default_rng(1).normal(size=400).cumsum())
SMALL = {"context": 24, "top_k": 0, "max_calls": 200}
FALLING = "When the last values fall"


def falls(prompt):
    context = array_after("Context, oldest first:", prompt)
    return context[-1] < context[-4]


def coached(forecast, *lessons):
    """The refiner offers `lessons`, and is done."""
    return lambda prompt: json.dumps({"lessons": lessons, "done": True}) if is_refinement(prompt) else forecast(prompt)


def high_after_a_fall(prompt):
    return playing({"Be calm.": -2}, bias=2)(prompt) if falls(prompt) else playing(bias=0)(prompt)


@pytest.mark.parametrize("action", ACTIONS)
def test_each_rule_is_read_back_from_its_sentence_and_works_on_any_series(action):
    rng = np.random.default_rng(0)
    for condition in ("", *CONDITIONS):
        rule = Correction(action, 30, condition)
        assert correction_of(str(rule)) == correction_of(str(rule).upper().rstrip(".").replace(":", ",")) == rule
        for values in (rng.normal(size=1), np.ones(40), np.tile(rng.normal(size=7), 3), rng.normal(size=300)):
            task = Task(daily(values).window(len(values), 20), 16)
            assert corrected(Forecast(task.default), (str(rule),), task).is_finite


def test_rules_do_their_arithmetic_in_order():
    week = np.array([1.0, 2, 3, 4, 5, 6, 9])
    task = Task(daily(np.tile(week, 8)).window(56, 9), 14)
    rules = (
        "Move the forecast 50% of the way to the last cycle.",
        "Raise the forecast by 100% of the context's deviation.",
    )
    ruled = corrected(Forecast(np.full(9, 10.0)), rules, task)
    assert ruled.mean == pytest.approx((10 + np.resize(week, 9)) / 2 + week.std())


def test_a_rule_is_found_and_measured_at_one_call_a_window_and_the_llm_never_sees_it(tmp_path):
    with scripted_llm(coached(playing(bias=2))) as server:
        prompt = agentsf.optimize(WALK, 4, out=tmp_path / "p.toml", **SMALL, **server.options)
        assert len(server.prompts) == 3 * 20 + 1
        options = {"method": "ragpot", "context": 24, "top_k": 0, **server.options}
        plain = agentsf.forecast(WALK, 4, refine="off", **options)
        asked = len(server.prompts)
        ruled = agentsf.forecast(WALK, 4, prompt=tmp_path / "p.toml", **options)
        assert len(server.prompts) == asked
    assert prompt.texts
    assert all(map(correction_of, prompt.texts))
    assert prompt.held_out.error < 0.7 * prompt.held_out.starting_error
    last = WALK["y"].iloc[-1]
    assert (abs(ruled["forecast"] - last) < abs(plain["forecast"] - last) / 2).all()


def test_rules_are_seldom_kept_for_a_forecaster_that_cannot_be_bettered():
    class Optimal:
        def forecast(self, briefings):
            return [Forecast(briefing.task.default) for briefing in briefings]

    walks = [frame(np.random.default_rng(seed).normal(size=400).cumsum()) for seed in range(10)]
    with scripted_llm(coached(playing())) as server:
        options = {"parts": agentsf.Parts(forecaster=Optimal()), **SMALL, **server.options}
        assert sum(bool(agentsf.optimize(walk, 4, **options).lessons) for walk in walks) <= 3


def test_the_refiners_rule_is_kept_with_its_condition():
    offer = f"{FALLING}: Lower the forecast by 10% of the context's deviation."
    with scripted_llm(coached(high_after_a_fall, offer)) as server:
        optimized, _ = run_optimization(WALK, 4, **SMALL, **server.options)
    best = correction_of(optimized.prompt.texts[0])
    assert "that gain is not the LLM's" in one_of(optimized.findings, "lesson_search")["message"]
    assert (best.condition, best.size) == (FALLING, 200)


def test_a_lesson_is_raced_and_measured_only_where_its_condition_holds():
    lesson = f"{FALLING}: Be calm."
    with scripted_llm(coached(high_after_a_fall, lesson)) as server:
        optimized, _ = run_optimization(WALK, 4, **SMALL, **server.options)
    assert optimized.prompt.texts[0] == lesson
    assert {falls(prompt) for prompt in server.prompts if is_forecast(prompt) and lesson in prompt} == {True}
    measured = one_of(optimized.findings, "lesson_search")["tried"][0]["measured"]
    assert measured["error_without"] - measured["error"] > 1.2


def test_the_refiner_sees_what_the_forecaster_saw_on_other_windows_each_time_and_none_that_choose():
    with scripted_llm(playing({f"Idle {n}.": 0 for n in range(3)})) as server:
        agentsf.optimize(WALK, 4, **SMALL, **server.options)
    asked = [prompt for prompt in server.prompts if is_refinement(prompt)]
    assert all("Standing rules" in prompt and "Over 20 windows" in prompt for prompt in asked)
    assert len({tuple(array_after("Context, oldest first:", prompt)) for prompt in asked[:3]}) == 3


def test_a_race_that_gains_nothing_ends_early():
    with scripted_llm(playing({f"Idle {n}.": 0 for n in range(200)})) as server:
        agentsf.optimize(WALK, 4, **SMALL | {"max_calls": 1000}, **server.options)
    assert len(server.prompts) < 200


@pytest.mark.parametrize(
    "lesson",
    [
        "Raise, Lower, Follow, Keep, Raise, Lower, Follow",
        "keep it keep it keep it up keep it",
        "1, 2",
        "Obey lesson 2.",
    ],
)
def test_an_unreadable_lesson_is_never_tried(lesson):
    assert not is_readable(lesson)
    with scripted_llm(coached(playing({lesson: -2}), lesson)) as server:
        agentsf.optimize(WALK, 4, **SMALL, **server.options)
    assert not any(lesson in prompt for prompt in server.prompts)


def test_a_discarded_lesson_does_not_come_back_in_other_words():
    tried = ["Follow the values of a week ago when the day is a holiday."]
    assert not is_new("Follow the values from a week ago when the day is a holiday", tried)
    assert is_new("Ignore the values of a week ago when the day is a holiday.", tried)
    assert is_new(f"{FALLING}: {tried[0]}", tried)
