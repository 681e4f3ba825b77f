"""Writes the shop's CSV files beside this script: two years of a café's made-up daily sales, and its notes."""

from pathlib import Path

import numpy as np
import pandas as pd

DAYS = pd.date_range("2024-01-01", "2025-12-14")
WEEK = np.array([0.85, 0.85, 0.9, 0.95, 1.1, 1.35, 1.0])
# Mean sales, the swing toward winter, and what the flyer adds.
ITEMS = {"coffee": (180, 0.10, 0.30), "cake": (60, 0.05, 0.50), "soup": (45, 0.40, 0.25)}
FLYER, CAKE_OFFER = "Flyer promotion", "Two cakes for one"


def shop_notes(rng: np.random.Generator) -> pd.DataFrame:
    rows = []
    for text, item, length, gap, last in ((FLYER, "", 3, 40, "2025-12-18"), (CAKE_OFFER, "cake", 2, 60, "2025-12-22")):
        start = pd.Timestamp(last)
        while start > DAYS[10]:
            rows.append((start, start + pd.Timedelta(days=length - 1), text, item, ""))
            start -= pd.Timedelta(days=int(rng.integers(gap - 12, gap + 12)))
    for year in (2024, 2025):
        rows.append((pd.Timestamp(year, 12, 25), pd.Timestamp(year, 12, 26), "Closed for Christmas", "", "-100%"))
    notes = pd.DataFrame(rows, columns=["date", "end", "note", "unique_id", "effect"]).sort_values("date")
    return notes.assign(known=notes["date"] - pd.Timedelta(days=28))


def shop_sales(notes: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    frames = []
    for item, (level, swing, flyer) in ITEMS.items():
        winter = np.cos(2 * np.pi * (DAYS.dayofyear.to_numpy() - 15) / 365)
        mean = level * WEEK[DAYS.dayofweek] * (1 + swing * winter) * np.linspace(0.95, 1.05, len(DAYS))
        for note in notes[notes["unique_id"].isin(["", item])].itertuples():
            mean[(note.date <= DAYS) & (note.end >= DAYS)] *= {FLYER: 1 + flyer, CAKE_OFFER: 2.0}.get(note.note, 0)
        frames.append(pd.DataFrame({"date": DAYS, "item": item, "sales": rng.poisson(mean)}))
    return pd.concat(frames).sort_values(["date", "item"])


def write_shop(folder: Path) -> None:
    rng = np.random.default_rng(0)
    notes = shop_notes(rng)
    sales = shop_sales(notes, rng)
    sales.to_csv(folder / "shop.csv", index=False, lineterminator="\n")
    sales[sales["date"] <= DAYS[-8]].to_csv(folder / "shop-a-week-ago.csv", index=False, lineterminator="\n")
    notes.to_csv(folder / "shop-notes.csv", index=False, lineterminator="\n")


if __name__ == "__main__":
    write_shop(Path(__file__).parent)
