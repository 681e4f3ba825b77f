"""Generated cases, each with what followed: real signals that look like faults, and faults that look like signals."""

from dataclasses import dataclass

import holidays
import numpy as np
import pandas as pd

CASES_EACH = 12


@dataclass(frozen=True)
class Case:
    """`table` has `ds`, `y` and any known columns. Its last `horizon` rows are what followed."""

    table: pd.DataFrame
    horizon: int
    others: pd.DataFrame | None = None  # further series of the same file, which are not scored
    name: str = "it"

    @property
    def truth(self):
        return self.table["y"].to_numpy()[-self.horizon :]

    @property
    def data(self):
        """What a user would have had."""
        table = self.table.assign(unique_id=self.name).astype({"y": float})
        table.loc[table.index[-self.horizon :], "y"] = np.nan
        return pd.concat([table if table.shape[1] > 3 else table[: -self.horizon], self.others])


def dates(rng, rows, freq="D", end=None):
    end = pd.Timestamp(end) if end else pd.Timestamp("2023-01-01") + pd.Timedelta(days=int(rng.integers(600)))
    return pd.date_range(end=end, periods=rows, freq=freq)


def trade(rng, times, noise=None):
    """Sales with a weekly or yearly pattern, a drifting level and noise."""
    monthly = times[1] - times[0] > pd.Timedelta(days=20)
    shape = np.exp(rng.normal(0, 0.15, 12))[times.month - 1 if monthly else times.weekday]
    drift = np.cumsum(rng.normal(0, 0.01 if monthly else 0.003, len(times)))
    noise = noise or rng.uniform(0.03, 0.05 if monthly else 0.1)
    return np.rint(rng.uniform(80, 900) * shape * np.exp(drift + rng.normal(0, noise, len(times))))


def case(times, values, horizon, **columns):
    return Case(pd.DataFrame({"ds": times, "y": values, **columns}), horizon)


def days_off(times, country):
    return times.isin(pd.to_datetime(list(holidays.country_holidays(country, years=set(times.year)))))


def office(rng, times, closed):
    return np.rint(
        rng.uniform(500, 1500) * np.where(closed | (times.weekday > 4), 0.25, 1) * rng.normal(1, 0.05, len(times))
    )


def steady_growth(rng):
    times = dates(rng, rng.integers(30, 60), "MS")
    return case(times, np.rint(50_000 * np.cumprod(1 + rng.uniform(0.003, 0.05, len(times)))), 6)


def _summers(rng, moves):
    times = dates(rng, rng.integers(1_150, 1_700), end=f"2024-06-{rng.integers(10, 30)}")
    opens = {year: 121 + rng.integers(-moves, moves + 1) for year in set(times.year)}
    day = times.dayofyear - times.year.map(opens)
    return case(times, trade(rng, times) * ((day >= 0) & (day < 150)), 80)


def closed_each_winter(rng):
    return _summers(rng, 0)


def season_that_moves(rng):
    return _summers(rng, 14)


def summer_breaks(rng):
    times = dates(rng, rng.integers(700, 800), "B", end=f"2024-09-{rng.integers(16, 24)}")
    starts = {year: 190 + rng.integers(-12, 13) for year in set(times.year)}
    away = (times.dayofyear >= times.year.map(starts)) & (times.month < 9)
    return case(times, trade(rng, times) * ~away, 20)


def collapse(rng):
    times = dates(rng, rng.integers(60, 200), "MS")
    values, depth = trade(rng, times), rng.uniform(0.08, 0.3)
    values[-5:] *= [rng.uniform(0.5, 0.65), depth, depth * rng.uniform(0.8, 1.5), depth * 1.7, depth * 2.5]
    return case(times, values, 3)


def take_off(rng):
    times = dates(rng, rng.integers(150, 500))
    values, top = trade(rng, times), rng.uniform(6, 10)
    values[-9:] *= [rng.uniform(1.8, 2.6), *top * rng.uniform(0.9, 1.15, 8)]
    return case(times, values, 7)


