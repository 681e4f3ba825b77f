"""Replace every row from an origin on: that origin's forecast, and each prompt behind it, stay the same."""

import json
import zlib

import numpy as np
import pandas as pd
import pytest

from agentsf.commands import run_evaluation
from agentsf.core.method_table import METHODS
from tests.support.llm_server import scripted_llm
from tests.support.pretrained import without_download
from tests.support.ragpot_llm import is_description, is_forecast
from tests.support.series import frame, seasonal

HORIZON, CUTOFF = 3, "2020-05-31"
DATA = frame(seasonal(170), seasonal(170, seed=1, level=50), price=seasonal(170, seed=2, period=9))
CASES = {name: {"methods": name} for name in METHODS} | {
    "rolling": {"methods": "ragpot-mv", "refine": "rolling", "rounds": 2},
    "all memories": {"methods": "ragpot", "memory": "all", "policy": "race"},
}


def echo(prompt):
    """A reply that any change to the prompt changes."""
    mark = zlib.crc32(prompt.encode())
    if is_description(prompt):
        return f"Shape {mark}."
    if '"properties"' in prompt:
        return json.dumps({"lessons": [f"Lesson {mark}."], "instructions": [f"Rule {mark}."], "done": False})
    return json.dumps(np.random.default_rng(mark).integers(1, 3, HORIZON).tolist())


def scrambled_after(date):
    noise = np.random.default_rng(0).normal(-300, 100, (len(DATA), 2))
    later = (DATA["ds"] > date).to_numpy()[:, None]
    return DATA.assign(**pd.DataFrame(np.where(later, noise, DATA[["y", "price"]]), columns=["y", "price"]))


def first_window(server, data, windows, options):
    asked = len(server.prompts)
    common = {"horizons": HORIZON, "cutoff": CUTOFF, "context": 16, "rounds": 2, "max_steps": 4, "memory": 6}
    common |= without_download(options["methods"])
    results = run_evaluation(data, max_windows=windows, **common | server.options | options)
    results.raise_if_incomplete()
    rows = results.evaluation.predictions.filter(regex="^(?!.*-(lo|hi)-)")
    return rows[rows["cutoff"] == CUTOFF].iloc[:, -1].to_numpy(), set(server.prompts[asked:])


@pytest.mark.parametrize("case", CASES)
def test_later_rows_change_no_forecast_and_no_prompt(case, tmp_path, monkeypatch):
    altered = scrambled_after(CUTOFF)
    with scripted_llm(echo) as server:
        original, warming_prompts = first_window(server, DATA, 4, CASES[case])
        warm, new_prompts = first_window(server, altered, 1, CASES[case])
        monkeypatch.setenv("AGENTSF_HOME", str(tmp_path / "cold"))
        cold, cold_prompts = first_window(server, altered, 1, CASES[case])
    assert len(original) == 2 * HORIZON
    assert warm == pytest.approx(original, rel=1e-6)
    assert cold == pytest.approx(original, rel=1e-6)
    assert not new_prompts
    assert cold_prompts <= warming_prompts


@pytest.mark.parametrize("memory", [40, "all"])
def test_a_practice_or_check_window_sees_nothing_from_its_own_future(memory):
    options = {"methods": "ragpot-mv", "memory": memory, "rounds": 1}
    with scripted_llm(echo) as server:
        _, prompts = first_window(server, DATA, 1, options)
        assert sum(map(is_forecast, prompts)) == 6 + 6 + 2
        for windows_back in (10, 3):
            date = pd.Timestamp(CUTOFF) - pd.Timedelta(days=HORIZON * windows_back)
            _, changed = first_window(server, scrambled_after(date), 1, options)
            # Only the windows that start later may ask anything new.
            assert sum(map(is_forecast, changed)) == windows_back - 1 + 2


@pytest.mark.parametrize("method", ["naive", "hybrid"])
def test_screening_does_not_learn_from_later_rows_whether_a_jump_will_last(method):
    def first_forecast(jumped):
        data = DATA.assign(y=DATA["y"] * np.where(jumped, 10, 1))
        with scripted_llm(echo) as server:
            return first_window(server, data, 3, {"methods": method})[0]

    lone, lasting = first_forecast(DATA["ds"] == CUTOFF), first_forecast(DATA["ds"] >= CUTOFF)
    assert lone == pytest.approx(lasting, rel=1e-6)
    assert lone.max() < 100
