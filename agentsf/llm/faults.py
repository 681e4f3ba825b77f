"""The one mapper from a library's error to either another attempt or a message for the user."""

import math
import re
import time
from email.utils import parsedate_to_datetime
from typing import Any

from agentsf.core.errors import InputError, OutageError, SetupError
from agentsf.llm.calls import Transient
from agentsf.llm.models import RemoteModel, redact

_TOO_LONG = re.compile(r"context[ _]?(length|window|size)|prompt is too long", re.IGNORECASE)
_NO_CREDIT = re.compile(r"insufficient[ _](quota|balance)", re.IGNORECASE)
_NEVER_CONNECTED = re.compile(r"Connect(or)?(Error|Timeout)|ConnectionRefused|gaierror")


def explain(error: Exception, model: RemoteModel) -> Exception:
    status = getattr(error, "status_code", None)
    text = str(error).replace(model.key, "[key]") if model.key else str(error)
    said = " ".join(redact(text).partition("Traceback (")[0].split())[:300].rstrip(".") or type(error).__name__
    who = model.identity
    if status in (401, 403):
        fault = f"refused the key in {model.key_name}" if model.key else f"needs a key in {model.key_name}"
        return SetupError(f"{who} {fault}. It said: {said}.")
    if status == 402 or _NO_CREDIT.search(f"{getattr(error, 'code', '')} {error}"):
        return OutageError(f"The account for {who} has no credit left. Add some, or use --llm local.")
    if status == 404:
        address = ", and that --llm-url ends as the server expects, often in /v1" if model.url else ""
        return SetupError(f"{who} was not found. Check the model's name{address}. The server said: {said}.")
    if status in (400, 413, 422) and _TOO_LONG.search(f"{type(error).__name__} {error}"):
        return InputError(
            f"A prompt is too long for {who}. Use a shorter horizon or a model with a longer context. "
            f"The server said: {said}."
        )
    if status and 400 <= status < 500 and status not in (408, 409, 429):
        return SetupError(f"{who} refused the request. It said: {said}.")
    causes = _cause_types(error)
    if any(map(_NEVER_CONNECTED.search, causes)):
        return Transient("cannot connect to the server")
    # litellm gives a status of 500 to errors of its own, so look for a real response.
    if not any(name.endswith("HTTPStatusError") for name in causes):
        return Transient(f"its answer was broken off or is not a chat reply ({said})", maybe_billed=True)
    return Transient(said, wait=_retry_after(error), rate_limit=status == 429, maybe_billed=status in (408, 504))


def _cause_types(error: BaseException | None) -> list[str]:
    """Type names down the chain of causes. The two libraries use different HTTP clients."""
    chain: list[BaseException] = []
    while error and error not in chain:
        chain.append(error)
        error = error.__cause__ or error.__context__
    return [kind.__name__ for cause in chain for kind in type(cause).__mro__]


def _retry_after(error: Exception) -> float | None:
    """The header holds seconds or a date."""
    response = getattr(error, "response", None)
    headers: Any = getattr(error, "litellm_response_headers", None) or getattr(response, "headers", {})
    value = headers.get("retry-after", "")
    for seconds in (float, lambda date: parsedate_to_datetime(date).timestamp() - time.time()):
        try:
            wait = seconds(value)
        except ValueError:
            continue
        return max(wait, 0.0) if math.isfinite(wait) else None
    return None
