"""What one written date could mean. The whole column chooses among its readings."""

import re
from datetime import date
from functools import lru_cache
from typing import NamedTuple

from agentsf.core.calendar import HOUR, MINUTE, SECOND
from agentsf.data import words

# Written so that both Python and Arrow take it.
CLOCK = (
    r"(?i)^(?P<day>.*?)(?:(?:^|[\sT_,@]+)(?P<clock>\d{1,2}(?:(?:[:h]\d\d)(?::\d\d(?:[.,]\d+)?)?(?:\s*[ap]\.?m\.?)?"
    r"|\s*[ap]\.?m\.?))(?:\s*(?:uhr|h))?\s*(?P<offset>(?:[a-z]{1,4})?\s*(?:[-+]\d\d?(?::?\d\d)?)?)(?P<year>\s\d{4})?)?$"
)
_ZONES = {"z": 0, "utc": 0, "gmt": 0, "wet": 0, "west": 1, "bst": 1, "cet": 1, "cest": 2, "mez": 1, "mesz": 2}
_ZONES |= {"eet": 2, "eest": 3, "est": -5, "edt": -4, "cdt": -5, "mst": -7, "mdt": -6, "pst": -8, "pdt": -7}
_FILLERS = words.vocabulary("st nd rd th er o of de del the at um den le \u0433 r 年 月 日 년 월 일 fy cy ending ended")
_PERIODS = {
    **dict.fromkeys(("q", "qtr", "quarter", "quartal", "t", "trim", "trimestre", "k"), 3),
    **dict.fromkeys(("h", "s", "half"), 6),
    **dict.fromkeys(("m", "p"), 1),
    **dict.fromkeys(("w", "wk", "week", "kw", "cw", "woche", "semaine", "semana"), 0),
}


class Day(NamedTuple):
    year: int  # under 100 if its century is not written
    month: int = 1
    day: int = 1
    week: int | None = None  # an ISO week, whose weekday `day` then is

    def resolve(self, year: int) -> date | None:
        try:
            if self.week is not None:
                return date.fromisocalendar(year, self.week, self.day)
            return date(year, self.month, self.day)
        except (ValueError, OverflowError):
            return None


@lru_cache(maxsize=4096)
def readings(text: str) -> dict[str, Day]:
    """By the order of the parts ("dmy", "mdy", "ymd") or a rarer form; under "" if there is only one."""
    if len(text) > 60:
        return {}
    tokens = [token for token in re.findall(r"[0-9]+|[^\W\d_]+", words.plain(text)) if token not in _FILLERS]
    numbers = [token for token in tokens if token.isascii() and token.isdigit()]
    names = [token for token in tokens if token not in numbers]
    if not 1 <= len(numbers) <= 3 or len(names) > 3 or any(len(number) > 8 for number in numbers):
        return {}
    if not names:
        fiscal = re.fullmatch(r"(?i)[fc]y\s*'?(\d\d)", text)
        return {"": Day(int(fiscal[1]))} if fiscal else _of_numbers(numbers)
    # Names in other languages are slow to load, so ids such as "item0" and "Store 12" are turned away first.
    if not any(map(_is_year, numbers)) or any(name in words.IDS for name in names):
        return {}
    if len(names) == 1 and names[0] in _PERIODS:
        return _of_period(tokens, names[0], numbers)
    if len(numbers) == 1 and (len(names) > 1 or len(names[0]) < 3):
        return {}
    # "mar" is March, or a Tuesday in three languages: of two names that could be the month, take the later.
    month = next((name for name in reversed(names) if words.month_number(name)), None)
    others = list(names)
    if month:
        others.remove(month)
    if not all(map(words.is_weekday, others)):
        return {}
    if len(numbers) == 3:
        return _of_numbers(numbers) if not month or words.is_weekday(month) else {}
    return _of_month(tokens, month, numbers) if month else {}


def _is_year(number: str) -> bool:
    return len(number) == 2 or (len(number) == 4 and number >= "1000")


