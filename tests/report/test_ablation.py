import numpy as np
import pandas as pd
import pytest

from agentsf.commands import run_evaluation
from agentsf.core.method import Forecast, Method
from agentsf.engine.entries import Variant
from agentsf.evals.ablations import Study
from agentsf.report.ablation import ablation_plots, ablation_tables

ZEROS = pd.DataFrame({"unique_id": "a", "ds": pd.date_range("2020-01-01", periods=100), "y": 0.0})
STUDY = Study(name="s", about="a study", method="Off", protocol="short", variants=[{"name": "base"}])


class Off(Method):
    """Its squared errors cycle through `squares`."""

    def __init__(self, *squares):
        self.squares = squares

    def predict(self, windows):
        return [Forecast(np.sqrt([self.squares[window.origin % len(self.squares)]])) for window in windows]


def evaluated(windows=20, **methods):
    variants = [Variant(method, name) for name, method in methods.items()]
    return run_evaluation(ZEROS, methods=variants, horizons=1, max_windows=windows).evaluation


def rows_of(evaluation):
    table = ablation_tables(STUDY, evaluation)[0]
    return {row[0]: dict(zip(table.header, row, strict=True)) for row in table.rows}, table.notes


@pytest.fixture
def evaluation():
    return evaluated(better=Off(2), base=Off(4), worse=Off(6), noisy=Off(*[1] * 5, *[7] * 5))


def test_each_variant_is_measured_against_the_reference_and_not_against_the_best(evaluation):
    rows, _ = rows_of(evaluation)
    changes = [rows[f"Off ({name})"]["change"] for name in ("better", "base", "worse", "noisy")]
    assert changes == ["-50.0%", "reference", "+50.0%", "+0.0%"]
    assert rows["Off (worse)"]["95% interval"] == "+50.0% to +50.0%"
    low, high = (float(end.rstrip("%")) for end in rows["Off (noisy)"]["95% interval"].split(" to "))
    assert low < -10 < 10 < high


def test_the_plot_puts_each_variant_on_its_row_in_order_of_its_change(evaluation):
    (plot,) = ablation_plots(STUDY, evaluation, width=70)
    rows = {line.split("┤")[0].strip(): line for line in plot.splitlines() if "●" in line}
    assert list(rows) == ["Off (better)", "Off (base)", "Off (worse)", "Off (noisy)"]
    better, base, worse, noisy = (line.index("●") for line in rows.values())
    assert better < base == noisy < worse
    assert "─●─" in rows["Off (noisy)"]
    assert max(map(len, plot.splitlines())) <= 70


def test_too_few_windows_give_no_interval_and_say_so():
    rows, notes = rows_of(evaluated(2, base=Off(4), worse=Off(6)))
    assert rows["Off (worse)"]["95% interval"] == "-"
    assert any("too few" in note for note in notes)


def test_a_failed_reference_is_marked_and_leaves_the_others_scores():
    evaluation = evaluated(base=Off(), worse=Off(6))
    rows, _ = rows_of(evaluation)
    assert rows["Off (base) [incomplete]"]["MSE"] == "-"
    assert (rows["Off (worse)"]["MSE"], rows["Off (worse)"]["change"]) == ("6.0000", "-")
    assert ablation_plots(STUDY, evaluation, width=70) == []


def test_variants_that_are_all_alike_still_plot():
    (plot,) = ablation_plots(STUDY, evaluated(base=Off(4), same=Off(4)), width=20)
    assert plot.count("●") == 2
