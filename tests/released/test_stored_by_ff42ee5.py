"""What commit ff42ee5 stored still opens whole. That commit wrote `paused.tar.xz`, through `make_paused.py`."""

import tarfile
from pathlib import Path

import pandas as pd
import pytest
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.types import Command

import agentsf
from agentsf.graphs import hybrid_graph
from tests.graphs.test_exported import THREAD, options_of, reply
from tests.support.findings import one_of
from tests.support.llm_server import scripted_llm


@pytest.fixture(autouse=True)
def stored(tmp_path, monkeypatch):
    with tarfile.open(Path(__file__).with_name("paused.tar.xz")) as archive:
        archive.extractall(tmp_path, filter="data")
    monkeypatch.chdir(tmp_path)


def resumed():
    with scripted_llm(reply) as llm, SqliteSaver.from_conn_string("threads.sqlite") as saver:
        graph = hybrid_graph(checkpointer=saver, review=True, **options_of("hybrid", llm, holidays=None))
        return graph.invoke(Command(resume=["Mind the paydays."]), THREAD)


def test_a_paused_thread_goes_on_though_its_calendar_is_no_longer_guessed():
    assert "holidays like" not in str(agentsf.forecast("days.csv", 7, tools="naive").attrs["messages"])
    answer = resumed()
    assert (len(answer["forecast"]), answer["lessons"]) == (7, ["Mind the paydays."])


def test_a_paused_thread_still_refuses_other_data():
    pd.read_csv("days.csv")[:-1].to_csv("days.csv", index=False)
    with pytest.raises(agentsf.InputError, match="not as it was"):
        resumed()


def test_its_notes_on_months_still_mean_whole_months():
    same = pd.DataFrame({"date": ["2024-02-01", "2024-04-01"], "end": ["", "2024-05-31"], "effect": ["=0", "+50%"]})
    made = agentsf.forecast("months.csv", 6, tools="seasonal-naive", notes=same, holidays="none", previous="latest")
    changes = one_of(made.attrs["findings"], "changes")
    assert changes["changed"] == []
    assert changes["total"]["now"] == pytest.approx(changes["total"]["before"])
