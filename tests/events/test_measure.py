import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agentsf.core.method import Forecast
from agentsf.core.quantiles import MEDIAN, normal_quantiles
from agentsf.events import pooling
from agentsf.events.findings import edit_effects
from agentsf.events.measure import Precedent
from agentsf.events.step import EventStep
from tests.support.findings import said
from tests.support.tables import read

ROWS, HORIZON = 400, 14
DAYS = pd.date_range("2023-01-02", periods=ROWS + HORIZON)
WEEK = np.array([0.7, 0.8, 0.9, 1.0, 1.1, 1.5, 1.0])
USUAL = 100 * WEEK[DAYS.dayofweek]
STARTS = [30, 75, 111, 160, 205, 242, 288, 333, 371]


def sales(change=lambda usual: usual, starts=STARTS, length=3, seed=0, id="a"):
    mean = USUAL.copy()
    for start in starts:
        mean[start : start + length] = change(mean[start : start + length])
    noise = np.random.default_rng(seed).normal(1, 0.04, len(DAYS))
    return pd.DataFrame({"unique_id": id, "ds": DAYS, "y": mean * noise})[:ROWS]


def notes(starts=(*STARTS, 403), text="Sale", length=3, **more):
    starts = np.array(starts)
    return pd.DataFrame({"date": DAYS[starts], "end": DAYS[starts + length - 1], "note": text, **more})


def fitted(frame, **options):
    windows = [one.window(len(one), HORIZON) for one in read(frame, HORIZON, **options).series]
    return EventStep(windows), windows


def forecast(frame, **options):
    """The last series' adjusted window, the usual sales with its events put back, and what was said."""
    step, windows = fitted(frame, **options)
    adjusted = step.take_out(windows[-1])
    result = adjusted.put_back(Forecast(USUAL[ROWS:], normal_quantiles(USUAL[ROWS:], np.full(HORIZON, 4.0))))
    return adjusted.window, result, said([edit_effects(windows[-1:], [result], {})])


@pytest.mark.parametrize(
    "change",
    [lambda y: 1.8 * y, lambda y: 0.5 * y, lambda y: 0 * y, lambda y: y + 90, lambda y: y * [2.5, 1.6, 1.1]],
    ids=["up", "down", "closed", "added", "fading"],
)
def test_an_effect_is_learned_taken_out_and_put_back(change):
    window, result, said = forecast(sales(change), notes=notes())
    expected = USUAL[ROWS:].copy()
    expected[3:6] = change(expected[3:6])
    np.testing.assert_allclose(result.mean, expected, rtol=0.05)
    np.testing.assert_allclose(window.values, USUAL[:ROWS], rtol=0.2)
    np.testing.assert_allclose(result.parts["baseline"][3:6] + result.edits[0].changes, result.mean[3:6])
    assert (np.diff(result.quantiles, axis=0) >= 0).all()
    assert "'Sale' on 3 rows from 2024-02-09 to 2024-02-11" in said and "learned from 9 past dates" in said


def test_a_series_that_goes_negative_gets_an_amount_even_on_a_level_of_1e9():
    for level in (-100, 1e9):
        frame = sales(lambda y: y + 60)
        step, windows = fitted(frame.assign(y=frame["y"] + level), notes=notes())
        result = step.take_out(windows[0]).put_back(Forecast(USUAL[ROWS:] + level))
        np.testing.assert_allclose(result.edits[0].changes, 60, rtol=0.1)


def test_notes_that_mean_nothing_seldom_change_anything():
    changed = [(forecast(sales(seed=seed), notes=notes())[1].mean != USUAL[ROWS:]).any() for seed in range(40)]
    assert sum(changed) <= 1


def test_dates_that_disagree_are_shrunk_to_none():
    signs = iter([2, 0.3] * 5)
    _, result, said = forecast(sales(lambda y: y * next(signs)), notes=notes())
    assert (result.mean == USUAL[ROWS:]).all()
    assert "no change, as its 9 past dates showed no clear effect" in said


def test_overlapping_events_are_told_apart():
    frame = sales(lambda y: 2 * y)
    rainy = [50, 76, 130, 161, 220, 289, 350]
    frame.loc[rainy, "y"] *= 0.5
    result = forecast(frame, notes=pd.concat([notes(), notes([*rainy, 404, 410], "Rain", 1)]))[1]
    np.testing.assert_allclose((result.mean / USUAL[ROWS:])[[3, 4, 5, 10]], [2, 1, 2, 0.5], rtol=0.08)


