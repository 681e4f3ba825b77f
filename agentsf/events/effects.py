"""Reads the `effect` column."""

import math
import re

from agentsf.core.edits import Effect, Form
from agentsf.data.number_text import read_number

FORMS = "+40%, -120, =0, <=40, >=10, +0% to +30%, ignore, or like NAME x0.5"
_PREFIXES: dict[str, Form] = {"<=": "ceiling", "\u2264": "ceiling", ">=": "floor", "\u2265": "floor", "=": "value"}


def read_effect(text: str, decimal: str | None = None) -> Effect:
    """Raises ValueError if it is none of the FORMS."""
    if text.casefold() == "ignore":
        return Effect("ignore")
    if like := re.fullmatch(r"(?is)like +(.+?)(?: +[x*\u00d7] ?(-?[\d.,]+))?", text):
        size = read_number(like[2], decimal) if like[2] else 0.0
        if like[2] and not 0 < size < math.inf:
            raise ValueError(text)
        return Effect("like", size, like=like[1])
    first, *others = (_plain(part.strip(), decimal) for part in re.split(r"(?i) to ", text, maxsplit=1))
    if others and others[0].form != first.form:
        raise ValueError(text)
    return Effect(first.form, first.size, others[0].size) if others else first


def _plain(text: str, decimal: str | None) -> Effect:
    prefix = next((prefix for prefix in _PREFIXES if text.startswith(prefix)), "")
    size, is_share = read_number(text.removeprefix(prefix).strip(), decimal), text.endswith("%")
    if math.isfinite(size):
        if is_share and not prefix and size >= -100:
            return Effect("share", size / 100)
        if not is_share and (prefix or text[0] in "+-\u2212\u2013"):
            return Effect(_PREFIXES.get(prefix, "amount"), size)
    raise ValueError(text)
