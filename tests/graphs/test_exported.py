"""The exported graphs, used as LangGraph graphs."""

import itertools
import json
import subprocess
import sys
from typing import TypedDict

import numpy as np
import pytest
from langchain_core.utils.function_calling import convert_to_openai_tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.graph import START, StateGraph
from langgraph.types import Command

import agentsf
from agentsf.graphs import hybrid_graph, ragpot_graph
from agentsf.graphs.hybrid.tools import forecast_tool
from tests.support.llm_server import scripted_llm
from tests.support.ragpot_llm import array_after, is_forecast, is_refinement, playing
from tests.support.reviewers import is_review, on_paydays, reviewing, with_paydays
from tests.support.series import frame, seasonal

GRAPHS = {"ragpot": ragpot_graph, "hybrid": hybrid_graph}
THREAD = {"configurable": {"thread_id": "1"}}
LOWER, SECOND = "Aim lower.", "Aim a little higher."


def reply(prompt):
    """It knows the weekly cycle, and is too high until it is told so. As a reviewer it is too high on paydays."""
    if is_review(prompt) or "You coach a reviewer" in prompt:
        return reviewing(on_paydays(60 if LOWER in prompt else 90), lessons=[LOWER])(prompt)
    if not is_forecast(prompt):
        return playing({LOWER: 0})(prompt)
    cycle = array_after("Context, oldest first:", prompt).reshape(-1, 7).mean(axis=0)
    return json.dumps((cycle + 0.3 * (LOWER not in prompt) + 0.1 * (SECOND in prompt)).tolist())


@pytest.fixture
def server():
    with scripted_llm(reply) as running:
        yield running


@pytest.fixture
def asked(tmp_path):
    frame(with_paydays(260)).to_csv(file := str(tmp_path / "sales.csv"), index=False)
    return {"file": file, "horizon": 7}


def options_of(name, server, **more):
    own = {"tools": "naive", "holidays": "none"} if name == "hybrid" else {"policy": "append"}
    return {**server.options, "context": 28, "memory": 4, "top_k": 1, **own, **more}


def strict_saver():
    return InMemorySaver(serde=JsonPlusSerializer(allowed_msgpack_modules=None))


def points(answer):
    return [row["forecast"] for row in answer["forecast"]]


def types_in(value):
    inside = [*value, *value.values()] if type(value) is dict else value if type(value) is list else ()
    return {type(value)}.union(*map(types_in, inside))


@pytest.mark.parametrize("name", GRAPHS)
@pytest.mark.parametrize("more", [{}, {"policy": "race"}, {"refine": "rolling", "rounds": 2}, {"refine": "off"}])
def test_a_graph_gives_what_forecast_gives_and_its_state_is_always_plain(name, more, server, asked, caplog):
    options = options_of(name, server, **more)
    graph = GRAPHS[name](checkpointer=strict_saver(), **options)
    steps = list(graph.stream(asked, THREAD, stream_mode="updates", subgraphs=True))
    answer, expected = graph.get_state(THREAD).values, agentsf.forecast(asked["file"], 7, method=name, **options)

    for column in ("forecast", "forecast-lo-80", "forecast-hi-80"):
        assert [row[column] for row in answer["forecast"]] == expected[column].tolist()
    assert answer["messages"] == expected.attrs["messages"]
    assert {key: answer[key] for key in ("findings", "attention", "llm")}.items() <= expected.attrs.items()
    assert types_in([update for _, update in steps]) <= {dict, list, str, int, float, bool, type(None), np.ndarray}
    assert not [record for record in caplog.records if record.name.startswith("langgraph")]


PROCESS = """
import json, sys
import agentsf
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, StateGraph
from langgraph.types import Command

name, database, options, given = json.loads(sys.argv[1])
with SqliteSaver.from_conn_string(database) as saver:
    graph = getattr(agentsf.graphs, f"{name}_graph")(checkpointer=saver, review=True, **options)
    state = graph.invoke(Command(**given) if "resume" in given else given, {"configurable": {"thread_id": "1"}})
print(json.dumps([pause.value for pause in state.get("__interrupt__", [])] or state))
"""


