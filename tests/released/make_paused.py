"""Writes `paused.tar.xz` into the folder given. Run it from a checkout of ff42ee5, with that folder on PYTHONPATH.

It holds a hybrid graph's thread that waits for a review, and a monthly forecast with notes. The data are generated,
and the LLM's replies are scripted.
"""

import os
import sys
import tarfile
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from langgraph.checkpoint.sqlite import SqliteSaver

import agentsf
from agentsf.graphs import hybrid_graph
from tests.graphs.test_exported import THREAD, options_of, reply
from tests.support.llm_server import scripted_llm
from tests.support.reviewers import with_paydays
from tests.support.series import frame, sales

archive = Path(sys.argv[1], "paused.tar.xz").resolve()
with tempfile.TemporaryDirectory() as folder, scripted_llm(reply) as llm:
    os.chdir(folder)  # so that every recorded path is relative
    os.environ["AGENTSF_HOME"] = "home"
    days = frame(with_paydays(420))
    days["y"] *= np.where(days["ds"].dt.day == 1, 4, 1)  # which that commit takes for some region's holidays
    days.to_csv("days.csv", index=False)
    assert "holidays like" in str(agentsf.forecast("days.csv", 7, tools="naive").attrs["messages"])
    with SqliteSaver.from_conn_string("threads.sqlite") as saver:
        graph = hybrid_graph(checkpointer=saver, review=True, **options_of("hybrid", llm))
        assert "__interrupt__" in graph.invoke({"file": "days.csv", "horizon": 7}, THREAD, durability="exit")
    frame(sales("month"), freq="MS").to_csv("months.csv", index=False)
    notes = {"date": ["2024-02-01", "2024-04-01"], "end": ["", "2024-05-01"], "effect": ["=0", "+50%"]}
    pd.DataFrame(notes).to_csv("notes.csv", index=False)
    agentsf.forecast("months.csv", 6, tools="seasonal-naive", notes="notes.csv", holidays="none")
    with tarfile.open(archive, "w:xz") as tar:
        for name in ("threads.sqlite", "days.csv", "months.csv", max(map(str, Path("home/runs").glob("2*")))):
            tar.add(name, filter=lambda member: member.replace(uid=0, gid=0, uname="", gname="", deep=False))
