"""Remembers what a function gives for each word, in a bounded amount of memory."""

from collections.abc import Callable
from sys import getsizeof
from typing import Any

MOST_BYTES = 8_000_000
_LONGEST_WORD = 40
# What a dict spends on an entry, with the spare room in its table.
_BYTES_PER_SLOT = 64


class WordCache[Value](dict[str, Value]):
    """Computes a word's value when it is first looked up, and starts afresh when it holds `MOST_BYTES`.

    Words come from requests and can be of any length, so a limit on their number would not limit memory.

    >>> cache = WordCache(len)
    >>> cache["pulp"], cache["a" * 1000], cache
    (4, 1000, {'pulp': 4})
    """

    def __init__(self, compute: Callable[[str], Value] | None = None) -> None:
        self._compute: Any = compute
        self._bytes = 0

    def __missing__(self, word: str) -> Value:
        return self._keep(word, self._compute(word))

    def of(self, word: str, compute: Callable[[str], Value]) -> Value:
        """A look-up for an owner whose own method computes the values.

        A cache that held that method would keep its owner, and so an old catalogue, until the cycle is collected.
        """
        return self._keep(word, compute(word)) if (value := self.get(word)) is None else value

    def _keep(self, word: str, value: Value) -> Value:
        if len(word) <= _LONGEST_WORD:
            size = _size(word) + _size(value) + _BYTES_PER_SLOT
            if self._bytes + size > MOST_BYTES:
                self.clear()
                self._bytes = 0
            self._bytes += size
            self[word] = value
        return value


def _size(value: object) -> int:
    """In bytes, with all that a dict or a tuple holds."""
    parts = [*value, *value.values()] if isinstance(value, dict) else value if isinstance(value, tuple) else ()
    return getsizeof(value) + sum(map(_size, parts))
