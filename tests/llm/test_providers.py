"""Each provider's own request, reply and error shapes, replayed on loopback. No hosted model is called.

Requests and replies follow litellm's `llms/PROVIDER` transformations. The source of anything else is beside it.
"""

import json
import threading
import time
from dataclasses import dataclass

import pytest

import agentsf
from agentsf.core.errors import BudgetError, InputError, OutageError, SetupError
from agentsf.llm.prices import find_listing
from agentsf.runs.trace import recording
from tests.llm.helpers import Spans, client_of, echo, in_turn, requests
from tests.support.llm_server import Fault, scripted_llm
from tests.support.series import frame, seasonal

KEY = "sk-made-up-for-this-test"


@dataclass
class Provider:
    model: str
    prefix: str  # of its variables
    least: dict  # what a request holds by default
    high: dict  # and with --reasoning high


PROVIDERS = {
    "openai": Provider("gpt-6-luna", "OPENAI", {"reasoning_effort": "none"}, {"reasoning_effort": "high"}),
    # api-docs.deepseek.com/guides/thinking_mode
    "deepseek": Provider(
        "deepseek/deepseek-flash",
        "DEEPSEEK",
        {"thinking": {"type": "disabled"}},
        {"thinking": {"type": "enabled"}, "reasoning_effort": "high"},
    ),
    "anthropic": Provider(
        "claude-sonnet-5", "ANTHROPIC", {"thinking": {"type": "disabled"}}, {"output_config": {"effort": "high"}}
    ),
    "gemini": Provider(
        "gemini/gemini-3.5-flash-lite", "GEMINI", {"thinkingLevel": "minimal"}, {"thinkingLevel": "high"}
    ),
    # ChatRequest, in Ollama's api/types.go
    "ollama": Provider("ollama_chat/qwen3", "OLLAMA", {"think": False, "truncate": False}, {"think": True}),
    "vllm": Provider("my-model", "", {"reasoning_effort": None}, {"reasoning_effort": "high"}),
}
HOSTED = ["openai", "deepseek", "anthropic", "gemini"]


@pytest.fixture
def connect(monkeypatch):
    def connect(provider, server, **options):
        prefix, options = PROVIDERS[provider].prefix, {"llm": PROVIDERS[provider].model, **options}
        if not prefix:
            return client_of(llm_url=server.url, **options)
        monkeypatch.delenv(f"{prefix}_API_BASE", raising=False)
        monkeypatch.setenv(f"{prefix}_BASE_URL", server.root)
        monkeypatch.setenv(f"{prefix}_API_KEY", KEY)
        return client_of(**options)

    return connect


def raw(status, body):
    return Fault(status, body=json.dumps(body).encode())


def openai_error(status, message, code=None, type="invalid_request_error"):
    return raw(status, {"error": {"message": message, "type": type, "param": None, "code": code}})


def anthropic_error(status, type, message):
    return raw(status, {"type": "error", "error": {"type": type, "message": message}})


def gemini_error(status, name, message, *details):
    return raw(status, {"error": {"code": status, "message": message, "status": name, "details": details}})


def vllm_error(message):
    return raw(400, {"object": "error", "message": message, "type": "BadRequestError", "param": None, "code": 400})


def sent(server, wanted, number=0):
    body = server.requests[number].body
    body = body | body.get("generationConfig", {}).get("thinkingConfig", {})
    return {name: body.get(name) for name in wanted}


@pytest.mark.parametrize("provider", PROVIDERS)
def test_calls_go_to_the_server_that_is_shown_and_think_as_asked(connect, provider):
    wanted = PROVIDERS[provider]
    with scripted_llm(lambda _: "[1]") as server:
        for reasoning in (None, "high", None):
            client = connect(provider, server, reasoning=reasoning)
            assert client.ask(requests(1))[0].value == [1]
    assert client.server.startswith(server.root) and len(server.requests) == 2
    assert (sent(server, wanted.least), sent(server, wanted.high, 1)) == (wanted.least, wanted.high)


@pytest.mark.parametrize("provider", HOSTED)
def test_a_retried_call_is_priced_traced_and_capped(connect, provider):
    with scripted_llm(in_turn(Fault(503), Fault(text="[1]", usage=(60, 400)))) as server, recording(spans := Spans()):
        client = connect(provider, server, max_cost=0.05 if provider == "gemini" else 0.01)
        with pytest.raises(BudgetError):
            client.ask(requests(120))
    listing, usage = find_listing(client.model), client.usage
    each = 60 * listing["input_cost_per_token"] + 400 * listing["output_cost_per_token"]
    assert 0 < usage.cost_usd == pytest.approx(each * (len(server.requests) - 1))
    assert usage.cost_usd <= client.max_cost
    assert sum(span.cost_usd or 0 for span in spans.values()) == pytest.approx(usage.cost_usd)
    assert sum(span.retries for span in spans.values()) == 1


