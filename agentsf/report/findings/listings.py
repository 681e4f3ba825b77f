"""Words for a listing: its kinds, its questions and its test."""

from collections.abc import Iterator

from agentsf.core.wording import counted, listing
from agentsf.events.listing.findings import KindsTest, ListingKinds, QuestionsAsked
from agentsf.report.findings.learning import held_out_change
from agentsf.report.findings.words import words

_MOST_KINDS = 20


@words.register
def _kinds(found: ListingKinds) -> Iterator[str]:
    if not found.kinds:
        yield "No kind of event in the listing has clearly moved any series, so the listing changed nothing."
    else:
        yield "These kinds of event in the listing have moved a series:"
    for name, sizes in list(found.kinds.items())[:_MOST_KINDS]:
        yield f"- {name!r}: {listing(f'{size} for {id}' for id, size in sizes.items())}."
    if len(found.kinds) > _MOST_KINDS:
        yield f"- {counted(len(found.kinds) - _MOST_KINDS, 'more kind')}, which --json lists."
    if found.idle:
        texts = listing((repr(text[:80]) for text in dict.fromkeys(found.idle)), 3)
        yield (
            f"Of its {counted(found.coming, 'coming event')}, {len(found.idle):,} are of no such kind: {texts}. "
            "To make one count, state its effect."
        )


@words.register
def _questions(asked: QuestionsAsked) -> Iterator[str]:
    if asked.questions:
        how = "that were learned from past errors" if asked.learned else "as they were given"
        yield f"The LLM answered {counted(len(asked.questions), 'question')} about each listed text, {how}:"
        yield from (f"- {question}" for question in asked.questions)
    elif asked.learned:
        yield "None of the LLM's questions about the listing lowered the error, so none was kept."
    if asked.unread:
        yield f"Its replies on {counted(asked.unread, 'text')} could not be read, so those count as 0."


@words.register
def _test(test: KindsTest) -> Iterator[str]:
    yield held_out_change(test, "the listing's kinds took the error", "they")
