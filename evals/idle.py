"""Says when an option would have no effect on any of a run's methods."""

import logging
from collections.abc import Sequence

from agentsf.core.errors import InputError
from agentsf.core.options.base import flag
from agentsf.core.options.baselines import BASELINES
from agentsf.core.options.neural_settings import TOOLS
from agentsf.core.options.settings import Settings
from agentsf.evals.entry import Entry

log = logging.getLogger(__name__)

_LEARNERS = ("ragpot", "ragpot-mv", "hybrid with --llm")
_USERS = {
    ("notes", "notes_planned", "holidays", "tools"): ("hybrid",),
    ("note",): ("hybrid with --llm",),
    ("known", "future"): ("hybrid", "chronos-2", "ragpot-mv"),
    ("prompt", "refiner_llm", "rounds", "memory", "top_k"): _LEARNERS,
    ("checkpoint", "max_steps", "train_fraction", "set"): tuple(TOOLS),
    ("describe",): ("timefk", *BASELINES),
    ("variant",): ("llmtime", "patchinstruct", "flairr-ts"),
    ("unit",): ("promptcast",),
    ("llm",): ("hybrid", "ragpot", "ragpot-mv", *BASELINES),
}
# The results would pass for those of the saved prompt or model.
_REFUSED = ("prompt", "checkpoint")
_IN_WINDOWS = ("notes", "notes_planned", "holidays", "known", "future")  # which a user's own method may read


def check_options_are_used(entries: Sequence[Entry], settings: Settings) -> None:
    running = {entry.name for entry in entries} | {f"{entry.name} with --llm" for entry in entries if entry.llm}
    running |= set(settings.hybrid.tools) if "hybrid" in running else set()
    has_own = any(not isinstance(entry.method, str) or ":" in entry.method for entry in entries)
    chosen = settings.chosen()
    for names, users in _USERS.items():
        for name in names:
            if name in chosen and running.isdisjoint(users) and not (has_own and name in _IN_WINDOWS):
                message = f"{flag(name)} has no effect here. It is for: {', '.join(users)}."
                if name in _REFUSED:
                    raise InputError(f"{message} Use one of those, or leave it out.")
                log.warning("%s", message)