def counter_resets(rng):
    period, rows = [("Y", 800), ("Q", 400), ("M", 250)][rng.integers(3)]
    times = dates(rng, rows, end="2024-01-15")
    return case(times, pd.Series(trade(rng, times)).groupby(times.to_period(period)).cumsum(), 14)


def running_total(rng):
    times = dates(rng, rng.integers(100, 500))
    return case(times, rng.poisson(rng.uniform(1, 30), len(times)).cumsum(), 14)


def _shifted(rng, rows):
    times = dates(rng, rng.integers(150, 600))
    values = trade(rng, times)
    values[-14 - rows :] *= rng.choice([0.15, 0.3, 3, 6])
    return case(times, values, 14)


def new_level_in_the_last_row(rng):
    return _shifted(rng, 1)


def new_level_for_some_rows(rng):
    return _shifted(rng, rng.integers(2, 8))


def record_heat(rng):
    times = dates(rng, rng.integers(250, 330), end="2024-06-28")
    heat = 14 - 9 * np.cos(2 * np.pi * (times.dayofyear.to_numpy() - 15) / 365) + rng.normal(0, 2.5, len(times))
    heat[-7:] = heat[:-7].max() + rng.uniform(0, 6, 7)
    return case(times, np.rint((60 + 13 * heat) * rng.normal(1, 0.04, len(times))), 7, heat=heat.round(1))


def record_bookings(rng):
    times = dates(rng, rng.integers(200, 500))
    booked = trade(rng, times, 0.15)
    booked[-7:] = np.rint(booked[:-7].max() * rng.uniform(1.1, 1.6, 7))
    return case(times, np.rint(2.2 * booked * rng.normal(1, 0.04, len(times))), 7, booked=booked)


def more_stores(rng):
    times = dates(rng, rng.integers(100, 200), "W-MON")
    stores = 10 + np.cumsum(rng.random(len(times)) < 0.12)
    stores[-8:] += rng.integers(2, 6)
    return case(times, np.rint(700 * stores * rng.normal(1, 0.03, len(times))), 8, stores=stores)


def rate_that_passes_100(rng):
    times = dates(rng, rng.integers(30, 50), "MS")
    values = np.cumsum(rng.normal(2, 1.5, len(times)))
    values += rng.uniform(96, 99.5) - values[:-6].max()
    return Case(case(times, values.round(1), 6).table, 6, name="inflation_pct")


def holiday_not_kept(rng):
    times = dates(rng, rng.integers(170, 270), end="2024-10-20")
    return case(times, office(rng, times, days_off(times, "US") & (times.month != 10)), 7)


def billing_day(rng):
    times = dates(rng, rng.integers(250, 700))
    return case(times, trade(rng, times) * np.where(times.day == 1, rng.uniform(2, 4), 1), 31)


def another_country(rng):
    times = dates(rng, rng.integers(750, 1_000), end="2024-10-09")
    large = pd.DataFrame({"unique_id": "US", "ds": times, "y": 5 * office(rng, times, days_off(times, "US"))})
    return Case(case(times, office(rng, times, days_off(times, "DE")), 14).table, 14, large[:-14])


def yearly_peak_in_the_last_row(rng):
    times = dates(rng, rng.integers(420, 1_100), end="2023-12-01")
    fridays = (times.month == 11) & (times.weekday == 4) & (times.day >= 23) & (times.day <= 29)
    return case(times, trade(rng, times) * np.where(fridays, rng.uniform(4, 8), 1), 7)


def promotions(rng):
    times = dates(rng, rng.integers(300, 700))
    on = rng.random(len(times)) < 0.03
    on[-15] = True
    return case(times, trade(rng, times) * np.where(on, rng.uniform(3, 8, len(times)), 1), 14)


def lumpy_orders(rng):
    times = dates(rng, rng.integers(200, 600))
    sold = rng.random(len(times)) < rng.uniform(0.1, 0.4)
    return case(times, sold * np.ceil(rng.lognormal(2, 1, len(times))), 28)


def discontinued(rng):
    times = dates(rng, rng.integers(250, 600))
    values = trade(rng, times)
    values[-14 - rng.choice([6, 12, 20, 45, 90]) :] = 0
    return case(times, values, 14)


