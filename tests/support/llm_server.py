"""A scripted LLM on loopback. It speaks the protocols of OpenAI, Anthropic, Gemini and Ollama."""

import json
import threading
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Fault:
    """An answer that is not a plain reply: an HTTP error, a late or cut-off reply, or a dropped line."""

    status: int = 200
    headers: dict = field(default_factory=dict)
    delay: float = 0.0
    text: str | None = ""  # the reply, or the error's message
    code: str | None = None
    finish_reason: str = "stop"
    usage: tuple | None = ()  # (tokens in, tokens out); () counts four characters a token; None leaves it out
    body: bytes | None = None  # sent as it is
    hang_up: bool = False
    fields: dict = field(default_factory=dict)  # in place of the answer's own


@dataclass
class Received:
    path: str
    headers: dict
    body: dict
    at: float


class ScriptedServer(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self, respond, model):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.respond = respond
        self.root = f"http://127.0.0.1:{self.server_port}"  # for DEEPSEEK_API_BASE and OLLAMA_API_BASE
        self.url = f"{self.root}/v1"
        self.options = {"llm": model, "llm_url": self.url, "price": (0, 0)}
        self.requests = []
        self.most_in_flight = 0
        self.in_flight = 0
        self.lock = threading.Lock()

    @property
    def prompts(self):
        return [_prompt(request.body) for request in self.requests]


def scripted_llm(reply, *, model="scripted", delay=0.0):
    """`reply(prompt)` gets all the messages joined and returns text or a `Fault`. It runs in many threads."""

    def respond(body):
        time.sleep(delay)
        return reply(_prompt(body))

    return _serving(respond, model)


def real_llm(shape_for, *, model="local"):
    """The real small model behind the same server.

    Unconstrained, it seldom writes a readable reply, so `shape_for(prompt)` gives the shape to hold it to.
    """
    from agentsf.core.options.llm import LLMOptions
    from agentsf.llm.client import LLMClient, Request

    client = LLMClient(LLMOptions(llm=model))

    def respond(body):
        system = "\n".join(m["content"] for m in body["messages"] if m["role"] == "system")
        user = "\n".join(m["content"] for m in body["messages"] if m["role"] != "system")
        shape = shape_for(_prompt(body))
        request = Request("served", system.removesuffix(shape.instruction).rstrip(), user, shape)
        return client.ask([request])[0].text

    return _serving(respond, "small-model")


@contextmanager
def _serving(respond, model):
    server = ScriptedServer(respond, model)
    threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.02}, daemon=True).start()
    try:
        yield server
    finally:
        server.shutdown()
        server.server_close()


def _prompt(body):
    parts = [body.get("system"), body.get("system_instruction"), body.get("messages") or body["contents"]]
    return "\n".join(_texts(parts))


def _texts(part):
    if isinstance(part, dict):
        return _texts(part.get("content") or part.get("parts") or part.get("text", ""))
    if isinstance(part, list):
        return [text for item in part for text in _texts(item)]
    return [] if part is None else [part]


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    wbufsize = -1

    def handle(self):
        with suppress(ConnectionError):  # a client that timed out has gone
            super().handle()

    def finish(self):
        with suppress(ConnectionError):
            super().finish()

    def log_message(self, *_):
        pass

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path.endswith("/api/show"):
            return self._send(Fault(), {"template": "", "model_info": {}})
        replier = next((shape for route, shape in _ROUTES.items() if self.path.endswith(route)), None)
        if not replier:
            return self._send(Fault(404), {"error": {"message": "no such route"}})
        answer = self._scripted(body)
        if answer.hang_up:
            self.close_connection = True
            return None
        if answer.status != 200:
            return self._send(answer, {"error": {"message": answer.text or "fault", "code": answer.code}})
        return self._send(answer, replier(body, answer))

    def _scripted(self, body):
        server = self.server
        with server.lock:
            headers = {name.lower(): value for name, value in self.headers.items()}
            server.requests.append(Received(self.path, headers, body, time.monotonic()))
            server.in_flight += 1
            server.most_in_flight = max(server.most_in_flight, server.in_flight)
        try:
            answer = server.respond(body)
        except Exception as error:  # a 400 is not retried, so the test fails at once and says why
            answer = Fault(400, text=f"The script raised {error!r}")
        answer = answer if isinstance(answer, Fault) else Fault(text=answer)
        time.sleep(answer.delay)
        with server.lock:
            server.in_flight -= 1
        return answer

    def _send(self, answer, content):
        data = json.dumps(content | answer.fields).encode() if answer.body is None else answer.body
        self.send_response(answer.status)
        for name, value in {"Content-Type": "application/json", **answer.headers}.items():
            self.send_header(name, str(value))
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)


def _tokens(body, answer):
    return answer.usage or (len(_prompt(body)) // 4 + 1, len(answer.text or "") // 4 + 1)


def _openai(body, answer):
    tokens_in, tokens_out = _tokens(body, answer)
    message = {"role": "assistant", "content": answer.text}
    usage = {
        "prompt_tokens": tokens_in,
        "completion_tokens": tokens_out,
        "total_tokens": tokens_in + tokens_out,
    }
    return {
        "id": "scripted",
        "object": "chat.completion",
        "created": 0,
        "model": f"{body['model']}-v1",
        "choices": [{"index": 0, "message": message, "finish_reason": answer.finish_reason}],
        **({} if answer.usage is None else {"usage": usage}),
    }


def _ollama(body, answer):
    tokens_in, tokens_out = _tokens(body, answer)
    return {
        "model": body["model"],
        "message": {"role": "assistant", "content": answer.text},
        "done": True,
        "done_reason": answer.finish_reason,
        "prompt_eval_count": tokens_in,
        "eval_count": tokens_out,
    }


def _anthropic(body, answer):
    tokens_in, tokens_out = _tokens(body, answer)
    return {
        "id": "scripted",
        "type": "message",
        "role": "assistant",
        "model": body["model"],
        "content": [{"type": "text", "text": answer.text}],
        "stop_reason": {"stop": "end_turn", "length": "max_tokens"}.get(answer.finish_reason, answer.finish_reason),
        "usage": {"input_tokens": tokens_in, "output_tokens": tokens_out},
    }


def _gemini(body, answer):
    tokens_in, tokens_out = _tokens(body, answer)
    finish = {"stop": "STOP", "length": "MAX_TOKENS"}.get(answer.finish_reason, answer.finish_reason)
    return {
        "candidates": [{"content": {"role": "model", "parts": [{"text": answer.text}]}, "finishReason": finish}],
        "usageMetadata": {
            "promptTokenCount": tokens_in,
            "candidatesTokenCount": tokens_out,
            "totalTokenCount": tokens_in + tokens_out,
        },
    }


_ROUTES = {"/chat/completions": _openai, "/api/chat": _ollama, "/v1/messages": _anthropic, ":generateContent": _gemini}