@pytest.mark.parametrize("name", GRAPHS)
def test_a_run_pauses_before_lessons_are_kept_and_resumes_in_a_new_process(name, server, asked, tmp_path, monkeypatch):
    options = options_of(name, server)

    def in_a_new_process(given):
        monkeypatch.setenv("AGENTSF_HOME", str(tmp_path / f"home{len(server.prompts)}"))  # so no reply is cached
        arguments = json.dumps([name, str(tmp_path / "threads.db"), options, given])
        done = subprocess.run([sys.executable, "-c", PROCESS, arguments], capture_output=True, text=True, timeout=120)
        assert (done.returncode, done.stderr) == (0, "")
        return json.loads(done.stdout)

    [pause] = in_a_new_process(asked)
    searched = len(server.prompts)
    answer = in_a_new_process({"resume": "accept"})

    assert pause["lessons"] == answer["lessons"] == [LOWER]
    later = server.prompts[searched:]
    assert not any(map(is_refinement, later))
    assert {LOWER in prompt for prompt in later if is_forecast(prompt) or is_review(prompt)} == {True}
    assert points(answer) == agentsf.forecast(asked["file"], 7, method=name, **options)["forecast"].tolist()


@pytest.mark.parametrize("name", GRAPHS)
@pytest.mark.parametrize(("answer", "kept"), [("drop", []), ([], []), ([LOWER, SECOND], [LOWER, SECOND])])
def test_the_person_may_edit_or_drop_the_lessons_after_a_mistyped_answer(name, answer, kept, server, asked):
    graph = GRAPHS[name](checkpointer=strict_saver(), review=True, **options_of(name, server))
    graph.invoke(asked, THREAD)
    [again] = graph.invoke(Command(resume="acept"), THREAD)["__interrupt__"]
    result = graph.invoke(Command(resume=answer), THREAD)

    assert "'acept'" in again.value["error"]
    assert result["lessons"] == kept
    last = [prompt for prompt in server.prompts if is_forecast(prompt) or is_review(prompt)][-1]
    assert [lesson for lesson in (LOWER, SECOND) if lesson in last] == kept
    assert any("changed in review" in line for line in result["messages"])


@pytest.mark.parametrize(("name", "more"), [("ragpot", {"policy": "race", "rounds": 3}), ("hybrid", {"rounds": 2})])
def test_a_new_graph_goes_on_from_every_checkpoint_to_the_same_answer(name, more, server, asked):
    saver, options = strict_saver(), options_of(name, server, top_k=0, **more)
    graph = GRAPHS[name](checkpointer=saver, **options)
    whole = graph.invoke(asked, THREAD)
    paused = [snapshot.config for snapshot in graph.get_state_history(THREAD) if snapshot.next]

    assert len(paused) > 15
    for config in paused:
        resumed = GRAPHS[name](checkpointer=saver, **options).invoke(None, config)
        resumed["llm"]["cost_usd"] = whole["llm"]["cost_usd"]  # a new graph cannot know what was spent before
        assert resumed == whole


@pytest.mark.parametrize("name", GRAPHS)
def test_a_graph_is_a_node_of_the_users_own_and_pauses_through_its_checkpointer(name, server, asked):
    outer = StateGraph(TypedDict("Plan", {"file": str, "horizon": int, "forecast": list, "order": float}))
    outer.add_node("predict", GRAPHS[name](review=True, **options_of(name, server)))
    outer.add_node("buy", lambda state: {"order": sum(points(state))})
    graph = outer.add_edge(START, "predict").add_edge("predict", "buy").compile(strict_saver())
    [pause] = graph.invoke(asked, THREAD, context={"user": "own"})["__interrupt__"]
    order = graph.invoke(Command(resume="accept"), THREAD)["order"]

    assert pause.value["lessons"] == [LOWER]
    assert order == sum(agentsf.forecast(asked["file"], 7, method=name, **options_of(name, server))["forecast"])


def test_a_run_is_not_resumed_on_changed_data(server, asked):
    saver, options = strict_saver(), options_of("ragpot", server)
    ragpot_graph(checkpointer=saver, review=True, **options).invoke(asked, THREAD)
    frame(seasonal(260, seed=1)).to_csv(asked["file"], index=False)
    with pytest.raises(agentsf.InputError, match="not as it was"):
        ragpot_graph(checkpointer=saver, **options).invoke(Command(resume="accept"), THREAD)