def test_a_diary_of_other_notes_does_not_hide_an_effect():
    diary = pd.DataFrame({"date": DAYS[:ROWS], "end": DAYS[:ROWS], "note": [f"day {day}" for day in range(ROWS)]})
    result = forecast(sales(lambda y: 2 * y), notes=pd.concat([notes(), diary]))[1]
    np.testing.assert_allclose(result.mean[3:6], 2 * USUAL[403:406], rtol=0.05)


def test_a_new_series_borrows_the_effect_from_the_others():
    frames = [sales(lambda y: 1.5 * y, seed=seed, id=id) for seed, id in enumerate("abc")]
    _, result, said = forecast(pd.concat([*frames, sales(id="new")[380:]]), notes=notes())
    np.testing.assert_allclose(result.mean[3:6], 1.5 * USUAL[403:406], rtol=0.05)
    assert "shared across 3 series" in said


def test_a_note_that_no_series_can_measure_is_not_looked_for_in_all_of_them(monkeypatch):
    measured = []
    monkeypatch.setattr(pooling, "Precedent", lambda window: measured.append(window.id) or Precedent(window))
    losses = pd.concat([sales(seed=seed, id=str(seed)) for seed in range(50)]).eval("y = y - 100")
    forecast(losses, notes=notes())  # an effect is shared as a percentage, which these have none of
    assert len(measured) == 20


def test_a_known_flag_is_an_event_but_a_weekday_column_is_not():
    flags = pd.DataFrame({"ds": DAYS, "promo": 0, "monday": (DAYS.dayofweek == 0) * 1})
    flags.loc[[start + day for start in (*STARTS, 403) for day in range(3)], "promo"] = 1
    window, result, _ = forecast(sales(lambda y: 2 * y).merge(flags), future=flags[ROWS:])
    np.testing.assert_allclose(result.mean[2:7] / USUAL[402:407], [1, 2, 2, 2, 1], rtol=0.05)
    assert list(window.known) == ["monday"]


def test_a_holiday_not_seen_before_gets_what_the_other_holidays_did():
    frame = sales()[60:]
    holidays = [event.rows[0] for event in read(frame, holidays="US").series[0].events]
    frame.iloc[holidays, 2] *= 0.4
    result = forecast(frame, holidays="US")[1]
    np.testing.assert_allclose(result.mean / USUAL[ROWS:], [1] * 13 + [0.4], rtol=0.05)


@pytest.mark.parametrize(
    ("effect", "change"), [("+40%", lambda y: 1.4 * y), ("-20", lambda y: y - 20), ("=0", lambda y: 0 * y)]
)
def test_a_stated_effect_is_applied_as_given_whatever_the_precedent(effect, change):
    _, result, said = forecast(sales(lambda y: 3 * y), notes=pd.concat([notes(STARTS), notes([403], effect=effect)]))
    np.testing.assert_allclose(result.mean[3:6], change(USUAL[403:406]))
    np.testing.assert_allclose(result.quantiles[MEDIAN], result.mean)
    assert ", as stated" in said


def test_three_days_closed_do_not_close_a_month():
    frame = pd.DataFrame({"ds": pd.date_range("2022-01-01", "2024-11-01", freq="MS"), "y": 310.0})
    step, windows = fitted(
        frame, notes=pd.DataFrame([{"date": "2024-12-24", "end": "2024-12-26", "note": "Shut", "effect": "=0"}])
    )
    assert step.take_out(windows[0]).put_back(Forecast(np.full(HORIZON, 310.0))).mean[:2] == pytest.approx([280, 310])


def test_without_an_llm_a_new_note_changes_nothing_and_says_how_to_make_it_count():
    _, result, said = forecast(sales(), notes=notes([403], "Refit"))
    assert (result.mean == USUAL[ROWS:]).all()
    assert "'Refit' on 3 rows" in said and "state its effect (+40%, -120, =0)" in said


def test_a_window_with_no_events_is_passed_through():
    step, windows = fitted(sales())
    assert step.take_out(windows[0]).window is windows[0]


