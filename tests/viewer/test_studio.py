import json
from importlib import import_module
from pathlib import Path

import pytest
from langgraph.checkpoint.memory import InMemorySaver

import agentsf
from tests.support.llm_server import scripted_llm
from tests.support.ragpot_llm import playing
from tests.support.stored_runs import sales

GRAPHS = json.loads((Path(__file__).parents[2] / "langgraph.json").read_text())["graphs"]


@pytest.mark.parametrize(("name", "node"), [("ragpot", "refiner"), ("hybrid", "gate")])
def test_each_graph_shows_its_real_nodes_and_runs_from_json_under_a_checkpointer(name, node, tmp_path):
    module, attribute = GRAPHS[name].split(":")
    graph = getattr(import_module(module), attribute).copy({"checkpointer": InMemorySaver()})
    sales(["only"]).to_csv(file := str(tmp_path / "sales.csv"), index=False)

    with scripted_llm(playing({"Aim lower.": -2.0})) as llm:
        options = llm.options | {"top_k": 0, "context": 14, "rounds": 2, "tools": "seasonal-naive"}
        question = json.loads(json.dumps({"file": file, "horizon": 3, "options": options}))
        thread = {"configurable": {"thread_id": "1"}}
        steps = list(graph.stream(question, thread, stream_mode=["debug", "updates"], subgraphs=True))
        reply = graph.get_state(thread).values
        expected = agentsf.forecast(file, 3, method=name, **options)

    assert graph.get_input_jsonschema()["required"] == ["file", "horizon"]
    assert f"{name}:{node}" in graph.get_graph(xray=True).nodes
    inner = json.loads(json.dumps([(mode, step) for namespace, mode, step in steps if namespace]))
    assert any(node in step for mode, step in inner if mode == "updates")
    assert [row["forecast"] for row in json.loads(json.dumps(reply))["forecast"]] == expected["forecast"].tolist()
