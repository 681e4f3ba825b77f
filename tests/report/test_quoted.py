from dataclasses import replace

import numpy as np
import pytest

from agentsf.core.options.settings import Settings
from agentsf.core.series import Panel
from agentsf.engine.entries import Entry
from agentsf.evals.ablations import studies
from agentsf.evals.datasets import DATASETS
from agentsf.evals.evaluation import Evaluation
from agentsf.evals.protocols import PROTOCOLS
from agentsf.evals.protocols.plan import Job, JobOutcome
from agentsf.report.quoted import quoted_tables, quotes


def quoted(datasets, protocol, *labels, **options):
    plan = PROTOCOLS[protocol](panel=Panel(name="", series=[]), horizons=(1,), scale="train", step=1)
    plans = [replace(plan, panel=Panel(name=name, series=[])) for name in datasets.split(",")]
    entries = [
        Entry(method="", name=label.split()[0], label=label, settings=Settings.of(options))
        for label in ("naive", *labels)
    ]
    return quoted_tables(Evaluation([(Job(plan, entry, (1,)), JobOutcome()) for plan in plans for entry in entries]))


@pytest.mark.parametrize("quote", quotes(), ids=lambda quote: quote.what)
def test_each_row_fills_its_columns_and_its_mean_fits_its_horizons(quote):
    assert set(quote.figures) | set(quote.notes) <= {"*", *DATASETS}
    for dataset, rows in quote.figures.items():
        for name, values in rows.items():
            assert len(values) == len(quote.columns)
            noted = "MAE" in name and "MAE" in quote.notes.get(dataset, "")
            if quote.columns[-1] == "mean" and not noted:
                assert np.mean(values[:-1]) == pytest.approx(values[-1], abs=0.001)


def test_ragpots_rows_average_to_the_papers_overall_table():
    mse = quotes()[0].figures.values()
    overall = [np.mean([rows[method][-1] for rows in mse]) for method in next(iter(mse))]
    assert overall == pytest.approx([0.203, 0.156, 0.240, 0.244, 0.598, 0.290, 0.295], abs=0.001)


def test_every_quoted_ablation_is_a_variant_of_a_study():
    ours = {
        f"timefk ({one['name']})" for study in studies().values() if study.method == "timefk" for one in study.variants
    }
    theirs = {name for quote in quotes() if quote.only_run for rows in quote.figures.values() for name in rows}
    assert theirs
    assert theirs <= ours


def test_the_short_protocol_quotes_ragpots_paper_as_another_protocol():
    mse, mae = quoted("ETTh1", "short")
    assert mse.title == "ETTh1: MSE, quoted from the RAGPOT paper, Table 2 (another protocol)"
    assert mse.rows[0] == ["RAGPOT [quoted]", "0.023", "0.025", "0.038", "0.070", "0.129", "0.188", "0.079"]
    assert all(row[0].endswith("[quoted]") for row in (*mse.rows, *mae.rows))


def test_the_long_protocol_is_another_only_if_the_run_departs_from_it():
    assert not any("another" in table.title for table in quoted("illness", "long", "timefk"))
    shortened = quoted("illness", "long", "timefk", max_windows=5)
    assert len(shortened) == 2
    assert all("another protocol" in table.title and "--max-windows" in table.notes[0] for table in shortened)


def test_ablations_and_ictsps_ranks_are_quoted_only_for_what_ran_and_only_once():
    tables = quoted("exchange,illness", "long", "timefk (no fuzzy)", "ictsp")
    ablations = [table.rows for table in tables if "ablations" in table.title]
    assert ablations == [[["timefk (no fuzzy) [quoted]", *pair]] for pair in (["0.347", "0.399"], ["2.563", "1.050"])]
    assert sum("mean rank" in table.title for table in tables) == 1
    assert not any("ICTSP" in table.title for table in quoted("ETTh1", "long", "timefk"))


@pytest.mark.parametrize("dataset, protocol", [("co2", "latest"), ("illness", "short"), ("ETTh1", "latest")])
def test_a_run_that_no_paper_made_gets_a_warning_and_no_figures(dataset, protocol, caplog):
    assert quoted(dataset, protocol, "ictsp") == []
    assert f"no figures for {dataset}" in caplog.text
