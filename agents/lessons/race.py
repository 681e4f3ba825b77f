"""A lesson policy that adds, rewrites and drops lessons, and races rival lists for its calls."""

import math
from collections import Counter
from collections.abc import Generator, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

import numpy as np

from agentsf.agents.lessons.adapter import Judged, Lessons
from agentsf.agents.lessons.effects import LessonEffects, ignored_lessons
from agentsf.agents.lessons.search import MOST_LESSONS, Advice, Evidence, Search, Steps, Trial, with_lessons
from agentsf.core.arrays import Array

_WORTH = 0.01  # the share of the error that a lesson must remove to earn its place
_AUDITS = 4  # windows on which each verdict is checked, once the refiner has nothing new
_PATIENCE, _PROMISE = 40, 0.035  # after this many calls, a race in which no lesson matters this much is over
_HEATS = 6  # of the final, after each of which a list may be out
_OPENING = 3  # attempts of the starting prompt before the refiner is first asked
_MOST_DRY_SPELLS = 3  # visits in a row on which the refiner offers nothing new


@dataclass(frozen=True, kw_only=True)
class RacePolicy:
    """A policy that races lists on the practice windows, then holds a final on the unseen check windows."""

    calls: int = 64  # if the search sets no limit
    rivals: int = 4  # lists tried on each window
    shown: int = 6  # attempts that the refiner sees
    final_share: float = 0.25
    lost: float = 0.15  # a list with less chance of beating the leader is out
    proof: float = 0.95  # the chance of beating the starting prompt that a list needs to replace it
    seed: int = 0

    def search(self, search: Search) -> Steps:
        has_budget = math.isfinite(search.most_calls)
        search.most_calls = search.most_calls if has_budget else self.calls
        race = _Race(self, search)
        reason = yield from race.explore()
        yield from race.final()
        return "round limit" if reason == "budget" and not has_budget else reason


