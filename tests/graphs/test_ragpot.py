import json
import re

import numpy as np
import pytest

import agentsf
from agentsf.commands import run_evaluation
from tests.support.findings import one_of
from tests.support.llm_server import scripted_llm
from tests.support.ragpot_llm import array_after, is_description, is_forecast, is_refinement, playing
from tests.support.series import frame, seasonal

DATA = frame(seasonal(400, period=50, noise=0.05))


def run(reply, data=DATA, **options):
    """RAGPOT's held-out MAE, what it learned, and the prompts that were sent."""
    with scripted_llm(reply) as server:
        given = {"horizons": 4, "methods": "ragpot", "max_windows": 5, "context": 24, "policy": "append"}
        given |= {**server.options, **options}
        results = run_evaluation(data, **given)
    return results.frame.iloc[-1], one_of(results.evaluation.results[-1][1].findings, "lesson_search"), server.prompts


@pytest.mark.parametrize("options", [{}, {"refine": "rolling"}, {"policy": None}, {"variant": "paper"}])
def test_the_loop_finds_the_lesson_that_removes_a_bias(options):
    reply = playing({"Aim lower.": -2})
    untaught, _, _ = run(reply, refine="off")
    taught, found, _ = run(reply, **options)
    assert found["lessons"][0] == "Aim lower."
    assert taught["mae"] < untaught["mae"] / 3


@pytest.mark.parametrize("policy", ["append", "race"])
def test_harmful_lessons_leave_the_empty_prompt(policy):
    _, found, prompts = run(playing({"Aim higher.": 1, "Higher still.": 1}), policy=policy, variant="paper")
    assert found["lessons"] == []
    assert "Nothing beat the starting prompt" in found["message"]
    assert any("Aim higher." in prompt for prompt in prompts if is_forecast(prompt))
    assert not any("Aim higher." in prompt for prompt in prompts[-5:])


def test_the_best_prompt_wins_when_it_is_not_the_last():
    _, found, _ = run(playing({"One.": -1, "Two.": -1, "Three.": 3}), rounds=4)
    assert found["rounds"][-1]["lessons"] == ["One.", "Two.", "Three."]
    assert found["lessons"] == ["One.", "Two."]


@pytest.mark.parametrize(
    ("reply", "stop", "rounds"),
    [
        (playing({"Idle.": 0, "Unreached.": -2}), "converged", 2),
        (playing({"One.": -1, "Unreached.": -1}, done=True), "refiner done", 2),
        (playing({f"Step {n}.": -0.2 for n in range(9)}), "round limit", 5),
        (lambda prompt: "Hm." if is_refinement(prompt) else playing()(prompt), "refiner unreadable", 1),
    ],
)
def test_each_stop_reason_is_reached_and_traced(reply, stop, rounds, isolated_home):
    _, found, _ = run(reply)
    assert (found["stop"], len(found["rounds"])) == (stop, rounds)
    [payloads] = isolated_home.glob("runs/*/payloads.jsonl")
    assert f'"stop":"{stop}"' in payloads.read_text()


def test_a_race_reports_only_errors_that_it_measured_on_the_same_windows():
    effects = {"Aim higher.": 1.0, "Aim lower.": -1.5}
    _, found, _ = run(playing(effects, bias=20.0), policy="race", rounds=3, variant="paper")

    first = found["rounds"][0]["measured"]
    assert first["error"] == first["error_without"]
    # The forecast is far too high, so on any one window a lesson moves the error by just its own shift.
    moves = {one["text"]: one["measured"]["error"] - one["measured"]["error_without"] for one in found["tried"]}
    assert moves == pytest.approx(effects, abs=0.01)
    last = found["rounds"][-1]
    assert last["lessons"] == ["Aim lower."]
    assert last["measured"]["error"] - last["measured"]["error_without"] == pytest.approx(-1.5, abs=0.01)


def test_a_race_that_the_rounds_end_does_not_blame_a_budget():
    _, found, _ = run(playing({f"Step {n}.": -0.2 for n in range(30)}), policy="race", rounds=3)
    assert found["stop"] == "round limit"


def test_a_cap_ends_the_search_at_the_budget(isolated_home):
    with scripted_llm(playing({"One.": -1, "Two.": -1})) as server, pytest.raises(agentsf.IncompleteRun, match="calls"):
        agentsf.evaluate(DATA, 4, methods="ragpot", top_k=0, max_calls=30, policy="append", **server.options)
    [payloads] = isolated_home.glob("runs/*/payloads.jsonl")
    assert len(server.prompts) == 30
    assert '"stop":"budget"' in payloads.read_text()
    assert '"kept":["One."]' in payloads.read_text()


def test_too_little_history_is_said_and_nothing_is_refined():
    _, found, prompts = run(playing({"Aim lower.": -2}), frame(seasonal(70)))
    assert "Too little history" in found["message"]
    assert not any(map(is_refinement, prompts))


