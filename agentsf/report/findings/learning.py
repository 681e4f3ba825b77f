"""Words for what was learned: a prompt's lessons, or a network's weights."""

import json
from collections.abc import Iterator

from agentsf.core.findings import HeldOutTest, InstructionSearch, LessonSearch, RuleTrials, Training
from agentsf.core.wording import counted, listing
from agentsf.events.listing.findings import KindsTest
from agentsf.report.assets import STOPS
from agentsf.report.findings.words import interval_of, words

_STOPS = json.loads(STOPS.read_text(encoding="utf-8"))


@words.register
def _lesson_search(search: LessonSearch) -> Iterator[str]:
    if search.refine == "off" or not search.in_use:
        return
    if not search.searches:
        yield "Too little history to refine the prompt, so the starting one was used."
        return
    if search.refine == "rolling":
        yield f"Refinement changed the prompt at {search.changed} of {search.searches} origins."
        return
    start, kept = tuple(search.start), tuple(search.lessons)
    tried = f"Refinement tried {counted(search.prompts, 'prompt')} on past windows ({_stopped(search.stop)})"
    measured = {tuple(point["lessons"]): point["measured"] for point in search.rounds}.get(kept)
    if search.edited:
        tried += ". Its lessons were then changed in review"
    elif kept == start:
        cut_short = search.stop == "budget" and any(lesson.get("shortfall") == "unproven" for lesson in search.tried)
        why = "Nothing had yet been proven to beat" if cut_short else "Nothing beat"
        yield f"{tried}. {why} the starting prompt, so it was kept."
        return
    elif measured:
        tried += f". On {counted(measured['windows'], 'window')} that it used, which is no test, the error went"
        tried += f" from {measured['error_without']:.3f} to {measured['error']:.3f}"
    yield f"{tried}. Lessons kept:"
    yield from (f"- {lesson}" for lesson in kept or ["(none)"])
    if search.rules:
        yield f"Code applies {search.rules} of them to the reply as arithmetic, so that gain is not the LLM's."


@words.register
def _instruction_search(search: InstructionSearch) -> Iterator[str]:
    tried = (
        f"Tried {len(search.rounds)} of at most {search.most_rounds} prompts on past windows ({_stopped(search.stop)})"
    )
    if not search.stop:
        yield "Too little history to refine the prompt, so it has no instructions."
    elif not search.lessons:
        yield f"{tried}, and kept the one with no instructions."
    else:
        yield f"{tried}, and kept these instructions:"
        yield from (f"- {instruction}" for instruction in search.lessons)


@words.register
def _rules(trials: RuleTrials) -> Iterator[str]:
    if not (trials.kept or trials.rejected):
        yield "No recurring day stood out beyond those that the forecast already knows, so no rule was added."
    for names, outcome in ((trials.kept, "lowered the error on"), (trials.rejected, "did not help on")):
        if names:
            rules = listing(map(repr, names), 20)
            yield f"Rules that {outcome} {counted(trials.windows, 'past window')}: {rules}."


@words.register
def _held_out(test: HeldOutTest) -> Iterator[str]:
    if not test.windows:
        yield "The prompt was not measured on held-out windows."
    elif not test.prompt_changed:
        yield f"Its error on {test.windows} held-out windows is {test.error:.3f}."
    else:
        yield held_out_change(test, "the error went", "the lessons")


def held_out_change(test: HeldOutTest | KindsTest, went: str, changes: str) -> str:
    line = f"On {test.windows} held-out windows {went} from {test.starting_error:.3f} to {test.error:.3f}"
    return f"{line}{interval_of(test.change_interval, harm=f', so {changes} did harm there')}."


@words.register
def _training(training: Training) -> Iterator[str]:
    named = {phase: f"{phase} " if len(training.best_step) > 1 else "" for phase in training.best_step}
    scores = ", ".join(f"{named[phase]}{score:.4f}" for phase, score in training.validation_mse.items())
    yield (
        f"Trained on {training.trained_on or 'the data'} for {training.steps:,} of {training.step_limit:,} steps in "
        f"{training.seconds:.0f} s ({training.device}, {training.precision}); stopped by {training.stopped_by}."
    )
    yield f"Uses the {named[training.phase]}weights of step {training.best_step[training.phase]:,}. " + (
        f"Validation MSE: {scores}." if scores else "Too few rows to hold any out for validation."
    )


def _stopped(stop: str | None) -> str:
    """A user's own policy may give a reason of its own."""
    return f"stopped: {_STOPS.get(stop, stop)}"