class Trying:
    """A user's policy: it tries the lessons that it is dealt, and keeps the last."""

    def __init__(self, lessons):
        self.lessons = lessons

    def search(self, ledger):
        for _ in range(2):
            lessons = (next(self.lessons),)
            yield [(lessons, case) for case in ledger.practice]
            ledger.kept = lessons


def test_a_users_policy_is_resumed_by_replay_and_refused_if_it_takes_another_path(server, asked):
    saver = strict_saver()

    def graph(*lessons):
        parts = agentsf.Parts(policy=Trying(itertools.cycle(lessons)))
        return ragpot_graph(checkpointer=saver, parts=parts, **options_of("ragpot", server))

    graph(SECOND, LOWER).invoke(asked, THREAD, interrupt_after=["forecaster"])
    with pytest.raises(agentsf.InputError, match="other steps"):
        graph(LOWER, SECOND).invoke(None, THREAD)
    assert graph(SECOND, LOWER).invoke(None, THREAD)["lessons"] == [LOWER]


def test_a_paused_run_leaves_the_memories_free_for_another_process(server, asked):
    options = options_of("ragpot", server)
    graph = ragpot_graph(checkpointer=strict_saver(), **options)
    graph.invoke(asked, THREAD, interrupt_after=["memory_bank"])
    code = f"import agentsf; agentsf.forecast({asked['file']!r}, 7, method='ragpot', refine='off', **{options!r})"
    subprocess.run([sys.executable, "-c", code], check=True, timeout=60)
    assert graph.invoke(None, THREAD)["lessons"] == [LOWER]


def test_one_thread_takes_values_and_then_a_file_and_keeps_nothing_between_them(asked):
    graph = hybrid_graph(checkpointer=strict_saver(), tools="naive")
    dated = {"values": [1, None, 2, 3] * 3, "dates": [f"2024-{month:02}-01" for month in range(1, 13)], "horizon": 1}
    [row] = graph.invoke(dated, THREAD)["forecast"]
    assert (row["ds"], row["forecast"]) == ("2025-01-01", 3)
    assert graph.invoke(asked, THREAD) == hybrid_graph(tools="naive").invoke(asked)
    assert points(graph.invoke({"values": [1, 2, 3], "horizon": 2}, THREAD)) == [2, 2]


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({"horizon": 3}, "either"),
        ({"file": "co2", "values": [1], "horizon": 3}, "either"),
        ({"values": [1, 2]}, "horizon"),
        ({"values": [1, 2], "horizon": 0}, "horizon"),
        ({"values": [1, 2], "dates": ["2024-01-01"], "horizon": 1}, "one for each"),
        ({"values": [1, 2], "horizon": 1, "options": {"levle": 90}}, "level"),
        ({"values": [1, 2], "horizon": 1, "review": True, "options": {"refine": "rolling"}}, "rolling"),
    ],
)
def test_a_bad_request_is_refused_with_its_cause(given, words, server):
    with pytest.raises(agentsf.InputError, match=words):
        ragpot_graph(**server.options).invoke(given)


def test_a_request_cannot_lift_the_graphs_own_cap(server, asked):
    with pytest.raises(agentsf.AgentsfError, match="calls"):
        ragpot_graph(**options_of("ragpot", server, max_calls=3)).invoke({**asked, "options": {"max_calls": 999}})
    assert len(server.prompts) <= 3


def test_a_tools_schema_is_json_and_hides_what_the_graph_injects():
    function = json.loads(json.dumps(convert_to_openai_tool(forecast_tool("ets"))))["function"]
    assert function["name"] == "ets"
    [(name, schema)] = function["parameters"]["properties"].items()
    assert (name, schema["type"], schema["items"]) == ("windows", "array", {"type": "integer"})


def test_the_trace_visits_only_the_tools_that_ran(isolated_home):
    agentsf.forecast(frame(seasonal(40)), 3)
    [folder] = isolated_home.glob("runs/*")
    spans = [json.loads(line) for line in (folder / "spans.jsonl").read_text().splitlines()]
    tools, nodes = ({span["name"] for span in spans if span["kind"] == kind} for kind in ("tool", "node"))
    assert tools == {"chronos-2", "theta"}
    assert nodes - tools == {"fit", "predict", "events", "next_tool", "blend", "intervals"}
