import pytest

from agentsf.llm import sender


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr(sender, "FIRST_WAIT_S", 0.002)
    monkeypatch.setattr(sender, "MOST_WAIT_S", 3)