@settings(max_examples=15)
@given(st.integers(32, 390), st.integers(0, 99))
def test_nothing_after_an_origin_reaches_it_through_notes_or_other_series(origin, seed):
    frame = pd.concat([sales(lambda y: 1.2 * y, seed=number, id=id)[number * 9 :] for number, id in enumerate("abc")])
    written = notes(known=DAYS[np.array([*STARTS, 403]) - 20])
    other = frame.assign(
        y=frame["y"].mask(frame["ds"] >= DAYS[origin], np.random.default_rng(seed).normal(0, 500, len(frame)))
    )
    # Notes that were written later, about dates on both sides of the origin.
    later = [
        notes([origin - 9, origin + 1], text, known=DAYS[origin], effect=effect)
        for text, effect in (("Sale", ""), ("Fire", "=0"))
    ]
    results = []
    for data, given_notes in ((frame, written), (other, pd.concat([written, *later, notes([origin], "Storm")]))):
        step, windows = fitted(data, notes=given_notes)
        list(map(step.take_out, windows))
        adjusted = step.take_out(windows[0].window(origin, HORIZON))
        results.append([*adjusted.window.values, *adjusted.put_back(Forecast(np.ones(HORIZON))).mean])
    assert results[0] == results[1]


@pytest.mark.filterwarnings("error")
@given(
    st.sampled_from(["h", "D", "B", "W-SAT", "MS", "YE"]),
    st.integers(2, 200),
    st.sampled_from([(7, 0, 0), (0, 0, 0), (0, 1, 0), (0, 5, 0.3), (50, 5, 0.8), (1e9, 1, 0), (-5, 1, 0.1)]),
    st.integers(0, 999),
)
def test_any_series_with_any_notes_gives_a_finite_forecast_in_order(frequency, rows, kind, seed):
    rng, (level, swing, missing) = np.random.default_rng(seed), kind
    times = pd.date_range("2000-01-03", periods=rows + HORIZON, freq=frequency)
    values = level + swing * rng.poisson(0.3, (2, rows)).astype(float)
    values[:, 1:][rng.random((2, rows - 1)) < missing] = np.nan
    frame = pd.DataFrame({"unique_id": np.repeat(["a", "b"], rows), "ds": [*times[:rows]] * 2, "y": values.ravel()})
    starts = rng.integers(0, len(times), rng.integers(1, 30))
    ends = np.minimum(starts + rng.geometric(0.2, len(starts)) - 1, len(times) - 1)
    texts, effects = (
        rng.choice(list("xyz"), len(starts)),
        rng.choice(["", "", "", "=0", "+50%", "-3", "<=3", ">=2", "ignore", "+0% to +9%"], len(starts)),
    )
    written = pd.DataFrame({"date": times[starts], "end": times[ends], "note": texts, "effect": effects})
    step, windows = fitted(frame, notes=written, holidays="US")
    for adjusted in map(step.take_out, windows):
        usual = np.full(HORIZON, float(level))
        result = adjusted.put_back(Forecast(usual, normal_quantiles(usual, np.ones(HORIZON))))
        assert np.isfinite(result.quantiles).all() and (np.diff(result.quantiles, axis=0) >= 0).all()
        assert np.isfinite(adjusted.window.values).any() and not np.isinf(adjusted.window.values).any()


def test_the_shop_example_is_what_its_script_writes_and_its_notes_are_found(tmp_path):
    examples = Path(__file__).parents[2] / "examples"
    runpy.run_path(str(examples / "make_shop.py"))["write_shop"](tmp_path)
    for name in ("shop.csv", "shop-notes.csv"):
        assert (tmp_path / name).read_text() == (examples / name).read_text()
    step, windows = fitted(examples / "shop.csv", notes=examples / "shop-notes.csv")
    forecasts = [step.take_out(window).put_back(Forecast(np.full(HORIZON, 50.0))) for window in windows]
    found = {edit.note: edit.by_series for edit in edit_effects(windows, forecasts, {}).edits}
    assert found["Two cakes for one"]["cake"].size == pytest.approx(1.0, abs=0.1)
    assert found["Flyer promotion"]["coffee"].size == pytest.approx(0.3, abs=0.05)


def test_each_date_is_credited_with_its_own_effect_whatever_its_letter_case():
    result = forecast(sales(lambda y: 2 * y), notes=pd.concat([notes(), notes([410], "sale", 1)]))[1]
    changes = {applied.edit.text: applied.changes.sum() for applied in result.edits}
    assert changes == pytest.approx({"Sale": USUAL[403:406].sum(), "sale": USUAL[410]}, rel=0.1)


def test_a_nearly_identical_text_gets_a_did_you_mean():
    written = pd.concat([notes(STARTS, "Flyer promotion"), notes([403], "Flyer promo")])
    _, result, said = forecast(sales(lambda y: 2 * y), notes=written)
    assert (result.mean == USUAL[ROWS:]).all()
    assert "Did you mean 'Flyer promotion'?" in said
