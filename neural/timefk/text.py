"""The facts that TimeFK's prompts state. The wording is in the templates."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from agentsf.core.series import Series, numeric
from agentsf.core.wording import listing
from agentsf.neural.examples import TrainingData

_LARGEST = 999
_MEAN = 100  # GPT-2 spends a second token on each minus sign
_NAMED_COLUMNS = 24


class Render(Protocol):
    """Fills in a template by its name."""

    def __call__(self, template: str, /, **fields: Any) -> str: ...


@dataclass(frozen=True)
class Prompt:
    """A text for the backbone, which can be shortened by dropping its oldest values."""

    text: str
    values: str = ""  # the part of the text whose start may be dropped to fit a backbone

    def without_oldest(self, count: int) -> "Prompt":
        kept = " ".join(self.values.split()[count:])
        return Prompt(self.text.replace(self.values, kept, 1), kept)


def statistical_prompts(
    render: Render, design: str, values: NDArray[np.float32], places: Sequence[tuple[Series, int]]
) -> list[Prompt]:
    """One for each window and variable of the standardised (window, variable, row) values."""
    indices = (np.nan_to_num(values * 10).round() + _MEAN).clip(-_LARGEST, _LARGEST).astype(int)
    prompts = []
    for window, (series, origin) in zip(indices, places, strict=True):
        span = _span(series, max(origin - window.shape[1], 0), origin)
        for row in window.tolist():
            shown = " ".join(map(str, row))
            facts = {"values": shown, "trend": row[-1] - row[0], "mean": round(sum(row) / len(row))}
            prompts.append(Prompt(render(f"timefk/statistical_{design}", **span, **facts), shown))
    return prompts


def background_prompt(render: Render, design: str, data: TrainingData, description: str | None) -> Prompt:
    history, longest = data.history, max(data.parts, key=lambda part: part.training_rows)
    columns = [history.target, *numeric(longest.series.past)][: data.channels]
    text = render(
        f"timefk/background_{design}",
        description=(description or history.description).strip(),
        columns=listing(columns, _NAMED_COLUMNS),
        **_span(longest.series, 0, longest.training_rows),
    )
    return Prompt(text)


def _span(series: Series, start: int, stop: int) -> dict[str, str]:
    rows = stop - start
    facts = {"interval": series.calendar.label, "first": "", "last": "", "length": f"{rows} steps"}
    if not isinstance(series.times, pd.DatetimeIndex) or rows < 2:
        return facts
    first, last = series.times[start], series.times[stop - 1]
    minutes = (last - first) / pd.Timedelta(minutes=1) / (rows - 1)
    unit, size = ("days", 1440) if minutes > 1380 else ("hours", 60) if minutes >= 60 else ("minutes", 1)
    shape = "%Y-%m-%d" if unit == "days" else "%Y-%m-%d %H:%M"
    length = f"{round(minutes * rows / size)} {unit}"
    return facts | {"first": first.strftime(shape), "last": last.strftime(shape), "length": length}
