import json
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentsf.agents.baselines.flairr import ReasonedNumbers
from agentsf.agents.baselines.segments import similar_segments
from tests.support.baselines import arrays_in, baseline, flat_reply, run
from tests.support.findings import one_of
from tests.support.llm_server import scripted_llm
from tests.support.series import daily, history_of, seasonal

ALTERNATING = daily(np.resize([-1.0, 1.0], 200))  # every context is its own z-score, and so is what follows


def coached(errors, *, done_after=None):
    """A model whose MAE under the n-th set of instructions is `errors[n]`."""

    def reply(prompt):
        if "You review" in prompt:
            tried = len(re.findall(r"^Set \d", prompt, re.MULTILINE))
            return json.dumps({"lessons": [f"lesson {tried}"], "done": tried == done_after})
        if lesson := re.search(r"- lesson (\d)", prompt):
            return json.dumps({"instructions": [f"instruction {lesson[1]}"]})
        error = errors[int((re.findall(r"- instruction (\d)", prompt) or [0])[0])]
        return f"Reasoning: it alternates.\nCertainty: 80%\nForecast: [{error - 1}, {error + 1}]"

    return reply


def learn(reply, rows=200):
    # Faint noise makes each window's prompt its own, so none is answered from the cache.
    series = daily(ALTERNATING.values[:rows] + np.random.default_rng(0).normal(0, 0.002, rows))
    with scripted_llm(reply) as server:
        method = baseline("flairr-ts", server)
        history, windows = history_of(series, horizon=2, context=20), [series.window(rows, 2)]
        method.fit(history)
        method.predict(windows)
    return one_of(method.findings(), "instruction_search"), server.prompts, method.estimate_usage(history, windows)


def test_a_rescaled_copy_in_training_is_retrieved_first_with_its_true_continuation():
    values = np.random.default_rng(0).normal(size=400)
    values[50:70] = 5 * values[-20:] + 100
    values[70:74] = [90, 95, 110, 120]
    values[300:320] = values[-20:]  # as good a match, but after the training part
    options = {"variant": "retrieval"}
    _, (prompt,) = run("flairr-ts", flat_reply(0), daily(values), context=20, training_rows=200, options=options)
    first, followed, second, _, context = arrays_in(prompt)
    assert first == pytest.approx(context, abs=1e-3)
    assert followed == pytest.approx((values[70:74] - values[50:70].mean()) / values[50:70].std(), abs=5e-4)
    assert second != pytest.approx(context, abs=0.1)


@given(st.integers(0, 1000), st.integers(5, 120))
def test_segments_are_the_best_by_pearson_that_share_no_row_and_end_inside_the_values(seed, rows):
    rng = np.random.default_rng(seed)
    values, context = rng.normal(size=rows).cumsum(), rng.normal(size=8).cumsum()
    scores = {start: np.corrcoef(values[start : start + 8], context)[0, 1] for start in range(rows - 10)}
    expected = []
    for start in sorted(scores, key=scores.get, reverse=True):
        if len(expected) < 2 and all(abs(start - other) >= 11 for other in expected):
            expected.append(start)
    assert [one.start for one in similar_segments(values, context, horizon=3, count=2)] == expected


def test_a_constant_segment_scores_zero():
    (only,) = similar_segments(np.full(10, 3.0), np.arange(8.0), horizon=2, count=2)
    assert only.score == 0


def test_a_worse_third_round_stops_the_search_and_the_second_instructions_are_kept():
    findings, prompts, _ = learn(coached([1.0, 0.5, 0.6]))
    assert [one["practice_error"] for one in findings["rounds"]] == pytest.approx([1.0, 0.5, 0.6], abs=0.01)
    assert findings["lessons"] == ["instruction 1"]
    assert len(prompts) == 3 * 3 + 2 * 2 + 1
    assert re.findall(r"- instruction \d", prompts[-1]) == ["- instruction 1"]
    assert re.findall(r"- instruction \d", prompts[-2]) == ["- instruction 2"]  # they replace, and do not add
    review = [prompt for prompt in prompts if "You review" in prompt][-1]
    assert re.search(r'MAE (1\.00|0\.99)\d: no instructions\n.*MAE (0\.50|0\.49)\d: \["instruction 1"\]', review)
    assert review.count("Predicted: ") == review.count("True: ") == 3


@pytest.mark.parametrize(
    "reply, stop, kept, calls",
    [
        (coached([1.0, 0.8, 0.6, 0.4, 0.2]), "round limit", ["instruction 4"], 23),
        (coached([1.0, 0.97]), "converged", ["instruction 1"], 8),
        (coached([1.0, 2.0]), "converged", [], 8),
        (coached([1.0, 0.5], done_after=2), "refiner done", ["instruction 1"], 9),
        (lambda prompt: "Hm." if "You review" in prompt else "[0, 0]", "refiner unreadable", [], 5),
    ],
    ids=["limit", "small gain", "harm", "done", "unreadable review"],
)
def test_each_way_to_stop_keeps_the_best_instructions_within_the_estimate(reply, stop, kept, calls):
    findings, prompts, expected = learn(reply)
    assert (findings["stop"], findings["lessons"]) == (stop, kept)
    assert len(prompts) == calls + 1
    assert expected.calls == 23 + 1


def test_it_validates_on_the_last_three_windows_of_the_training_part():
    values = seasonal(200)
    _, prompts = run("flairr-ts", flat_reply(0), daily(values), context=20, training_rows=100)
    review = next(prompt for prompt in prompts if "You review" in prompt)
    for truth, origin in zip(arrays_in(review)[2::3], (88, 92, 96), strict=True):
        context = values[origin - 20 : origin]
        assert truth == pytest.approx((values[origin : origin + 4] - context.mean()) / context.std(), abs=5e-4)


def test_too_little_history_is_said_and_costs_no_calls():
    findings, prompts, expected = learn(coached([1.0]), rows=24)
    assert "Too little history" in findings["message"]
    assert len(prompts) == expected.calls == 1


def test_a_real_model_can_be_held_to_reasoning_then_values():
    from agentsf.core.options.llm import LLMOptions
    from agentsf.llm.client import LLMClient, Request

    request = Request("test", "", "Continue 1, 2, 3.", ReasonedNumbers(2, decimals=1))
    (answer,) = LLMClient(LLMOptions(llm="local/openai-community/gpt2")).ask([request])
    assert re.fullmatch(r"Reasoning: .+\nCertainty: \d+%\nForecast: \[.+\]", answer.text)
    assert answer.value.shape == (2,)
