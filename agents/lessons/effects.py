"""What each lesson does to the error, estimated from every attempt at once.

The model: log error = the window's difficulty + the sum of the lessons' effects + noise. One call so
informs every lesson that was in its prompt, and every lesson that was not.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from statistics import NormalDist

import numpy as np

from agentsf.agents.lessons.adapter import Lessons
from agentsf.agents.lessons.search import Trial
from agentsf.core.arrays import Array

# Before any evidence a lesson is slightly more likely to harm than to help.
_PRIOR_MEAN = 0.01
_TRUSTED_MEAN = -0.03  # for the lessons that the search starts with
_EFFECT_SIZES = np.geomspace(0.02, 1.5, 12)[:, None]
_NOISE_SIZES = np.geomspace(0.01, 1.5, 16)[None, :]


class LessonEffects:
    """A Bayesian linear model of the lessons, with the sizes of effects and noise that make the attempts likeliest."""

    def __init__(self, lessons: Sequence[str], attempts: Mapping[Trial, float], *, trusted: Lessons = ()) -> None:
        self.lessons = list(lessons)
        prior = np.where(self._indicator(trusted), _TRUSTED_MEAN, _PRIOR_MEAN)
        cases = {case: index for index, case in enumerate(dict.fromkeys(case for _, case in attempts))}
        in_case = np.eye(len(cases))[[cases[case] for _, case in attempts]]
        shown = np.array([self._indicator(tried) for tried, _ in attempts])
        errors = np.array(list(attempts.values()))
        # The aim is the mean error, and a plain logarithm would be ruled by lucky windows that are near 0.
        surprise = 1.5 * np.log(errors + errors.mean() / 2 + 1e-12) - shown @ prior

        # Comparing attempts only within a window removes its difficulty.
        averaging = in_case / in_case.sum(axis=0)
        shown, surprise = (values - averaging @ (in_case.T @ values) for values in (shown, surprise))
        strengths, axes = np.linalg.eigh(shown.T @ shown)
        pull = axes.T @ (shown.T @ surprise)
        effect, noise = _likeliest_sizes(strengths, pull, surprise @ surprise, len(attempts) - len(cases))

        damped = strengths + (noise / effect) ** 2
        self.mean: Array = prior + axes @ (pull / damped)
        self._root = axes * (noise / np.sqrt(damped))

    @property
    def reach(self) -> float:
        """The largest effect, for good or ill, that any lesson may well have."""
        return float((np.abs(self.mean) + np.linalg.norm(self._root, axis=1)).max(initial=0))

    def draw(self, rng: np.random.Generator) -> Array:
        """Effects that the evidence allows."""
        return self.mean + self._root @ rng.normal(size=len(self.lessons))

    def change(self, lessons: Lessons, against: Lessons) -> float:
        """The expected change in log error, going from `against` to `lessons`."""
        return float((self._indicator(lessons) - self._indicator(against)) @ self.mean)

    def chance_better(self, lessons: Lessons, than: Lessons) -> float:
        spread = float(np.linalg.norm((self._indicator(lessons) - self._indicator(than)) @ self._root))
        return NormalDist().cdf(-self.change(lessons, than) / spread) if spread else 0.5

    def _indicator(self, lessons: Lessons) -> Array:
        return np.array([lesson in lessons for lesson in self.lessons], dtype=float)


def ignored_lessons(attempts: Mapping[Trial, float]) -> set[str]:
    """Lessons whose removal has left the error exactly as it was, each of the several times that it was tried."""
    unchanged = defaultdict(list)
    for (lessons, case), error in attempts.items():
        for lesson in lessons:
            if (without := (tuple(other for other in lessons if other != lesson), case)) in attempts:
                unchanged[lesson].append(attempts[without] == error)
    return {lesson for lesson, times in unchanged.items() if len(times) > 1 and all(times)}


def _likeliest_sizes(strengths: Array, pull: Array, total: float, freedom: int) -> tuple[float, float]:
    damping = ((_NOISE_SIZES / _EFFECT_SIZES) ** 2)[..., None]
    unexplained = total - (pull**2 / (strengths + damping)).sum(axis=-1)
    misfit = unexplained / _NOISE_SIZES**2 + 2 * freedom * np.log(_NOISE_SIZES)
    misfit += np.log1p(strengths / damping).sum(axis=-1)
    misfit += np.log(_EFFECT_SIZES / 0.15) ** 2 * 2 + np.log(_NOISE_SIZES / 0.2) ** 2  # a mild prior
    row, column = np.unravel_index(misfit.argmin(), misfit.shape)
    return float(_EFFECT_SIZES[row, 0]), float(_NOISE_SIZES[0, column])
