"""Mappings that never change, and whose changed copies cost little. Each edition of a catalogue has its own."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Self

# The recent entries join the others once they are this share of them.
_RECENT_SHARE = 1 / 16


class Layered[Key, Value](Mapping[Key, Value]):
    """A large dict that copies share, under a small one of recent entries. No value is None.

    >>> first = Layered().updated({"a": 1, "b": 2})
    >>> dict(first.updated({"a": None, "c": 3})), dict(first)
    ({'b': 2, 'c': 3}, {'a': 1, 'b': 2})
    """

    __slots__ = ("_older", "_recent")

    def __init__(self, older: dict[Key, Value] | None = None, recent: dict[Key, Value | None] | None = None) -> None:
        self._older, self._recent = older or {}, recent or {}

    def updated(self, entries: Mapping[Key, Value | None]) -> Self:
        """A copy with some entries set. A value of None takes its key out."""
        if not entries:
            return self
        recent = {**self._recent, **entries}
        if len(recent) < _RECENT_SHARE * len(self._older):
            return type(self)(self._older, recent)
        merged: dict[Key, Any] = self._older | recent
        for key in [key for key, value in recent.items() if value is None]:
            del merged[key]
        return type(self)(merged)

    def get(self, key: Any, default: Any = None) -> Any:
        value = self._recent[key] if key in self._recent else self._older.get(key)
        return default if value is None else value

    def __contains__(self, key: Any) -> bool:
        return self._recent[key] is not None if key in self._recent else key in self._older

    def __getitem__(self, key: Key) -> Value:
        if (value := self.get(key)) is None:
            raise KeyError(key)
        return value

    def __iter__(self) -> Iterator[Key]:
        if not self._recent:
            return iter(self._older)
        return (key for key, value in (self._older | self._recent).items() if value is not None)

    def __len__(self) -> int:
        return len(self._older) + sum((x is not None) - (key in self._older) for key, x in self._recent.items())


class Groups[Key, Member](Layered[Key, tuple[Member, ...]]):
    """Each key's members, in order.

    >>> dict(Groups().changed([], [("a", 2), ("a", 1), ("b", 3)]).changed([("b", 3)], []))
    {'a': (1, 2)}
    """

    __slots__ = ()

    def changed(self, gone: Iterable[tuple[Key, Member]], come: Iterable[tuple[Key, Member]]) -> Self:
        """A copy without some pairs of a key and a member, and then with some that it does not have."""
        lost, gained = defaultdict[Key, set[Member]](set), defaultdict[Key, list[Any]](list)
        for key, member in gone:
            lost[key].add(member)
        for key, member in come:
            gained[key].append(member)
        for key, members in lost.items():
            gained[key] += [member for member in self.get(key, ()) if member not in members]
        for key in (gained.keys() - lost.keys()) if self._older else ():
            gained[key] += self.get(key, ())
        return self.updated({key: tuple(sorted(members)) or None for key, members in gained.items()})


def patched[Value](old: Iterable[Value], values: Mapping[int, Value]) -> list[Value]:
    """A list with other values at some places, which may go on from its end.

    >>> patched("ab", {0: "x", 2: "c"})
    ['x', 'b', 'c']
    """
    new: list[Any] = list(old)
    new += [None] * (max(values, default=-1) + 1 - len(new))
    for place, value in values.items():
        new[place] = value
    return new
