"""`optimize --method hybrid` learns recurring days, with an LLM or with none, and `--prompt` reuses them."""

import json

import holidays
import numpy as np
import pandas as pd
import pytest

import agentsf
from agentsf.events.calendar.patterns import propose_rules
from tests.support.llm_server import scripted_llm
from tests.support.reviewers import is_review
from tests.support.series import daily

DAYS = pd.date_range("2020-01-01", periods=900)
QUICK = {"tools": "theta"}
WORKING_25TH = DAYS.isin([pd.offsets.BDay().rollback(day) for day in DAYS[DAYS.day == 25]])
PATTERNS = {
    "Day 25 of the month, or the working day before": WORKING_25TH,
    "Day 1 of the month": DAYS.day == 1,
    "Last day of the month": DAYS.is_month_end,
    "Every other Friday": (DAYS - pd.Timestamp("2020-01-10")).days % 14 == 0,
    "Second Tuesday of the month": (DAYS.weekday == 1) & (DAYS.day > 7) & (DAYS.day <= 14),
    "19 March": (DAYS.month == 3) & (DAYS.day == 19),
}


def sales(days=False, rise=0.5, seed=0):
    usual = 100 + 15 * np.sin(2 * np.pi * np.arange(len(DAYS)) / 7)
    return usual * (1 + rise * days) * np.random.default_rng(seed).normal(1, 0.05, len(DAYS))


def table(values):
    return pd.DataFrame({"date": DAYS, "sales": values})


@pytest.mark.parametrize("name", PATTERNS)
def test_a_planted_pattern_is_proposed_and_nothing_else(name):
    window = daily(sales(PATTERNS[name])).window(len(DAYS), 7)
    assert [rule.text for rule in propose_rules([window])] == [name]


def test_noise_with_heavy_tails_gets_no_rule():
    noise = (100 + 5 * np.random.default_rng(seed).standard_t(2, len(DAYS)) for seed in range(10))
    assert not any(propose_rules([daily(values).window(len(DAYS), 7)]) for values in noise)


def test_paydays_are_learned_with_no_llm_and_the_file_applies_them(tmp_path):
    data, path = table(sales(WORKING_25TH)), tmp_path / "rules.toml"
    prompt = agentsf.optimize(data, 14, method="hybrid", out=path, **QUICK)
    [rule] = prompt.rules
    assert int(rule.size.strip("%")) == pytest.approx(50, abs=6)
    assert rule.effect < -0.15
    assert prompt.held_out.error < 0.85 * prompt.held_out.starting_error
    assert pd.Timestamp(prompt.learned_until) == DAYS[-1 - 14 * prompt.held_out.windows]

    plain, ruled = (agentsf.forecast(data, 14, **QUICK, **more) for more in ({}, {"prompt": path}))
    rise = (ruled["forecast"] / plain["forecast"]).set_axis(ruled["ds"])
    assert rise.pop(pd.Timestamp("2022-06-24")) > 1.3  # the 25th is a Saturday
    assert rise.between(0.85, 1.1).all()
    assert any(rule.name in line and "learned from" in line for line in ruled.attrs["messages"])
    with pytest.raises(agentsf.IncompleteRun, match="learned from rows up to"):
        agentsf.evaluate(data, 14, methods="hybrid", prompt=path, cutoff="2021-01-01", **QUICK)
    again = agentsf.optimize(data, 14, method="hybrid", prompt=path, **QUICK)
    assert again.rules == prompt.rules


def test_the_held_out_rows_choose_no_rule_and_no_calendar():
    first = agentsf.optimize(table(sales()), 14, method="hybrid", **QUICK)
    later = pd.Timestamp(first.learned_until) < DAYS
    planted = (DAYS.day == 7) | DAYS.isin(pd.to_datetime(list(holidays.DE(years=[2021, 2022]))))
    altered, plain = (
        agentsf.optimize(table(sales(later & planted, 2)), 14, method="hybrid", holidays=region, **QUICK)
        for region in ("auto", "none")
    )
    assert not altered.rules
    assert altered.held_out == plain.held_out != first.held_out


def test_a_refiners_rules_are_tested_like_any_other():
    ninth_day = np.arange(len(DAYS)) % 9 == 0
    rules = {"Market": "FREQ=DAILY;INTERVAL=9", "Idle": "FREQ=MONTHLY;BYMONTHDAY=3", "Code": "__import__('os')"}
    advice = {"lessons": [], "done": True, "rules": [{"name": name, "on": on} for name, on in rules.items()]}
    with scripted_llm(lambda prompt: json.dumps({"edits": []} if is_review(prompt) else advice)) as server:
        prompt = agentsf.optimize(
            table(sales(ninth_day)), 14, method="hybrid", max_calls=100, **server.options, **QUICK
        )
    assert [rule.name for rule in prompt.rules] == ["Market"]
    assert prompt.held_out.error < 0.7 * prompt.held_out.starting_error
    assert len(server.prompts) <= 100


def test_a_rule_that_cannot_be_read_names_its_place(tmp_path):
    (path := tmp_path / "rules.toml").write_text('horizon = 7\n[[rules]]\nname = "a"\non = "often"\ndate = 2020-01-01')
    with pytest.raises(agentsf.InputError, match=r"rules 1 on.*RFC 5545"):
        agentsf.forecast(table(sales()), 7, prompt=path, **QUICK)


def test_a_rule_that_a_person_wrote_outlives_a_new_search_and_a_learned_one_is_replaced(tmp_path):
    agentsf.optimize(table(sales(WORKING_25TH)), 14, method="hybrid", out=(path := tmp_path / "rules.toml"), **QUICK)
    path.write_text(path.read_text() + '\n[[rules]]\nname = "Market"\non = "Wed"\ndate = 2020-01-01\n')
    prompt = agentsf.optimize(table(sales(DAYS.day == 1)), 14, method="hybrid", holidays="none", out=path, **QUICK)
    assert [rule.name for rule in prompt.load(path).rules] == ["Market", "Day 1 of the month"]

    path.write_text(broken := path.read_text().replace("Wed", "often"))
    with pytest.raises(agentsf.InputError, match="rules 1 on"):
        agentsf.optimize(table(sales()), 14, method="hybrid", out=path, **QUICK)
    assert path.read_text() == broken
