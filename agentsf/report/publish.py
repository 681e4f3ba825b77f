"""Stores what the viewer shows of a finished run, and writes its HTML report if one is asked for."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from agentsf.core.errors import InputError
from agentsf.core.storage import write_json
from agentsf.engine.panel_forecast import PanelForecast
from agentsf.evals.evaluation import Evaluation
from agentsf.report.pages import store_sheets
from agentsf.report.scored_forecast import scored_sheet
from agentsf.report.sheets import Sheet, evaluation_sheets, forecast_sheet
from agentsf.report.stored_forecast import store_forecast
from agentsf.report.table import TextTable
from agentsf.report.verdict import Verdict, evaluation_verdicts, forecast_verdict, verdict_of
from agentsf.runs.store import OVERVIEW, Run
from agentsf.scoring.nights import ScoredNights
from agentsf.scoring.score import ScoredForecast

log = logging.getLogger(__name__)


def publish_evaluation(evaluation: Evaluation, tables: Sequence[TextTable], run: Run, report: Path | None) -> None:
    scores = evaluation.metrics[["dataset", "label", "horizon", "mse", "mae"]].to_dict("records")
    overview = {"verdicts": evaluation_verdicts(evaluation), "tables": list(tables), "scores": scores}
    _publish(overview, evaluation_sheets(evaluation), run, report)


def publish_forecast(result: PanelForecast, run: Run, report: Path | None) -> None:
    try:
        store_forecast(result, run.folder)
    except OSError as error:  # the user still gets the forecast
        log.warning("Cannot store this run's forecast in %s: %s.", run.folder, error.strerror or error)
    try:
        _publish({"verdicts": [forecast_verdict(result)]}, [forecast_sheet(result)], run, report)
    except InputError as error:
        result.unwritten.append(str(error))
        run.update(status="incomplete", error=result.failures)


def publish_score(scored: ScoredForecast, tables: Sequence[TextTable], run: Run, report: Path | None) -> None:
    told = [finding for finding in scored.findings if not finding.is_empty]
    verdict = verdict_of(
        f"How the forecast of {scored.stored.dataset['name']} in run {scored.stored.run.id} did.", told
    )
    _publish({"verdicts": [verdict], "tables": list(tables)}, [scored_sheet(scored)], run, report)


def publish_nights(scored: ScoredNights, tables: Sequence[TextTable], run: Run, report: Path | None) -> None:
    headline, *told = (finding for finding in scored.findings if not finding.is_empty)
    nights = {**scored.nights.data(), "level": scored.stored.level}
    _publish({"verdicts": [verdict_of(headline, told)], "tables": list(tables), "nights": nights}, [], run, report)


def publish_tables(tables: Sequence[TextTable], verdict: Verdict, run: Run) -> None:
    """For a run with no windows to show."""
    _publish({"verdicts": [verdict], "tables": list(tables)}, [], run, None)


def _publish(overview: dict[str, Any], sheets: Sequence[Sheet], run: Run, report: Path | None) -> None:
    try:
        store_sheets(sheets, run.folder)
        write_json(run.folder / OVERVIEW, overview | {"sheets": len(sheets)})
    except OSError as error:  # the results matter more than their charts
        log.warning("Cannot store this run's charts in %s: %s.", run.folder, error.strerror)
    if report:
        from agentsf.report.html import write_report

        write_report(run, overview, report)
