"""The tools, written once. The MCP server and `agentsf ask` use these same ones."""

import threading
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import pandas as pd
from langchain_core.tools import BaseTool, StructuredTool, ToolException
from pydantic import BaseModel, ValidationError

from agentsf.commands import run_evaluation, run_forecast, run_score
from agentsf.core.errors import AgentsfError, InputError
from agentsf.core.method_table import METHODS
from agentsf.core.options.settings import Settings
from agentsf.core.storage import digest, home
from agentsf.data.write import write_table
from agentsf.evals.sources import open_source
from agentsf.runs.catalog import Catalog
from agentsf.tools import arguments
from agentsf.tools.folder import Folder
from agentsf.tools.pages import FilePage, RunPage, file_page, run_page, score_page

READ_ONLY = ("look", "read_run")  # each of the others stores a run

_one_at_a_time = threading.Lock()  # a run uses every core


def get_tools(root: str | Path | None = None, **options: Any) -> list[BaseTool]:
    """LangChain tools that take and return JSON: `look`, `forecast`, `compare`, `score` and `read_run`.

    Parameters
    ----------
    root : The only folder whose files they may read. The default is the working folder.

    The other keywords, such as `llm` and `max_cost`, are options of every forecast and comparison, which the tools'
    caller cannot change. Without `llm` they use none.
    """
    own = _Toolset(Folder(root), {**options, "llm": options.get("llm") or "none"})
    return [
        _tool(own.look, arguments.Look),
        _tool(own.forecast, arguments.ForecastArguments),
        _tool(own.compare, arguments.Compare),
        _tool(own.score, arguments.Score),
        _tool(own.read_run, arguments.ReadRun),
    ]


class _Toolset:
    def __init__(self, root: Folder, options: dict[str, Any]) -> None:
        Settings.of(options, "forecast")
        self._root, self._options = root, options

    def look(self, asked: arguments.Look) -> FilePage:
        return file_page(open_source(self._root.file(asked.file), Settings.of(_columns(asked)), 1))

    def forecast(self, asked: arguments.ForecastArguments) -> RunPage:
        options = self._run_options(asked, [asked.method])
        if asked.notes:
            if not METHODS[asked.method].applies_edits:
                raise InputError(f"{asked.method} does not use notes. Use the method hybrid.")
            options["notes"] = [*filter(None, [options["notes"]]), self._notes_file(asked)]
        options |= asked.model_dump(include={"method", "sum_over", "totals", "quantile", "level", "explain"})
        result = run_forecast(self._root.file(asked.file), asked.horizon, **options)
        return run_page(Catalog().find(result.frame.attrs["run"]), asked.series)

    def compare(self, asked: arguments.Compare) -> RunPage:
        options = self._run_options(asked, asked.methods) | asked.model_dump(include={"methods", "max_windows"})
        results = run_evaluation(self._root.file(asked.file), horizons=asked.horizon, **options)
        return run_page(Catalog().find(results.frame.attrs["run"]))

    def score(self, asked: arguments.Score) -> RunPage:
        scores = run_score(asked.run, self._root.file(asked.actuals)).frame
        return score_page(Catalog().find(scores.attrs["run"]), scores)

    def read_run(self, asked: arguments.ReadRun) -> RunPage:
        return run_page(Catalog().find(asked.run), asked.series, asked.offset, asked.findings_offset)

    def _run_options(
        self, asked: arguments.ForecastArguments | arguments.Compare, methods: list[str]
    ) -> dict[str, Any]:
        if self._options["llm"] == "none" and (needing := [m for m in methods if METHODS[m].llm == "always"]):
            raise InputError(f"{needing[0]} needs an LLM, and these tools were given none. Use another method.")
        given = {"notes": asked.notes_file and self._root.file(asked.notes_file), "holidays": asked.holidays}
        return _columns(asked) | given | self._options

    def _notes_file(self, asked: arguments.ForecastArguments) -> Path:
        """The notes of the call, as a file, so that the run's command can be repeated."""
        table = pd.DataFrame([note.model_dump() for note in asked.notes])
        write_table(table, path := home("notes") / f"{digest(table.to_csv())[:12]}.csv")
        return path


def _columns(asked: arguments.Look) -> dict[str, Any]:
    return asked.model_dump(include={"target", "time", "id"})


def _tool(work: Callable[[Any], Mapping[str, Any]], schema: type[BaseModel]) -> BaseTool:
    """A fault comes back as the tool's error message, which a model can act on."""

    def call(**given: Any) -> Mapping[str, Any]:
        try:
            with nullcontext() if work.__name__ in READ_ONLY else _one_at_a_time:
                return work(schema(**given))
        except (AgentsfError, OSError) as error:
            raise ToolException(f"Error: {error}") from None

    return StructuredTool(
        name=work.__name__,
        description=schema.__doc__ or "",
        func=call,
        args_schema=schema,
        handle_tool_error=True,
        handle_validation_error=_faults,  # type: ignore[arg-type]
    )


def _faults(error: ValidationError) -> str:
    """Without the names that pydantic gives to the members of a union."""
    places = (
        ".".join(str(part) for part in fault["loc"] if part not in ("constrained-int", "str"))
        for fault in error.errors()
    )
    return "Error: " + "; ".join(
        f"{place}: {fault['msg']}" for place, fault in zip(places, error.errors()[:5], strict=False)
    )
