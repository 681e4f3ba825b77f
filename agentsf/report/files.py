"""The files that `evaluate --out` writes."""

from collections.abc import Sequence
from pathlib import Path

from agentsf.core.errors import InputError
from agentsf.core.storage import atomic, write_json
from agentsf.data.write import check_output, write_table
from agentsf.evals.evaluation import Evaluation
from agentsf.report.markup import as_latex, as_markdown
from agentsf.report.table import TextTable
from agentsf.runs.store import Run

_TABLES = ("metrics.csv", "series_metrics.csv", "predictions.csv")


def prepare_folder(out: str | Path, inputs: Sequence[object]) -> Path:
    """Refuse a folder that cannot take the results, before the work is done."""
    folder = Path(out).expanduser()
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot make the folder {folder}: {error.strerror}. Give --out another.") from None
    for name in _TABLES:
        check_output(folder / name, inputs)
    return folder


def write_evaluation(evaluation: Evaluation, tables: Sequence[TextTable], run: Run, folder: Path) -> None:
    costs = evaluation.summary[["dataset", "label", "cost_usd", "uncached_cost_usd"]]
    metrics = evaluation.metrics.merge(costs.infer_objects(), on=["dataset", "label"], how="left")
    frames = (metrics, evaluation.series_metrics, evaluation.predictions)
    for name, frame in zip(_TABLES, frames, strict=True):
        if len(frame):
            write_table(frame, folder / name)
        else:  # an earlier run's file would pass for this one's
            (folder / name).unlink(missing_ok=True)
    for name, text in {"tables.md": as_markdown(tables), "tables.tex": as_latex(tables)}.items():
        with atomic(folder / name) as draft:
            draft.write_text(text, encoding="utf-8")
    write_json(folder / "run.json", run.facts)
