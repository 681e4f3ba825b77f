"""Words for how a stored forecast did, and for why a later one differs."""

from collections.abc import Iterator

from agentsf.core.options.base import flag
from agentsf.core.wording import amount, counted, listing
from agentsf.report.findings.words import words
from agentsf.scoring.findings import Changes, EditScores, ForecastScore, Revisions, SeriesChange, TotalScores, Unscored

_SHOWN = 5


@words.register
def _score(score: ForecastScore) -> Iterator[str]:
    rival = score.seasonal_naive_mae
    against = f"against seasonal naive's {amount(rival)}"
    against += f" ({score.mae / rival - 1:+z.0%})" if rival else ""
    yield f"Over {counted(score.rows, 'row')}, the forecast missed by {amount(score.mae)} on average, {against}."
    yield (
        f"It came to {amount(score.forecast)} and the actuals to {amount(score.actual)}, a bias of "
        f"{amount(score.bias, '+')} a row. The {score.level:g}% interval held {score.coverage:.0%} of the values."
    )


@words.register
def _unscored(found: Unscored) -> Iterator[str]:
    if found.zeros:
        rows = counted(found.zeros, "missing row")
        yield f"The forecast's file left out its zeros, so 0 was scored for {rows}. --gaps unknown skips them."
    if found.rows:
        yield f"Not scored, for want of an actual: {counted(found.rows, 'row')} of the forecast."
    if found.series:
        yield f"The actuals have no row for {listing(found.series)}."
    if found.unknown_series:
        yield f"In the actuals but not in the forecast: {listing(found.unknown_series)}."


@words.register
def _revisions(found: Revisions) -> Iterator[str]:
    examples = (f"{miss.series} on {miss.date} from {miss.was:,.10g} to {miss.now:,.10g}" for miss in found.largest)
    yield (
        f"The actuals have revised {counted(found.rows, 'past value')} that the forecast was made from: "
        f"{listing(examples, total=found.rows)}. It is scored as it was made."
    )


@words.register
def _total_scores(_: TotalScores) -> Iterator[str]:
    yield from ()  # they have a table


@words.register
def _edit_scores(found: EditScores) -> Iterator[str]:
    helped = sum(edit.error < edit.error_without for edit in found.edits)
    yield f"Notes and edits that lowered the error: {helped:,} of {len(found.edits):,}."
    if llm := found.llm:
        yield (
            f"What the LLM read or edited took the error on {counted(llm.rows, 'row')} from "
            f"{amount(llm.error_without)} to {amount(llm.error)}."
        )


@words.register
def _changes(found: Changes) -> Iterator[str]:
    yield f"Since run {found.previous}, on the {counted(found.dates, 'date')} that both forecast:"
    moved = [change for change in found.series if change.now != change.before] if len(found.series) > 1 else []
    yield f"- {'all series' if len(found.series) > 1 else found.series[0].series}: {_change(found.total)}"
    yield from (f"- {change.series}: {_change(change)}" for change in moved[:_SHOWN])
    if len(moved) > _SHOWN:
        yield f"- and {len(moved) - _SHOWN:,} more, which --json lists."
    if found.options:
        yield f"The settings that changed: {listing(map(flag, found.options), 20)}."
    if found.unsplit:
        yield f"The change cannot be split between the {' and the '.join(found.changed)}. {found.unsplit}"
    if found.added:
        yield f"New since then: {listing(found.added)}."
    if found.dropped:
        yield f"No longer forecast: {listing(found.dropped)}."


def _change(change: SeriesChange) -> str:
    if change.now == change.before:
        return f"{amount(change.now)}, as before"
    causes = {"new data": change.data, "changed notes": change.notes, "changed settings": change.settings}
    least = 1e-6 * abs(change.now - change.before)
    split = ", ".join(f"{cause} {amount(size, '+')}" for cause, size in causes.items() if size and abs(size) > least)
    text = f"{amount(change.before)} became {amount(change.now)} ({amount(change.now - change.before, '+')})"
    return f"{text}; {split}" if split else text
