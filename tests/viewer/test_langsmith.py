"""LangSmith's client reads its variables once, so each case runs the real command in a new process."""

import json
import os
import subprocess
import sys
import threading
from email import message_from_bytes
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.llm_server import scripted_llm
from tests.support.ragpot_llm import playing

LLM_KEY = "sk-never-sent-0123456789"


class Ingest(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append((self.path, self.headers, b""))
        self.answer()

    def do_POST(self):
        self.server.requests.append((self.path, self.headers, self.rfile.read(int(self.headers["Content-Length"]))))
        self.answer()

    do_PATCH = do_POST

    def answer(self):
        self.send_response(200)
        self.send_header("Content-Length", "2")
        self.end_headers()
        self.wfile.write(b"{}")

    def log_message(self, *_):
        pass


def forecast_beside_langsmith(home, **variables):
    """The forecast as CSV, and the requests that the stand-in for LangSmith got."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Ingest) as server, scripted_llm(playing({"Aim lower.": -2})) as llm:
        server.requests = []
        threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.02}, daemon=True).start()
        variables |= {"LANGSMITH_ENDPOINT": f"http://127.0.0.1:{server.server_port}", "LANGSMITH_API_KEY": "smith-key"}
        variables |= {"AGENTSF_HOME": str(home), "AGENTSF_LLM_KEY": LLM_KEY}
        command = [sys.executable, "-m", "agentsf", "forecast", "co2", "--horizon", "4", "--method", "ragpot"]
        command += ["--llm", "scripted", "--llm-url", llm.url, "--price", "0,0", "--rounds", "2", "--top-k", "0"]
        done = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True, timeout=120)
        server.shutdown()
    assert done.returncode == 0, done.stderr
    assert ("your series are sent there" in done.stderr) == ("LANGSMITH_TRACING" in variables)
    return done.stdout, server.requests


def posted_runs(requests):
    runs = []
    for path, headers, body in requests:
        if path == "/runs/multipart":
            parts = message_from_bytes(f"Content-Type: {headers['Content-Type']}\r\n\r\n".encode() + body).get_payload()
            named = {part.get_param("name", header="content-disposition"): part for part in parts}
            runs += [json.loads(part.get_payload(decode=True)) for name, part in named.items() if name.count(".") == 1]
    return runs


def test_traces_reach_langsmith_only_when_asked_and_change_nothing(tmp_path):
    plain, unasked = forecast_beside_langsmith(tmp_path / "off")
    traced, requests = forecast_beside_langsmith(tmp_path / "on", LANGSMITH_TRACING="true")

    assert unasked == []
    assert traced == plain
    runs = posted_runs(requests)
    assert {"ragpot", "judge", "memory_bank", "forecaster", "refiner", "keep_best"} <= {run["name"] for run in runs}
    calls = [run for run in runs if run.get("run_type") == "llm"]
    names = {run["id"]: run["name"] for run in runs}
    assert {names.get(call.get("parent_run_id")) for call in calls} == {"forecaster", "refiner"}
    sent = b"".join(body for _, _, body in requests)
    assert b"Aim lower." in sent
    assert plain.splitlines()[1].split(",")[2][:6].encode() in sent  # the docs say that forecasts are sent
    assert LLM_KEY.encode() not in sent
    assert {headers["x-api-key"] for path, headers, _ in requests if path.startswith("/runs")} == {"smith-key"}
