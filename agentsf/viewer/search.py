"""Searches a run's prompts and replies, which are too many to send to the page."""

import re
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, BinaryIO

import orjson

from agentsf.runs.catalog import StoredRun
from agentsf.runs.store import PAYLOADS, SPANS

_ACCENTS = re.compile("[\u0300-\u036f]")
_STROKED = str.maketrans("\u0142\u00f8\u0111\u0127\u0131", "lodhi")  # their marks do not come apart from them


def calls_saying(run: StoredRun, phrase: str) -> list[int]:
    """The ids of the LLM spans that hold `phrase`, whatever its case, accents and spacing."""
    wanted, found = _folded(phrase), set()
    with run.file(SPANS).open("rb") as spans, run.file(PAYLOADS).open("rb") as payloads:
        for line in spans:
            with suppress(ValueError, TypeError, KeyError):  # a damaged line, which the page reports
                span = orjson.loads(line)
                if span["kind"] == "llm" and any(wanted in _folded(text) for text in _texts(span, payloads)):
                    found.add(span["id"])
    return sorted(found)


def _texts(span: dict[str, Any], payloads: BinaryIO) -> Iterator[str]:
    for start, size in (span[side] for side in ("inputs", "outputs") if side in span):
        payloads.seek(start)
        said = orjson.loads(payloads.read(size))
        yield from [said] if isinstance(said, str) else (message["content"] for message in said)


def _folded(text: str) -> str:
    bare = text if text.isascii() else _ACCENTS.sub("", unicodedata.normalize("NFKD", text))
    return " ".join(bare.casefold().translate(_STROKED).split())
