"""A past window with its outcome, for methods that test themselves before they forecast."""

from dataclasses import dataclass

from agentsf.core.arrays import Array
from agentsf.core.series import Series, Window


@dataclass(frozen=True, eq=False)
class PastWindow:
    window: Window
    finished: Window  # the same series, cut where the window's last step ends

    @classmethod
    def cut(cls, series: Series, origin: int, horizon: int) -> "PastWindow":
        return cls(series.window(origin, horizon), series.window(origin + horizon, horizon))

    @property
    def truth(self) -> Array:
        return self.finished.recorded[self.window.origin :]

    @property
    def has_a_fault(self) -> bool:
        """Whether its outcome holds a value that screening set aside, which would drown every other error."""
        faults = (anomaly for anomaly in self.finished.anomalies if anomaly.kind in ("outlier", "typo"))
        return any(anomaly.rows[0] >= self.window.origin for anomaly in faults)
