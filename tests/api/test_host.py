"""A Python call leaves its host as it found it."""

import gc
import os
import subprocess
import sys
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import pytest

import agentsf
from agentsf.classical.naive import Naive
from tests.support.series import frame, seasonal

DATA = frame(seasonal(100))

# In a new process, since libraries set their variables as they load.
EVERY_LIBRARY = """
import os
before = dict(os.environ)
import agentsf
from agentsf.graphs import hybrid_graph
from tests.support.series import frame, seasonal

data = frame(seasonal(100))
agentsf.forecast(data, 4, tools="chronos-2,ets,ictsp", max_steps=2)
agentsf.forecast(data, 4, method="naive", workers=1)
hybrid_graph(tools="naive").invoke({"values": list(range(40)), "horizon": 2})
try:
    agentsf.forecast(data, 4, method="ragpot", llm="anthropic/claude-sonnet-4-5")
except agentsf.SetupError:
    pass
assert dict(os.environ) == before, set(os.environ.items()) ^ set(before.items())
"""


def test_the_environment_is_as_it_was():
    kept = ("PATH", "HOME", "PYTHONPATH", "AGENTSF_", "HF_HOME", "HF_ENDPOINT", "HF_HUB_OFFLINE", "SSL_")
    environment = {name: value for name, value in os.environ.items() if name.startswith(kept)}
    environment |= {"LITELLM_MODE": "OWN", "OMP_NUM_THREADS": "2"}
    subprocess.run([sys.executable, "-c", EVERY_LIBRARY], env=environment, check=True)


class Waiting(Naive):
    """Holds its call open until it is let go, and notes the host's state as it goes on."""

    def __init__(self):
        self.entered, self.released = threading.Event(), threading.Event()

    def predict(self, windows):
        self.entered.set()
        assert self.released.wait(60)
        self.saw = gc.get_threshold()[0], os.environ.get("LITELLM_OFFLINE_MODE")
        return super().predict(windows)


def test_overlapping_calls_keep_their_settings_and_then_restore_the_hosts(monkeypatch):
    monkeypatch.delenv("LITELLM_OFFLINE_MODE")
    usual, methods, calls = gc.get_threshold(), [Waiting(), Waiting()], []
    with ThreadPoolExecutor(2) as threads:
        for method in methods:
            calls.append(threads.submit(agentsf.forecast, DATA, 4, method=method))
            assert method.entered.wait(60)
        monkeypatch.setenv("SET_BY_THE_HOST", "meanwhile")
        for method, call in zip(methods, calls, strict=True):  # the first to begin is the first to end
            method.released.set()
            call.result()
    assert [method.saw for method in methods] == [(100_000, "true")] * 2
    assert gc.get_threshold() == usual
    assert "LITELLM_OFFLINE_MODE" not in os.environ
    assert os.environ["SET_BY_THE_HOST"] == "meanwhile"


def test_a_call_that_fails_restores_them_too(monkeypatch):
    monkeypatch.delenv("LITELLM_OFFLINE_MODE")
    before = gc.get_threshold(), dict(os.environ)
    with pytest.raises(agentsf.InputError):
        agentsf.forecast(DATA, 0)
    assert (gc.get_threshold(), dict(os.environ)) == before


@pytest.mark.parametrize(
    "call",
    [
        lambda method: agentsf.evaluate(DATA, 4, methods=[method, "analog"]),
        lambda method: agentsf.evaluate(DATA, 4, methods=method, protocol="long"),
        lambda method: agentsf.forecast(DATA, 4, method=method),
        lambda method: agentsf.forecast(DATA, 4, tools=[method, "naive"]),
    ],
)
def test_no_series_outlives_its_call(call):
    seen = []

    class Watching(Naive):
        def predict(self, windows):
            for window in windows:
                whole = window.values if window.values.base is None else window.values.base
                seen.extend([weakref.ref(window), weakref.ref(whole)])
            return super().predict(windows)

    result = call(Watching())
    gc.collect()
    assert len(result) and seen
    assert [reference for reference in seen if reference() is not None] == []
