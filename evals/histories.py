"""What a command that scores nothing may learn from."""

from dataclasses import replace

from agentsf.core.errors import InputError
from agentsf.core.method import History
from agentsf.core.options.settings import Settings
from agentsf.core.series import Panel
from agentsf.data.files import Source
from agentsf.evals.long import Splits
from agentsf.evals.plan import history_of
from agentsf.evals.protocols import context_for, cutoff_rows, make_plan, protocol_for
from agentsf.evals.sources import named, open_source


def whole_history(panel: Panel, horizon: int, settings: Settings) -> History:
    windows = [series.window(len(series), horizon) for series in panel.series]
    return history_of(panel, windows, context_for([len(window) for window in windows], settings))


def learning_history(source: Source, horizon: int, settings: Settings, *, joint: bool = False) -> tuple[Panel, History]:
    """For `train` and `optimize`: the rows before those that `evaluate` scores. A file's are all, or up to --cutoff."""
    name, cutoff = named(source), settings.evaluation.cutoff
    protocol = protocol_for(name, settings)
    panel = open_source(source, settings, horizon, protocol)
    if protocol == "long":
        return panel, Splits.of(panel, horizon).history(joint, settings.prediction.context)
    if cutoff:
        ends = [(one, cutoff_rows(one, cutoff, settings)) for one in panel.series]
        cut = [one.window(rows, horizon) for one, rows in ends if rows >= max(one.first_origin, 1)]
        if not cut:
            raise InputError(f"{panel.name} has no row up to --cutoff {cutoff}.")
        return panel, whole_history(replace(panel, series=cut), horizon, settings)
    if name or protocol == "short":
        return panel, make_plan(panel, protocol, (horizon,), settings).rounds(horizon)[0][0]
    return panel, whole_history(panel, horizon, settings)
