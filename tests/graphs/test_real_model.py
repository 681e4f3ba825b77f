"""The whole graph on a real small model."""

import numpy as np

from agentsf.agents.refiner import LessonReply
from agentsf.commands import run_evaluation
from agentsf.llm.replies import Numbers, Structured, Text
from tests.support.llm_server import real_llm, scripted_llm
from tests.support.ragpot_llm import is_description, is_refinement
from tests.support.series import frame, seasonal


def check_whole_graph(**llm):
    options = {"methods": "ragpot", "max_windows": 1, "context": 8, "memory": 2, "top_k": 1, "rounds": 2}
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
        assert check_whole_graph().tables[0].rows[-1][0] == "ragpot (stand-in)"
    assert not provider.requests


def test_through_an_openai_style_server():
    def shape_for(prompt):
        return Text(40) if is_description(prompt) else Structured(LessonReply) if is_refinement(prompt) else Numbers(2)

    with real_llm(shape_for) as server:
        check_whole_graph(**server.options)
    assert any(map(is_refinement, server.prompts))
