"""`optimize` for an agent of the user's own, on their labelled cases."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from agentsf.agents.lessons.adapter import Outcome
from agentsf.agents.lessons.append import AppendPolicy
from agentsf.agents.lessons.prompt_file import SavedLesson, SavedPrompt
from agentsf.agents.lessons.prompted import PromptAdapter
from agentsf.agents.lessons.race import RacePolicy
from agentsf.agents.lessons.record import search_finding
from agentsf.agents.lessons.refiner import Refiner
from agentsf.agents.lessons.search import Evidence, Loop
from agentsf.agents.parts import Parts
from agentsf.agents.prompting import Prompter, at_the_price_of
from agentsf.core.errors import InputError
from agentsf.core.storage import digest
from agentsf.engine.entries import Entry
from agentsf.engine.optimizing.base import MOST_CASES, Optimization, Unmeasured
from agentsf.graphs.ragpot.learner import FEWEST_CASES, MOST_SHOWN
from agentsf.graphs.resources import Resources

_CALLS_EACH = 16  # of the budget, for each case of a part


class OwnOptimization(Optimization):
    """A case's part follows from its content, so that one which taught an earlier prompt is never held out later."""

    def __init__(self, adapter: PromptAdapter, cases: Any, entry: Entry, resources: Resources) -> None:
        super().__init__("your cases", (), entry, resources)
        options, parts, keyed = resources.agents, resources.parts or Parts(), _by_content(cases)
        self._parts = [[keyed[key] for key in sorted(keyed) if int(key, 16) % 3 == part] for part in range(3)]
        if min(map(len, self._parts)) < FEWEST_CASES:
            raise InputError(
                f"A search needs {FEWEST_CASES} distinct cases in each of three parts, and these {len(keyed)} fall as "
                f"{', '.join(str(len(part)) for part in self._parts)}. Give 30 or more."
            )
        self._start = SavedPrompt.load(options.prompt).texts if options.prompt else ()
        adapter, teacher = adapter.using(resources.llm), Prompter(resources.teacher, resources.templates)
        typical = adapter.request(self._parts[0][0], self._start)
        refiner = Refiner(teacher, adapter.request(self._parts[0][0]).system)
        advice = refiner.estimate_usage(Evidence(self._start, [Outcome(1.0, 2 * typical.user)]))
        self._set_budget(teacher.estimate_usage(typical), at_the_price_of(resources.teacher, advice, resources.llm))
        self._require_budget()
        count = int(np.clip(self._budget // _CALLS_EACH, FEWEST_CASES, MOST_CASES))
        self._parts = [part[:count] for part in self._parts]
        race = RacePolicy(shown=MOST_SHOWN, seed=resources.compute.seed)
        policy = race if options.policy == "race" else AppendPolicy(options.rounds or AppendPolicy.rounds, tolerance=0)
        self._loop = Loop(adapter, parts.refiner or refiner, parts.policy or policy)

    def _learn(self) -> Unmeasured:
        search, entry = self._search(self._loop, self._parts, self._start), self._entry
        lessons = [SavedLesson(text=lesson) for lesson in search["kept"]]
        prompt = SavedPrompt(format=2, method=entry.name, llm=entry.llm, metric="loss", lessons=lessons)
        return Unmeasured(
            prompt=prompt,
            start=self._start,
            kept=prompt.lessons,
            adapter=self._loop.adapter,
            held_out=self._parts[2],
            findings=[replace(search_finding([search]), metric="loss")],
            search=search,
        )


class _MappingCase(dict[Any, Any]):
    """A case that is a mapping. A search looks its cases up."""

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(repr(self))


def _by_content(cases: Any) -> dict[str, Any]:
    """Without repeats, which would put one case in two parts."""
    if isinstance(cases, pd.DataFrame):
        cases = cases.to_dict("records")
    if isinstance(cases, str) or not isinstance(cases, Iterable):
        raise InputError("An agent of your own learns from a list of cases, or from a frame with a row for each.")
    cases = [_MappingCase(case) if isinstance(case, Mapping) else case for case in cases]
    if odd := [case for case in cases if not isinstance(case, Hashable) or type(case).__repr__ is object.__repr__]:
        raise InputError(f"A case must be a dict, a tuple or a frozen dataclass, and not a {type(odd[0]).__name__}.")
    return {digest(repr(case)): case for case in cases}
