"""Finds the words of names that are one slip of the finger from a typed word."""

from collections import defaultdict
from collections.abc import Iterable

from .parsing_word_cache import WordCache

_SHORTEST, _LONGEST = 3, 30


class Typos:
    """Looks up a letter that is wrong, missing, extra or swapped with the next, and a missing space.

    >>> near = Typos(["pulp", "fiction", "knight"]).near
    >>> near("fictoin"), near("night"), near("pulpfiction"), near("pulp")
    ({'fiction': ()}, {'knight': ()}, {'pulp': ('fiction',)}, {})
    """

    def __init__(self, words: Iterable[str]) -> None:
        self._words = frozenset(words)
        self._patterns: dict[str, list[str]] = defaultdict(list)
        for word in sorted(word for word in self._words if _SHORTEST <= len(word) <= _LONGEST and word.isalpha()):
            for place in range(len(word)):
                self._patterns[f"{word[:place]}?{word[place + 1 :]}"].append(word)
        self.near = WordCache(self._near).__getitem__

    def _near(self, typed: str) -> dict[str, tuple[str, ...]]:
        """Each word that may be meant, with the word that follows it where a space is missing."""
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
