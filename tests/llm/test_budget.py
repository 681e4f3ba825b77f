import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import agentsf
from agentsf.core.errors import BudgetError, SetupError
from agentsf.llm import budget
from agentsf.runs.trace import recording
from tests.llm.helpers import Spans, client_of, echo, in_turn, requests
from tests.support.llm_server import Fault, scripted_llm
from tests.support.ragpot_llm import playing
from tests.support.series import frame, seasonal

DOLLAR_A_THOUSAND = (1000, 1000)


@settings(max_examples=8, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(cap=st.floats(0, 5), concurrency=st.integers(1, 16), sample=st.integers(1, 10**9))
def test_the_cost_cap_holds_when_every_reply_is_as_long_as_allowed(cap, concurrency, sample):
    def longest(prompt):
        return Fault(text=echo(prompt), usage=(len(prompt), server.requests[0].body["max_tokens"]))

    with scripted_llm(longest, model=f"m{cap}-{concurrency}-{sample}") as server:
        client = client_of(server, price=DOLLAR_A_THOUSAND, max_cost=cap, concurrency=concurrency)
        with pytest.raises(BudgetError, match="--max-cost"):
            client.ask(requests(20))
    assert cap - 0.7 < client.usage.cost_usd <= cap
    assert client.usage.calls == len(server.prompts)


def test_cheap_replies_all_go_through_though_their_reserves_would_not_fit_at_once():
    with scripted_llm(echo) as server:
        client = client_of(server, price=DOLLAR_A_THOUSAND, max_cost=1)
        assert len(client.ask(requests(20))) == 20


def test_the_watcher_hears_of_each_reserve_before_it_is_sent():
    heard = []
    with scripted_llm(echo) as server:
        client = client_of(server, price=DOLLAR_A_THOUSAND, concurrency=1)
        client.watch_spending(lambda calls, dollars: heard.append((calls, len(server.prompts), dollars)))
        client.ask(requests(2))
    assert [(calls, sent) for calls, sent, _ in heard] == [(1, 0), (2, 1)]
    assert client.usage.cost_usd < heard[0][2] < heard[1][2]


def test_the_default_cap_is_five_dollars():
    with scripted_llm(echo) as server, pytest.raises(BudgetError, match=r"--max-cost \$5"):
        client_of(server, price=(1e4, 1e4)).ask(requests(1))
    assert not server.prompts


def test_max_calls_is_shared_between_models_and_a_rerun_carries_on():
    with scripted_llm(echo) as server:
        client = client_of(server, max_calls=5)
        client.with_model("other").ask(requests(2))
        before = client.usage
        with pytest.raises(BudgetError, match="--max-calls 5"):
            client.ask(requests(8))
        assert ((client.usage - before).calls, (client.usage - before).model_version) == (3, "scripted-v1")
        client_of(server, max_calls=5).ask(requests(8))
    assert len(server.prompts) == 10


def test_an_unknown_price_is_unknown_and_has_a_default_call_limit(monkeypatch):
    monkeypatch.setattr(budget, "DEFAULT_MAX_UNPRICED_CALLS", 3)
    with scripted_llm(echo) as server:
        client = client_of(server, price=())
        with pytest.raises(BudgetError, match="price is unknown"):
            client.ask(requests(5))
        assert (client.usage.calls, client.usage.cost_usd, client.cost_of(1, 1)) == (3, None, None)
        with pytest.raises(SetupError, match="--price IN,OUT"):
            client_of(server, price=(), max_cost=1).check()


@pytest.mark.parametrize("reply", [Fault(text="[1]", usage=None), Fault(hang_up=True)])
def test_a_call_of_unknown_cost_is_charged_its_whole_reserve(reply):
    with scripted_llm(lambda _: reply) as server, pytest.raises(BudgetError):
        client_of(server, price=DOLLAR_A_THOUSAND, max_cost=1).ask(requests(3))
    assert len(server.prompts) == 1


def test_a_request_that_is_turned_away_costs_nothing():
    with scripted_llm(in_turn(Fault(429), Fault(503), "[1]")) as server:
        assert client_of(server, price=DOLLAR_A_THOUSAND, max_cost=1, max_calls=1).ask(requests(1))[0].value


def test_a_model_on_the_users_server_is_priced_by_its_name():
    with scripted_llm(lambda _: Fault(text="[1]", usage=(100, 50))) as server:
        client = client_of(server, llm="gpt-4.1-mini", price=())
        client.ask(requests(1))
    assert client.usage.cost_usd == client.cost_of(100, 50) == pytest.approx(100 * 0.4e-6 + 50 * 1.6e-6)


def test_a_second_model_keeps_its_listed_price():
    client = client_of(llm="openai/my-tuned-model", price=(0.01, 0.01))
    assert client.cost_of(2e6, 0) == pytest.approx(0.02)
    assert client.with_model("gpt-4.1-mini").cost_of(1e6, 0) == pytest.approx(0.4)


@pytest.mark.parametrize("cap", [0.02, 0.1, 0.3])
def test_the_cap_holds_when_a_server_bills_past_the_output_limit(cap):
    with scripted_llm(lambda _: Fault(text="[1]", usage=(20, 8000)), delay=0.02) as server:
        client = client_of(server, price=(0.4, 1.6), max_cost=cap)
        with pytest.raises(BudgetError):
            client.ask(requests(40))
    assert 0 < client.usage.cost_usd <= cap


def test_lost_calls_are_counted_and_charged():
    with scripted_llm(lambda _: Fault(hang_up=True)) as server, recording(spans := Spans()):
        client = client_of(server, price=(1, 1), concurrency=1)
        with pytest.raises(SetupError):
            client.ask(requests(1))
    assert client.usage.calls == client.usage.lost_calls == len(server.prompts) == 3
    assert client.usage.cost_usd == pytest.approx(sum(span.cost_usd for span in spans.values()))
    assert client.usage.cost_usd > 3 * 512e-6


def test_the_uncached_cost_is_the_same_whatever_was_cached():
    with scripted_llm(echo) as server:
        first, second = client_of(server, price=(1, 2)), client_of(server, price=(1, 2))
        first.ask(requests(3))
        second.ask(requests(3))
    assert second.usage.cost_usd == 0
    assert second.usage.uncached_cost_usd == pytest.approx(first.usage.cost_usd)


def test_the_scores_file_prices_a_cached_run_as_it_did_the_first(tmp_path):
    with scripted_llm(playing()) as server:
        options = {
            "methods": "ragpot",
            "refine": "off",
            "top_k": 0,
            "max_windows": 2,
            **server.options,
            "price": (1, 2),
        }
        for name in ("first", "again"):
            agentsf.evaluate(frame(seasonal(300)), 3, out=tmp_path / name, **options)
    first, again = (pd.read_csv(tmp_path / name / "metrics.csv").iloc[-1] for name in ("first", "again"))
    assert again["cost_usd"] == 0 < first["cost_usd"] == pytest.approx(again["uncached_cost_usd"])