# In each, 1,000 tokens go in, of which 600 are read from the cache and any 300 are written to it, and 50 come out.
CACHED = {"prompt_tokens": 1000, "completion_tokens": 50, "total_tokens": 1050}


@pytest.mark.parametrize(
    ("provider", "fields", "written"),
    [
        (
            "openai",
            {"usage": CACHED | {"prompt_tokens_details": {"cached_tokens": 600, "cache_write_tokens": 300}}},
            300,
        ),
        ("deepseek", {"usage": CACHED | {"prompt_cache_hit_tokens": 600, "prompt_cache_miss_tokens": 400}}, 0),
        (
            "anthropic",
            {
                "usage": {"input_tokens": 100, "output_tokens": 50}
                | {"cache_read_input_tokens": 600, "cache_creation_input_tokens": 300}
            },
            300,
        ),
        (
            "gemini",
            {
                "usageMetadata": {"promptTokenCount": 1000, "cachedContentTokenCount": 600, "totalTokenCount": 1050}
                | {"candidatesTokenCount": 10, "thoughtsTokenCount": 40}
            },
            0,
        ),
    ],
)
def test_cache_reads_cache_writes_and_thinking_are_priced(connect, provider, fields, written):
    with scripted_llm(lambda _: Fault(text="[1]", fields=fields)) as server:
        client = connect(provider, server)
        client.ask(requests(1))
    price = find_listing(client.model)
    tokens_in = (400 - written) * price["input_cost_per_token"] + 600 * price["cache_read_input_token_cost"]
    writing = written and written * price["cache_creation_input_token_cost"]
    assert client.usage.cost_usd == pytest.approx(tokens_in + writing + 50 * price["output_cost_per_token"])


TOO_LARGE = "Request too large for gpt-6-luna on tokens per min (TPM): Limit 300, Requested 600."
# learn.microsoft.com/microsoft-cloud/dev/dev-proxy/concepts/openai-insufficient-quota
OPENAI_BILLING = ["credit_balance_exhausted", "project_spend_limit_exceeded", "organization_usage_limit_exceeded"]


@pytest.mark.parametrize(
    ("provider", "fault", "error", "message"),
    [
        *[
            ("openai", openai_error(429, "No.", c, "insufficient_quota"), OutageError, "no credit")
            for c in OPENAI_BILLING
        ],
        ("openai", openai_error(429, TOO_LARGE, "rate_limit_exceeded", "tokens"), InputError, "higher rate limit"),
        ("openai", openai_error(403, "No access to the model.", "model_not_found"), SetupError, "denied access"),
        ("deepseek", openai_error(402, "Insufficient Balance"), OutageError, "no credit"),
        # github.com/anthropics/claude-code/issues/4207
        (
            "anthropic",
            anthropic_error(400, "invalid_request_error", "Your credit balance is too low to access the API."),
            OutageError,
            "no credit",
        ),
        ("anthropic", anthropic_error(403, "permission_error", "Not allowed."), SetupError, "denied access"),
        ("anthropic", anthropic_error(401, "authentication_error", "invalid x-api-key"), SetupError, "refused the key"),
        (
            "gemini",
            gemini_error(400, "INVALID_ARGUMENT", "API key not valid.", {"reason": "API_KEY_INVALID"}),
            SetupError,
            "refused the key",
        ),
        ("ollama", raw(404, {"error": "model 'qwen3' not found"}), SetupError, "was not found"),
        ("ollama", raw(400, {"error": "the input length exceeds the context length"}), InputError, "too long"),
    ],
)
def test_a_fault_that_no_wait_cures_is_named_at_the_first_reply(connect, provider, fault, error, message):
    with scripted_llm(lambda _: fault) as server, pytest.raises(error, match=message):
        connect(provider, server, concurrency=1).ask(requests(3))
    assert len(server.requests) == 1


def test_an_overloaded_anthropic_is_tried_again(connect):
    with scripted_llm(in_turn(anthropic_error(529, "overloaded_error", "Overloaded"), "[1]")) as server:
        assert connect("anthropic", server).ask(requests(1))[0].value == [1]


