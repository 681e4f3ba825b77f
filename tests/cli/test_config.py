import json
import random
from contextlib import suppress

import pandas as pd
import pytest
from typer.testing import CliRunner

import agentsf
from agentsf.cli.main import app
from tests.support.series import frame, seasonal

WEEKLY = """file = "sales.csv"
horizon = 14
method = "seasonal-naive"
level = [80, 95]
sum-over = 7
quantile = 0.95
out = "plan.csv"
"""


@pytest.fixture
def config(tmp_path):
    frame(seasonal(100)).to_csv(tmp_path / "sales.csv", index=False)
    (tmp_path / "weekly.toml").write_text(WEEKLY, "utf-8-sig")
    return tmp_path / "weekly.toml"


def invoke(*words):
    return CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)


def test_the_command_and_python_read_it_alike_with_paths_beside_it(config):
    assert invoke("forecast", "--config", config).exit_code == 0
    written = pd.read_csv(config.with_name("plan.csv"), parse_dates=["ds"])

    assert written.shape == (2, 8)
    pd.testing.assert_frame_equal(agentsf.forecast(config=config), written)


def test_flags_and_arguments_win_even_with_their_default_value(config):
    rows = json.loads(invoke("forecast", "--horizon", 21, "--level", 80, "--config", config, "--json").stdout)[
        "forecast"
    ]

    assert (len(rows), len(rows[0])) == (3, 6)
    assert agentsf.forecast(frame(seasonal(50)), 21, level=80, config=config).shape == (3, 6)


@pytest.mark.parametrize(
    ("text", "message"),
    [("horizn = 3", "Did you mean 'horizon'"), ("file = sales.csv", "line 1"), ("horizon = 7.5", "horizon")],
)
def test_a_fault_in_it_is_named(config, text, message):
    config.write_text(text)
    result = invoke("forecast", config.with_name("sales.csv"), "--config", config)

    assert result.exit_code == 2
    assert message in result.stderr
    with pytest.raises(agentsf.InputError, match=message):
        agentsf.forecast(config.with_name("sales.csv"), config=config)


def test_evaluate_takes_a_file_and_a_horizon_as_forecast_does(config):
    file = config.with_name("sales.csv")
    config.write_text('file = "sales.csv"\nhorizon = 7\nmethods = ["seasonal-naive"]\ncutoff = 2020-03-01')
    rest = ["--methods", "seasonal-naive", "--cutoff", "2020-03-01"]
    forms = [["--dataset", file, "--horizons", 7, *rest], [file, "--horizon", 7, *rest], ["--config", config]]
    first, *others = (json.loads(invoke("evaluate", *words, "--json").stdout)["scores"] for words in forms)

    assert others == [first, first]
    assert agentsf.evaluate(file, horizon=7, config=config)["mae"].tolist() == [row["mae"] for row in first]
    assert "Give your FILE" in invoke("evaluate", "--horizon", 7).stderr


def test_any_config_gives_a_forecast_or_a_clear_error(config):
    rng, codes = random.Random(0), set()
    names = ["file", "out", "notes", "future", "horizon", "level", "target", "every", "timezone", "holidays", "sheet"]
    names += ["time", "encoding", "quantile", "sum-over", "gaps", "note", "a.b"]
    values = ["'~nosuchuser/a.csv'", "[" * 5_000 + "]" * 5_000, "[[1]]", "{a = {b = 1}}", "{a = 1}", "[]", "''", "'x'"]
    values += ['"a\\u0000.csv"', f"'{'a' * 300}.csv'", "3", "-1", "nan", "true", "2024-01-01", "9" * 5_000, "['a', 1]"]
    for _ in range(150):
        lines = {"file": "'sales.csv'", "horizon": "7", "method": "'naive'", rng.choice(names): rng.choice(values)}
        config.write_text("".join(f"{name} = {value}\n" for name, value in lines.items()))
        codes.add(invoke("forecast", "--config", config).exit_code)
        with suppress(agentsf.InputError):
            agentsf.forecast(config=config)
    assert codes == {0, 2}
