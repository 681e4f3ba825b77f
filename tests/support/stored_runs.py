"""Stored runs for tests, and plain readers of their files."""

import json
import subprocess
import sys
from contextlib import contextmanager

import numpy as np
import pandas as pd

from agentsf.runs.catalog import Catalog
from agentsf.runs.windows import read_windows, windows_file
from tests.support.reviewers import with_paydays
from tests.support.series import seasonal

_WAITING_JOB = """
import sys
from agentsf.runs.store import start_run
from agentsf.runs.trace import span

with start_run("forecast", methods=["patient"]) as run, span("patient", "method"):
    print(run.folder.name, flush=True)
    for line in sys.stdin:
        with span(line.strip(), "tool"):
            pass
"""


def sales(ids=("north", "south"), rows=120):
    days = pd.date_range("2024-01-01", periods=rows)
    values = np.concatenate([seasonal(rows, seed, level=20 * (seed + 1)).round(2) for seed in range(len(ids))])
    return pd.DataFrame({"unique_id": np.repeat(ids, rows), "ds": np.tile(days, len(ids)), "y": values})


def paydays(rows=500):
    """Daily sales with a pattern that a reviewer can add. The next seven days hold a payday, on 15 May 2021."""
    return pd.DataFrame({"ds": pd.date_range("2020-01-01", periods=rows), "y": with_paydays(rows).round(2)})


def latest_run():
    return Catalog().find("latest")


def span_lines(folder):
    return [json.loads(line) for line in (folder / "spans.jsonl").read_text().splitlines()]


def payload(folder, place):
    start, size = place
    return json.loads((folder / "payloads.jsonl").read_bytes()[start : start + size])


def windows_part(run, name):
    return json.loads(read_windows(run.file(windows_file(name))))


@contextmanager
def waiting_job():
    """A run in another process. Each line sent to it becomes a span, and closing its input finishes it."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    with subprocess.Popen([sys.executable, "-c", _WAITING_JOB], **pipes) as job:
        try:
            job.run_id = job.stdout.readline().strip()
            yield job
        finally:
            job.kill()
