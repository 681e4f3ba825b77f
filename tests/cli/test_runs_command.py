import signal
import socket
import subprocess
import sys

import httpx
import pytest
from typer.testing import CliRunner

from agentsf.cli.main import app
from agentsf.runs.store import start_run
from tests.support.stored_runs import waiting_job


def agentsf(*words):
    return CliRunner().invoke(app, words)


def stored(days_ago=0, size=0):
    with start_run("evaluate", datasets=[{"name": "[red]shop"}], methods=["naive"]) as run:
        run.update(started=run.facts["started"] - days_ago * 86_400)
        (run.folder / "filler").write_bytes(bytes(size))
    return run.folder


def test_runs_lists_each_with_its_size_newest_first():
    old, new = stored(days_ago=3, size=2_000_000), stored()

    listed = agentsf("runs").stdout

    assert listed.index(new.name) < listed.index(old.name)
    assert all(text in listed for text in ("2 runs", "2.0 MB", "[red]shop", "finished"))


def test_delete_takes_only_the_named_runs_and_none_if_a_name_is_wrong():
    first, second = stored(), stored()

    assert agentsf("runs", "delete", first.name, "typo").exit_code == 2
    assert first.exists()
    assert agentsf("runs", "delete", first.name[-6:]).exit_code == 0
    assert (first.exists(), second.exists()) == (False, True)


@pytest.mark.parametrize("words", [[], ["--all"], ["--older-than", "1"], ["latest", "--all", "--yes"]])
def test_delete_does_nothing_when_unsure(words):
    folder = stored(days_ago=5)

    assert agentsf("runs", "delete", *words).exit_code == 2
    assert folder.exists()


def test_delete_spares_newer_runs_running_jobs_and_linked_folders(tmp_path):
    old, new = stored(days_ago=10), stored(days_ago=1)
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine" / "data.csv").touch()
    (old.parent / "link").symlink_to(tmp_path / "mine")

    agentsf("runs", "delete", "--older-than", "7", "--yes")
    assert (old.exists(), new.exists()) == (False, True)
    with waiting_job() as job:
        assert agentsf("runs", "delete", job.run_id).exit_code == 2
        agentsf("runs", "delete", "--all", "--yes")

    assert {path.name for path in old.parent.iterdir()} == {job.run_id, "link"}
    assert (tmp_path / "mine" / "data.csv").exists()


def test_view_prints_the_runs_address_and_ends_quietly_on_ctrl_c():
    folder = stored()
    command = [sys.executable, "-m", "agentsf", "view", "latest", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as viewer:
        try:
            url = viewer.stdout.readline().strip()
            assert url.startswith("http://127.0.0.1:") and url.endswith(f"/runs/{folder.name}")
            assert httpx.get(url, trust_env=False, timeout=30).status_code == 200
            viewer.send_signal(signal.SIGINT)
            assert viewer.wait(30) == 0
            assert "Traceback" not in viewer.stderr.read()
        finally:
            viewer.kill()


def test_view_names_a_taken_port_or_an_unknown_run():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        busy = agentsf("view", "--port", str(taken.getsockname()[1]))
    unknown = agentsf("view", "nothing")

    assert (busy.exit_code, unknown.exit_code) == (2, 2)
    assert "Cannot listen on port" in busy.stderr
    assert "no run 'nothing'" in unknown.stderr
