"""Sorts a listing's texts into the kinds that could matter: by their words, their `kind` cell and an LLM's answers."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

import numpy as np
import scipy  # its parts load on first use

from agentsf.core.edits import Sorting

ANY_EVENT, WORDS, KIND, TEXT = "any event", "words: ", "kind: ", "text: "
TOP_ANSWER = 9
_LONGEST_PHRASE, _MOST_WORDS = 3, 30
# Chinese and Japanese have no spaces, so each of their characters counts as a word. So does the @ of "Mets @ Cubs".
_WORD = re.compile(r"[@\u3040-\u30ff\u3400-\u9fff]|[^\W_\u3040-\u30ff\u3400-\u9fff]+")

Text = tuple[str, str]  # a row's text, and its `kind` cell


class Kinds:
    """`members` (text, kind) says how far each text is of each kind, from 0 to 1.

    The `named` kinds are few and were given. The others are only searched for, so they need more evidence.
    """

    def __init__(self, texts: Sequence[Text], sorting: Sorting) -> None:
        names, members = _by_words(tuple(texts))
        saved = set(sorting.kinds)
        named = np.array([name in saved or (sorting.search and _is_given(name)) for name in names], bool)
        kept = np.flatnonzero(named | sorting.search)
        answers = np.array([[own.get(text, 0) for own in sorting.answers.values()] for text, _ in texts], float)
        self.names = [*(names[place] for place in kept), *sorting.answers]
        self.members = scipy.sparse.hstack([members[:, kept], scipy.sparse.csr_array(answers / TOP_ANSWER)], "csr")
        self.named = np.append(named[kept], np.ones(len(sorting.answers), bool))


def is_question(name: str) -> bool:
    return name != ANY_EVENT and not name.startswith((WORDS, KIND, TEXT))


def _is_given(name: str) -> bool:
    return name == ANY_EVENT or name.startswith(KIND)


@lru_cache(maxsize=2)
def _by_words(texts: tuple[Text, ...]) -> tuple[list[str], "scipy.sparse.csr_array"]:
    """The plainest kinds come first, since of two with the same rows the first is chosen."""
    own = [set(names_of(*text)) for text in texts]
    names = sorted(set().union(*own), key=lambda name: (not _is_given(name), name.count(" "), name))
    places = {name: place for place, name in enumerate(names)}
    columns = [places[name] for its in own for name in its]
    members = (np.ones(len(columns)), columns, np.cumsum([0, *map(len, own)]))
    return names, scipy.sparse.csr_array(members, (len(texts), len(names))).sorted_indices()


def names_of(text: str, category: str) -> Iterator[str]:
    words = _WORD.findall(text.casefold())
    yield ANY_EVENT
    yield from (KIND + part.strip() for part in category.casefold().split(",") if part.strip())
    if len(words) > _LONGEST_PHRASE:
        yield TEXT + " ".join(words)
    for length in range(1, _LONGEST_PHRASE + 1):
        for first in range(min(len(words), _MOST_WORDS) - length + 1):
            yield WORDS + " ".join(words[first : first + length])
