"""Writes the made-up files of the LLM guide beside this script: a canteen's meals and a kiosk's sales."""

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


def write_files(folder: Path) -> None:
    for name, table in {"canteen": canteen().query("date <= '2023-11-05'"), "kiosk": kiosk()}.items():
        table.to_csv(folder / f"{name}.csv", index=False, lineterminator="\n")


if __name__ == "__main__":
    write_files(Path(__file__).parent)
