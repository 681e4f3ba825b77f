"""Twenty seeded, noisy prompt-learning tasks, in which scripts stand in for the forecaster and the refiner.

Each has a pool of helpful, useless and harmful lessons. A lesson's effect varies by window, helpful
lessons overlap, some pairs clash, every lesson costs a little, and every reply is noisy.
"""

import hashlib
from dataclasses import dataclass

import numpy as np

WINDOWS = 40  # that an optimiser may use
HELD_OUT = 400
POOL = 40
COST_OF_A_LESSON = 0.005


@dataclass(frozen=True)
class Shape:
    helpful: float  # share of the pool
    harmful: float
    effect: float  # a typical lesson's change in log error
    noise: float  # deviation of one reply's log error


SHAPES = [
    *(
        Shape(helpful, harmful, effect, noise)
        for helpful, harmful in [(0.4, 0.2), (0.3, 0.3), (0.2, 0.4), (0.1, 0.3)]
        for effect in (0.06, 0.15)
        for noise in (0.08, 0.2)
    ),
    Shape(0.3, 0.3, 0.1, 0.35),
    Shape(0.0, 0.3, 0.1, 0.08),
    Shape(0.0, 0.5, 0.1, 0.2),
    Shape(0.0, 0.1, 0.06, 0.2),
]


@dataclass(frozen=True)
class Proposal:
    add: list[str]
    drop: list[str]
    rewrite: dict[str, str]


class ScriptedTask:
    def __init__(self, number: int, seed: int) -> None:
        self.shape = shape = SHAPES[number]
        self._name = f"{number}/{seed}"
        rng = np.random.default_rng([number, seed])
        helpful, harmful = round(shape.helpful * POOL), round(shape.harmful * POOL)
        signs = rng.permutation([-1] * helpful + [1] * harmful + [0] * (POOL - helpful - harmful))
        self.lessons = {f"Lesson {index}.": index for index in range(POOL)}
        self._typical = signs * shape.effect * rng.uniform(0.3, 1.7, POOL)
        self._effects = self._typical * rng.normal(1, 0.7, (WINDOWS + HELD_OUT, POOL))
        self._topics = rng.integers(6, size=POOL)  # only the best helpful lesson on a topic counts
        self._clashes = np.triu(rng.random((POOL, POOL)) < 0.03, 1) * shape.effect
        self._difficulty = rng.normal(0, 0.5, WINDOWS + HELD_OUT)
        self._proposer = rng

    def error(self, lessons: tuple[str, ...], window: int) -> float:
        """What one reply scores. The same prompt on the same window gets the same reply."""
        key = hashlib.sha256(f"{self._name}/{window}/{sorted(lessons)}".encode()).digest()
        noise = np.random.default_rng(list(key[:8])).normal(0, self.shape.noise)
        return float(np.exp(self._log_errors(lessons, window) + noise))

    def held_out(self, lessons: tuple[str, ...]) -> float:
        """The expected error on unseen windows, as a share of the starting prompt's."""
        unseen = slice(WINDOWS, None)
        return float(np.exp(self._log_errors(lessons, unseen)).mean() / np.exp(self._difficulty[unseen]).mean())

    def propose(self, lessons: tuple[str, ...]) -> Proposal:
        """One refiner reply. It is as good whatever evidence it is shown, so only the search is compared."""
        rng = self._proposer
        fresh = [str(one) for one in rng.permutation([one for one in self.lessons if one not in lessons])]
        proposal = Proposal(fresh[: rng.integers(1, 4)], [], {})
        if lessons and rng.random() < 0.6:
            odds = np.array([2.0 if self._typical[self.lessons[one]] > 0 else 1.0 for one in lessons])
            suspect = lessons[rng.choice(len(lessons), p=odds / odds.sum())]
            if rng.random() < 0.5:
                proposal.drop.append(suspect)
            else:
                proposal.rewrite[suspect] = proposal.add.pop()
        return proposal

    def _log_errors(self, lessons: tuple[str, ...], windows: int | slice) -> np.ndarray:
        chosen = [self.lessons[one] for one in lessons]
        best_on_topic = {self._topics[one]: one for one in sorted(chosen, key=lambda one: -self._typical[one])}
        active = [one for one in chosen if self._typical[one] >= 0 or best_on_topic[self._topics[one]] == one]
        overhead = self._clashes[np.ix_(chosen, chosen)].sum() + COST_OF_A_LESSON * len(chosen)
        return self._difficulty[windows] + self._effects[windows][..., active].sum(axis=-1) + overhead
