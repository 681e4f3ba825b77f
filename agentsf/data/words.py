"""The words that people use in headers and cells."""

import re
import unicodedata
from functools import cache, lru_cache


def plain(text: str) -> str:
    """Without case or accents."""
    letters = unicodedata.normalize("NFKD", text.casefold())
    return "".join(letter for letter in letters if not unicodedata.combining(letter))


def vocabulary(text: str) -> frozenset[str]:
    return frozenset(f"{text} {plain(text)}".split())


# Columns that hold one part of a date.
PARTS = {
    "year": vocabulary("year yr yyyy fy fiscalyear jahr annee an ano anio anno jaar ar rok"),
    "quarter": vocabulary("quarter qtr quartal trimestre kwartaal kvartal fiscalquarter"),
    "month": vocabulary("month mon mth monthname monat mois mes mese maand manad miesiac"),
    "week": vocabulary("week wk isoweek weeknumber weekno kw woche semaine semana settimana vecka"),
    "day": vocabulary("day dayofmonth tag jour dia giorno dag"),
    "hour": vocabulary("hour hr stunde heure hora ora uur"),
    "minute": vocabulary("minute min"),
}
DATES = vocabulary("ds date datetime timestamp dt datum fecha data dato dates")
STEPS = vocabulary("t step steps timestep index idx period time n")
TIMES = DATES | STEPS | vocabulary("zeit periode periodo").union(*PARTS.values())
METADATA = vocabulary(
    "title unit units source release released updated published exported generated note notes frequency description "
    "dataset contact author licence license copyright coverage seasonal adjustment base"
)
TARGETS = ("y", "target", "value")
IDS = vocabulary(
    "id series sku item product article store shop branch outlet site location region country state city "
    "market zone category department dept channel brand segment station sensor meter device ticker symbol "
    "name code key group filiale artikel produkt produit magasin tienda producto"
)
MISSING = vocabulary(
    "na n/a n.a. n.a nan -nan nat null none nil missing unknown <na> \\n #n/a #na #nv #value! #div/0! #ref! "
    "#num! #name? #null! - -- --- \u2013 \u2014 . .. ... \u2026 ? : k.a. n.d. nd n/d tbd tbc inf -inf infinity"
) | {""}
YES = vocabulary("true yes y ja oui si s\u00ed wahr vrai x \u2713")
NO = vocabulary("false no n nein non nee falsch faux")
TOTAL = re.compile(
    r"\b((sub|grand)?total(s|e|es)?|sum(me|a)?|gesamt\w*|insgesamt|totaal|somme|average|mean|ytd)\b|合计|合計|итого",
    re.IGNORECASE,
)
_SERIALS = vocabulary("order invoice transaction receipt row line customer")
_LANGUAGES = "en de fr es it pt nl sv da nb fi pl cs ro hu tr el ru"


@lru_cache(maxsize=65_536)
def key(name: str) -> str:
    """A header without its case, accents, spaces and marks."""
    return re.sub(r"[\W_]+", "", plain(name))


def words_in(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", plain(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)))


def names_an_id(header: str) -> bool:
    """As "Store", "item_id" and "SKU no" do."""
    parts = words_in(header)
    if len(parts) > 1 and parts[-1] in ("no", "nr", "nbr", "num", "number"):
        parts.pop()
    return bool(parts) and (parts[-1] in IDS or key(header).removesuffix("id") in IDS)


def counts_periods(header: str) -> bool:
    """As "Nth day" and "Week index" do."""
    parts = words_in(header)
    return (
        len(parts) == 2 and bool(set(parts) & {"nth", "index", "no", "number"}) and bool(set(parts) & TIMES - {"index"})
    )


def names_a_serial(header: str) -> bool:
    """As "Order ID" and "Invoice" do."""
    return not _SERIALS.isdisjoint(words_in(header))


def names_metadata(label: str) -> bool:
    """As "Unit", "Next release" and "Shop:" do, in the rows above a table."""
    return label.strip().endswith(":") or not METADATA.isdisjoint(words_in(label))


def month_number(word: str) -> int | None:
    return _names("en")[0].get(word) or _names(_LANGUAGES)[0].get(word)


def is_weekday(word: str) -> bool:
    return word in _names("en")[1] or word in _names(_LANGUAGES)[1]


@cache
def _names(languages: str) -> tuple[dict[str, int], set[str]]:
    """Month numbers by name, and weekday names. The first language to use a word keeps it."""
    from babel import Locale

    months, weekdays = {"sept": 9, "mrz": 3, "maerz": 3, "janner": 1}, {"tues", "thur", "thurs", "weds"}
    for locale in map(Locale, languages.split()):
        for context in ("format", "stand-alone"):
            for width in ("wide", "abbreviated"):
                for number, name in locale.months[context][width].items():
                    months.setdefault(key(name), number)
                for name in locale.days[context][width].values():
                    weekdays.update(words_in(name))
    return months, weekdays
