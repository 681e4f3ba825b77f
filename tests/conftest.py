import os
import signal

import pytest
from hypothesis import HealthCheck, settings

from agentsf.core.host import set_switches

set_switches()
if workers := os.environ.get("PYTEST_XDIST_WORKER_COUNT"):  # torch's threads would spin while they wait for a core
    os.environ.setdefault("OMP_NUM_THREADS", str(max(1, os.cpu_count() // int(workers))))
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job, and its children, would ignore it
settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=50, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def isolated_home(tmp_path, monkeypatch):
    """Each test has its own store, and none of the developer's keys, models or tracing."""
    for name in list(os.environ):
        if name.startswith(("AGENTSF_LLM", "LANGSMITH_", "LANGCHAIN_")) or name.endswith("_API_KEY"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("AGENTSF_HOME", str(tmp_path / "home"))
    return tmp_path / "home"
