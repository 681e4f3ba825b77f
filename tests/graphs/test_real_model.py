"""The whole graph on a real small model."""

import numpy as np

from agentsf.agents.corrections import prose
from agentsf.agents.lessons.refiner import LessonReply
from agentsf.commands import run_evaluation
from agentsf.llm.replies import Numbers, Structured, Text
from tests.support.findings import one_of
from tests.support.llm_server import real_llm, scripted_llm
from tests.support.ragpot_llm import is_description, is_refinement
from tests.support.series import frame, seasonal


def check_whole_graph(**llm):
    options = {
        "methods": "ragpot",
        "max_windows": 1,
        "context": 8,
        "memory": 2,
        "top_k": 1,
        "rounds": 2,
        "variant": "paper",
    }
    results = run_evaluation(frame(seasonal(60)), horizons=2, refine="rolling", **options, **llm)
    _, outcome = results.evaluation.results[-1]
    assert outcome.usage.calls >= 4
    assert not outcome.forecasts[0].fallback
    assert np.isfinite(results.frame["mse"]).all()
    return results


def test_in_process_it_is_the_default_and_is_labelled_a_stand_in(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-must-not-be-used")
    with scripted_llm(lambda prompt: "") as provider:
        monkeypatch.setenv("OPENAI_BASE_URL", provider.url)
        assert check_whole_graph().tables[0].rows[-1][0] == "ragpot (paper) (stand-in)"
    assert not provider.requests


def test_through_an_openai_style_server():
    def shape_for(prompt):
        return Text(40) if is_description(prompt) else Structured(LessonReply) if is_refinement(prompt) else Numbers(2)

    with real_llm(shape_for) as server:
        check_whole_graph(**server.options)
    assert any(map(is_refinement, server.prompts))


def test_a_small_model_goes_on_from_the_last_value_and_is_asked_for_no_prose():
    data = frame(np.linspace(0, 30, 120) + seasonal(120, period=40, noise=0.02))
    results = run_evaluation(data, horizons=2, methods="ragpot", max_windows=3, context=24, top_k=1)
    naive, ragpot = results.frame["mse"]
    _, outcome = results.evaluation.results[-1]
    assert ragpot < 4 * naive
    assert not any(forecast.fallback for forecast in outcome.forecasts)
    assert outcome.usage.calls == 12 + 3
    assert not prose(tuple(one_of(outcome.findings, "lesson_search")["lessons"]))
