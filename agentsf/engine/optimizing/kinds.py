"""`optimize` for a listing: its kinds, each with its sizes and with what it does to the hybrid's held-out error."""

from collections.abc import Sequence

from agentsf.agents.lessons.adapter import Adapter, Lessons, Order
from agentsf.agents.lessons.held_out import held_out_tests
from agentsf.agents.lessons.prompt_file import HeldOut, SavedKind, SavedListing
from agentsf.agents.task import Attempt, Case, Task
from agentsf.core.edits import Sorting
from agentsf.core.method import Forecast, History
from agentsf.core.past import PastWindow
from agentsf.core.series import Panel, Window
from agentsf.engine.entries import Entry
from agentsf.engine.optimizing.rules import HybridAdapter
from agentsf.events.listing.findings import sizes_by_kind
from agentsf.events.placing import recut, with_sorting
from agentsf.graphs.resources import Resources
from agentsf.runs.trace import span

_MOST_BY_WORDS = 15  # each costs a backtest to measure, and a forecast finds the others again


class _KindsAdapter(Adapter):
    """A reply is the hybrid's forecast with only the kinds that are its lessons."""

    asks_llm = False

    def __init__(self, panel: Panel, history: History, entry: Entry, shared: Resources) -> None:
        self._panel, self._history, self._entry, self._shared = panel, history, entry, shared

    def task(self, case: PastWindow) -> Window:
        return case.window

    def run(self, orders: Sequence[Order]) -> list[Task]:
        made = {}
        for kinds in dict.fromkeys(order.lessons for order in orders):
            windows = [order.task for order in orders if order.lessons == kinds]
            made[kinds] = iter(self._hybrid(kinds).anchored(windows, ()))
        return [next(made[order.lessons]) for order in orders]

    def judge(self, case: PastWindow, reply: Task) -> Attempt:
        return Attempt(Case(reply, case), Forecast(reply.default))

    def _hybrid(self, kinds: Lessons) -> HybridAdapter:
        asked = self._panel.sorting.answers
        answers = {kind: asked[kind] for kind in kinds if kind in asked}
        panel = with_sorting(self._panel, Sorting(kinds, answers, search=False), self._history.horizon)
        return HybridAdapter(panel, self._history, self._entry, self._shared)


def saved_listing(
    panel: Panel,
    history: History,
    early: Sequence[Window],
    held_out: Sequence[PastWindow],
    entry: Entry,
    shared: Resources,
) -> SavedListing:
    """The panel's questions, and the kinds by words that count in the `early` windows."""
    sorting, sizes = panel.sorting, sizes_by_kind(recut(panel, early))
    by_words = sorted((name for name in sizes if name not in sorting.answers), key=lambda name: -len(sizes[name]))
    kinds = {
        name: SavedKind(text=name, sizes=sizes.get(name, {}))
        for name in (*sorting.answers, *sorting.kinds, *by_words[:_MOST_BY_WORDS])
    }
    saved = SavedListing(search_words=sorting.search, kinds=list(kinds.values()))
    with span("held-out test of the kinds", "node", {"cases": len(held_out), "lessons": list(kinds)}):
        for name, found in held_out_tests(_KindsAdapter(panel, history, entry, shared), held_out, (), (*kinds,), 0):
            if not name:
                saved.held_out = HeldOut.of(found)
            elif found.before:
                kinds[name].effect, kinds[name].windows = round(found.change, 3), found.cases
    return saved
