"""The one reply reader. A shape reads a reply's text, and says how a model can be held to that form."""

import json
import re
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Generic, TypeVar

import numpy as np

from agentsf.core.arrays import Array
from agentsf.llm.schemas import bounded_schema, longest_json

if TYPE_CHECKING:
    from pydantic import BaseModel

T = TypeVar("T", covariant=True)
M = TypeVar("M", bound="BaseModel")

_NUMBER = re.compile(r"[-+]?(?:(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|nan|inf|infinity)|null|none", re.IGNORECASE)
_BRACKETS = re.compile(r"\[([^\[\]]*)(\]|\Z)")
_NAMED_ARRAY = re.compile(r"([A-Za-z][\w-]*)[\"'*]*\s*[:=][\s*]*(\[\s*[-+.\d][^\[\]]*\]?)")
_ANSWER_NAME = re.compile(r"(final|point|mean)?_?(forecast|prediction|answer|mean|median)s?(_values)?")
_BOUND_NAME = re.compile(r"low|upp|high|min|max|bound|interval|quantile|std|^(lo|hi)\b|^[pq]\d")
_STRING_FIELD = re.compile(r'"\s*:\s*"(?:[^"\\]|\\.)*"')
_FENCE = re.compile(r"```[a-z]*")


class Unreadable(Exception):
    """The reply is not in the form asked for. The message says why, in words that the model is shown."""


class Shape(ABC, Generic[T]):
    """The form that a reply must have, and how it is read."""

    continues: ClassVar[bool] = False  # whether the reply carries on the prompt's text, and may be cut off

    @abstractmethod
    def read(self, text: str) -> T:
        """The reply's value, or `Unreadable`."""

    @property
    @abstractmethod
    def max_tokens(self) -> int:
        """The most tokens that a reply in this form needs."""

    @property
    @abstractmethod
    def grammar(self) -> str:
        """The replies that `local` may write, in llguidance's Lark dialect."""

    @property
    @abstractmethod
    def wanted(self) -> str:
        """The form in words, for the retry."""

    @property
    def schema(self) -> dict[str, Any] | None:
        """The form as a JSON schema, for servers that can enforce one."""
        return None

    @property
    def instruction(self) -> str:
        """What the client adds to the system text."""
        return ""


@dataclass(frozen=True)
class Numbers(Shape[Array]):
    """Exactly `count` finite numbers. The digit limits bind only `local`; any number is read."""

    count: int
    decimals: int = 2
    integer_digits: int = 1

    def read(self, text: str) -> Array:
        items = self._last_array(without_thinking(text))
        if len(items) != self.count:
            raise Unreadable(f"the array holds {len(items)} numbers, not {self.count}")
        values = np.array([np.nan if item.lower() in ("null", "none") else float(item) for item in items])
        if not np.isfinite(values).all():
            raise Unreadable("the array holds a value that is not a finite number")
        return values

    def _last_array(self, text: str) -> list[str]:
        text = _STRING_FIELD.sub('": ""', text.replace("\N{MINUS SIGN}", "-"))
        named = {name.lower(): array for name, array in _NAMED_ARRAY.findall(text)}
        # In prose the last array is the answer, unless bounds are about. An object's keys have no such order.
        if len(named) > 1 and ("{" in text or any(map(_BOUND_NAME.search, named))):
            answers = [name for name in named if _ANSWER_NAME.fullmatch(name)]
            if len(answers) != 1:
                raise Unreadable(f"it holds several arrays ({', '.join(named)[:80]}), not one")
            text = named[answers[0]]
        for inside, closed in reversed(_BRACKETS.findall(text)):
            items = _items(inside)
            numeric = [bool(_NUMBER.fullmatch(item)) for item in items]
            footnote = self.count > 1 and inside.isdigit()
            # An earlier array may only echo the prompt, so a damaged last one is not passed over.
            if not closed and (any(numeric) or not items):
                raise Unreadable("the array is cut off before its closing bracket")
            if any(numeric) and not all(numeric):
                raise Unreadable(f"the array holds {items[numeric.index(False)][:30]!r}, which is not a number")
            if any(numeric) and not footnote:
                return items
        items = _items(_FENCE.sub("", text))
        if items and all(map(_NUMBER.fullmatch, items)):
            return items
        raise Unreadable("it holds no array of numbers")

    @property
    def max_tokens(self) -> int:
        return self.count * (self.integer_digits + self.decimals + len("-., ")) + 1

    @property
    def grammar(self) -> str:
        fraction = rf"\.[0-9]{{{self.decimals}}}" if self.decimals else ""
        number = rf"-?(0|[1-9][0-9]{{0,{self.integer_digits - 1}}}){fraction}"
        return rf"start: /\[{number}(, {number}){{{self.count - 1}}}\]/"

    @property
    def wanted(self) -> str:
        return f"a JSON array of exactly {self.count} finite numbers"

    @property
    def schema(self) -> dict[str, Any]:
        return {"type": "array", "items": {"type": "number"}, "minItems": self.count, "maxItems": self.count}