def test_geminis_wait_is_obeyed_and_announced(connect, caplog):
    info = {"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "0.4s"}  # google/rpc/error_details.proto
    caplog.set_level("INFO", "agentsf")
    with scripted_llm(in_turn(gemini_error(429, "RESOURCE_EXHAUSTED", "Quota.", info), "[1]")) as server:
        connect("gemini", server).ask(requests(1))
    assert server.requests[1].at - server.requests[0].at >= 0.4
    assert "Waiting 1 s" in caplog.text


REFUSAL = {"index": 0, "message": {"role": "assistant", "content": None, "refusal": "Not that."}}


@pytest.mark.parametrize(
    ("provider", "fault", "why"),
    [
        ("openai", openai_error(400, "Your prompt was flagged.", "invalid_prompt"), "content filter"),
        ("openai", openai_error(400, "Filtered.", "content_filter"), "content filter"),
        ("openai", openai_error(400, "max_tokens or model output limit was reached."), "output limit"),
        ("openai", Fault(fields={"choices": [REFUSAL | {"finish_reason": "stop"}]}), "refused: Not that."),
        ("deepseek", openai_error(400, "Content Exists Risk"), "content filter"),
        ("anthropic", Fault(finish_reason="refusal"), "content filter"),
        ("gemini", Fault(finish_reason="SAFETY"), "content filter"),
    ],
)
def test_a_fault_about_one_prompt_costs_only_that_answer(connect, provider, fault, why):
    with scripted_llm(lambda prompt: fault if "[1]" in prompt else "[7]") as server:
        first, refused, last = connect(provider, server).ask(requests(3))
    assert (first.value, refused.value, last.value) == ([7], None, [7])
    assert why in refused.fault


@pytest.mark.parametrize(
    ("provider", "fault"),
    [("openai", Fault(text=None)), ("deepseek", Fault(text="[9]", finish_reason="insufficient_system_resource"))],
)
def test_a_passing_fault_of_the_server_is_not_cached(connect, provider, fault):
    with scripted_llm(in_turn(fault, fault, "[1]")) as server:
        assert connect(provider, server).ask(requests(1))[0].value is None
        assert connect(provider, server).ask(requests(1))[0].value == [1]


def test_claude_keeps_its_temperature_when_it_refuses_top_p(connect):
    both = anthropic_error(400, "invalid_request_error", "`temperature` and `top_p` cannot both be specified.")
    with scripted_llm(lambda _: both if "top_p" in server.requests[-1].body else "[1]") as server:
        client = connect("anthropic", server, llm="claude-haiku-4-5")
        client.ask(requests(1, temperature=0.7, top_p=0.9))
        client.ask(requests(1))
    assert [request.body["temperature"] for request in server.requests][-2:] == [0.7, 0]


def test_a_server_with_no_system_role_gets_it_in_the_first_message(connect):
    def reply(prompt):
        roles = [message["role"] for message in server.requests[-1].body["messages"]]
        return vllm_error("System role not supported") if "system" in roles else "[1]"

    with scripted_llm(reply) as server:
        connect("vllm", server, concurrency=1).ask(requests(2))
    assert server.prompts[1:] == ["Echo it.\n\n[0]", "Echo it.\n\n[1]"]


def test_the_room_for_thinking_shrinks_to_fit_vllms_context(connect):
    def reply(prompt):
        limit = server.requests[-1].body["max_tokens"]
        if limit > 8000:  # the words of vLLM's VLLMValidationError
            return vllm_error(
                f"'max_tokens' or 'max_completion_tokens' is too large: {limit}. "
                "This model's maximum context length is 8192 tokens and your request has 192 input tokens"
            )
        return "[1]" if limit > 3000 else Fault(text="<think>Well", finish_reason="length")

    with scripted_llm(reply) as server:
        assert connect("vllm", server).ask(requests(1))[0].value == [1]
    assert max(request.body["max_tokens"] for request in server.requests) < 18_000


def test_an_effort_that_is_refused_gives_way_to_the_next(connect):
    fault = openai_error(400, "Unsupported value: 'reasoning_effort' does not support 'none'.", "unsupported_value")
    with scripted_llm(in_turn(fault, "[1]")) as server:
        connect("openai", server).ask(requests(1))
    assert [request.body["reasoning_effort"] for request in server.requests] == ["none", "low"]


@pytest.mark.parametrize("provider", ["ollama", "vllm"])
def test_time_in_a_servers_queue_is_no_time_out(connect, provider):
    turn = threading.Lock()

    def reply(prompt):
        with turn:
            time.sleep(0.4)
        return echo(prompt)

    with scripted_llm(reply) as server:
        answers = connect(provider, server, llm_timeout=1.5).ask(requests(8))
    assert [answer.value[0] for answer in answers] == [*range(8)] and len(server.requests) == 8


def test_an_estimate_counts_the_thinking_that_is_asked_for():
    def estimate(**options):
        table = agentsf.ablate("baselines", frame(seasonal(300)), llm="gpt-6-luna", dry_run=True, horizons=4, **options)
        return table[["calls", "tokens_out", "cost_usd"]].sum()

    least, low = estimate(), estimate(reasoning="low")
    assert low["tokens_out"] - least["tokens_out"] == 2000 * low["calls"] > 0
    assert low["cost_usd"] - least["cost_usd"] == pytest.approx(2000 * low["calls"] * 0.5e-6)
