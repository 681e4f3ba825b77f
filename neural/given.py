"""The saved models that --checkpoint names: which one serves a horizon, and which rows it may not be scored on."""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from agentsf.core.calendar import to_ticks
from agentsf.core.errors import InputError
from agentsf.core.series import Series, Window
from agentsf.core.storage import digest
from agentsf.neural.checkpoints import Checkpoint, read_card
from agentsf.neural.examples import Scaler, columns_of
from agentsf.neural.learned import Learned, LearnedRows

log = logging.getLogger(__name__)


def folders_by_horizon(tool: str, names: Sequence[str]) -> dict[int, Path]:
    folders: dict[int, Path] = {}
    for folder in (Path(name).expanduser() for name in names):
        card = read_card(folder)
        if card["tool"] == tool and folders.setdefault(card["horizon"], folder) != folder:
            raise InputError(f"--checkpoint names two {tool} models for a horizon of {card['horizon']}. Keep one.")
    if names and not folders:
        log.warning("--checkpoint names no %s model, so one is trained.", tool)
    return folders


class Given:
    """One saved model. `changes` are those of --set, which may not contradict it."""

    def __init__(self, folder: Path, changes: Mapping[str, Any], all_channels: bool) -> None:
        self.checkpoint, self._folder, self._all_channels = Checkpoint.load(folder), folder, all_channels
        self._rows = LearnedRows(self.checkpoint.learned)
        self._by_id = {series.id: series for series in self.checkpoint.learned}
        for name, value in self.checkpoint.settings.for_training().items():
            if changes.get(name, value) != value:
                raise InputError(
                    f"--set {name} cannot change the checkpoint in {folder}, which was trained with "
                    f"{name}={value}. Leave it out, or train again."
                )

    def match(self, series: Series) -> Learned | None:
        return self._rows.latest_match(columns_of(series, self._all_channels), series.times)

    def refuse_leak(self, windows: Sequence[Window]) -> None:
        """A series' longest window is the best evidence of what it is, and its shortest the most at risk."""
        last_learned = max(series.last_tick for series in self.checkpoint.learned)
        by_series: dict[str, list[Window]] = {}
        for window in sorted(filter(len, windows), key=len):
            by_series.setdefault(window.id, []).append(window)
        for same in by_series.values():
            end = to_ticks(same[0].times[-1:], elapsed=True)[0]
            if end < last_learned and (match := self.match(same[-1])) and end < match.last_tick:
                raise InputError(
                    f"The checkpoint in {self._folder} learned from this data up to {match.last_time}, so it "
                    f"has seen the rows after {same[0].times[-1]} that it would forecast in series "
                    f"{same[0].id!r}. Give train and evaluate the same --cutoff or --protocol, or leave out "
                    "--checkpoint to train on the permitted rows."
                )

    def scaler_for(self, series: Series) -> Scaler | None:
        """Data that the model was trained on keeps the scale that it had then."""
        if (saved := self._by_id.get(series.id)) is None:
            return None
        table = np.stack([column[: saved.training_rows] for column in columns_of(series, self._all_channels)])
        return saved.scaler if digest(table) == saved.training_digest else None
