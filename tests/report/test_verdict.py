import json

import pytest

import agentsf
from tests.support.llm_server import scripted_llm
from tests.support.ragpot_llm import playing
from tests.support.stored_runs import latest_run, sales


class Broken(agentsf.Method):
    def predict(self, windows):
        raise ValueError("no luck")


class Wild(agentsf.Method):
    def predict(self, windows):
        return [[1e3] * window.horizon for window in windows]


def verdict():
    (only,) = json.loads((latest_run().folder / "overview.json").read_text())["verdicts"]
    return " ".join([only["headline"], *only["lines"]])


def test_a_clear_winner_is_named_with_its_skill():
    skill = agentsf.evaluate(sales(), 7, methods="seasonal-naive").set_index("method")["skill"]["seasonal-naive"]

    assert f"seasonal-naive had the lowest error, {skill:.0%} less than naive" in verdict()
    assert "beat every rival" in verdict()


def test_one_window_names_no_winner():
    agentsf.evaluate(sales(["only"]), 7, methods="seasonal-naive", max_windows=1)

    assert "Over 1 window, chance could explain its lead over naive" in verdict()


def test_it_says_when_naive_was_best_and_which_method_failed():
    with pytest.raises(agentsf.IncompleteRun):
        agentsf.evaluate(sales(), 7, methods=[Wild(), Broken()])

    assert "no method beat naive" in verdict()
    assert "Broken failed: ValueError: no luck" in verdict()


def test_it_says_when_the_llm_did_worse_and_never_calls_an_unknown_cost_free():
    with scripted_llm(playing(bias=2.0)) as llm:
        options = {"llm": "scripted", "llm_url": llm.url, "top_k": 0, "refine": "off", "max_windows": 3}
        mse = agentsf.evaluate(sales(["only"]), 7, methods="ragpot", **options).set_index("method")["mse"]

    assert f"had {mse['ragpot'] / mse['naive'] - 1:.0%} more error than naive" in verdict()
    assert "Its 3 LLM calls have no known price." in verdict()