def _of_numbers(numbers: list[str]) -> dict[str, Day]:
    if len(numbers) == 1:
        (packed,) = numbers
        if len(packed) == 8:
            first = _of_numbers([packed[:4], packed[4:6], packed[6:]]) if "1700" < packed < "2200" else {}
            last = _of_numbers([packed[:2], packed[2:4], packed[4:]]) if "1900" < packed[4:] < "2200" else {}
            return last | ({"ymd": first[""]} if first else {})
        if len(packed) == 6 and "1700" < packed < "2200":
            return _of_numbers([packed[:4], packed[4:]])
        return {"": Day(int(packed))} if len(packed) == 4 and _is_year(packed) else {}
    if len(numbers) == 2:
        year, other = numbers if len(numbers[0]) == 4 else reversed(numbers)
        if len(year) != 4 or not _is_year(year):
            return {}
        found = {"months": Day(int(year), int(other)), "weeks": Day(int(year), week=int(other))}
        spans_two = year == numbers[0] and str(int(year) + 1).endswith(other.zfill(2))
        return found | ({"years": Day(int(year))} if spans_two else {})
    a, b, c = map(int, numbers)
    if len(numbers[0]) == 4:
        return {"": Day(a, b, c)} if _is_year(numbers[0]) else {}
    found = {"dmy": Day(c, b, a), "mdy": Day(c, a, b)} if _is_year(numbers[2]) else {}
    return found | ({"ymd": Day(a, b, c)} if all(len(number) == 2 for number in numbers) else {})


def _of_period(tokens: list[str], name: str, numbers: list[str]) -> dict[str, Day]:
    months = _PERIODS[name]
    if len(numbers) == 3 and not months:
        return {"": Day(int(numbers[0]), day=int(numbers[2]), week=int(numbers[1]))}
    if len(numbers) != 2:
        return {}
    year_first = len(numbers[0]) == 4 or (len(numbers[1]) != 4 and tokens[0] != name and len(numbers[0]) == 2)
    year, count = numbers if year_first else reversed(numbers)
    if not _is_year(year):
        return {}
    return {"": Day(int(year), (int(count) - 1) * months + 1) if months else Day(int(year), week=int(count))}


def _of_month(tokens: list[str], name: str, numbers: list[str]) -> dict[str, Day]:
    month = words.month_number(name) or 0
    if len(numbers) == 1:
        form = "" if len(numbers[0]) == 4 else "short months"
        return {form: Day(int(numbers[0]), month)} if _is_year(numbers[0]) else {}
    first, second = numbers
    if len(first) == 4:
        return {"": Day(int(first), month, int(second))}
    if not _is_year(second):
        return {}
    if len(second) == 4 or len(first) == 1 or tokens.index(name) < tokens.index(first):
        return {"": Day(int(second), month, int(first))}
    return {"dmy": Day(int(second), month, int(first)), "ymd": Day(int(first), month, int(second))}


def clock_ticks(text: str) -> int | None:
    """Ticks since midnight. "24:00" is the next midnight."""
    numbers = re.findall(r"\d+", text)
    hours, minutes, seconds = map(int, [*numbers, "0", "0", "0"][:3])
    if half := re.search("[ap]", text.lower()):
        hours = hours % 12 + 12 * (half[0] == "p") if hours <= 12 else 99
    fraction = round(float("." + numbers[3]) * SECOND) if len(numbers) > 3 else 0
    ticks = hours * HOUR + minutes * MINUTE + seconds * SECOND + fraction
    return ticks if minutes < 60 and seconds <= 60 and ticks <= 24 * HOUR else None


def offset_ticks(text: str) -> int | None:
    """How far a written offset or zone is ahead of UTC."""
    found = re.fullmatch(r"([a-z]*)\s*(?:([-+])(\d\d?):?(\d\d)?)?", text.strip().lower())
    if not found or (found[1] and found[1] not in _ZONES) or int(found[3] or 0) > 18:
        return None
    if not found[2]:
        return _ZONES.get(found[1], 0) * HOUR
    return int(found[2] + "1") * (int(found[3]) * HOUR + int(found[4] or 0) * MINUTE)


def looks_like_date(text: str) -> bool:
    """For text that says so by itself, which a bare number does not."""
    found = (
        re.fullmatch(CLOCK, re.sub(r"(?<=^\d{8})T\d{4,6}.*", " 00:00", text))
        if len(text) < 80 and re.search(r"\d", text)
        else None
    )
    if not found or re.fullmatch(r"[^\w']*\d*[.,]?\d*|[-+]?\d+[.,]\d+ [a-z]{1,3}", text):
        return False
    days = readings(found["day"] + (found["year"] or "")).values()
    return any(day.resolve(day.year if day.year > 99 else 2000 + day.year) for day in days)


def looks_like_clock(text: str) -> bool:
    found = re.fullmatch(CLOCK, text) if len(text) < 40 else None
    return bool(found and found["clock"] and not found["day"])
