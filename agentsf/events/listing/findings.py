"""What a listing came to: the kinds that count, and the questions that an LLM answered."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from agentsf.core.findings import Finding
from agentsf.core.series import Window
from agentsf.events.listing.rows import listed_of
from agentsf.events.listing.sorting import is_question


@dataclass(frozen=True)
class ListingKinds(Finding):
    """Each kind's size by series, and the texts of the coming rows that changed no forecast."""

    kind = "listing"
    kinds: Mapping[str, Mapping[str, str]]
    coming: int
    idle: Sequence[str]

    @property
    def llm_changed_numbers(self) -> bool:
        return any(map(is_question, self.kinds))


@dataclass(frozen=True)
class QuestionsAsked(Finding):
    """The questions that the LLM answered about a listing, and how many texts its replies left `unread`."""

    kind = "listing_questions"
    questions: Sequence[str]
    learned: bool
    unread: int

    @property
    def is_empty(self) -> bool:
        return not (self.questions or self.learned)


@dataclass(frozen=True)
class KindsTest(Finding):
    """The hybrid's error on held-out windows, with a listing's kinds and with none."""

    kind = "listing_test"
    windows: int
    starting_error: float
    error: float
    change_interval: tuple[float, float] | None


def sizes_by_kind(windows: Sequence[Window]) -> dict[str, dict[str, str]]:
    sizes: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for window in windows:
        for effect in listed.effects if (listed := listed_of(window)) else ():
            sizes[effect.name][window.id].append(str(effect))
    return {name: {id: " and ".join(parts) for id, parts in own.items()} for name, own in sizes.items()}


def listing_kinds(windows: Sequence[Window]) -> list[ListingKinds]:
    if not any(map(listed_of, windows)):
        return []
    coming = {
        edit: None
        for window in windows
        if (listed := listed_of(window))
        for edit in listed.edits_between(window.origin, window.origin + window.horizon)
    }
    counting = {
        edit
        for window in windows
        if (listed := listed_of(window))
        for edit in listed.counting().edits_between(window.origin, window.origin + window.horizon)
    }
    return [ListingKinds(sizes_by_kind(windows), len(coming), [edit.text for edit in coming if edit not in counting])]
