"""Words for a method beside the forecast in use, which can be read out in a meeting."""

import math
from collections.abc import Iterator

from agentsf.core.wording import counted
from agentsf.evals.versus import Versus
from agentsf.report.findings.words import words


@words.register
def _versus(found: Versus) -> Iterator[str]:
    size = (
        f"{abs(found.change):.0%} {'less' if found.change < 0 else 'more'}" if math.isfinite(found.change) else "more"
    )
    error = "as much absolute error as" if size.startswith("0%") else f"{size} absolute error than"
    wins = (
        f"{'on' if found.unit in ('date', 'night') else 'in'} {found.better:,} of {counted(found.windows, found.unit)}"
    )
    line = f"{found.method} had {error} {found.rival}, and was better {wins}."
    if not found.interval:
        yield f"{line} That is too few to rule out chance."
    else:
        yield line + " The difference may be chance." * (found.interval[0] <= 0 <= found.interval[1])
