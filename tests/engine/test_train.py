import numpy as np
import pandas as pd
import pytest
import typer
from typer.testing import CliRunner

from agentsf import IncompleteRun, train
from agentsf.api import evaluate, forecast
from agentsf.cli.train import train as train_command
from agentsf.core.errors import InputError
from agentsf.neural.checkpoints import Checkpoint
from tests.support.neural import TINY
from tests.support.series import seasonal
from tests.support.stored_runs import latest_run

DATA = pd.DataFrame({"ds": pd.date_range("2020-01-01", periods=500), "y": seasonal(500), "x": seasonal(500, 1)})
QUICK = {"max_steps": 5, "set": f"{TINY},timefk.text=off"}


@pytest.mark.parametrize("tool", ["ictsp", "timefk"])
@pytest.mark.parametrize("where", [{"protocol": "short"}, {"protocol": "long"}, {"cutoff": "2021-03-01"}], ids=str)
def test_a_checkpoint_scores_as_training_inside_evaluate_does(tool, where, tmp_path, monkeypatch):
    train(tool, DATA, 4, out=tmp_path / "model", **where, **QUICK)
    monkeypatch.setenv("AGENTSF_HOME", str(tmp_path / "elsewhere"))
    loaded = evaluate(DATA, 4, methods=tool, checkpoint=tmp_path / "model", **where)
    assert loaded["mse"].tolist() == evaluate(DATA, 4, methods=tool, **where, **QUICK)["mse"].tolist()
    assert loaded["fallbacks"].tolist() == [0, 0]


def test_a_model_of_a_whole_file_forecasts_it_but_is_scored_only_on_rows_added_later(tmp_path):
    DATA[:450].to_csv(tmp_path / "sales.csv", index=False)
    train("ictsp", tmp_path / "sales.csv", 4, out=tmp_path / "model", **QUICK)
    saved = {"checkpoint": tmp_path / "model"}
    assert np.isfinite(forecast(DATA[:450], 4, method="ictsp", **saved)["forecast-hi-80"]).all()
    DATA.rename(columns={"y": "sold"}).to_csv(tmp_path / "renamed.csv", index=False)
    later = {"dataset": tmp_path / "renamed.csv", "horizons": 4, "methods": "ictsp", "target": "sold", **saved}
    with pytest.raises(IncompleteRun, match="learned from this data up to 2021-03-25"):
        evaluate(**later)
    assert evaluate(**later, cutoff="2021-03-25")["mse"].notna().all()


@pytest.mark.parametrize(
    ("tool", "options", "message"),
    [
        ("chronos-2", {}, "Choose from: ictsp, timefk"),
        ("ictsp", {"set": "fuzzy=off"}, "Unknown --set name 'fuzzy'"),
        ("ictsp", {"set": "width=10,heads=4"}, "a multiple of heads"),
        ("ictsp", {"set": "input_rows=9"}, "input_rows must be at least 11"),
        ("timefk", {"set": "lookback=600"}, "at least 604 training rows"),
        ("ictsp", {"protocol": "long", "cutoff": "2021-01-01"}, "--cutoff does not apply"),
        ("ictsp", {"out": __file__}, "Give --out a folder"),
    ],
)
def test_bad_input_is_named_and_nothing_is_trained_or_written(tool, options, message, tmp_path):
    with pytest.raises(InputError, match=message):
        train(tool, DATA, 4, **{"out": tmp_path / "model"} | options)
    assert not list(tmp_path.rglob("checkpoint.json"))


def test_the_command_shows_both_phases_and_exits_with_2_on_too_few_rows(tmp_path):
    app = typer.Typer()
    app.command()(train_command)
    DATA[:60].to_csv(tmp_path / "sales.csv", index=False)
    common = ["ictsp", "--dataset", str(tmp_path / "sales.csv"), "--max-steps", "5", "--out", str(tmp_path / "model")]
    done, refused = (CliRunner().invoke(app, [*common, "--horizon", horizon]) for horizon in ("4", "40"))
    assert (done.exit_code, refused.exit_code) == (0, 2)
    assert all(word in done.stdout for word in ("linear", "encoder"))
    assert "5 of 5 steps" in done.stderr
    assert (tmp_path / "model" / "checkpoint.json").exists()
    assert "needs at least" in refused.stderr


def test_a_cutoff_needs_no_rows_after_it_and_the_training_is_a_stored_run(tmp_path):
    train("ictsp", DATA, 4, out=tmp_path / "model", cutoff=DATA["ds"].iloc[-2].date(), **QUICK)
    assert Checkpoint.load(tmp_path / "model").learned[0].rows == len(DATA) - 1
    assert (latest_run().summary().command, latest_run().summary().status) == ("train", "finished")


def test_a_model_of_a_named_dataset_can_be_scored_on_it(tmp_path):
    train("ictsp", "co2", 4, out=tmp_path / "model", **QUICK)
    assert evaluate("co2", 4, methods="ictsp", checkpoint=tmp_path / "model")["mse"].notna().all()
