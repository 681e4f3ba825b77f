"""The exported graphs inside other people's programs, and under the options that go beyond the method."""

import asyncio

import numpy as np
import pandas as pd
import pytest
from langchain_core.messages import HumanMessage
from langchain_core.runnables import RunnableLambda
from langgraph.graph import START, MessagesState, StateGraph

import agentsf
from agentsf.graphs import hybrid_graph
from tests.graphs.test_exported import GRAPHS, THREAD, asked, options_of, points, server, strict_saver  # noqa: F401
from tests.support.findings import one_of
from tests.support.series import frame


@pytest.mark.parametrize("notes", [False, True])
def test_a_graph_equals_forecast_under_totals_notes_and_previous(tmp_path, notes):
    values = 100 + np.random.default_rng(0).normal(0, 10, (40, 112)) + 2.5 * np.sin(2 * np.pi * np.arange(112) / 7)
    frame(*values).to_csv(file := str(tmp_path / "sales.csv"), index=False)
    pd.DataFrame({"date": ["2020-04-23"], "effect": ["+40%"]}).to_csv(tmp_path / "notes.csv", index=False)
    earlier = agentsf.forecast(frame(*values[:, :-2]), 7, tools="theta").attrs["run"]
    options = {"tools": "theta", "totals": "all", "sum_over": 2, "previous": earlier}
    options |= {"notes": str(tmp_path / "notes.csv")} if notes else {}
    expected = agentsf.forecast(file, 7, save_notes=tmp_path / "a.csv", **options)
    answer = hybrid_graph(save_notes=tmp_path / "b.csv").invoke({"file": file, "horizon": 7, "options": options})

    assert pd.DataFrame(answer["forecast"]).select_dtypes(float).equals(expected.select_dtypes(float))
    assert answer["findings"] == expected.attrs["findings"]
    assert one_of(answer["findings"], "reconciliation")["used"] != notes
    assert one_of(answer["findings"], "changes")["previous"] == earlier
    assert (tmp_path / "a.csv").read_text() == (tmp_path / "b.csv").read_text()


@pytest.mark.filterwarnings("ignore:.*beta")
@pytest.mark.parametrize("name", GRAPHS)
def test_it_runs_inside_a_runnable_and_as_a_tool(name, server, asked):  # noqa: F811
    graph = GRAPHS[name](**options_of(name, server, policy="race"))
    expected, chain = points(graph.invoke(asked)), RunnableLambda(dict) | graph | points

    assert len(list(graph.stream(asked))) > 15
    assert chain.invoke(asked) == asyncio.run(chain.ainvoke(asked)) == expected
    assert RunnableLambda(lambda request: points(graph.invoke(request))).invoke(asked) == expected
    tool = graph.as_tool()
    assert tool.tool_call_schema.model_json_schema()["required"] == ["horizon"]
    assert points(tool.invoke(asked)) == expected


def test_a_chat_keeps_its_own_messages(asked):  # noqa: F811
    class Chat(MessagesState):
        file: str
        horizon: int
        forecast: list
        findings: list

    chat = StateGraph(Chat).add_node("predict", hybrid_graph(tools="naive")).add_edge(START, "predict")
    state = chat.compile(strict_saver()).invoke({"messages": [HumanMessage("Next week?")], **asked}, THREAD)

    assert [message.content for message in state["messages"]] == ["Next week?"]
    assert len(state["forecast"]) == 7
    assert "Weights" in one_of(state["findings"], "weights")["message"]


@pytest.mark.parametrize("form", [list, np.asarray, pd.Series])
def test_numpys_numbers_and_pandas_dates_pass_a_checkpointer(form):
    request = {
        "values": form(np.arange(12.0)),
        "dates": form(pd.date_range("2024", periods=12)),
        "horizon": np.int64(1),
    }
    [row] = hybrid_graph(checkpointer=strict_saver(), tools="naive").invoke(request, THREAD)["forecast"]
    assert (row["ds"], row["forecast"]) == ("2024-01-13", 11)


def test_a_failed_request_leaves_nothing_on_its_thread():
    graph = hybrid_graph(checkpointer=strict_saver(), tools="naive")
    with pytest.raises(agentsf.InputError):
        graph.invoke({"file": "missing.csv", "horizon": 2, "options": {"levle": 90}}, THREAD)
    assert points(graph.invoke({"values": [3] * 9, "horizon": 1}, THREAD)) == [3]
