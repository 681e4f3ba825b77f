import json
from typing import Annotated, Literal

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import BaseModel, Field

from agentsf.llm.replies import Digits, Numbers, Structured, Text, Unreadable


class Lessons(BaseModel):
    lessons: list[Annotated[str, Field(max_length=20)]] = Field(min_length=1, max_length=3)
    done: bool = False


@pytest.mark.parametrize(
    "reply",
    [
        "[1, -2.5, 0.3]",
        "```json\n[\n  1,\n  -2.5,\n  3e-1,\n]\n```",
        '{"reason": "As on 2024-01-05.", "forecast": [1, -2.5, 0.3]}',
        '{"forecast": [1, -2.5, 0.3], "reason": "It stays within [-3, 2, 5], like \\"A\\"."}',
        "<think>Perhaps [9, 9, 9], or [1,</think>\n[1, -2.5, .3]",
        "Perhaps [9, 9, 9].</think>[1, -2.5, 0.3]",
        "The input was [7, 8, 9]. Forecast: [+1.0, \N{MINUS SIGN}2.5, 0.3], as in memory [2].",
        '["1", "-2.5", "0.3"]',
        "[1, -2.5, 0.3] for [2024-01-01, 2024-01-02, 2024-01-03]",
        "[1, // Monday\n -2.5, 0.3]",
        "1, -2.5, 0.3",
    ],
)
def test_numbers_are_read_as_models_write_them(reply):
    assert Numbers(3).read(reply).tolist() == [1, -2.5, 0.3]


@pytest.mark.parametrize(
    ("reply", "why"),
    [
        ("", "empty"),
        ("<think>[1, 2, 3]", "still thinking"),
        ("<think>[1, 2, 3]</think>", "empty"),
        ("It rises by 1, then 2, then 3.", "no array"),
        ("[2024-01-01, 2024-01-02, 2024-01-03]", "no array"),
        ("[1, 2]", "2 numbers, not 3"),
        ("Given [1, 2, 3], I say [1, 2, 3, 4]", "4 numbers, not 3"),
        ("Given [1, 2, 3], I say [4, 5, 6", "cut off"),
        ("Given [1, 2, 3], I say [", "cut off"),
        ("Given [1, 2, 3], I say [4, 5, ...]", "not a number"),
        ("Given [1, 2, 3], I say [4, NaN, 6]", "finite"),
        ("[1, null, 3]", "finite"),
        ("[1, 1e999, 3]", "finite"),
    ],
)
def test_a_damaged_array_is_refused_with_the_reason(reply, why):
    with pytest.raises(Unreadable, match=why):
        Numbers(3).read(reply)


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1, max_size=40), st.text())
def test_an_array_survives_any_reason_beside_it(values, reason):
    reply = json.dumps({"forecast": values, "reason": reason})
    np.testing.assert_array_equal(Numbers(len(values)).read(reply), values)


@given(st.text(alphabet='[]{}",:.-e1 \n\\nul', max_size=30))
def test_any_text_is_either_read_or_unreadable(reply):
    for shape in (Numbers(2), Text(3), Structured(Lessons), Digits(2, 9)):
        try:
            assert shape.read(reply) is not None
        except Unreadable as why:
            assert str(why)


def test_text_loses_its_thinking_and_is_cut_to_length():
    assert Text(3).read("<think>hm</think> It rises,\nthen it falls.") == "It rises, then"


def test_the_last_object_is_read_from_prose_and_fences():
    reply = 'Not {"lessons": ["old"]} but {this}:\n```json\n{"lessons": ["a {b}"], "done": true}\n```'
    assert Structured(Lessons).read(reply) == Lessons(lessons=["a {b}"], done=True)


@pytest.mark.parametrize(
    ("reply", "why"),
    [
        ("No lessons.", "no JSON object"),
        ('{"lessons": ["a", "b', "cut off"),
        ('{"inner": {"lessons": ["a"]}, "more', "cut off"),
        ('{"lessons": []}', "lessons: List should have at least 1"),
        ('{"lessons": ["a"], "size": NaN}', "finite"),
    ],
)
def test_a_damaged_object_is_refused_with_the_reason(reply, why):
    with pytest.raises(Unreadable, match=why):
        Structured(Lessons).read(reply)


def test_max_tokens_covers_the_longest_reply():
    class Note(BaseModel):
        kind: Literal["up", "down"] | None
        edits: list[Lessons] = Field(max_length=2)

    longest = Note(kind="down", edits=[Lessons(lessons=["x" * 20] * 3)] * 2)
    length = len(json.dumps(longest.model_dump()))
    assert length <= Structured(Note).max_tokens < 1.3 * length
    assert Numbers(4, decimals=1, integer_digits=3).max_tokens >= len(json.dumps([-123.4] * 4))


@pytest.mark.parametrize(
    "reply",
    [
        '{"forecast": [1, 2], "lower": [0, 1], "upper": [5, 6]}',
        '{"context": [8, 9], "predictions": [1, 2]}',
        "**Forecast:** [1, 2]\nUpper bound: [5, 6]",
        "Context: [8, 9]\nNext: [1, 2]",
    ],
)
def test_the_forecast_is_told_from_other_named_arrays(reply):
    assert Numbers(2).read(reply).tolist() == [1, 2]


def test_named_arrays_with_no_clear_forecast_are_asked_for_again():
    with pytest.raises(Unreadable, match="several arrays"):
        Numbers(2).read('{"a": [1, 2], "b": [5, 6]}')
