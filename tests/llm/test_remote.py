import socket
import time
import traceback
from email.utils import formatdate

import pytest
from pydantic import BaseModel

from agentsf.core.errors import InputError, SetupError
from agentsf.llm.client import Request
from agentsf.llm.replies import Structured
from agentsf.runs.trace import recording
from tests.llm.helpers import Spans, client_of, echo, in_turn, requests
from tests.support.llm_server import Fault, scripted_llm

KEY = "sk-made-up-for-this-test"
ROUTES = {
    "server": ("scripted", "AGENTSF_LLM_KEY", None),
    "openai": ("gpt-4.1-mini", "OPENAI_API_KEY", "OPENAI_BASE_URL"),
    "deepseek": ("deepseek/deepseek-flash", "DEEPSEEK_API_KEY", "DEEPSEEK_API_BASE"),
    "ollama": ("ollama_chat/llama3.2", "OLLAMA_API_KEY", "OLLAMA_API_BASE"),
}


@pytest.fixture(params=ROUTES)
def route(request):
    return request.param


@pytest.fixture
def connect(route, monkeypatch):
    def connect(root, **options):
        model, key_name, address_name = ROUTES[route]
        monkeypatch.setenv(key_name, f"{KEY}\n")
        monkeypatch.delenv("OPENAI_API_BASE", raising=False)
        if address_name:
            monkeypatch.setenv(address_name, root)
        return client_of(llm=model, llm_url=None if address_name else root, **options)

    return connect


def test_a_reply_comes_with_its_tokens(connect):
    with scripted_llm(lambda _: Fault(text="```json\n[4]\n```", usage=(11, 5))) as server:
        client = connect(server.root)
        assert client.ask(requests(1))[0].value == [4]
    assert (client.usage.tokens_in, client.usage.tokens_out) == (11, 5)
    assert server.requests[0].headers["authorization"] == f"Bearer {KEY}"


def test_an_object_is_asked_for_in_the_way_that_each_server_takes(connect, route):
    class Verdict(BaseModel):
        done: bool

    with scripted_llm(lambda _: '{"done": true}') as server:
        assert connect(server.root).ask([Request("judge", "Judge.", "Done?", Structured(Verdict))])[0].value.done
    body = server.requests[0].body
    assert '"done"' in server.prompts[0]
    assert body.get("response_format") == ({"type": "json_object"} if route in ("openai", "deepseek") else None)
    assert ("properties" in body.get("format", {})) == (route == "ollama")


def test_a_refused_key_ends_the_run_and_is_never_shown(connect, route):
    with scripted_llm(lambda _: Fault(401, text=f"Bad key {KEY}")) as server, recording(spans := Spans()):
        client = connect(server.root, concurrency=1)
        for _ in range(2):
            with pytest.raises(SetupError, match=f"refused the key in {ROUTES[route][1]}") as caught:
                client.ask(requests(10))
            assert KEY not in "".join(traceback.format_exception(caught.value)) + repr(spans)
    assert len(server.prompts) == 1


def test_retry_after_is_obeyed(connect):
    with scripted_llm(in_turn(Fault(429, {"Retry-After": "0.3"}), "[1]")) as server:
        connect(server.root).ask(requests(1))
    first, second = server.requests
    assert second.at - first.at >= 0.3


def test_a_wait_of_an_hour_is_reported_and_not_sat_out(connect):
    fault = Fault(429, {"Retry-After": formatdate(time.time() + 3600, usegmt=True)})
    with scripted_llm(lambda _: fault) as server, pytest.raises(SetupError, match=r"wait of 3[56]\d\d s"):
        connect(server.root).ask(requests(1))


@pytest.mark.parametrize(
    ("fault", "attempts", "error", "message"),
    [
        (Fault(503), 6, SetupError, "failed 6 times"),
        (Fault(body=b"<html>Welcome</html>"), 3, SetupError, "failed 3 times"),
        (Fault(hang_up=True), 3, SetupError, "broken off"),
        (Fault(404), 1, SetupError, "was not found"),
        (Fault(402), 1, SetupError, "no credit"),
        (Fault(400, text="This model's maximum context length is 9 tokens"), 1, InputError, "too long"),
    ],
)
def test_a_lasting_fault_ends_the_run_and_finished_calls_are_kept(connect, fault, attempts, error, message):
    with scripted_llm(in_turn("[0]", fault)) as server:
        with pytest.raises(error, match=message):
            connect(server.root, concurrency=1).ask(requests(5))
        assert connect(server.root).ask(requests(1))[0].value == [0]
    assert len(server.prompts) == 1 + attempts


def test_an_exhausted_quota_is_not_waited_out():
    fault = Fault(429, code="insufficient_quota")
    with scripted_llm(lambda _: fault) as server, pytest.raises(SetupError, match="no credit"):
        client_of(server).ask(requests(1))


def test_a_server_that_is_down_ends_the_run(connect):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(SetupError, match="failed 6 times: cannot connect"):
            connect(f"http://127.0.0.1:{deaf.getsockname()[1]}").ask(requests(3))


def test_a_silent_server_times_out(connect):
    with scripted_llm(echo, delay=3) as server, pytest.raises(SetupError, match=r"no reply in 0\.05 s"):
        connect(server.root, llm_timeout=0.05).ask(requests(1))


def test_the_users_server_never_gets_a_providers_key(monkeypatch):
    for name in ("OPENAI_API_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID", "OPENAI_ADMIN_KEY"):
        monkeypatch.setenv(name, KEY)
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", f"X-Token: {KEY}\nAuthorization: Bearer {KEY}")
    with scripted_llm(echo) as server:
        client_of(server, llm="gpt-4.1-mini").ask(requests(1))
    assert KEY not in repr(server.requests)


def test_a_listed_reasoning_model_gets_no_temperature_and_room_to_think():
    with scripted_llm(echo) as server:
        client_of(server, llm="o4-mini").ask(requests(1))
    body = server.requests[0].body
    assert "temperature" not in body and body["max_tokens"] > 16_000


def test_an_unlisted_reasoning_model_is_learned_from_its_replies():
    def reply(prompt):
        body = server.requests[-1].body
        if "max_tokens" in body:
            return Fault(400, text="'max_tokens' is not supported. Use 'max_completion_tokens'.")
        if "temperature" in body:
            return Fault(400, text="Unsupported value: 'temperature'.")
        return echo(prompt) if body["max_completion_tokens"] > 5000 else Fault(text=None, finish_reason="length")

    with scripted_llm(reply) as server:
        client = client_of(server)
        assert [client.ask([request])[0].value for request in requests(2)] == [0, 1]
    assert len(server.prompts) == 5
