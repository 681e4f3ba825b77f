"""A real server with a real small model. It checks the exchange, and says nothing of a model's skill.

It needs `conda install -c conda-forge llama.cpp` and `pip install gguf`.
"""

from contextlib import contextmanager

import numpy as np
import pytest

import agentsf
from agentsf.llm.client import Request
from agentsf.llm.replies import Text
from agentsf.runs.catalog import Catalog
from tests.llm.helpers import client_of
from tests.support import llama_cpp
from tests.support.series import frame, seasonal

pytestmark = pytest.mark.skipif(not llama_cpp.IS_INSTALLED, reason="needs llama.cpp's llama-server, and gguf from PyPI")


# Left to itself so small a model writes on for minutes, so a grammar on the server keeps it short.
SHORT = ["--grammar", r"root ::= [^\x00]{1,80}"]
ONE_EDIT = [
    "--grammar",
    r"""
root ::= "{\"edits\": [{\"why\": \"" [A-Za-z ]{1,30} "\", \"cause\": \"break\", " dates percent "}]}"
dates ::= "\"first\": " date ", \"last\": " date ", "
date ::= "\"" [0-9]{4} "-" [0-9]{2} "-" [0-9]{2} "\""
percent ::= "\"percent\": " "-"? [1-9] [0-9]?
""",
]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    llama_cpp.write_gguf(path := tmp_path_factory.mktemp("llama") / "small.gguf")
    return path


@contextmanager
def serving(model, flags):
    with llama_cpp.serving(model, ["--ctx-size", "8192", "--parallel", "1", *flags]) as address:
        yield {"llm": "small", "llm_url": f"{address}/v1", "price": (1, 2)}


def forecast_twice(rows, horizon, **options):
    """The first run's record, after checking that it was priced and that the second came from the cache."""
    forecasts = [agentsf.forecast(frame(seasonal(rows)), horizon, refine="off", **options) for _ in range(2)]
    first, again = (Catalog().find(forecast.attrs["run"]).facts() for forecast in forecasts)
    assert np.isfinite(forecasts[0]["forecast"]).all() and forecasts[0].equals(forecasts[1])
    assert first["status"] == "finished" and first["llm_calls"] > 0 and again["llm_calls"] == 0
    assert first["cost_usd"] == pytest.approx((first["tokens_in"] + 2 * first["tokens_out"]) / 1e6)
    return first


def test_it_answers_and_names_a_prompt_that_is_too_long(model):
    with serving(model, SHORT) as llama:
        [answer] = client_of(**llama).ask([Request("ask", "", "What is the capital of France?", Text(20))])
        assert "Paris" in answer.value
        with pytest.raises(agentsf.InputError, match="too long"):
            client_of(**llama).ask([Request("ask", "", "word " * 9000, Text(20))])


def test_ragpot_runs(model):
    with serving(model, SHORT) as llama:
        forecast_twice(60, 2, method="ragpot", context=8, top_k=1, memory=2, **llama)


def test_the_reviewer_is_tested_on_its_replies(model):
    with serving(model, ONE_EDIT) as llama:
        run = forecast_twice(56, 7, tools="seasonal-naive", **llama)
    [review] = [finding for finding in run["findings"] if finding["kind"] == "review"]
    assert review["test"]["origins"] == 4 > review["unreadable_in_test"]
