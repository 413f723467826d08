"""Finds the words of names that are one slip of the finger from a typed word."""

from collections import Counter
from collections.abc import Iterable, Iterator
from copy import copy
from typing import Self

from .catalogue_lookups import Groups, Layered
from .parsing_word_cache import WordCache

_SHORTEST, _LONGEST = 3, 30


class Typos:
    """Looks up a letter that is wrong, missing, extra or swapped with the next, and a missing space.

    >>> near = Typos(["pulp", "fiction", "knight"]).near
    >>> near("fictoin"), near("night"), near("pulpfiction"), near("pulp")
    ({'fiction': ()}, {'knight': ()}, {'pulp': ('fiction',)}, {})
    """

    def __init__(self, words: Iterable[str] = ()) -> None:
        self._words, self._patterns = Layered[str, int](), Groups[str, str]()
        self._change((), words)

    def changed(self, gone: Iterable[str], come: Iterable[str]) -> Self:
        """A copy with other words. A word stays until it has gone as often as it has come."""
        new = copy(self)
        new._change(gone, come)
        return new

    def _change(self, gone: Iterable[str], come: Iterable[str]) -> None:
        counts, old = Counter(come), self._words
        counts.subtract(gone)
        self._words = old.updated({word: old.get(word, 0) + count or None for word, count in counts.items() if count})
        lost = (word for word in counts if word in old and word not in self._words)
        gained = (word for word in counts if word not in old and word in self._words)
        self._patterns = self._patterns.changed(_patterns(lost), _patterns(gained))
        self._cache = WordCache[dict[str, tuple[str, ...]]]()

    def near(self, typed: str) -> dict[str, tuple[str, ...]]:
        """Each word that may be meant, with the word that follows it where a space is missing."""
        return self._cache.of(typed, self._near)

    def _near(self, typed: str) -> dict[str, tuple[str, ...]]:
        found: dict[str, tuple[str, ...]] = {}
        if not _SHORTEST <= len(typed) <= _LONGEST:
            return found
        cuts = [(typed[:place], typed[place:]) for place in range(len(typed) + 1)]
        if typed.isalpha():
            for left, right in cuts:
                for pattern in (f"{left}?{right[1:]}", f"{left}?{right}"):
                    found |= dict.fromkeys(self._patterns.get(pattern, ()), ())
                for word in (left + right[1:], left + right[1:2] + right[:1] + right[2:]):
                    if word in self._words:
                        found[word] = ()
            found.pop(typed, None)
        halves = {left: (right,) for left, right in cuts if left in self._words and right in self._words}
        return halves | found if not typed.isdigit() else found


def _patterns(words: Iterable[str]) -> Iterator[tuple[str, str]]:
    for word in words:
        for place in range(len(word)) if _SHORTEST <= len(word) <= _LONGEST and word.isalpha() else ():
            yield f"{word[:place]}?{word[place + 1 :]}", word
