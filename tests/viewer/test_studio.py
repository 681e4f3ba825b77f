import json
from importlib import import_module
from pathlib import Path

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

import agentsf
from tests.support.llm_server import scripted_llm
from tests.support.ragpot_llm import playing
from tests.support.reviewers import RISE, on_paydays, reviewing
from tests.support.stored_runs import paydays

GRAPHS = json.loads((Path(__file__).parents[2] / "langgraph.json").read_text())["graphs"]
SCRIPTS = {
    "ragpot": playing({"Aim lower.": -2.0}),
    "hybrid": reviewing(
        lambda days, prompt: on_paydays(100 * RISE if "Aim lower." in prompt else 200)(days, prompt),
        lessons=["Aim lower."],
    ),
}


@pytest.mark.parametrize(("name", "node"), [("ragpot", "refiner"), ("hybrid", "learn:refiner")])
def test_each_graph_shows_its_real_nodes_and_is_run_and_reviewed_through_json(name, node, tmp_path):
    module, attribute = GRAPHS[name].split(":")
    graph = getattr(import_module(module), attribute).copy({"checkpointer": InMemorySaver()})
    paydays(300).to_csv(file := str(tmp_path / "sales.csv"), index=False)

    with scripted_llm(SCRIPTS[name]) as llm:
        options = llm.options | {"top_k": 0, "context": 14, "rounds": 2, "policy": "append"}
        options |= {"tools": "seasonal-naive"} if name == "hybrid" else {}
        request = json.loads(json.dumps({"file": file, "horizon": 3, "options": options, "review": True}))
        thread = {"configurable": {"thread_id": "1"}}
        [pause] = graph.invoke(request, thread)["__interrupt__"]
        reply = json.loads(json.dumps(graph.invoke(Command(resume="accept"), thread)))
        expected = agentsf.forecast(file, 3, method=name, **options)

    assert graph.get_input_jsonschema()["required"] == ["horizon"]
    assert graph.get_output_jsonschema()["properties"].keys() == reply.keys()
    assert {node, "keep_best"} <= graph.get_graph(xray=True).nodes.keys()
    assert json.loads(json.dumps(pause.value))["lessons"] == ["Aim lower."]
    assert [row["forecast"] for row in reply["forecast"]] == expected["forecast"].tolist()
