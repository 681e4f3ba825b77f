"""Editors and type checkers see every keyword of the verbs."""

import inspect
import re
from pathlib import Path

import pytest
from mypy import api as mypy

import agentsf
from agentsf.core.options.settings import TAKEN_BY

CALLS = {
    "forecast": "'f.csv', 7",
    "evaluate": "'f.csv', 7",
    "ablate": "'memory', 'f.csv'",
    "optimize": "'f.csv', 7",
    "train": "'ictsp', 'f.csv', 7, out='model'",
}
RIGHT = [
    "forecast(df='f.csv', horizon=7, level=[80, 95], target='sales', id=['a', 'b'], note=['x'], ceiling=40)",
    "forecast('f.csv', 7, level=80, tools=['naive', Own()], method=Own(), notes=Path('n.csv'), max_cost=1)",
    "evaluate(['co2', 'f.csv'], [1, 8], methods=[Own(), 'analog'], seeds=range(3), cutoff=date.today())",
    "evaluate('co2', horizons=6, checkpoint=Path('model'), set={'layers': 2}, memory='all', protocol='long')",
    "forecast(config='week.toml', sum_over=7, totals=['State'], quantile=0.95, previous='latest')",
    "score('latest', actuals='f.csv', target='sales', out=Path('scores.csv'))",
    "ablate('memory', 'co2', horizons='1,2', dry_run=True)",
    "optimize('f.csv', 7, parts=agentsf.Parts(), cutoff='2024-06-30').lessons[0].text.upper()",
]
WRONG = {
    **{f"{verb}({given}, sead=1)": 'Unexpected keyword argument "sead"' for verb, given in CALLS.items()},
    **{f"{verb}({given}, seed='1')": r'"seed".*incompatible type "str"' for verb, given in CALLS.items()},
    "forecast('f.csv', 7, point='mode')": '"point".*incompatible type',
    "forecast('f.csv', 7, level=['wide'])": "incompatible type",
    "forecast('f.csv', 7.5)": "Argument 2.*incompatible type",
    "evaluate('f.csv', 1.5)": "Argument 2.*incompatible type",
    "forecast('f.csv', 7, max_windows=3)": 'Unexpected keyword argument "max_windows"',
    "optimize('f.csv', 7, level=80)": 'Unexpected keyword argument "level"',
    "score('latest', 'f.csv', level=80)": 'Unexpected keyword argument "level"',
    "train('ictsp', 'f.csv', 7)": 'Missing named argument "out"',
}
# Each verb with every one of its options.
EVERY = [f"{verb}({CALLS[verb]}, {', '.join(f'{name}=anything' for name in TAKEN_BY[verb])})" for verb in CALLS]
EVERY = [call.replace("evaluate('f.csv', 7", "evaluate('f.csv'") for call in EVERY]
HEAD = """from datetime import date
from pathlib import Path
from typing import Any
import agentsf
class Own(agentsf.Method):
    def predict(self, windows: Any) -> Any: ...
anything: Any
"""


@pytest.fixture(scope="module")
def errors(tmp_path_factory):
    """What mypy says of each call."""
    calls, root = [*RIGHT, *EVERY, *WRONG], Path(agentsf.__file__).parents[1]
    program = tmp_path_factory.mktemp("typing") / "program.py"
    program.write_text(HEAD + "".join(f"agentsf.{call}\n" for call in calls))
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(root)  # for the project's settings and mypy's cache
        report, failure, _ = mypy.run([str(program)])
    assert not failure
    found = dict.fromkeys(calls, "")
    for line, message in re.findall(r"program\.py:(\d+): error: (.*)", report):
        found[calls[int(line) - HEAD.count("\n") - 1]] += message
    return found


def test_right_calls_pass(errors):
    assert {call: errors[call] for call in [*RIGHT, *EVERY] if errors[call]} == {}


@pytest.mark.parametrize("call", WRONG)
def test_a_misspelt_keyword_or_a_wrong_type_is_caught(errors, call):
    assert re.search(WRONG[call], errors[call])


@pytest.mark.parametrize("verb", CALLS)
def test_a_notebook_sees_every_keyword(verb):
    parameters = inspect.signature(getattr(agentsf, verb)).parameters
    assert set(TAKEN_BY[verb]) <= set(parameters)
    assert parameters["seed"].default == 0
    assert "Converted" not in str(parameters["target"])


def test_a_misspelt_keyword_is_named_at_run_time_too():
    with pytest.raises(agentsf.InputError, match="Did you mean 'seed'"):
        agentsf.forecast("f.csv", 7, sead=1)
