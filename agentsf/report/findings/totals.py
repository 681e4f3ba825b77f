"""Words for totals over time and over groups."""

from collections.abc import Iterator

from agentsf.core.wording import amount, counted, listing
from agentsf.evals.levels import LevelScores
from agentsf.report.findings.words import words
from agentsf.totals.findings import BlockSums, Total, Totals
from agentsf.totals.reconciliation import Reconciliation

_SHOWN = 5


@words.register
def _totals(found: Totals) -> Iterator[str]:
    totals, groups = found.totals, found.groups
    order = ", largest change first" if len(totals) > 1 and totals[0].year_before is not None and not groups else ""
    yield f"Expected total over the forecast, with its {found.level:g}% range{order}:"
    shown = [*groups, *totals][: _SHOWN + bool(groups)]
    yield from (f"- {total.series}: {total_text(total)}{_events(total)}" for total in shown)
    if rest := len(groups) + len(totals) - len(shown):
        yield f"- and {rest:,} more, listed in the report."


@words.register
def _block_sums(found: BlockSums) -> Iterator[str]:
    block = found.sum_over if isinstance(found.sum_over, str) else f"block of {counted(found.sum_over, 'row')}"
    sized = f"sized on {counted(found.windows, 'past window')}" if found.windows else "not tested on past windows"
    yield f"Each row is the total of a {block}. Its intervals were {sized}."
    if found.partial_rows:
        rows = counted(found.partial_rows, "row")
        yield f"The horizon covers only part of a {block} in {rows}, as the column 'partial' shows."


@words.register
def _reconciliation(test: Reconciliation) -> Iterator[str]:
    if test.change is None:
        why = {
            "method": "as forecasting them too would take this method more training or calls",
            "edits": "as forecasts of their own would miss what is known of single series, such as notes",
            "size": "as there are too many of them to forecast too",
        }.get(test.untested, "as there is too little history to test forecasts of their own")
        yield f"The groups are sums of their series' forecasts, {why}."
    elif test.used:
        yield (
            "The groups were forecast too, and each series was adjusted so that all levels agree. "
            f"From {test.origins} past dates, that changed the error of adding up by {test.change:+z.1%}."
        )
    else:
        yield (
            f"The groups are sums of their series' forecasts. From {test.origins} past dates, forecasts of their own "
            "did not help."
        )


@words.register
def _levels(_: LevelScores) -> Iterator[str]:
    yield from ()  # they have a table


def total_text(total: Total) -> str:
    text = f"{amount(total.total)} ({amount(total.low)} to {amount(total.high)})"
    if total.year_before is not None:
        text += f", against {amount(total.year_before)} a year before"
        text += f" ({total.total / total.year_before - 1:+z.0%})" if total.year_before > 0 else ""
    return text


def _events(total: Total) -> str:
    largest = sorted(total.events, key=lambda note: -abs(total.events[note]))
    effects = listing(f"{note} {amount(total.events[note], '+')}" for note in largest)
    return f"; baseline {amount(total.baseline)}, {effects}" if effects else ""