class _Race:
    """One search under the race policy."""

    def __init__(self, policy: RacePolicy, search: Search) -> None:
        self._policy, self._search = policy, search
        self._rng = np.random.default_rng(policy.seed)
        self._lessons = list(search.start)
        self._leader: Lessons = search.start
        self._family = {lesson: lesson for lesson in search.start}  # a list takes one wording from each
        final_calls = min(policy.final_share * search.most_calls, 3 * len(search.check))
        self._last_call = search.most_calls - final_calls
        self._heat_size = max(1, math.ceil(final_calls / 3 / _HEATS))
        self._first_call, self._visits = search.calls, 0

    def explore(self) -> Steps:
        search, policy = self._search, self._policy
        yield [(search.start, case) for case in search.practice[:_OPENING]]
        self._update()
        self._note()
        dry_spells, done = 0, False
        while search.calls + 1 + policy.rivals <= self._last_call:
            calls_before, suggested = search.calls, []
            if dry_spells < _MOST_DRY_SPELLS and not done:
                advice = yield from self._consult()
                suggested, done = self._take(advice), advice.done
                dry_spells = 0 if suggested else dry_spells + 1
                self._update()
            if len(rivals := self._rivals(suggested or self._audits())) > 1:
                yield self._next_trials(rivals)
                self._update()
            elif dry_spells < _MOST_DRY_SPELLS and not done:
                # The same evidence would get the same reply, so gather more.
                unseen = [case for case in search.practice if (self._leader, case) not in search.attempts]
                yield [(self._leader, case) for case in unseen[:_OPENING]]
            self._note()
            if search.calls == calls_before:
                return "refiner done" if done else "converged"
            if search.calls - self._first_call >= _PATIENCE and self._effects.reach < _PROMISE:
                return "converged"
        return "budget"

    def final(self) -> Generator[Sequence[Trial], Advice, None]:
        search, start = self._search, self._search.start
        surer = tuple(lesson for lesson in self._leader if self._effects.chance_better((lesson,), ()) >= 0.8)
        finalists = [lessons for lessons in dict.fromkeys([self._leader, surer]) if lessons != start]
        raced: list[Any] = []
        while finalists and (heat := self._heat([start, *finalists], search.check[len(raced) :])):
            yield [(lessons, case) for case in heat for lessons in (start, *finalists)]
            raced += heat
            self._update()
            best = min([start, *finalists], key=lambda lessons: self._effects.change(lessons, start))
            finalists = [
                lessons for lessons in finalists if self._effects.chance_better(lessons, best) >= self._policy.lost
            ]
        # Lessons may fit only the windows that they were drawn from, so the check windows must agree.
        proven = [
            lessons
            for lessons in (finalists if raced else [])
            if self._effects.chance_better(lessons, start) >= self._policy.proof
            and search.compare(start, lessons, raced).gain > 0
        ]
        search.kept = self._leader = min(
            proven, key=lambda lessons: self._effects.change(lessons, start) + _WORTH * len(lessons), default=start
        )
        search.note(search.kept, checked=bool(raced))

    def _heat(self, lists: Sequence[Lessons], cases: Sequence[Any]) -> list[Any]:
        """The next few cases that the budget covers. Their calls go out together."""
        search, cases = self._search, cases[: self._heat_size]
        calls = accumulate(sum(not search.outcome(lessons, case) for lessons in lists) for case in cases)
        return [case for case, total in zip(cases, calls, strict=True) if search.calls + total <= search.most_calls]

    def _consult(self) -> Generator[Sequence[Trial] | Evidence, Advice, Advice]:
        """Show the refiner the latest attempts of the lists nearest the leader."""
        search, leader = self._search, self._leader
        newest_first = [trial for trial in reversed(search.attempts) if trial[1] not in search.check]
        nearest: dict[Any, Judged] = {}
        for lessons, case in sorted(newest_first, key=lambda trial: len(set(trial[0]) ^ set(leader))):
            nearest.setdefault(case, search.attempts[lessons, case])
        effects = dict(zip(self._lessons, np.expm1(self._effects.mean).tolist(), strict=True))
        self._visits += 1
        return (yield Evidence(leader, list(nearest.values())[: self._policy.shown], effects, visit=self._visits - 1))

    def _take(self, advice: Advice) -> list[Lessons]:
        """Enter the new lessons, and return the lists that the advice points to."""
        leader, suggested = self._leader, []
        for old, text in [*advice.rewrite.items(), *((None, text) for text in advice.add)]:
            for lesson in with_lessons(tuple(self._lessons), [text], most=math.inf)[len(self._lessons) :]:
                self._lessons.append(lesson)
                self._family[lesson] = self._family.get(old or "", lesson)
                if self._cases_for(lesson):
                    suggested.append((*[kept for kept in leader if kept != old][: MOST_LESSONS - 1], lesson))
        return suggested + [tuple(kept for kept in leader if kept != old) for old in advice.drop if old in leader]

    def _rivals(self, suggested: Sequence[Lessons]) -> list[Lessons]:
        """The leader, and the lists that could still be best. One that has clearly lost is not drawn."""
        rivals = dict.fromkeys([self._leader, *suggested[: self._policy.rivals - 1]])
        for _ in range(4 * self._policy.rivals):
            drawn = self._best_under(self._effects.draw(self._rng))
            if (
                len(rivals) < self._policy.rivals
                and self._effects.chance_better(drawn, self._leader) >= self._policy.lost
            ):
                rivals[drawn] = None
        return list(rivals)

    def _audits(self) -> list[Lessons]:
        """The leader with one lesson put in or left out, where few windows have so far compared the two."""
        leader, tried = self._leader, self._search.attempts
        compared = {}
        for lesson in self._lessons:
            rival = tuple(other for other in self._lessons if (other in leader) != (other == lesson))
            cases = self._cases_for(lesson)
            times = sum((leader, case) in tried and (rival, case) in tried for case in cases)
            allowed = len({self._family[other] for other in rival}) == len(rival) <= MOST_LESSONS
            if allowed and times < min(_AUDITS, len(cases)):
                compared[rival] = times
        return sorted(compared, key=compared.__getitem__)

    def _cases_for(self, lesson: str) -> list[Any]:
        return [case for case in self._search.practice if self._search.applying((lesson,), case)]

    def _next_trials(self, rivals: Sequence[Lessons]) -> list[Trial]:
        """The rivals on the least used window that tells the most of them apart, and has something new to say."""
        used, cases = Counter(case for _, case in self._search.attempts), self._search.practice
        apart = {
            case: len({self._search.applying(lessons, case) for lessons in rivals})
            for case in cases
            if any((lessons, case) not in self._search.attempts for lessons in rivals)
        }
        case = min(apart, key=lambda case: (-apart[case], used[case]), default=None)
        return [(lessons, case) for lessons in rivals] if apart.get(case, 0) > 1 else []

    def _best_under(self, effects: Array) -> Lessons:
        chosen: dict[str, int] = {}
        for index in np.argsort(effects)[: np.count_nonzero(effects < -_WORTH)]:
            if self._lessons[index] not in self._ignored:
                chosen.setdefault(self._family[self._lessons[index]], index)
        return tuple(self._lessons[index] for index in sorted(list(chosen.values())[:MOST_LESSONS]))

    def _update(self) -> None:
        search = self._search
        # A case says nothing about a lesson that does not bear on it.
        errors = {
            (search.applying(lessons, case), case): made.error for (lessons, case), made in search.attempts.items()
        }
        self._effects = LessonEffects(self._lessons, errors, trusted=search.start)
        self._ignored = ignored_lessons(errors)
        self._leader = self._best_under(self._effects.mean)

    def _note(self) -> None:
        rounds = self._search.rounds
        if not (rounds and rounds[-1].calls == self._search.calls):
            self._search.note(self._leader)
