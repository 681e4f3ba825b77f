import os
import socket
import sys

import httpx
import pytest

import agentsf
from agentsf.viewer.server import listen
from tests.support.browser import viewer
from tests.support.stored_runs import latest_run, sales


@pytest.fixture
def run():
    agentsf.forecast(sales(), 7, method="naive")
    return latest_run()


@pytest.fixture
def client():
    with viewer() as url, httpx.Client(base_url=url, trust_env=False) as client:
        yield client


def test_it_listens_on_loopback_and_moves_on_if_the_usual_port_is_taken():
    with listen() as first, listen() as second:
        assert first.getsockname()[0] == second.getsockname()[0] == "127.0.0.1"
        assert first.getsockname()[1] != second.getsockname()[1]


def test_it_answers_only_to_a_loopback_name(client):
    hosts = {"localhost:1": 200, "127.0.0.1": 200, "other.test": 400, "localhost.other.test": 400}

    for path in ("/", "/api/runs", "/static/viewer/main.js"):
        assert {host: client.get(path, headers={"Host": host}).status_code for host in hosts} == hosts


@pytest.mark.skipif(sys.platform != "linux" or os.geteuid() != 0, reason="only root can act as another account")
def test_another_account_gets_no_run(run, client):
    def status_for(user):
        os.seteuid(user)
        try:
            connection = socket.create_connection((client.base_url.host, client.base_url.port))
        finally:
            os.seteuid(0)
        with connection:
            connection.sendall(f"GET /api/runs/{run.id} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())
            return connection.recv(12).split()[1]

    assert (status_for(0), status_for(65534)) == (b"200", b"403")


def test_it_only_reads(run, client, isolated_home):
    def state():
        return {path: (path.stat().st_mtime_ns, path.stat().st_size) for path in isolated_home.rglob("*")}

    before = state()
    for part in ("", "/overview", "/spans/0", "/payloads/0/10", "/windows/index", "/windows/0-0"):
        path = f"/api/runs/{run.id}{part}"
        assert client.get(path).status_code == 200
        assert {client.request(method, path).status_code for method in ("POST", "PUT", "DELETE")} == {405}

    assert state() == before


def test_it_serves_no_file_outside_a_runs_folder(run, client, tmp_path):
    outside = tmp_path / "outside"
    outside.mkdir()
    for name in ("spans.jsonl", "overview.json"):
        (outside / name).write_text("private\n")
        (run.folder.parent.parent / name).write_text("private\n")
        (run.folder / name).unlink()
        (run.folder / name).symlink_to(outside / name)
    (run.folder.parent / "linked").symlink_to(outside)

    paths = [f"/api/runs/{id}/{part}" for id in (run.id, "linked", "%2e%2e") for part in ("spans/0", "overview")]
    paths += ["/static/viewer/%2e%2e/app.py", "/static/report/..%2fhtml.py", f"/api/runs/{run.id}/windows/..%2frun"]

    assert {path: client.get(path).status_code for path in paths} == dict.fromkeys(paths, 404)


def test_half_a_line_waits_and_ranges_past_the_end_are_empty(run, client):
    whole = (run.folder / "spans.jsonl").read_bytes()
    (run.folder / "spans.jsonl").write_bytes(whole + b'{"id": 99, "na')

    assert client.get(f"/api/runs/{run.id}/spans/0").content == whole
    assert client.get(f"/api/runs/{run.id}/spans/{len(whole)}").content == b""
    assert client.get(f"/api/runs/{run.id}/payloads/{10**30}/{10**30}").content == b""


def test_a_damaged_page_of_windows_is_named(run, client):
    page = run.folder / "windows" / "0-0.json.zst"
    page.write_bytes(page.read_bytes()[:-20])

    answer = client.get(f"/api/runs/{run.id}/windows/0-0")

    assert (answer.status_code, answer.text) == (422, "This run is damaged: 0-0.json.zst is damaged.")
