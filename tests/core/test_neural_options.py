from pathlib import Path

import pytest

from agentsf.core.errors import InputError
from agentsf.core.options.neural import NeuralOptions, changes_for


def test_each_tool_takes_its_own_settings_and_a_prefix_wins():
    assignments = NeuralOptions(set="timefk.layers=1, layers=2, Retrieval=OFF, backbone-depth=0").set
    assert changes_for("ictsp", assignments) == {"layers": 2, "retrieval": False}
    assert changes_for("timefk", assignments) == {"layers": 1, "backbone_depth": 0}


def test_python_callers_may_give_a_dict_and_a_path():
    options = NeuralOptions(set={"fuzzy": False, "dropout": 0.2}, checkpoint=Path("model"))
    assert changes_for("timefk", options.set) == {"fuzzy": False, "dropout": 0.2}
    assert options.checkpoint == ("model",)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"set": "layer=2"}, "Did you mean 'layers'"),
        ({"set": "layers"}, "NAME=VALUE"),
        ({"set": "layers=1.5"}, "a whole number of 1 or more"),
        ({"set": "dropout=1"}, "below 1"),
        ({"set": "learning_rate=nan"}, "a number of 0 or more"),
        ({"set": "fuzzy=maybe"}, "on or off"),
        ({"set": "layout=temporl"}, "Did you mean 'temporal'"),
        ({"set": "ictsp.fuzzy=off"}, "Unknown --set name 'fuzzy'"),
        ({"set": "chronos.layers=2"}, "Unknown --set tool"),
        ({"train_fraction": 5}, "Write 5% as 0.05"),
        ({"train_fraction": 0}, "above 0"),
    ],
)
def test_a_bad_setting_is_named(options, message):
    with pytest.raises(InputError, match=message):
        NeuralOptions(**options)
