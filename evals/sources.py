"""Opens what `--dataset` names: one of our datasets, or the user's own file or frame."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import pyarrow as pa

from agentsf.core.errors import InputError, unknown_name
from agentsf.core.options.settings import Settings
from agentsf.core.series import Panel
from agentsf.core.storage import digest
from agentsf.data.files import Source
from agentsf.data.read import read_panel
from agentsf.evals.datasets import DATASETS, dataset_name, load_dataset
from agentsf.events.placing import with_notes
from agentsf.screening.screen import screened

if TYPE_CHECKING:
    from agentsf.evals.protocols.plan import Plan

log = logging.getLogger(__name__)


def split_sources(datasets: Source | Sequence[Source]) -> list[Source]:
    """Check each name before anything is loaded. A file's name may itself hold a comma."""
    if isinstance(datasets, str) and not (datasets and Path(datasets).exists()):
        datasets = [part.strip() for part in datasets.split(",") if part.strip()]
    sources = [datasets] if isinstance(datasets, Source) else list(datasets)
    if not sources:
        raise InputError(f"Give a file, or --dataset with one of: {', '.join(DATASETS)}.")
    for source in sources:
        if isinstance(source, str) and source != "-" and not named(source):
            path = Path(source)
            if not (path.exists() or path.suffix or len(path.parts) > 1):
                raise InputError(f"{unknown_name('dataset', source, DATASETS)} Or give the path of a file.")
    return sources


def sole_source(dataset: Source, command: str) -> Source:
    source, *others = split_sources(dataset)
    if others:
        raise InputError(f"{command} takes one --dataset.")
    return source


def named(source: Source) -> str | None:
    return dataset_name(source) if isinstance(source, str) else None


def open_source(source: Source, settings: Settings, horizon: int, protocol: "type[Plan] | None" = None) -> Panel:
    """With no `protocol` it is to be forecast. The papers' protocols take the values as they come, unscreened."""
    name, reading = named(source), settings.reading
    ignored = vars(reading).keys() - ({"holidays"} if reading.holidays == "none" else set())
    if name and settings.chosen().keys() & ignored:
        log.warning("%s is read as published, so the options for reading a file do not apply to it.", name)
    panel = (
        load_dataset(name, keep_sentinels=bool(protocol and protocol.keeps_sentinels))
        if name
        else read_panel(
            source,
            reading,
            horizon,
            forecasting=not protocol,
            totals=settings.output.totals,
            hidden=settings.evaluation.rival,
        )
    )
    if not name:
        panel = with_notes(panel, reading, horizon, forecasting=not protocol)
    pa.default_memory_pool().release_unused()  # numpy cannot reuse what Arrow has freed
    if settings.prediction.outliers == "keep" or (protocol and protocol.follows_a_paper):
        return panel
    return screened(panel, gaps_are_unknown=reading.gaps == "unknown")


def data_hash(panel: Panel) -> str:
    parts = ((s.id, str(s.times[0]), s.values, *s.past.values(), *s.known.values()) for s in panel.series)
    return digest(*(part for series in parts for part in series))
