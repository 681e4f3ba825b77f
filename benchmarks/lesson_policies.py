"""Compares the lesson policies, and GEPA, on the scripted tasks at equal numbers of calls.

    pip install gepa==0.1.4
    python -m benchmarks.lesson_policies [--seeds 110,120] [--budgets 60,120,240,480]

The race was developed on seeds below 110.
"""

import argparse
import itertools
from types import SimpleNamespace

import pandas as pd

from agentsf.agents.lessons.adapter import Adapter, Outcome
from agentsf.agents.lessons.append import AppendPolicy
from agentsf.agents.lessons.race import RacePolicy
from agentsf.agents.lessons.search import Advice, Loop, SearchPlan
from agentsf.graphs.learning.graph import run_search
from benchmarks.scripted_tasks import SHAPES, WINDOWS, ScriptedTask


class Scripted(Adapter):
    """A case is a window's number, and a reply is its error. It is its own proposer."""

    def __init__(self, script):
        self.script = script

    def run(self, orders):
        return [self.script.error(lessons, window) for window, _, lessons in orders]

    def judge(self, case, reply):
        return Outcome(reply, "")

    def advise(self, evidence):
        proposals = [self.script.propose(shown.lessons) for shown in evidence]
        if evidence[0].effects is None:  # append-only takes a rewrite as one more lesson
            return [Advice([*proposal.add, *proposal.rewrite.values()]) for proposal in proposals]
        return [Advice(**vars(proposal)) for proposal in proposals]


def through_the_graph(task, policy, budget, windows=WINDOWS // 2):
    scripted, cases = Scripted(task), range(WINDOWS)
    search = run_search(Loop(scripted, scripted, policy), SearchPlan(cases[:windows], cases[-windows:], (), budget))
    return tuple(search["kept"]), search["calls"]


def with_gepa(task, budget, validation):
    import gepa

    calls = set()

    class GepaAdapter:
        def evaluate(self, batch, candidate, capture_traces=False):
            lessons = tuple(candidate["lessons"].splitlines())
            calls.update((lessons, window) for window in batch)  # repeats are free, as they are for ours
            scores = [-task.error(lessons, window) for window in batch]
            return gepa.EvaluationBatch(batch, scores, batch if capture_traces else None)

        def make_reflective_dataset(self, candidate, eval_batch, components_to_update):
            return {"lessons": [{"score": score} for score in eval_batch.scores]}

        def propose_new_texts(self, candidate, reflective_dataset, components_to_update):
            calls.add(len(calls))
            lessons = tuple(candidate["lessons"].splitlines())
            edit = task.propose(lessons)
            kept = [edit.rewrite.get(one, one) for one in lessons if one not in edit.drop]
            return {"lessons": "\n".join([*kept, *edit.add])}

    result = gepa.optimize(
        {"lessons": ""},
        trainset=list(range(WINDOWS - validation)),
        valset=list(range(WINDOWS - validation, WINDOWS)),
        adapter=GepaAdapter(),
        stop_callbacks=lambda state: len(calls) >= budget,
        logger=SimpleNamespace(log=lambda message: None),
    )
    return tuple(result.best_candidate["lessons"].splitlines()), len(calls)


OPTIMISERS = {
    "race": lambda task, budget: through_the_graph(task, RacePolicy(), budget),
    # Append-only gets no early stop, and spends its budget on more rounds or on more windows.
    "append, 6+6 windows": lambda task, budget: through_the_graph(task, AppendPolicy(budget, 0), budget, 6),
    "append, more windows": lambda task, budget: through_the_graph(
        task, AppendPolicy(budget, 0), budget, min(budget // 11, WINDOWS // 2)
    ),
    "GEPA, 6 to validate": lambda task, budget: with_gepa(task, budget, 6),
    "GEPA, 20 to validate": lambda task, budget: with_gepa(task, budget, 20),
}


def compare(seeds, budgets, optimisers=OPTIMISERS):
    rows = []
    for name, budget, number, seed in itertools.product(optimisers, budgets, range(len(SHAPES)), seeds):
        task = ScriptedTask(number, seed)
        lessons, calls = optimisers[name](task, budget)
        error = task.held_out(lessons)
        rows.append({"optimiser": name, "budget": budget, "error": error, "worse": error > 1, "calls": calls})
    return pd.DataFrame(rows).groupby(["optimiser", "budget"], sort=False).mean().unstack()


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--seeds", default="110,120", help="first, and one past the last")
    parser.add_argument("--budgets", default="60,120,240,480")
    given = parser.parse_args()
    table = compare(range(*map(int, given.seeds.split(","))), list(map(int, given.budgets.split(","))))
    print("Held-out error as a share of the starting prompt's, the share of runs that end worse, and calls used")
    print(table.round(3).to_string())
