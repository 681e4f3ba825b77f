"""Stores what the viewer shows of a finished run, and writes its HTML report if one is asked for."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from agentsf.core.errors import InputError
from agentsf.core.findings import of_type
from agentsf.core.storage import write_json
from agentsf.engine.panel_forecast import PanelForecast
from agentsf.evals.evaluation import Evaluation
from agentsf.report.findings import lines_of
from agentsf.report.forecast_tables import proposal_tables, rows_table
from agentsf.report.pages import store_sheets
from agentsf.report.score_tables import horizon_scores, measures_of
from agentsf.report.scored_forecast import scored_sheet
from agentsf.report.sheets import Sheet, evaluation_sheets, forecast_sheet
from agentsf.report.stored_forecast import store_forecast
from agentsf.report.table import TextTable
from agentsf.report.verdict import Verdict, evaluation_verdicts, forecast_verdict, score_verdict, verdict_of
from agentsf.runs.store import OVERVIEW, Run
from agentsf.scoring.nights import ScoredNights
from agentsf.scoring.score import ScoredForecast
from agentsf.totals.findings import BlockSums

log = logging.getLogger(__name__)


def publish_evaluation(evaluation: Evaluation, tables: Sequence[TextTable], run: Run, report: Path | None) -> None:
    overview = {
        "verdicts": evaluation_verdicts(evaluation),
        "tables": list(tables),
        "scores": horizon_scores(evaluation).to_dict("records"),
        "measures": {plan.panel.name: measures_of(plan, evaluation) for plan in evaluation.plans},
        "proposals": [
            table
            for job, outcome in evaluation.results
            for table in proposal_tables(outcome.findings, f"{job.entry.label} on {job.plan.panel.name}")
        ],
    }
    _publish(overview, evaluation_sheets(evaluation), run, report)


def publish_forecast(result: PanelForecast, run: Run, report: Path | None) -> None:
    try:
        store_forecast(result, run.folder)
    except OSError as error:  # the user still gets the forecast
        log.warning("Cannot store this run's forecast in %s: %s.", run.folder, error.strerror or error)
    overview: dict[str, Any] = {"verdicts": [forecast_verdict(result)], "proposals": proposal_tables(result.findings)}
    if result.entry.settings.output.sum_over or result.entry.settings.output.quantile:  # no chart draws these
        rows = rows_table(result, rest="Each series has its own under its chart.")
        overview["forecast"] = replace(rows, notes=[*lines_of(of_type(result.findings, BlockSums)), *rows.notes])
    try:
        _publish(overview, [forecast_sheet(result)], run, report)
    except InputError as error:
        result.unwritten.append(str(error))
        run.update(status="incomplete", error=result.failures)


def publish_score(scored: ScoredForecast, tables: Sequence[TextTable], run: Run, report: Path | None) -> None:
    _publish({"verdicts": [score_verdict(scored)], "tables": list(tables)}, [scored_sheet(scored)], run, report)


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
