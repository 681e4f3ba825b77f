"""The caps on cost and calls. A call's largest possible cost is set aside before it is sent."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass

from agentsf.core.errors import BudgetError

DEFAULT_MAX_COST = 5.0
DEFAULT_MAX_UNPRICED_CALLS = 1000

_KEPT = "Finished calls are cached, so the same command with a higher {} carries on from here."


@dataclass(eq=False)
class Hold:
    """One call's claim on the caps."""

    model: str
    listed: float | None  # the most that it should cost; None for a model with no known price
    cost: float | None  # what is set aside


class Budget:
    """A run's caps on calls and cost. Used only on the client's event loop, so it needs no lock."""

    def __init__(self, max_cost: float | None, max_calls: int | None) -> None:
        self.max_cost = DEFAULT_MAX_COST if max_cost is None else max_cost
        self.watcher: Callable[[int, float], object] | None = None
        self._max_calls = max_calls
        self._calls = 0
        self._unpriced_calls = 0
        self._spent = 0.0
        self._holds: set[Hold] = set()
        self._settled = asyncio.Event()
        self._margins: dict[str, float] = {}  # by model that has answered: how many times `listed` is set aside

    async def reserve(self, model: str, listed: float | None) -> Hold:
        """Calls in flight mostly cost less than was set aside, so wait for them before refusing.

        A model's first call goes alone, since some servers bill past the output limit.
        """
        while most_cost := listed and listed * self._margins.get(model, 1.0):
            untried = model not in self._margins and any(hold.model == model for hold in self._holds)
            if not untried and self._spent + self._held + most_cost <= self.max_cost:
                break
            if not self._held:
                raise BudgetError(
                    f"Stopped at --max-cost ${self.max_cost:g}: ${self._spent:.4f} is spent, and the next "
                    f"LLM call could cost ${most_cost:.4f}. {_KEPT.format('--max-cost')}"
                )
            self._settled.clear()
            await self._settled.wait()
        if self._max_calls is not None:
            if self._calls >= self._max_calls:
                raise BudgetError(f"Stopped at --max-calls {self._max_calls}. {_KEPT.format('--max-calls')}")
        elif most_cost is None and self._unpriced_calls >= DEFAULT_MAX_UNPRICED_CALLS:
            raise BudgetError(
                f"Stopped at {DEFAULT_MAX_UNPRICED_CALLS:,} LLM calls, as the model's price is unknown. "
                f"{_KEPT.format('--max-calls, or with --price IN,OUT,')}"
            )
        if self.watcher:
            self.watcher(self._calls + 1, self._spent + self._held + (most_cost or 0.0))
        self._calls += 1
        self._unpriced_calls += most_cost is None
        self._holds.add(hold := Hold(model, listed, most_cost))
        return hold

    def settle(self, hold: Hold, cost: float | None) -> None:
        """For a reply. One whose cost is not known is charged all that was set aside for it."""
        overrun = cost / hold.listed if cost and hold.listed else 0.0
        # Once a server has passed the limit nothing bounds it, so allow for twice the worst that it has done.
        self._margins[hold.model] = max(self._margins.get(hold.model, 1.0), 2 * overrun if overrun > 1 else 1.0)
        self._release(hold, hold.cost if cost is None else cost)

    def forfeit(self, hold: Hold) -> None:
        """For a request that may have been billed, though no reply came."""
        self._release(hold, hold.cost)

    def refund(self, hold: Hold) -> None:
        """For a request that the server turned away."""
        self._calls -= 1
        self._unpriced_calls -= hold.cost is None
        self._release(hold, 0.0)

    def _release(self, hold: Hold, cost: float | None) -> None:
        self._spent += cost or 0.0
        self._holds.remove(hold)
        self._settled.set()

    @property
    def _held(self) -> float:
        return sum(hold.cost or 0.0 for hold in self._holds)
