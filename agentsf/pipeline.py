"""The one way from a forecast's options to its result. The command, Python, the tools and the graphs all take it."""

import logging
from functools import cached_property
from pathlib import Path
from typing import Any

from agentsf.core.errors import InputError
from agentsf.core.method import Method
from agentsf.core.wording import counted
from agentsf.data.files import Source, rereadable
from agentsf.data.limits import check_horizon
from agentsf.data.read import require_future
from agentsf.data.write import check_output, write_table
from agentsf.engine.entries import sole_entry
from agentsf.engine.forecasting import PanelJob
from agentsf.engine.horizon import Horizon, rows_or_end, rows_until
from agentsf.engine.panel_forecast import PanelForecast
from agentsf.evals.record import run_facts
from agentsf.evals.sources import open_source
from agentsf.graphs.resources import Resources
from agentsf.scoring.changes import changes_since, shared_rows
from agentsf.scoring.stored import StoredForecast, check_name

log = logging.getLogger(__name__)

File = str | Path | None
_ONLY_THE_TABLE = {"notes": None, "note": None, "future": None, "holidays": "none"}


class Pipeline:
    """Making one reads the data and refuses what is wrong. Its `job` then forecasts, and `deliver` ends it."""

    def __init__(
        self,
        source: Source,
        horizon: Horizon,
        method: str | Method,
        resources: Resources,
        out: File = None,
        report: File = None,
    ) -> None:
        chosen, self._tables = resources.settings.chosen(), (out, resources.settings.output.save_notes)
        source, rows = rereadable(source), rows_or_end(horizon)
        if not isinstance(rows, int):
            rows = rows_until(open_source(source, resources.settings.changed(_ONLY_THE_TABLE), 1), end := rows)
            log.info("Up to %s is %s.", end, counted(rows, "row"))
        check_horizon(horizon := rows)
        check_name(chosen.get("name"))
        self.resources, self.entry, self._horizon = resources, sole_entry(method, resources), horizon
        self._check_outputs([source, *(value for name, value in chosen.items() if name != "save_notes")], report)
        self.previous = StoredForecast.find(chosen["previous"]) if "previous" in chosen else None
        self.panel = open_source(source, resources.settings, horizon)
        require_future(self.panel, horizon)
        if self.previous:
            self._shared_rows, chosen["previous"] = (
                shared_rows(self.previous, self.panel, horizon),
                self.previous.run.id,
            )
        self._asked = {"file": source, "horizon": horizon, "method": method, "out": out, "report": report, **chosen}

    @cached_property
    def facts(self) -> dict[str, Any]:
        """As a run records them."""
        return run_facts(["forecast"], self._asked, [self.entry], [self.panel], self.resources)

    @cached_property
    def job(self) -> PanelJob:
        """An LLM may read notes for it, so a run that is to trace that starts first."""
        return PanelJob(self.panel, self._horizon, self.entry, self.resources)

    def deliver(self, result: PanelForecast) -> PanelForecast:
        """Say what changed since `previous`, and write the tables that were asked for."""
        if self.previous:
            result.findings.append(changes_since(self.previous, self._shared_rows, result, self.facts, self.resources))
        out, save_notes = self._tables
        if out:
            write_table(result.frame, out)
        if save_notes:
            write_table(result.notes, save_notes)
        return result

    def _check_outputs(self, inputs: list[Any], report: File) -> None:
        tables = [table for table in self._tables if table]
        for table in tables:
            check_output(table, inputs)
        if len({Path(table).resolve() for table in tables}) < len(tables):
            raise InputError("--out and --save-notes name the same file. Give each its own.")
        if report:
            check_output(report, inputs, [".html", ".htm"])
