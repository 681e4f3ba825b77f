"""Sets the rows of stored forecasts beside what happened."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from agentsf.core.errors import InputError
from agentsf.core.wording import listing
from agentsf.data.actuals import read_actuals
from agentsf.data.files import Source
from agentsf.data.iso import iso_times
from agentsf.scoring.findings import Unscored
from agentsf.scoring.stored import KEY, StoredForecast, on_one_clock

_INHERITED = ("time", "target", "id", "aggregate", "every", "timezone", "date_order", "decimal")


class Met(NamedTuple):
    rows: pd.DataFrame  # with `actual`, which is NaN if unknown, and any rival's forecast as `theirs`
    actuals: pd.DataFrame
    unscored: Unscored
    repairs: list[str]


def meet_actuals(rows: pd.DataFrame, stored: StoredForecast, source: Source, given: Mapping[str, Any]) -> Met:
    """The actuals are read as `stored` read its own file, but for the options that are `given`."""
    repairs: list[str] = []
    like = stored.dataset["read_as"] | {name: stored.options[name] for name in _INHERITED if name in stored.options}
    reading = {name: value for name, value in given.items() if name != "rival"}
    actuals = read_actuals(source, reading, like, repairs, given.get("rival"))
    ids, found = list(rows["series"].unique()), list(actuals["series"].unique())
    if len(ids) == len(found) == 1 and "id" not in like:  # a lone series is named after its column
        actuals["series"], found = ids[0], ids
    if set(ids).isdisjoint(found):
        raise InputError(
            f"The actuals have none of the forecast's series. They have {listing(found)}, and it has {listing(ids)}. "
            "Name their columns with --id and --target, or check the run."
        )
    span, times = _span(actuals["ds"]), on_one_clock(actuals["ds"], rows["ds"])
    actuals = actuals.assign(ds=times).dropna(subset="ds") if times is not None else rows[KEY][:0].assign(actual=np.nan)
    rows, known = rows.merge(actuals, how="left", on=KEY), actuals.dropna(subset="actual")
    absent = rows["actual"].isna() & rows["ds"].between(known["ds"].min(), known["ds"].max())
    zeros = absent & {"zero": True, "unknown": False}.get(given.get("gaps", ""), stored.dataset["omits_zeros"])
    rows.loc[zeros, "actual"] = 0.0
    if rows["actual"].isna().all():
        raise InputError(
            f"The actuals have no value on a date of the forecast. They run {span}, and it runs {_span(rows['ds'])}. "
            "Give a file with those dates, or score another run."
        )
    if rival := given.get("rival"):
        _check_rival(rows.dropna(subset="actual"), rival)
    unscored = Unscored(
        rows=int(rows["actual"].isna().sum()),
        series=sorted(set(ids) - set(found)),
        unknown_series=sorted(set(found) - set(ids) - {group["id"] for group in stored.groups}),
        zeros=int(zeros.sum()),
    )
    return Met(rows, known, unscored, repairs)


def _check_rival(scored: pd.DataFrame, name: str) -> None:
    """A forecast that may skip its hard days would win unfairly."""
    gaps = scored[scored["theirs"].isna()]
    if len(gaps) == len(scored):
        raise InputError(f"--rival {name} has no value on any row that is scored, {_span(scored['ds'])}. Fill it in.")
    if len(gaps):
        raise InputError(
            f"--rival {name} has no value for {iso_times(gaps['ds'])[0]} in {gaps['series'].iloc[0]!r}, which is "
            "scored. Fill it in, or leave that row out of the actuals."
        )


def _span(times: pd.Series) -> str:
    return "from {} to {}".format(*iso_times(pd.Index([times.min(), times.max()])))
