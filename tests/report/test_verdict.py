import json
import re

import pytest

import agentsf
from tests.support.findings import one_of
from tests.support.llm_server import scripted_llm
from tests.support.ragpot_llm import playing
from tests.support.reviewers import harmful, helpful
from tests.support.stored_runs import latest_run, paydays, sales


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


def test_it_says_why_medians_do_not_add_up_to_the_total():
    agentsf.forecast(sales(), 7, method="naive", point="median")
    assert "The rows are medians" in verdict()

    agentsf.forecast(sales(), 7, method="naive")
    assert "median" not in verdict()


def test_only_rows_that_the_user_adds_up_get_a_total_in_the_headline():
    data = sales(["only"]).drop(columns="unique_id").rename(columns={"y": "temp"})

    mean = agentsf.forecast(data, 7, method="seasonal-naive")["forecast"].mean()
    assert re.match(rf"Expected average of temp from .*? range: {mean:.3g} ", verdict())

    agentsf.forecast(data, 7, method="naive", sum_over=7)
    assert verdict().startswith("Expected total of temp")

    agentsf.forecast(data.assign(wind=data["temp"] * 2), 7, method="naive", target=["temp", "wind"])
    assert verdict().startswith("Forecast of temp, wind in 2 series")


def test_a_methods_own_backtest_is_told_from_the_scores_beside_it():
    messages = agentsf.evaluate(sales(), 7, methods="hybrid", tools="naive", max_windows=2).attrs["messages"]

    [line] = [line for line in "\n".join(messages).splitlines() if "interval held" in line]
    assert "In its own test" in line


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
    assert "does not measure what the LLM adds" in verdict()
    assert "Its 3 LLM calls have no known price." in verdict()


def test_an_llm_that_the_evidence_refused_gets_no_credit_for_the_hybrids_lead():
    with scripted_llm(harmful) as llm:
        options = llm.options | {"top_k": 0, "refine": "off", "max_windows": 4, "context": 14}
        scores = agentsf.evaluate(sales(["only"], rows=300), 3, methods="hybrid", tools="seasonal-naive", **options)

    assert list(scores["method"]) == ["naive", "hybrid"]
    assert scores["skill"].iloc[1] > 0.5
    assert one_of(scores.attrs["findings"], "llm_value")["change"] == 0
    assert "The LLM did not help: hybrid had the same error with it as without it." in verdict()
    assert "less error" not in verdict()


def test_the_llms_value_is_the_change_from_the_same_method_without_it(monkeypatch):
    data, shared = paydays(), {"methods": "hybrid", "tools": "theta", "max_windows": 6, "context": 28}
    shared["holidays"] = "none"
    without = agentsf.evaluate(data, 7, **shared)
    monkeypatch.setenv("AGENTSF_LLM", "scripted")
    with scripted_llm(helpful) as llm:
        scores = agentsf.evaluate(data, 7, llm_url=llm.url, top_k=0, refine="off", **shared)

    change = scores["mse"].iloc[1] / without["mse"].iloc[1] - 1
    assert one_of(scores.attrs["findings"], "llm_value")["change"] == pytest.approx(change)
    assert f"With the LLM, hybrid had {-change:.0%} less error than without it" in verdict()
    assert latest_run().facts()["repeat"].startswith("AGENTSF_LLM=scripted agentsf evaluate")
