"""A method as a LangChain tool that a graph can call."""

from typing import Any

from langchain_core.tools import BaseTool

from agentsf.core.method import Forecast, Method
from agentsf.graphs.describe import SHOWN, describe_windows
from agentsf.runs.trace import span


class ForecastTool(BaseTool):
    """Call it as `tool.invoke({"windows": windows})`. It returns a Forecast for each."""

    method: Method
    description: str = "Forecast a batch of windows."

    def _run(self, windows: Any) -> list[Forecast]:
        with span(self.name, "tool", describe_windows(windows)) as current:
            forecasts = self.method.predict(windows)
            current.outputs = {"forecasts": [forecast.mean for forecast in forecasts[:SHOWN]]}
        return forecasts
