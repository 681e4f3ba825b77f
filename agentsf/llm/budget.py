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

    cost: float | None  # None for a model with no known price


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

    async def reserve(self, most_cost: float | None) -> Hold:
        """Calls in flight mostly cost less than was set aside, so wait for them before refusing."""
        while most_cost and self._spent + self._held + most_cost > self.max_cost:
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
        self._holds.add(hold := Hold(most_cost))
        return hold

    def settle(self, hold: Hold, cost: float | None) -> None:
        """A call whose cost is not known is charged all that was set aside for it."""
        self._spent += (hold.cost or 0.0) if cost is None else cost
        self._holds.remove(hold)
        self._settled.set()

    def refund(self, hold: Hold) -> None:
        """For a request that the server turned away."""
        self._calls -= 1
        self._unpriced_calls -= hold.cost is None
        self.settle(hold, 0.0)

    @property
    def _held(self) -> float:
        return sum(hold.cost or 0.0 for hold in self._holds)
