from agentsf.agents.lessons.race import RacePolicy
from benchmarks.lesson_policies import OPTIMISERS, compare, through_the_graph
from benchmarks.scripted_tasks import Proposal


def test_at_half_the_calls_the_race_beats_appending():
    race = compare([200], [60], {"race": OPTIMISERS["race"]}).iloc[0]
    append = compare([200], [120], {"append": OPTIMISERS["append, more windows"]}).iloc[0]
    assert race["error", 60] < append["error", 120]
    assert race["calls", 60] <= 60


class OneBadLesson:
    """A task whose first suggestion triples the error, and whose later ones do nothing."""

    def __init__(self):
        self.tried, self._offers = [], iter(["Bad.", *(f"Idle {n}." for n in range(99))])

    def error(self, lessons, window):
        self.tried.append(lessons)
        return (1 + window / 50) * (3 if "Bad." in lessons else 1)

    def propose(self, lessons):
        return Proposal([next(self._offers)], [], {})


def test_a_refiner_with_nothing_to_say_is_shown_new_windows():
    task, shown = OneBadLesson(), []
    task.propose = lambda lessons: shown.append(len(task.tried)) or Proposal([], [], {})
    through_the_graph(task, RacePolicy(), 120)
    assert shown == [3, 6, 9]


def test_a_lesson_that_has_clearly_lost_gets_no_more_calls():
    kept, _ = through_the_graph(task := OneBadLesson(), RacePolicy(), 120)
    assert kept == ()
    assert len(task.tried) > 40
    assert 1 <= sum("Bad." in lessons for lessons in task.tried) <= 2
