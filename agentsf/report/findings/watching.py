"""Words for the forecasts of one name, scored together."""

from collections.abc import Iterator

from agentsf.core.wording import counted
from agentsf.report.findings.words import words
from agentsf.scoring.nights import Nights


@words.register
def _nights(found: Nights) -> Iterator[str]:
    first, last = found.by_night[0]["night"], found.by_night[-1]["night"]
    made = f"made on data up to {first}" + f" at first, and {last} at last" * (first != last)
    yield f"Scored {counted(len(found.by_night), 'forecast')} named {found.name!r}, {made}."
