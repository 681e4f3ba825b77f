"""Writes the made-up files of the guides beside this script: a canteen's meals, a kiosk's sales and two pubs."""

from pathlib import Path

import holidays
import numpy as np
import pandas as pd


def canteen() -> pd.DataFrame:
    """An office canteen in Madrid, whose town has days off that its region lacks."""
    days = pd.date_range("2022-09-01", "2024-01-14")
    local = days.strftime("%m-%d").isin(["05-15", "11-09"])  # San Isidro and the Almudena
    off = days.isin(pd.to_datetime(list(holidays.ES(subdiv="MD", years=range(2022, 2025))))) | local
    bridge = (np.roll(off, 1) & (days.weekday == 4)) | (np.roll(off, -1) & (days.weekday == 0))
    away = (days.month == 8) | ((days.month == 12) & (days.day > 22)) | ((days.month == 1) & (days.day < 7))
    meals = np.where(off | (days.weekday > 4), 80, 400 * np.where(bridge | away, 0.6, 1))
    return pd.DataFrame({"date": days, "meals": np.random.default_rng(0).poisson(meals)})


def kiosk() -> pd.DataFrame:
    """It sells half as much again on payday, which is the 25th or the working day before."""
    days = pd.date_range("2024-01-01", "2025-10-19")
    payday = days.isin([pd.offsets.BDay().rollback(day) for day in days[days.day == 25]])
    usual = 200 * np.array([0.9, 0.9, 0.95, 1.0, 1.15, 1.2, 0.9])[days.dayofweek]
    return pd.DataFrame({"date": days, "sales": np.random.default_rng(0).poisson(usual * (1 + 0.5 * payday))})


def pubs() -> tuple[pd.DataFrame, pd.DataFrame]:
    """Two pubs' pints, and their town's listing. Only home matches and concerts at the arena matter, each to one."""
    rng, days = np.random.default_rng(0), pd.date_range("2024-01-01", "2025-10-19")
    teams = ["Albion", "Wanderers", "Athletic", "Harriers", "Rangers", "United", "County", "Vale", "Orient", "Argyle"]
    acts = [f"{first} {last}" for first in ("Velvet", "Paper", "Iron", "Neon") for last in ("Owls", "Tides", "Kings")]
    sorts = {  # how its text is written, on what share of the days it comes, and what it adds at each pub
        "Rovers v {team}": (0.08, 0.6, 0),
        "{team} v Rovers": (0.08, 0, 0),
        "{act} at the Arena": (0.07, 0, 0.4),
        "{act} at the Library": (0.1, 0, 0),
        "Market day with {act}": (0.1, 0, 0),
    }
    rows, added = [], np.zeros((2, len(days)))
    for text, (share, *sizes) in sorts.items():
        for day in np.flatnonzero(rng.random(len(days)) < share):
            rows.append((days[day], text.format(team=rng.choice(teams), act=rng.choice(acts))))
            added[:, day] += np.multiply(sizes, rng.uniform(0.8, 1.2))
    pints = rng.poisson(300 * np.array([0.8, 0.8, 0.9, 1.0, 1.3, 1.4, 0.9])[days.dayofweek] * (1 + added))
    sales = pd.DataFrame({"date": days, "Terrace": pints[0], "Encore": pints[1]})[:-7]
    return sales.melt("date", var_name="pub", value_name="pints"), pd.DataFrame(sorted(rows), columns=["date", "note"])


def write_files(folder: Path) -> None:
    tables = {"canteen": canteen().query("date <= '2023-11-05'"), "kiosk": kiosk()}
    tables["pubs"], tables["pubs-listing"] = pubs()
    for name, table in tables.items():
        table.to_csv(folder / f"{name}.csv", index=False, lineterminator="\n")


if __name__ == "__main__":
    write_files(Path(__file__).parent)
