"""The rows at the end that have no target: a plan for the forecast, or values that have not come in."""

from collections.abc import Sequence

import numpy as np

from agentsf.core.attention import Attention
from agentsf.core.wording import counted, listing
from agentsf.data.covariates import Covariate
from agentsf.data.grouping import each_or_all
from agentsf.data.iso import time_text
from agentsf.data.rows import Rows
from agentsf.data.spans import SeriesSpan, last_slots


class Ending:
    def __init__(self, rows: Rows, spans: Sequence[SeriesSpan]) -> None:
        self._rows, self._spans, self._ends = rows, spans, last_slots(rows, spans)
        self._tails = []  # each span that has entries past its last value, with them
        for span in spans:
            start, stop = span.entries.stop, rows.bounds[span.group + 1]
            if start < stop and rows.slots[stop - 1] > span.last:
                self._tails.append((span, np.arange(start, stop)[rows.slots[start:stop] > span.last]))

    def fills(self, column: Covariate, horizon: int) -> bool:
        """Whether the column has a value for each row to forecast, in every series."""
        return len(self._tails) == len(self._spans) and all(
            len(tail) >= horizon
            and self._rows.slots[tail[horizon - 1]] == span.last + horizon
            and not np.isnan(column.cells[tail[:horizon]]).any()
            for span, tail in self._tails
        )

    def reached_by(self, columns: Sequence[Covariate]) -> list[str]:
        """The columns with some value past the last target. A series that stopped early does not count."""
        later = [tail[self._rows.slots[tail] > self._end(span)] for span, tail in self._tails]
        entries = np.concatenate([np.zeros(0, np.int64), *later])
        return [column.name for column in columns if not np.isnan(column.cells[entries]).all()]

    def attention(self, known: Sequence[Covariate], past: Sequence[Covariate], horizon: int) -> list[Attention]:
        """For the series whose forecast starts before the file ends, unless those rows are there as a plan."""
        planned, unused = self.reached_by(known), self.reached_by(past)
        found = [(span, tail) for span, tail in self._tails if unused or not planned or span.last < self._end(span)]
        way_out = "Fill in any values that you have, or raise --horizon to reach further."
        if unused:
            way_out += (
                f" Not used for the forecast rows: {listing(unused)}. A column is known in advance only if it is "
                f"filled in for all {counted(horizon, 'row')} of every series."
            )
        lines = []
        for some in each_or_all(found):
            span, tail = max(some, key=lambda pair: len(pair[1]))
            times = self._rows.calendars[span.group].at(np.array([span.last + 1, self._rows.slots[tail[-1]]]))
            whose = f" of {span.id}" if len(some) > 1 else ""
            blank = f"{len(tail):,} rows" if len(tail) > 1 else "row"
            message = (
                f"{listing(each.id for each, _ in some)}: no value in the last {blank}{whose}, so the forecast starts "
                f"on {time_text(times, 0)}. The file runs to {time_text(times, 1)}. {way_out}"
            )
            weight = min(len(tail) / horizon, 1.0)
            lines.append(Attention(span.id if len(some) == 1 else "", "blank-end", message, weight, span.id))
        return lines

    def _end(self, span: SeriesSpan) -> int:
        return self._ends[self._rows.calendars[span.group]]
