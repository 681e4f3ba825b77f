"""The tools, as another agent uses them: directly, and in a stock LangGraph agent."""

import json

import pytest
from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
from langchain_core.messages import AIMessage
from langgraph.prebuilt import create_react_agent

import agentsf
from agentsf.runs.catalog import Catalog
from agentsf.tools import get_tools
from tests.support.series import frame, seasonal

DATA = frame(seasonal(120), seasonal(120, seed=1, level=50))
ASKED = {"file": "sales.csv", "horizon": 7, "method": "seasonal-naive"}


@pytest.fixture
def root(tmp_path):
    (folder := tmp_path / "root").mkdir()
    DATA.to_csv(folder / "sales.csv", index=False)
    return folder


@pytest.fixture
def call(root):
    tools = {tool.name: tool for tool in get_tools(root, tools="seasonal-naive")}
    return lambda name, **given: tools[name].invoke(given)


def points(result):
    return [row["forecast"] for row in result["rows"]]


def test_a_forecast_has_the_apis_numbers_and_can_be_scored(call, root):
    DATA[DATA["ds"] < "2020-04-20"].to_csv(root / "before.csv", index=False)
    made = call("forecast", **ASKED | {"file": "before.csv"}, sum_over=7, quantile=[0.95], totals="all")
    expected = agentsf.forecast(
        root / "before.csv", 7, method="seasonal-naive", sum_over=7, quantile=0.95, totals="all"
    )
    assert [row["forecast-q-95"] for row in made["rows"]] == pytest.approx(expected["forecast-q-95"].tolist(), rel=1e-3)
    scored = call("score", run=made["run"], actuals="sales.csv")
    assert scored["mae"] == pytest.approx(agentsf.score(made["run"], DATA).attrs["mae"], rel=1e-3)
    compared = call("compare", file="sales.csv", horizon=7, methods=["seasonal-naive"], max_windows=5)
    assert [row["label"] for row in compared["rows"]] == ["naive", "seasonal-naive"]
    assert call("look", file="sales.csv")["series"][1]["last"] == "2020-04-29"


def test_a_what_if_joins_the_users_notes(call, root):
    (root / "notes.csv").write_text("date;note;effect\n30.04.2020;Fair;=500\n")
    shut = {"date": "2020-05-02", "note": "Shut", "effect": "=0"}
    made = call("forecast", file="sales.csv", horizon=3, notes_file="notes.csv", notes=[shut])
    assert points(made)[0:3:2] == [500, 0]


def test_a_large_result_comes_a_page_at_a_time(call, root):
    frame(*(seasonal(40, seed=seed) for seed in range(300))).to_csv(root / "many.csv", index=False)
    page, rows = call("forecast", **ASKED | {"file": "many.csv"}), 0
    for result in (page, call("look", file="many.csv")):
        assert len(json.dumps(result)) < 12_000
    while rows := rows + len(page["rows"]):
        if "more" not in page:
            break
        page = call(page["more"]["tool"], **page["more"]["arguments"])
    assert rows == page["row_count"] == 300 * 7


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"file": "../outside.csv"}, "is outside"),
        ({"file": "link.csv"}, "is outside"),
        ({"notes_file": "link.csv"}, "is outside"),
        ({"file": "loop.csv"}, "Cannot open"),
        ({"file": "loop.csv/../link.csv"}, "is outside"),
        ({"file": "absent.csv"}, "absent.csv"),
        ({"method": "os:getcwd"}, "method: Input should be"),
        ({"method": "ragpot"}, "needs an LLM"),
        ({"llm_url": "http://127.0.0.1:1"}, "llm_url: Extra inputs"),
        ({"max_cost": 99}, "max_cost: Extra inputs"),
        ({"horizon": 0}, "horizon: Input should be greater"),
        ({"target": "sails"}, "sails"),
        ({"notes": [{"date": "2020-05-02", "note": "Shut"}]}, "does not use notes"),
    ],
)
def test_a_bad_argument_comes_back_as_an_error_and_starts_no_run(call, root, changes, words):
    DATA.to_csv(root.parent / "outside.csv", index=False)
    (root / "link.csv").symlink_to(root.parent / "outside.csv")
    (root / "loop.csv").symlink_to("loop.csv")
    result = call("forecast", **ASKED | changes)
    assert result.startswith("Error: ")
    assert words in result
    assert not Catalog().runs()


def test_the_environments_llm_is_not_used_unless_one_is_given(call, monkeypatch):
    monkeypatch.setenv("AGENTSF_LLM", "gpt-4.1-mini")
    assert Catalog().find(call("forecast", file="sales.csv", horizon=7)["run"]).facts()["llms"] == []


@pytest.mark.filterwarnings("ignore:create_react_agent")
def test_a_stock_langgraph_agent_uses_them(root):
    class Scripted(GenericFakeChatModel):
        def bind_tools(self, *_, **__):
            return self

    calling = AIMessage("", tool_calls=[{"id": "1", "name": "forecast", "args": ASKED}])
    agent = create_react_agent(Scripted(messages=iter([calling, AIMessage("Done.")])), get_tools(root))
    result = json.loads(agent.invoke({"messages": [("user", "Forecast my sales.")]})["messages"][-2].content)
    assert points(result)[:7] == pytest.approx(seasonal(120)[-7:], rel=1e-3)


def test_a_forecast_up_to_a_date_comes_with_its_parts(call):
    last = call("forecast", file="sales.csv", horizon=3, method="seasonal-naive")["rows"][-1]["ds"]
    rows = call("forecast", file="sales.csv", horizon=last, method="seasonal-naive", explain=True)["rows"]
    assert rows[-1]["ds"] == last and any(row["forecast-part-season"] for row in rows)
    sums = [row["forecast-part-trend"] + row["forecast-part-season"] for row in rows]
    assert sums == pytest.approx([row["forecast"] for row in rows], abs=0.2)
