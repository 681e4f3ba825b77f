"""The prompt file: learned lessons as TOML that a person can read and edit."""

import datetime
import logging
import tomllib
from pathlib import Path
from typing import Any, Literal

import pandas as pd
from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from agentsf.agents.lessons.adapter import Lessons
from agentsf.backtest.compare import Comparison
from agentsf.core.calendar import DAY, to_ticks
from agentsf.core.edits import ALWAYS, Edit
from agentsf.core.errors import InputError
from agentsf.core.method import History
from agentsf.core.past import PastWindow
from agentsf.core.storage import atomic
from agentsf.core.wording import listing
from agentsf.events.calendar.patterns import rule
from agentsf.events.recurrence import check_recurrence

log = logging.getLogger(__name__)

_HEADER = """\
Lessons for agentsf's forecaster. Reuse them with --prompt. You may reword, add or delete lessons, rules and kinds.
Errors are from windows that neither taught nor chose the lessons: `metric`, or MAE in deviations of each context.
`effect` is the change in that error from including the lesson, so -0.1 is a tenth less than without it."""


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True)


class SavedLesson(_Strict):
    text: str = Field(min_length=1, max_length=2000)
    effect: float | None = None
    windows: int | None = None


class SavedRule(_Strict):
    """Days that recur from `date` on. Their size is measured at each forecast, and `size` only shows the latest."""

    name: str = Field(min_length=1, max_length=100)
    on: str = Field(max_length=500)
    date: datetime.date
    size: str | None = None
    effect: float | None = None
    windows: int | None = None

    @field_validator("on")
    @classmethod
    def _readable(cls, on: str) -> str:
        try:
            check_recurrence(on)
        except ValueError:
            raise ValueError("write it as Sun, or as an RFC 5545 rule such as FREQ=MONTHLY;BYMONTHDAY=25") from None
        return on

    @property
    def text(self) -> str:
        """As a lesson in a search."""
        return f"{self.name} ({self.on} from {self.date})"

    def edit(self, known: int = ALWAYS) -> Edit:
        return rule(self.name, self.on, _ticks(self.date) // DAY * DAY, known)


class HeldOut(_Strict):
    windows: int
    starting_error: float
    error: float
    change_interval: tuple[float, float] | None = None  # 95%, as a share of the starting error

    @classmethod
    def of(cls, found: Comparison) -> "HeldOut":
        low, high = found.bounds
        return cls(
            windows=found.cases,
            starting_error=float(f"{found.before:.5g}"),
            error=float(f"{found.after:.5g}"),
            change_interval=(round(low, 3), round(high, 3)) if found.interval and (low or high) else None,
        )


class SavedKind(_Strict):
    """A kind of listed row: a question for the reader, or words. `sizes` only shows its latest, by series."""

    text: str = Field(min_length=1, max_length=2000)
    sizes: dict[str, str] = {}
    effect: float | None = None
    windows: int | None = None


class SavedListing(_Strict):
    search_words: bool = True  # for further kinds, at each forecast
    held_out: HeldOut | None = None  # against a listing that changes nothing
    kinds: list[SavedKind] = Field(default=[], max_length=200)


class SavedPrompt(_Strict):
    """A prompt file: the lessons, what they were learned on, and how they did on held-out windows."""

    format: Literal[1, 2, 3] = 1
    method: str = "ragpot"
    horizon: int | None = Field(default=None, ge=1)  # an agent of the user's own has none
    dataset: str = ""
    llm: str = ""
    metric: str | None = None  # the name of the user's own
    learned_until: int | str | None = None  # the last date, or step number, that taught or chose the lessons
    held_out: HeldOut | None = None
    lessons: list[SavedLesson] = Field(default=[], max_length=100)
    rules: list[SavedRule] = Field(default=[], max_length=100)
    listing: SavedListing | None = None  # format 3

    @property
    def edits(self) -> list[Edit]:
        """The rules. A backtest sees them only after the rows that chose them."""
        known = _ticks(self.learned_until) if isinstance(self.learned_until, str) else ALWAYS
        return [saved.edit(known) for saved in self.rules]

    @property
    def texts(self) -> Lessons:
        return tuple(dict.fromkeys(" ".join(lesson.text.split()) for lesson in self.lessons))

    @property
    def corrects_densely(self) -> bool:
        """Whether its lessons are about z-scored numbers: RAGPOT's are, as the hybrid's were in format 1."""
        return "format" in self.model_fields_set and (self.format == 1 or self.method != "hybrid")

    @classmethod
    def load(cls, path: str | Path) -> "SavedPrompt":
        try:
            content = tomllib.loads(Path(path).expanduser().read_text("utf-8-sig"))
            if hasattr(content.get("learned_until"), "isoformat"):  # a date typed without quotes
                content["learned_until"] = content["learned_until"].isoformat()
            prompt = cls.model_validate(content)
            if isinstance(prompt.learned_until, str):
                pd.Timestamp(prompt.learned_until)
            return prompt
        except OSError as error:
            fault = f"cannot be read: {error.strerror}"
        except ValidationError as error:
            first = error.errors()[0]
            place = " ".join(str(part + 1 if isinstance(part, int) else part) for part in first["loc"])
            fault = f"has a fault at `{place}`: {first['msg']}"
        except ValueError as error:
            fault = f"is malformed: {error}"
        raise InputError(f"The prompt file {path} {fault}. Correct it, or make one with `agentsf optimize`.")

    @classmethod
    def load_for(cls, history: History, path: str | Path) -> "SavedPrompt":
        """It is refused unless it may be used on this history."""
        prompt = cls.load(path)
        prompt._check_fits(history, path)
        return prompt

    @classmethod
    def replaced_at(cls, path: Path) -> "SavedPrompt":
        """What saving there would replace. A file that cannot be read is refused, since it may hold a person's work."""
        return cls.load(path) if path.is_file() and path.stat().st_size else cls()

    def replace_file(self, path: Path) -> None:
        """Save it over an earlier file, but for what a person wrote there, which cannot be made again."""
        earlier = self.replaced_at(path)
        if earlier.lessons and earlier.learned_until is None and not (self.lessons or earlier.held_out):
            raise InputError(f"No lesson helped, so {path} keeps its own. Name another --out to save the empty prompt.")
        learned = {(saved.on, saved.name) for saved in self.rules}
        if written := [old for old in earlier.rules if old.windows is None and (old.on, old.name) not in learned]:
            log.info("%s keeps the rules that were written there: %s.", path, listing(old.name for old in written))
        self.rules = [*written, *(new for new in self.rules if all(new.on != old.on for old in written))]
        self.save(path)

    def save(self, path: Path) -> None:
        import tomlkit

        header = "".join(f"# {line}\n" for line in _HEADER.splitlines())
        empty = {name for name in ("lessons", "rules") if not getattr(self, name)}
        content = self.model_dump(mode="json", exclude_none=True, exclude=empty)
        with atomic(path) as draft:
            draft.write_text(f"{header}\n{tomlkit.dumps(content)}", encoding="utf-8")

    def has_seen(self, time: Any) -> bool:
        """Whether a row at this time may have shaped the lessons. Dates and step numbers never compare."""
        if not isinstance(time, pd.Timestamp):
            return isinstance(self.learned_until, int) and time <= self.learned_until
        return isinstance(self.learned_until, str) and _seconds_after(time, pd.Timestamp(self.learned_until)) <= 0

    def has_seen_outcome(self, past: PastWindow) -> bool:
        return self.has_seen(past.finished.times[past.window.origin])

    def _check_fits(self, history: History, path: str | Path) -> None:
        if self.horizon is None:
            raise InputError(f"The prompt file {path} has no `horizon`. Add the line: horizon = {history.horizon}")
        if history.horizon != self.horizon:
            raise InputError(
                f"The prompt file {path} was made for horizon {self.horizon}, not {history.horizon}. "
                f"Use that horizon, or run `agentsf optimize --horizon {history.horizon}`."
            )
        first_unseen = max(window.future_times[0] for window in history.series)
        if self.has_seen(first_unseen):
            raise InputError(
                f"The prompt file {path} learned from rows up to {self.learned_until}, so it cannot be used from "
                f"{first_unseen} on {history.name}. Start later, with --cutoff, or optimize with an earlier one."
            )


def _ticks(time: str | datetime.date) -> int:
    return int(to_ticks(pd.DatetimeIndex([time]))[0])


def _seconds_after(time: pd.Timestamp, other: pd.Timestamp) -> float:
    if (time.tz is None) != (other.tz is None):
        time, other = time.tz_localize(None), other.tz_localize(None)
    return (time - other).total_seconds()
