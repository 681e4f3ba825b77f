from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from agentsf.core.series import Series
from agentsf.data.proposals import named_calendar
from agentsf.neural.examples import TrainingData
from agentsf.neural.timefk.text import background_prompt, statistical_prompts
from agentsf.prompts.templates import Templates
from tests.support.neural import waves
from tests.support.series import history_of

RENDER = Templates().render
HOURLY = Series(
    id="a",
    values=np.zeros(9),
    times=pd.date_range("2021-03-01", periods=9, freq="h"),
    calendar=named_calendar("hour", None),
)


def text_of(design, values=(0.52, -1.26, 0.0, 2.0), series=HOURLY):
    return statistical_prompts(RENDER, design, np.array([[values]], np.float32), [(series, 6)])[0].text


@pytest.mark.parametrize(
    ("design", "ending"),
    [
        ("trend", " The total trend is 15"),
        ("values", ""),
        ("mean", " The mean is 103"),
        ("length", " The history covers 4 hours"),
    ],
)
def test_each_design_states_its_statistic_last(design, ending):
    assert "hourly" in text_of(design)
    assert text_of(design).endswith(f"from 2021-03-01 02:00 to 2021-03-01 05:00: 105 87 100 120.{ending}")


def test_extremes_are_clipped_and_numbered_steps_have_no_span():
    text = text_of("length", (1e30, -1e30), replace(HOURLY, times=pd.RangeIndex(9)))
    assert text.endswith(": 999 -999. The history covers 2 steps")
    assert "from" not in text


def test_the_background_designs_word_the_same_facts_from_the_training_rows():
    history = history_of(waves(), horizon=4, training_rows=31, target="sales", description="A shop.")
    designs = ("plain", "paraphrase", "terse", "formal")
    texts = {background_prompt(RENDER, design, TrainingData(history), None).text for design in designs}
    assert len(texts) == 4
    for fact in ("A shop.", "sales, x0", "daily", "2020-01-01", "2020-01-31"):
        assert all(fact in text for text in texts)
    described = background_prompt(RENDER, "plain", TrainingData(history), "{{ A cafe }}").text
    assert described.startswith("{{ A cafe }}")
    assert "A shop" not in described
