import pandas as pd
import pytest

import agentsf
from tests.support.findings import one_of
from tests.support.series import frame, seasonal

QUICK = {"method": "hybrid", "tools": "seasonal-naive"}
NEW = frame(seasonal(107, noise=2), seasonal(107, 1, noise=2))
OLD = NEW[NEW["ds"] < "2020-04-10"]
FAIR = pd.DataFrame({"date": ["2020-04-18"], "note": "Fair", "effect": "+100", "unique_id": "s1"})
CAUSES = ["data", "notes", "settings"]


class Own(agentsf.Method):
    def predict(self, windows):
        return [[1.0] * window.horizon for window in windows]


def changes(data, **options):
    return one_of(agentsf.forecast(data, 14, previous="latest", **options).attrs["findings"], "changes")


def shared_total(data, **options):
    made = agentsf.forecast(data, 14, **options)
    return made["forecast"][made["ds"].between("2020-04-17", "2020-04-23")].sum()


def test_each_cause_is_what_changing_it_alone_does_in_turn():
    now = {"notes": FAIR.assign(effect="+30"), "method": "hybrid", "tools": "naive"}
    steps = [
        shared_total(NEW, notes=FAIR, **QUICK),
        shared_total(NEW, notes=now["notes"], **QUICK),
        shared_total(NEW, **now),
    ]
    before = shared_total(OLD, notes=FAIR, **QUICK)
    found = changes(NEW, **now)

    assert (found["dates"], found["changed"], found["options"]) == (7, CAUSES, ["tools"])
    assert [found["total"][cause] for cause in CAUSES] == pytest.approx([steps[0] - before, -70, steps[2] - steps[1]])
    assert {one["series"]: one["notes"] for one in found["series"]} == pytest.approx({"s0": 0, "s1": -70})


@pytest.mark.parametrize(
    ("data", "options", "cause"),
    [(NEW, {}, "data"), (OLD, {"notes": FAIR}, "notes"), (OLD, {"ceiling": 19}, "settings")],
)
def test_one_cause_gets_the_whole_change(data, options, cause):
    agentsf.forecast(OLD, 14, **QUICK)
    found = changes(data, **QUICK, **options)
    total = found["total"]

    assert found["changed"] == [cause]
    assert total[cause] == pytest.approx(total["now"] - total["before"]) != 0


def test_series_that_came_or_went_are_named_and_an_unknown_split_is_not_guessed():
    agentsf.forecast(OLD, 14, method=Own())
    found = changes(NEW.replace("s1", "s2"), method="naive")

    assert (found["added"], found["dropped"], found["total"]["data"]) == (["s2"], ["s1"], None)
    assert "cannot be split between the data and the settings" in found["message"]


def test_a_run_with_no_shared_date_is_refused():
    agentsf.forecast(OLD, 7, method="naive")
    with pytest.raises(agentsf.InputError, match="shares no series and date"):
        changes(NEW, method="naive")