def back_after_a_closure(rng):
    times = dates(rng, rng.integers(250, 600))
    values = trade(rng, times)
    values[-15 - rng.integers(10, 60) : -15] = 0
    return case(times, values, 14)


def often_out_of_stock(rng):
    times = dates(rng, rng.integers(400, 700))
    values, days = trade(rng, times), rng.integers(6, 14)
    for start in [*rng.choice(len(times) - 60, 4), len(times) - 14 - rng.integers(3, days)]:
        values[start : start + days + rng.integers(-2, 3)] = 0
    return case(times, values, 14)


def exchange_rate(rng):
    times = dates(rng, rng.integers(450, 1_500), "B")
    return case(times, 1.2 * np.exp(np.cumsum(rng.standard_t(4, len(times)) * 0.004)), 20)


def often_full(rng):
    times = dates(rng, rng.integers(150, 400))
    values = trade(rng, times) * np.linspace(0.75, 1, len(times))
    return case(times, np.minimum(100 * values / np.median(values[-60:]), 100).round(1), 14)


def _faulty(rng, freq, horizon, back, factor):
    times = dates(rng, rng.integers(40, 100) if freq == "MS" else rng.integers(150, 600), freq)
    values = trade(rng, times)
    values[-horizon - back] *= factor
    return case(times, values, horizon)


def typo_in_the_last_row(rng):
    return _faulty(rng, "D", 14, 1, rng.choice([10, 100]))


def old_typo(rng):
    return _faulty(rng, "MS", 6, rng.integers(2, 14), rng.choice([10, 100]))


def unfinished_day(rng):
    return _faulty(rng, "D", 14, 1, rng.uniform(0.05, 0.4))


def unfinished_month(rng):
    return _faulty(rng, "MS", 6, 1, rng.uniform(0.05, 0.6))


def typo_in_slow_sales(rng):
    times = dates(rng, rng.integers(200, 600))
    values = rng.poisson(rng.uniform(0.7, 1.2), len(times))
    values[-14 - rng.integers(1, 30)] = rng.choice([999, 9_999, 400_123])
    return case(times, values, 14)


def first_stock_out(rng):
    times = dates(rng, rng.integers(250, 600))
    values = trade(rng, times)
    values[-14 - rng.integers(3, 12) : -14 + rng.integers(0, 5)] = 0
    return case(times, values, 14)


def typo_in_a_known_column(rng):
    times = dates(rng, rng.integers(300, 500))
    price = np.repeat(rng.choice([1.8, 2.0, 2.2, 2.4], len(times)), 10)[: len(times)]
    values = np.rint(trade(rng, times) * (2 / price) ** 2)
    price[-rng.integers(1, 8)] *= rng.choice([0.1, 10])
    return case(times, values, 7, price=price)


SIGNALS = [
    steady_growth,
    closed_each_winter,
    season_that_moves,
    summer_breaks,
    collapse,
    take_off,
    counter_resets,
    running_total,
    new_level_in_the_last_row,
    new_level_for_some_rows,
    record_heat,
    record_bookings,
    more_stores,
    rate_that_passes_100,
    holiday_not_kept,
    billing_day,
    another_country,
    yearly_peak_in_the_last_row,
    promotions,
    lumpy_orders,
    discontinued,
    back_after_a_closure,
    often_out_of_stock,
    exchange_rate,
    often_full,
]
FAULTS = [
    typo_in_the_last_row,
    old_typo,
    unfinished_day,
    unfinished_month,
    typo_in_slow_sales,
    first_stock_out,
    typo_in_a_known_column,
]


def cases(family, seed):
    return [family(np.random.default_rng([seed, number, *family.__name__.encode()])) for number in range(CASES_EACH)]


def without_a_calendar(rng):
    """Daily values that follow no country's holidays, though many have something that recurs."""
    yearly = [closed_each_winter, season_that_moves, yearly_peak_in_the_last_row, counter_resets]
    others = [billing_day, promotions, lumpy_orders, often_out_of_stock, running_total, new_level_for_some_rows]
    return rng.choice([*yearly, *others])(rng).table[["ds", "y"]]
