"""Small files for the reader's tests."""

import pandas as pd

from agentsf.core.options.reading import ForecastReadOptions
from agentsf.data.iso import iso_times
from agentsf.data.read import read_panel
from agentsf.events.placing import with_notes


def read(source, horizon=3, forecasting=True, **options):
    panel = read_panel(source, ForecastReadOptions(**options), horizon, forecasting=forecasting)
    return with_notes(panel, ForecastReadOptions(**options), horizon, forecasting=forecasting)


def saved(folder, text, name="sales.csv", encoding="utf-8"):
    path = folder / name
    path.write_bytes(text.encode(encoding))
    return path


def counting(times, **columns):
    """A frame whose target counts its rows from 1."""
    return pd.DataFrame({"ds": times, "y": range(1, len(times) + 1), **columns})


def next_times(series, rows=3):
    return iso_times(series.calendar.after(series.times[-1], rows))


def said(panel):
    return "\n".join(panel.repairs)
