"""How a batch of windows appears on the trace."""

from collections.abc import Sequence
from typing import Any

from agentsf.core.series import Window

SHOWN = 50


def describe_windows(windows: Sequence[Window]) -> dict[str, Any]:
    first = [{"series": w.id, "origin": w.origin, "horizon": w.horizon} for w in windows[:SHOWN]]
    return {"count": len(windows), "windows": first}
