"""Opens what `--dataset` names: one of our datasets, or the user's own file or frame."""

import logging
from collections.abc import Sequence
from pathlib import Path

import pyarrow as pa

from agentsf.core.attention import Attention
from agentsf.core.errors import InputError, unknown_name
from agentsf.core.options.reading import ReadOptions
from agentsf.core.options.settings import Settings
from agentsf.core.series import Panel, Window
from agentsf.core.storage import digest
from agentsf.core.wording import counted
from agentsf.data.files import Source
from agentsf.data.read import read_panel
from agentsf.evals.datasets import DATASETS, dataset_name, load_dataset
from agentsf.screening.attention import attention_list
from agentsf.screening.screen import screened

log = logging.getLogger(__name__)

_ATTENTION_SHOWN = 20


def split_sources(datasets: Source | Sequence[Source]) -> list[Source]:
    """Check each name before anything is loaded. A file's name may itself hold a comma."""
    if isinstance(datasets, str) and not Path(datasets).exists():
        datasets = [part.strip() for part in datasets.split(",") if part.strip()]
    sources = [datasets] if isinstance(datasets, Source) else list(datasets)
    if not sources:
        raise InputError(f"Give --dataset a file, or one of: {', '.join(DATASETS)}.")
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


def open_source(
    source: Source, settings: Settings, horizon: int, protocol: str = "latest", *, forecasting: bool = False
) -> Panel:
    """The papers' protocols take the values as they come, so only the latest protocol screens them."""
    name, reading = named(source), settings.reading
    if name and reading != ReadOptions():
        log.warning("%s is read as published, so the options for reading a file do not apply to it.", name)
    panel = (
        load_dataset(name, keep_sentinels=protocol == "long")
        if name
        else read_panel(source, reading, horizon, forecasting=forecasting)
    )
    pa.default_memory_pool().release_unused()  # numpy cannot reuse what Arrow has freed
    return screened(panel) if protocol == "latest" and settings.prediction.outliers == "auto" else panel


def announce(panel: Panel, latest: Sequence[Window]) -> list[Attention]:
    """Log the attention list, as of each series' `latest` window, and then how the file was read."""
    attention = attention_list(panel, latest)
    for item in attention[:_ATTENTION_SHOWN]:
        log.warning("Attention: %s", item.message, extra={"attention": True})
    if rest := attention[_ATTENTION_SHOWN:]:
        log.warning(
            "Attention: and %s, listed in the report.", counted(len(rest), "more line"), extra={"attention": True}
        )
    for repair in panel.repairs:
        log.info("%s", repair)
    return attention


def data_hash(panel: Panel) -> str:
    parts = ((s.id, str(s.times[0]), s.values, *s.past.values(), *s.known.values()) for s in panel.series)
    return digest(*(part for series in parts for part in series))
