"""The one mapper from a library's error to either another attempt or a message for the user."""

import math
import re
import time
from email.utils import parsedate_to_datetime
from typing import Any

from agentsf.core.errors import InputError, OutageError, SetupError
from agentsf.llm.calls import Rejected, Transient
from agentsf.llm.models import RemoteModel, redact

_TOO_LONG = re.compile(r"context[ _]?(length|window|size)|prompt is too long|input token count", re.IGNORECASE)
_OVER_TOKEN_RATE = re.compile(r"request too large for", re.IGNORECASE)
_NO_CREDIT = re.compile(
    r"insufficient[ _](quota|balance)|credit[ _]balance|spend_limit|usage_limit_exceeded|api usage limits",
    re.IGNORECASE,
)
_FILTERED = re.compile(r"content[ _]?(filter|policy|management policy|exists risk)|invalid_prompt", re.IGNORECASE)
_NEVER_CONNECTED = re.compile(r"Connect(or)?(Error|Timeout)|ConnectionRefused|gaierror")
_RETRY_DELAY = re.compile(r"retryDelay\W+(\d+(?:\.\d+)?)s")


def explain(error: Exception, model: RemoteModel) -> Exception:
    status, whole = _status(error), _whole(error)
    text = str(error).replace(model.key, "[key]") if model.key else str(error)
    said = " ".join(redact(text).partition("Traceback (")[0].split())[:300].rstrip(".") or type(error).__name__
    who = model.identity
    if status == 402 or _NO_CREDIT.search(whole):
        return OutageError(f"The account for {who} has no credit left, or is at its spending limit. It said: {said}.")
    if status == 403 and model.key:
        return SetupError(f"{who} denied access. Check that the key in {model.key_name} may use it. It said: {said}.")
    if status in (401, 403) or "API_KEY_INVALID" in whole:
        fault = f"refused the key in {model.key_name}" if model.key else f"needs a key in {model.key_name}"
        return SetupError(f"{who} {fault}. It said: {said}.")
    if status == 404:
        address = ", and that --llm-url ends as the server expects, often in /v1" if model.url else ""
        return SetupError(f"{who} was not found. Check the model's name{address}. The server said: {said}.")
    if is_too_long(error):
        more = "an account with a higher rate limit" if _OVER_TOKEN_RATE.search(whole) else "a longer context"
        return InputError(f"A prompt is too long for {who}. Use a shorter horizon or {more}. The server said: {said}.")
    if status == 400 and "output limit was reached" in whole:
        return Rejected("it reached the output limit", cut_off=True)
    if status == 400 and _FILTERED.search(whole):
        return Rejected("the provider's content filter refused the prompt")
    unsent = status is None and getattr(error, "status_code", None) in (400, 401)  # litellm refuses some itself
    if unsent or (status and 400 <= status < 500 and status not in (408, 409, 429)):
        return SetupError(f"{who} refused the request. It said: {said}.")
    if any(_NEVER_CONNECTED.search(kind.__name__) for cause in _causes(error) for kind in type(cause).__mro__):
        return Transient("cannot connect to the server")
    if status is None:
        return Transient(f"its answer was broken off or is not a chat reply ({said})", maybe_billed=True)
    return Transient(said, wait=_retry_after(error), rate_limit=status == 429, maybe_billed=status in (408, 504))


def is_too_long(error: Exception) -> bool:
    """For the model's context, or for the account's tokens a minute, so that no wait would help."""
    whole = _whole(error)
    return bool(_OVER_TOKEN_RATE.search(whole) or (_status(error) in (400, 413, 422) and _TOO_LONG.search(whole)))


def _whole(error: Exception) -> str:
    return f"{type(error).__name__} {getattr(error, 'code', '')} {getattr(error, 'type', '')} {error}"


def _status(error: Exception) -> int | None:
    """Of the server's own response. litellm changes some, and gives one to errors of its own."""
    responses = [cause for cause in _causes(error) if type(cause).__name__.endswith("HTTPStatusError")]
    return responses[-1].response.status_code if responses else None


def _causes(error: BaseException | None) -> list[Any]:
    """Callers tell them by their types' names, as the two libraries use different HTTP clients."""
    chain: list[BaseException] = []
    while error and error not in chain:
        chain.append(error)
        error = error.__cause__ or error.__context__
    return chain


def _retry_after(error: Exception) -> float | None:
    """The header holds seconds or a date. Gemini puts the wait in the body."""
    if delay := _RETRY_DELAY.search(str(error)):
        return float(delay[1])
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
