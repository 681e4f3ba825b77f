"""Writes `home.tar.xz` into the folder given. Run it from a checkout of 593bc4f, with that folder on PYTHONPATH.

The data are generated, and the LLM's replies are scripted.
"""

import os
import sys
import tarfile
import tempfile
from pathlib import Path

import pandas as pd

import agentsf
from tests.support.llm_server import scripted_llm
from tests.support.ragpot_llm import playing
from tests.support.stored_runs import sales

archive = Path(sys.argv[1], "home.tar.xz").resolve()
with tempfile.TemporaryDirectory() as folder, scripted_llm(playing({"Aim lower.": -2.0})) as llm:
    os.chdir(folder)  # so that every recorded path is relative
    os.environ["AGENTSF_HOME"] = "home"
    sales(rows=400).to_csv("shop.csv", index=False)
    sales(["north"], rows=90).to_csv("small.csv", index=False)
    pd.DataFrame({"date": ["2025-02-05"], "note": ["Fair"], "effect": ["+50%"]}).to_csv("notes.csv", index=False)
    options = llm.options | {"price": (1, 2), "context": 14}
    agentsf.forecast("shop.csv", 3, tools="seasonal-naive,analog", notes="notes.csv", top_k=0, rounds=2, **options)
    agentsf.evaluate("small.csv", 3, methods="seasonal-naive,ragpot", max_windows=3, top_k=1, **options)
    agentsf.optimize("small.csv", 3, out="prompt.toml", top_k=0, max_calls=60, **options)
    with tarfile.open(archive, "w:xz") as tar:
        for name in ("home", "small.csv", "prompt.toml"):
            tar.add(name, filter=lambda member: member.replace(uid=0, gid=0, uname="", gname="", deep=False))
