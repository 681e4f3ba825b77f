"""Words for the parts of a forecast, and of a period that has begun."""

from collections.abc import Iterator

from agentsf.core.wording import amount, listing
from agentsf.explain.parts import ForecastParts
from agentsf.report.findings.words import words
from agentsf.totals.so_far import WITH_SO_FAR, PeriodsSoFar

_SHOWN = 5


@words.register
def _parts(found: ForecastParts) -> Iterator[str]:
    yield "The parts of the forecast's total, which describe the model and are not causes:"
    for series, totals in list(found.totals.items())[:_SHOWN]:
        least = 5e-4 * sum(map(abs, totals.values()))
        parts = ", ".join(
            f"{name} {amount(size, '+' * (name != 'trend'))}"
            for name, size in totals.items()
            if abs(size) > least or name == "trend"
        )
        usual = listing(
            (
                f"{name} {amount(value) if isinstance(value, float) else repr(value)}"
                for name, value in found.usual[series].items()
            ),
            10,
        )
        yield f"- {series}: {parts}." + f" Known columns are set against their usual values: {usual}." * bool(usual)


@words.register
def _so_far(found: PeriodsSoFar) -> Iterator[str]:
    yield f"The period under way, with its actuals so far and its {found.level:g}% range, as {WITH_SO_FAR!r} has it:"
    for own in found.totals[:_SHOWN]:
        total = f"{amount(own.total)} ({amount(own.low)} to {amount(own.high)})"
        yield f"- {own.series}: {total}, of which {amount(own.so_far)} is in."