def test_100_origins_and_six_horizons_take_under_300_calls_and_a_second_run_none():
    data = frame(seasonal(6000, period=24), freq="h")
    with scripted_llm(playing({f"Step {n}.": -0.2 for n in range(9)})) as server:
        options = {"methods": "ragpot", "protocol": "short", **server.options}
        estimate = agentsf.evaluate(data, [1, 2, 4, 8, 16, 32], dry_run=True, **options)
        assert not server.prompts
        first = agentsf.evaluate(data, [1, 2, 4, 8, 16, 32], **options)
        calls = len(server.prompts)
        second = agentsf.evaluate(data, [1, 2, 4, 8, 16, 32], **options)
    assert set(first["windows"]) == {100}
    assert 0.9 * estimate["calls"].sum() <= calls <= estimate["calls"].sum() <= 300
    assert len(server.prompts) == calls
    assert second["mse"].equals(first["mse"])


def test_an_unreadable_reply_is_retried_once_and_then_counted_as_a_fallback():
    scores, _, prompts = run(lambda prompt: "It looks flat to me.", refine="off", top_k=0)
    naive = agentsf.evaluate(DATA, 4, methods="naive", max_windows=5)
    assert (scores["fallbacks"], len(prompts)) == (5, 10)
    assert scores["mae"] == naive["mae"][0]


def test_per_horizon_asks_for_each_horizon():
    _, _, prompts = run(playing(), horizons=[2, 4], per_horizon=True, refine="off", top_k=0)
    assert sorted("next 2 values" in prompt for prompt in prompts) == [False] * 5 + [True] * 5


def test_only_the_multivariate_refiner_sees_the_other_variables():
    data = DATA.assign(price=seasonal(400, seed=3))
    for method, shown in [("ragpot", False), ("ragpot-mv", True)]:
        _, _, prompts = run(playing({"Aim lower.": -2}), data, methods=method)
        assert {'"price"' in prompt for prompt in prompts if is_refinement(prompt)} == {shown}


def test_prompts_do_not_grow_with_the_file():
    def longest(series, rows):
        data = frame(*(seasonal(rows, seed) for seed in range(series)))
        with scripted_llm(playing()) as server:
            agentsf.forecast(data, 4, method="ragpot", memory=2, **server.options)
        return max(map(len, server.prompts))

    assert longest(60, 1500) < 1.05 * longest(1, 300)


def test_the_trace_holds_each_node_retrieval_and_call(isolated_home):
    _, _, prompts = run(playing({"Aim lower.": -2}), price=(1, 2))
    [folder] = isolated_home.glob("runs/*")
    ended = [span for span in map(json.loads, (folder / "spans.jsonl").read_text().splitlines()) if "end" in span]
    calls = [span for span in ended if span["kind"] == "llm" and not span.get("cached")]
    facts = json.loads((folder / "run.json").read_text())
    assert {"memory_bank", "forecaster", "refiner", "judge", "keep_best", "retrieve"} <= {s["name"] for s in ended}
    assert len(calls) == len(prompts) == facts["llm_calls"]
    assert np.isclose(sum(span["cost_usd"] for span in calls), facts["cost_usd"])
    assert facts["cost_usd"] > 0
    assert any(map(is_description, prompts))


def test_the_forecaster_is_shown_the_cycle_the_time_and_the_gaps_but_not_the_year():
    values = np.tile([0.0, 1, 4, 2, 0, -1], 80).repeat(4)
    values[-30:-27] = np.nan
    _, _, [prompt] = run(playing(), frame(values, freq="h"), refine="off", top_k=0, max_windows=1, context=48)
    scale = array_after("Context, oldest first", prompt)
    assert array_after("The average cycle", prompt) == pytest.approx(scale[:4], abs=0.03)
    assert "on a Friday at 19:00" in prompt
    assert "by position from 1 to 48: 23 to 25." in prompt
    assert "2020" not in prompt


def test_the_papers_variant_shows_only_the_context_and_its_refiner_one_outcome():
    scores, _, prompts = run(playing({"Aim lower.": -2}), variant="paper", policy=None)
    assert (scores["label"], scores["rows_seen"]) == ("ragpot (paper)", 24)
    assert any("keep its recent volatility" in prompt for prompt in prompts)
    assert not any("cycle" in prompt or "<window>" in prompt for prompt in prompts)


def test_a_memory_that_does_not_resemble_the_context_is_shown_only_in_the_papers_variant():
    def scores(**options):
        _, _, prompts = run(playing(), refine="off", memory=4, **options)
        return [float(score) for score in re.findall(r"with the context (-?[\d.]+)\)", "".join(prompts))]

    assert min(scores(variant="paper")) < 0 < 0.3 <= min(scores())


def test_a_description_that_runs_on_is_cut_at_a_sentence():
    def reply(prompt):
        return "It rose. Then it fell. " + "And on " * 40 if is_description(prompt) else playing()(prompt)

    _, _, prompts = run(reply, refine="off")
    assert "at most 35 words" in prompts[0]
    assert "It rose. Then it fell.\n" in "".join(prompts)
