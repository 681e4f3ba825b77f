"""The forecasting methods as LangChain tools, and the nodes that choose and call them.

LangGraph's prebuilt ToolNode calls a tool on a worker thread, which Ctrl-C cannot stop, and a tool here can take
minutes. So each tool has a node that calls it directly. They run in turn, since each uses every core.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Any

import numpy as np
from langchain_core.tools import BaseTool, InjectedToolArg, StructuredTool
from pydantic import BaseModel, Field

from agentsf.combine.shares import COARSE, MAIN, RELATED, backtest_shares
from agentsf.core.errors import AgentsfError, LLMStopped
from agentsf.core.method import Forecast, Method, ask
from agentsf.core.plain import forecast_data
from agentsf.core.series import Window
from agentsf.graphs.describe import SHOWN, describe_windows
from agentsf.graphs.hybrid.context import Batch, HybridContext
from agentsf.graphs.hybrid.state import HybridState, ToolAnswer
from agentsf.runs.trace import span


class ToolArguments(BaseModel):
    """The arguments of a forecasting tool. The graph injects the series, so they are not in the JSON schema."""

    windows: list[int] = Field(description="The windows to forecast, by their place in the state's `windows`, from 0.")
    batch: Annotated[Any, InjectedToolArg]
    method: Annotated[Any, InjectedToolArg]


def forecast_tool(name: str) -> BaseTool:
    def forecast(windows: list[int], batch: Batch, method: Method) -> list[ToolAnswer]:
        forecasts = _predict(name, method, [batch.adjusted[place].window for place in windows])
        return [{"window": place, **forecast_data(made)} for place, made in zip(windows, forecasts, strict=True)]

    description = f"Forecast windows with {name}. Gives each one's mean and quantiles, or why it failed."
    return StructuredTool(name=name, description=description, args_schema=ToolArguments, func=forecast)


def choose_tools(state: HybridState, context: HybridContext) -> HybridState:
    assert context.chooser
    earlier, errors = context.toolbox.early_errors()
    if not earlier or not errors:
        return {"phase": "backtest", "choice": {"tools": [], "failure": "too little history", "error": ""}}
    try:
        chosen = context.chooser.choose(earlier, errors)
    except LLMStopped as error:
        return {"phase": "backtest", "choice": {"tools": [], "failure": "budget", "error": str(error)}}
    return {"phase": "backtest", "choice": {"tools": chosen, "failure": None, "error": ""}}


def next_tool(state: HybridState, context: HybridContext) -> HybridState:
    """On its first visit in a pass it finds the tools that suit each window. It lists those yet to run."""
    choice = state["choice"]
    added = choice["tools"] if choice else []
    suited = (context.toolbox.shares(adjusted.window, added) for adjusted in context.batch(state).adjusted)
    tools = state.get("tools") or {
        "shares": list(map(backtest_shares, suited) if state["phase"] == "backtest" else suited),
        "answers": {},
    }
    wanted = {name for shares in tools["shares"] for name in shares} - tools["answers"].keys()
    waiting = [name for name in dict.fromkeys([*context.toolbox.names, *added]) if name in wanted]
    return {"tools": tools, "waiting": waiting}


def call_tool(tool: BaseTool, state: HybridState, context: HybridContext) -> HybridState:
    tools, name = state["tools"], tool.name
    windows = [place for place, shares in enumerate(tools["shares"]) if name in shares]
    answers = tool.invoke({"windows": windows, "batch": context.batch(state), "method": context.toolbox.methods[name]})
    read = {name: context.toolbox.columns_read(name)} if name in (MAIN, RELATED) else {}
    return {
        "tools": {**tools, "answers": tools["answers"] | {name: answers}},
        "columns_read": state["columns_read"] | read,
    }


def _predict(name: str, method: Method, windows: Sequence[Window]) -> list[Forecast]:
    """A batch that raises is halved until the windows at fault stand alone."""
    try:
        with span(name, "tool", describe_windows(windows)) as current:
            # The coarse view has one step for each block of rows.
            forecasts = method.predict(windows) if name == COARSE else ask(method, windows)
            current.outputs = {"forecasts": [forecast.mean for forecast in forecasts[:SHOWN]]}
    except (AgentsfError, MemoryError):
        raise
    except Exception as error:
        if len(windows) == 1:
            return [Forecast(np.empty(0), fallback=f"{type(error).__name__}: {error}")]
        half = len(windows) // 2
        return _predict(name, method, windows[:half]) + _predict(name, method, windows[half:])
    return [made if made.is_finite else replace(made, fallback="its forecast was not finite") for made in forecasts]
