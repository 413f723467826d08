"""The items of each kind of thing in a shop, and their titles."""

from collections.abc import Iterator, Mapping
from typing import Any

from .catalogue import Catalogue
from .catalogue_kinds import Kinds
from .catalogue_lookups import Groups
from .catalogue_roles import KINDS, MAKER_OF_WORKS, named


class Members(Mapping[str, list[int]]):
    """The items of each kind that can be asked for. `entities` has the entities' places by their joined stems."""

    def __init__(self, catalogue: Catalogue, kinds: Kinds, entities: Groups[str, int]) -> None:
        self._catalogue, self._kinds, self._entities = catalogue, kinds, entities
        # The title of a book or a film names no kind.
        self._are_works = bool(named(MAKER_OF_WORKS, catalogue.columns))

    def __contains__(self, kind: Any) -> bool:
        if self._are_works or kind not in self._kinds.numbers or not len(self._kinds.members(kind)):
            return False
        # A brand or a colour at the end of a title is no kind of thing.
        names = (self._catalogue.graph.entities[place] for place in self._entities.get(kind, ()))
        return all(self._kinds.stems_of(name).strip() != kind for name in names) or self.category(kind) is not None

    def __getitem__(self, kind: str) -> list[int]:
        if kind not in self:
            raise KeyError(kind)
        return self._kinds.members(kind).tolist()

    def __iter__(self) -> Iterator[str]:
        return filter(self.__contains__, self._kinds.holding())

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def category(self, stems: str) -> int | None:
        """The entity whose name has these stems, run together, if some items have it as a category."""
        catalogue, relations = self._catalogue, self._catalogue.graph.relations
        for place in reversed(self._entities.get(stems, ())):
            if any(x.incoming and KINDS.search(relations[x.relation]) for x in catalogue.links.of.get(place, ())):
                return len(catalogue) + place
        return None


class Titles:
    """The titles of the items of one kind. What is found in them holds until the kind gains or loses an item."""

    def __init__(self, kinds: Kinds, head: str) -> None:
        self.members = kinds.members(head)
        self.nodes = self.members.tolist()
        titles = [kinds.titles[node] for node in self.nodes]
        self._stems, self._found = [title.stems for title in titles], dict[tuple[str, str], list[int]]()
        self.together = "".join(self._stems)
        self.hybrids = [
            (node, x[0]) for node, own in zip(self.nodes, titles, strict=True) for x in own.hyphenated if x[-1] == head
        ]

    def having(self, phrase: str, other: str = "") -> list[int]:
        """The items whose titles have some stems in a row, or some others."""
        if (key := (phrase, other)) not in self._found:
            one, two = f" {phrase} ", f" {other or phrase} "
            if one not in self.together and two not in self.together:
                return []
            self._found[key] = [x for x, own in zip(self.nodes, self._stems, strict=True) if one in own or two in own]
        return self._found[key]
