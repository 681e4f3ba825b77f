"""The scores of forecast rows that have their actuals."""

import pandas as pd

from agentsf.evals.versus import Versus
from agentsf.scoring.findings import ForecastScore
from agentsf.scoring.stored import StoredForecast


def scores_by(rows: pd.DataFrame, by: str, *, sort: bool = False) -> pd.DataFrame:
    error = rows["forecast"] - rows["actual"]
    parts = rows.assign(
        mae=error.abs(),
        bias=error,
        coverage=rows["actual"].between(rows["low"], rows["high"]),
        seasonal_naive_mae=(rows["seasonal_naive"] - rows["actual"]).abs(),
        size=rows["actual"].abs(),
    ).groupby(by, sort=sort)
    means = parts[["mae", "bias", "coverage", "seasonal_naive_mae", "size"]].mean()
    sizes = means.pop("size")
    wape = (means["mae"] / sizes.where(sizes > 0)).rename("wape")
    return pd.concat(
        [parts.size().rename("rows"), means, parts[["forecast", "actual"]].sum(), wape], axis=1
    ).reset_index()


def overall(rows: pd.DataFrame, stored: StoredForecast) -> ForecastScore:
    [scores] = scores_by(rows.assign(all=0), "all").drop(columns="all").to_dict("records")
    about = {"forecast_run": stored.run.id, "level": stored.level, "series": rows["series"].nunique()}
    return ForecastScore(**about, **scores)


def by_series(rows: pd.DataFrame, rival: str | None) -> pd.DataFrame:
    """Worst first."""
    table = scores_by(rows, "series").rename(columns={"series": "unique_id"})
    if rival:
        table["rival_mae"] = scores_by(rows.assign(forecast=rows["theirs"]), "series")["mae"]
    return table.sort_values("mae", ascending=False, kind="stable", ignore_index=True)


def against_rival(rows: pd.DataFrame, by: str, unit: str, method: str, rival: str | None, overlap: int) -> list[Versus]:
    if not rival:
        return []
    own, theirs = rows[["forecast", "theirs"]].sub(rows["actual"], axis=0).abs().groupby(rows[by]).sum().to_numpy().T
    return [Versus.of(method, rival, own, theirs, overlap=overlap, unit=unit)]
