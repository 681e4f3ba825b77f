"""examples/fev_task.py, run by the real fev in its own environment."""

import json
import os
import subprocess
import sysconfig
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tests.support.series import seasonal

EXAMPLE = Path(__file__).parents[2] / "examples/fev_task.py"
PYTHON = os.environ.get("FEV_PYTHON")


@pytest.mark.skipif(not PYTHON, reason="set FEV_PYTHON to the Python of an environment that has fev")
def test_fev_scores_each_series_on_its_own_forecast(tmp_path):
    series = {"b": seasonal(70, level=500), "010": seasonal(70, 1), "9": seasonal(70, 2, level=90)}
    dates, price = pd.date_range("2020-01-01", periods=70), seasonal(70, 3, period=9)
    table = pd.concat(
        pd.DataFrame({"id": name, "timestamp": dates, "target": values, "price": price})
        for name, values in series.items()
    )
    table.to_parquet(tmp_path / "table.parquet", index=False)
    options = ["--horizon", "5", "--known", "price", "--method", "naive"]
    options += ["--agentsf", Path(sysconfig.get_path("scripts"), "agentsf")]
    offline = os.environ | {"HF_HOME": str(tmp_path / "hub"), "HF_HUB_OFFLINE": "1"}
    printed = subprocess.check_output([PYTHON, EXAMPLE, tmp_path / "table.parquet", *options], env=offline)

    summary = json.loads(printed)
    errors = [
        np.abs(values[origin : origin + 5] - values[origin - 1]).mean() / np.abs(np.diff(values[:origin])).mean()
        for values in series.values()
        for origin in (60, 65)
    ]
    assert summary["MASE"] == pytest.approx(np.mean(errors), rel=1e-3)
    assert 0 < summary["SQL"] < summary["MASE"]
