"""Words for the hybrid's test of the LLM."""

from collections.abc import Iterator

from agentsf.combine.gate import FEWEST_ORIGINS, GateRecord
from agentsf.core.wording import spent
from agentsf.report.findings.words import words


@words.register
def _gate(record: GateRecord) -> Iterator[str]:
    ruling, price = record.ruling, spent(record.cost_usd)
    if not ruling:
        yield (
            f"The LLM was not tested, and was not used. {record.stopped}"
            if record.stopped
            else f"Too little history to test the LLM, so it was not used. The test needs {FEWEST_ORIGINS} past "
            "windows that it has not learned from, each as long as the horizon."
        )
        return
    low, high = ruling.interval
    if ruling.weight:
        yield (
            f"The LLM lowered the error by {-ruling.change:.0%} (95% interval {-high:.0%} to {-low:.0%}) at "
            f"{ruling.origins} past origins, {price}. The forecast takes {ruling.weight:.0%} of its correction."
        )
    else:
        yield (
            f"The LLM did not help, and was not used: it changed the error by {ruling.change:+z.0%} (95% interval "
            f"{low:+z.0%} to {high:+z.0%}) at {ruling.origins} past origins, {price}."
        )
    if unreadable := record.unreadable_in_test + record.unreadable_later:
        yield f"{unreadable:,} of its replies could not be read, and left the blend as it was."
    if record.too_early:
        yield f"It was not used for {record.too_early:,} forecasts that start before its test ended."
