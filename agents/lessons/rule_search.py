"""A lesson policy that tests rules on the replies already paid for, and leaves only prose to the race."""

import math
from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from agentsf.agents.evidence import Evidence
from agentsf.agents.lessons.conditions import applying
from agentsf.agents.lessons.race import RacePolicy
from agentsf.agents.lessons.rules import ACTIONS, Rule, rule_of
from agentsf.agents.lessons.search import Search, Steps, Trial
from agentsf.agents.refiner import Advice
from agentsf.agents.task import Case, Lessons
from agentsf.core.arrays import Array, Mask

_MOST_RULES = 3
_WORTH = 0.02  # the share of the error that a rule must remove
_PROOF = 0.95
_FEWEST_WINDOWS = 6  # on which a rule must apply


@dataclass(frozen=True)
class RulesPolicy:
    """Without a `race` it looks only for rules, at one call for each window."""

    race: RacePolicy | None

    def search(self, search: Search) -> Steps:
        kinds = [Rule(action, 0) for action in ACTIONS]
        yield from _on_every_case(search)
        search.note(search.start)
        reason = (yield from _raced(self.race, search, kinds)) if self.race else "converged"
        yield from _on_every_case(search)
        _keep_proven(search, kinds)
        return reason


def _on_every_case(search: Search) -> Generator[Sequence[Trial], Advice, None]:
    """The kept list, as far as the budget goes."""
    unpaid = [case for case in (*search.practice, *search.check) if not search.outcome(search.kept, case)]
    yield [(search.kept, case) for case in unpaid[: int(min(len(unpaid), search.most_calls - search.calls))]]


def _raced(race: RacePolicy, search: Search, kinds: list[Rule]) -> Steps:
    """The race's steps. The refiner is told what rules achieve, and those that it proposes go to `kinds`."""
    steps, advice = race.search(search), None
    while True:
        try:
            step = steps.send(advice)  # type: ignore[arg-type]
        except StopIteration as stop:
            return stop.value
        if not isinstance(step, Evidence):
            advice = yield step
            continue
        best = [min(tests, key=_Test.rank) for tests in _tests(search, search.start, search.practice, kinds)]
        advice = yield replace(step, rules={str(test.rule): test.effect for test in best if test.effect < 0})
        proposed = [replace(rule, size=0) for rule in map(rule_of, [*advice.add, *advice.rewrite.values()]) if rule]
        kinds += [rule for rule in dict.fromkeys(proposed) if rule not in kinds]
        rewrite = {old: new for old, new in advice.rewrite.items() if not rule_of(new)}
        advice = replace(advice, add=[lesson for lesson in advice.add if not rule_of(lesson)], rewrite=rewrite)


@dataclass(frozen=True, eq=False)
class _Test:
    """One rule's errors on the windows where it applies, beside those without it."""

    rule: Rule
    errors: Array
    without: Array
    checks: Mask  # whether each is a check window

    @property
    def effect(self) -> float:
        return float(self.errors.sum() / self.without.sum() - 1)

    def rank(self) -> float:
        return float((self.errors - self.without).sum())

    @property
    def is_proven(self) -> bool:
        """By a paired t-test. The practice and check windows must each agree, as many rules are tried."""
        from scipy.special import stdtrit

        gains = self.without - self.errors
        agreed = gains[self.checks].sum() > 0 and gains[~self.checks].sum() > 0
        if len(gains) < _FEWEST_WINDOWS or self.effect > -_WORTH or not agreed:
            return False
        return bool(gains.mean() >= stdtrit(len(gains) - 1, _PROOF) * gains.std(ddof=1) / math.sqrt(len(gains)))


def _tests(search: Search, lessons: Lessons, cases: Sequence[Case], kinds: Sequence[Rule]) -> Iterator[list[_Test]]:
    """For each kind of rule that changes anything, each of its sizes as an addition to `lessons`."""
    paid = [case for case in cases if search.outcome(lessons, case)]
    for kind in kinds:
        where = [case for case in paid if applying((str(kind),), case.task)]
        without, checks = search.errors(lessons, where), np.array([case in search.check for case in where], bool)
        rules = [rule for size in kind.action.sizes if str(rule := replace(kind, size=size)) not in lessons]
        tests = [_Test(rule, search.errors((*lessons, str(rule)), where), without, checks) for rule in rules]
        if without.any() and not all(np.allclose(test.errors, without, atol=0) for test in tests):
            yield tests


def _keep_proven(search: Search, kinds: list[Rule]) -> None:
    """Add the best proven rule, and look again with it in place."""
    for kept in range(_MOST_RULES + 1):
        by_kind = list(_tests(search, search.kept, [*search.practice, *search.check], kinds))
        proven = [test for tests in by_kind for test in tests if test.is_proven]
        if not proven or kept == _MOST_RULES:
            break
        rule = min(proven, key=_Test.rank).rule
        kinds.remove(replace(rule, size=0))
        search.kept = (*search.kept, str(rule))
        search.note(search.kept, checked=True)
    # Only the near misses and the refiner's own are worth reading about.
    for test in (min(tests, key=_Test.rank) for tests in by_kind):
        if test.rule.condition or test.effect <= -_WORTH:
            search.enter(((*search.kept, str(test.rule)), case) for case in (*search.practice, *search.check))