@dataclass(frozen=True)
class Text(Shape[str]):
    """Prose on one line, cut to `max_words`."""

    max_words: int

    def read(self, text: str) -> str:
        return " ".join(without_thinking(text).split()[: self.max_words])

    @property
    def max_tokens(self) -> int:
        return 3 * self.max_words // 2 + 1

    @property
    def grammar(self) -> str:
        # No angle brackets, which could read as thinking. No word limit, or the last words would run together.
        return "start: /[A-Za-z][ -;=?-~]*/"

    @property
    def wanted(self) -> str:
        return f"plain text of at most {self.max_words} words"


@dataclass(frozen=True)
class Structured(Shape[M]):
    """One JSON object that fits a pydantic model. The client adds its schema to the system text."""

    model: type[M]

    def read(self, text: str) -> M:
        from pydantic import ValidationError

        try:
            return self.model.model_validate(_last_object(without_thinking(text)))
        except ValidationError as error:
            faults = [f"{'.'.join(map(str, e['loc'])) or 'the object'}: {e['msg']}" for e in error.errors()]
            raise Unreadable(f"it does not fit the schema ({'; '.join(faults[:3])})") from None

    @property
    def max_tokens(self) -> int:
        return longest_json(self.schema)

    @property
    def grammar(self) -> str:
        layout = {"whitespace_flexible": False, "item_separator": ", ", "key_separator": ": "}
        return f"start: %json {json.dumps({**self.schema, 'x-guidance': layout})}"

    @property
    def wanted(self) -> str:
        return "one JSON object that fits the schema"

    @property
    def schema(self) -> dict[str, Any]:
        return bounded_schema(self.model)

    @property
    def instruction(self) -> str:
        return f"Reply with one JSON object that fits this schema:\n{json.dumps(self.model.model_json_schema())}"


@dataclass(frozen=True)
class Digits(Shape[str]):
    """Up to `count` whole numbers, each closed by a comma, that carry on the prompt. The text is not parsed.

    With no system text, `local` gives the model the prompt alone, with no chat around it.
    """

    count: int
    token_limit: int
    spaced: bool = False  # " 1 2 , - 3 ," in place of "12,-3,"
    continues: ClassVar[bool] = True

    def read(self, text: str) -> str:
        answer = without_thinking(text)
        if not re.search(r"\d", answer):
            raise Unreadable("it holds no digits")
        return answer

    @property
    def max_tokens(self) -> int:
        return self.token_limit

    @property
    def grammar(self) -> str:
        gap = " " * self.spaced
        return f"start: /(({gap}-)?({gap}[0-9]){{1,12}}{gap},){{{self.count}}}/"

    @property
    def wanted(self) -> str:
        return f"{self.count} numbers separated by commas"


def without_thinking(text: str) -> str:
    """What follows a reasoning model's thinking. Some servers leave out the opening tag."""
    answer = re.split(r"</think(?:ing)?>", text)[-1].strip()
    if answer.startswith(("<think>", "<thinking>")):
        raise Unreadable("it stopped while still thinking")
    if not answer:
        raise Unreadable("it is empty")
    return answer


def _items(inside: str) -> list[str]:
    inside = re.sub(r"(?://|#).*", "", inside).strip().removesuffix(",")
    return [item.strip().strip("\"'") for item in inside.split(",")] if inside else []


def _finite(token: str) -> float:
    if not np.isfinite(value := float(token)):
        raise Unreadable(f"it holds {token[:30]}, which is not a finite number")
    return value


def _last_object(text: str) -> Any:
    decoder = json.JSONDecoder(strict=False, parse_constant=_finite, parse_float=_finite)
    opening, found, end = re.compile(r'\{\s*["}]'), None, 0
    while start := opening.search(text, end):
        try:
            found, end = decoder.raw_decode(text, start.start())
        except (ValueError, RecursionError):
            raise Unreadable("its JSON is cut off or malformed") from None
    if found is None:
        raise Unreadable("it holds no JSON object")
    return found


def short_text(length: int) -> Any:
    """A pydantic field whose schema asks for short text, so that a small model's reply ends. Reading is lenient."""
    from pydantic import Field

    return Field(max_length=1000, json_schema_extra={"maxLength": length})
