import asyncio
import signal
import sqlite3
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext

import pytest

from agentsf.core.errors import SetupError
from agentsf.core.progress import showing_progress
from agentsf.runs.trace import recording, span
from tests.llm.helpers import Spans, client_of, echo, in_turn, python_process, requests
from tests.support.llm_server import Fault, scripted_llm


def values(answers):
    return [answer.value[0] for answer in answers]


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def test_answers_keep_their_order_and_a_second_run_makes_no_call():
    with scripted_llm(lambda prompt: Fault(text=echo(prompt), delay=0.05 * ("[0]" in prompt))) as server:
        first, second = client_of(server), client_of(server)
        assert values(first.ask(requests(5))) == values(second.ask(requests(5))) == [0, 1, 2, 3, 4]
    assert len(server.prompts) == first.usage.calls == second.usage.cached_calls == 5
    assert (second.usage.calls, second.usage.tokens_in, second.usage.model_version) == (0, 0, "scripted-v1")


def test_an_unreadable_reply_gets_one_retry_that_says_why():
    with scripted_llm(in_turn("[1, 2]", "[3]")) as server:
        assert values(client_of(server).ask(requests(1))) == [3]
    assert "holds 2 numbers, not 1" in server.prompts[1]


@pytest.mark.parametrize("reply", ["It will rise.", "[NaN]", "[1", "\ud83d"])
def test_a_second_unreadable_reply_is_a_fault_and_is_not_paid_for_again(reply):
    with scripted_llm(lambda _: reply) as server:
        for _ in range(2):
            (answer,) = client_of(server).ask(requests(1))
            assert answer.value is None and answer.fault
    assert len(server.prompts) == 2


def test_samples_and_seeds_are_separate_draws():
    with scripted_llm(echo) as server:
        client = client_of(server)
        for seed, sample in [(0, 0), (0, 1), (1, 0), (0, 1)]:
            client.with_model(client.model, seed).ask(requests(1, sample=sample))
    assert (client.usage.calls, client.usage.cached_calls) == (3, 1)


def test_servers_and_models_do_not_share_replies():
    with scripted_llm(lambda _: "[1]") as one, scripted_llm(lambda _: "[2]") as two:
        clients = [client_of(one), client_of(two), client_of(one).with_model("other")]
        assert [values(client.ask(requests(1))) for client in clients] == [[1], [2], [1]]
    assert len(one.prompts) == 2


def test_threads_share_the_concurrency_and_send_identical_requests_once():
    with scripted_llm(echo, delay=0.1) as server, ThreadPoolExecutor(24) as pool:
        client = client_of(server, concurrency=4)
        answers = pool.map(lambda request: client.ask([request])[0], requests(8) * 3)
        assert values(answers) == [*range(8)] * 3
    assert (len(server.prompts), server.most_in_flight) == (8, 4)


def test_it_works_inside_a_running_event_loop():
    async def cell(client):
        return client.ask(requests(2))

    with scripted_llm(echo) as server:
        assert values(asyncio.run(cell(client_of(server)))) == [0, 1]


def test_each_call_is_a_span_under_its_caller():
    script = in_turn(Fault(500), Fault(text="no", usage=(10, 2)), "[1]")
    with scripted_llm(script) as server, recording(spans := Spans()), span("node", "node") as node:
        client = client_of(server, price=(1e3, 2e3))
        client.ask(requests(1, window=("a", 96)))
        client.ask(requests(1))
    bad, good, *again = [span for span in spans.values() if span.kind == "llm"]
    assert [bad.inputs, good.inputs] == [request.body["messages"] for request in server.requests[1:]]
    assert (bad.parent, bad.outputs, bad.retries, bad.tokens_in, bad.tokens_out) == (node.id, "no", 1, 10, 2)
    assert bad.cost_usd == pytest.approx(0.014) and "no array" in bad.error
    assert (good.outputs, good.error, good.cached, good.window) == ("[1]", None, False, ("a", 96))
    assert [(span.cached, span.cost_usd) for span in again] == [(True, 0)] * 2


def test_progress_shows_only_when_something_is_not_cached():
    bars, steps = [], []

    def display(label, total):
        bars.append((label, total))
        return nullcontext(steps.append)

    with scripted_llm(echo) as server, showing_progress(display):
        for _ in range(2):
            client_of(server).ask(requests(3))
    assert (bars, sum(steps)) == ([("forecast", 3)], 3)


def test_a_cached_run_loads_no_heavy_library(monkeypatch):
    with scripted_llm(echo) as server:
        monkeypatch.setenv("OLLAMA_API_BASE", server.root)
        choices = [server.options, {"llm": "ollama_chat/llama3.2"}]
        for options in choices:
            client_of(**options).ask(requests(2))
        process = python_process(
            f"for options in {choices}: client = client_of(**options); client.check(); client.ask(requests(2))\n"
            "client_of(llm='local')\n"
            "print({'torch', 'litellm', 'langchain_openai', 'openai'} & set(sys.modules))"
        )
        assert process.communicate() == ("set()\n", "")


def test_two_processes_fill_one_cache():
    both_asking = threading.Barrier(2)

    def reply(prompt):
        if echo(prompt) in ("[0]", "[100]"):
            both_asking.wait(60)
        return echo(prompt)

    with scripted_llm(reply) as server:
        code = f"client_of(**{server.options}, concurrency=1).ask(requests(200)[%d:][:100])"
        processes = [python_process(code % first) for first in (0, 100)]
        assert [process.communicate() for process in processes] == [("", "")] * 2
        assert values(client_of(server).ask(requests(200))) == [*range(200)]
    assert len(server.prompts) == 200


def test_ctrl_c_keeps_the_replies_in_flight_and_sends_no_more():
    def reply(prompt):
        if echo(prompt) == "[0]":
            wait_until(lambda: server.in_flight == 3)
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        wait_until(lambda: len(server.prompts) >= 3)
        return Fault(text=echo(prompt), delay=0.3)

    with scripted_llm(reply) as server:
        with pytest.raises(KeyboardInterrupt):
            client_of(server, concurrency=3).ask(requests(20))
        assert values(client_of(server).ask(requests(3))) == [0, 1, 2]
    assert len(server.prompts) == 3


def test_a_cache_from_a_newer_version_or_a_damaged_one_is_named(isolated_home):
    path = isolated_home / "llm" / "replies.sqlite"
    path.parent.mkdir(parents=True)
    sqlite3.connect(path).execute("PRAGMA user_version = 2").connection.close()
    with pytest.raises(SetupError, match="format 2, from a newer agentsf"):
        client_of().ask(requests(1))
    path.write_bytes(b"not a database" * 100)
    with pytest.raises(SetupError, match=r"replies\.sqlite.*move that file away"):
        client_of().ask(requests(1))
