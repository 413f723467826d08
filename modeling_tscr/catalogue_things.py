"""The kinds of thing that a user can ask a shop for, so that a sofa's cover is not taken for a sofa."""

from collections.abc import Iterable, Sequence
from copy import copy
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from .catalogue import Catalogue
from .catalogue_kinds import ACCESSORY_PRICE, LEAST_OF_KIND, Kinds
from .catalogue_lookups import Groups
from .catalogue_members import Members, Titles
from .catalogue_revision import Revision
from .catalogue_roles import MAKER_OF_WORKS, named
from .parsing_terms import Terms
from .parsing_typos import Typos
from .parsing_word_cache import WordCache

_TITLES_FOR_NAME = 5
# Where hardly any table is called a dining table, the others may be dining tables too.
_LEAST_SHARE_OF_KIND = 0.01
_MOSTLY = 0.8
# Two kinds that each have so many items are different things, even in one category.
_MANY = 20
_SHORTEST_SLIP = 4


class Thing(NamedTuple):
    """A kind of thing, as stems: "coffee table" has the head "table" and one modifier."""

    head: str
    modifiers: tuple[str, ...] = ()


class Things:
    """The kinds of thing in a catalogue that has a column of prices. Only there do titles say what the items are."""

    def __init__(self, catalogue: Catalogue, terms: Terms, price_column: str | None) -> None:
        self._terms, self._column = terms, price_column
        self._kinds, self._entities = Kinds(terms, price_column), Groups[str, int]()
        self._by_head: dict[str, Titles] = {}
        self._follow(Revision.whole(catalogue))

    def changed(self, revision: Revision, price_column: str | None) -> Self:
        if price_column != self._column:
            return type(self)(revision.new, self._terms, price_column)
        if not revision.reworded and all(
            x in revision.old.columns for x in named(MAKER_OF_WORKS, revision.new.columns)
        ):
            return self
        new = copy(self)
        new._follow(revision)
        if "typos" in vars(new) and price_column:
            new.typos = new.typos.changed((), new._words(revision.reworded, len(self._kinds.stems)))
        return new

    def _follow(self, revision: Revision) -> None:
        self._catalogue, self._kinds = revision.new, self._kinds.changed(revision)
        if self._column:
            self._entities = revision.entities_by(lambda x: [self._kinds.stems_of(x).replace(" ", "")], self._entities)
        self._by_head = {} if revision.replaced else self._by_head.copy()
        self.members = Members(self._catalogue, self._kinds, self._entities)
        self._narrowings, self._items = WordCache[Thing](), dict[Thing, list[int]]()

    def weights(self, nodes: Sequence[int]) -> list[dict[str, float]]:
        """As `Kinds.weights`."""
        return self._kinds.weights(nodes)

    @cached_property
    def typos(self) -> Typos:
        """Has every word that may name a thing or narrow one, and many more."""
        return Typos(self._words(range(len(self._kinds.titles)), 0))

    def _words(self, nodes: Iterable[int], first_stem: int) -> set[str]:
        titles = [self._kinds.titles[node] for node in nodes]
        words = {word for title in titles for word in (*title.words, *map("".join, title.hyphenated))}
        return words.union(map(self._terms.stem, words), self._kinds.stems[first_stem:]) - {""}

    def of(self, phrase: str) -> Thing:
        """The thing that a phrase names."""
        head, stems = self._terms.kind_of(phrase)[0], self._kinds.stems_of(phrase).split()
        return Thing(head, tuple(stems[: stems.index(head)]) if head in stems else ())

    def hyphenated(self, stem: str) -> Thing | None:
        """The thing that titles write with a hyphen, if it has this stem without one."""
        for node in self._kinds.joined.get(stem, ()):
            for *first, head in self._kinds.titles[node].hyphenated:
                is_it = len(first) == 1 and first[0] + head == stem and head in self.members
                if is_it and any(kind in self.members for kind in self._kinds.holding(node)):
                    return Thing(head, tuple(first))
        return None

    def name(self, thing: Thing) -> str:
        """A thing in the words of the titles, and not in stems."""
        nodes = (self.items(thing) or self.members[thing.head])[:_TITLES_FOR_NAME]
        words = (word for node in nodes for word in self._kinds.titles[node].words)
        spelt = {self._terms.stem(word): word for word in sorted(words, key=len, reverse=True)}
        return " ".join(spelt.get(stem, stem) for stem in (*thing.modifiers, thing.head))

    def narrowed(self, head: str, words: str) -> Thing:
        """A thing with those of the words before it that titles put beside it too, as they do in "coffee table"."""
        return self._narrowings.of(f"{head} {words}", self._narrowed) if words else Thing(head)

    def _narrowed(self, phrase: str) -> Thing:
        head, words = phrase.split(" ", 1)
        titles = self._titles_of(head)
        modifiers = tuple(self._respelt(stem, titles.together) for stem in self._kinds.stems_of(words).split())
        least = max(min(LEAST_OF_KIND, len(titles.nodes) / 5), _LEAST_SHARE_OF_KIND * len(titles.nodes))
        for start in range(len(modifiers)):
            phrase = " ".join(modifiers[start:])
            if len(titles.having(f"{phrase} {head}", f"{head} {phrase}")) >= least:
                return Thing(head, modifiers[start:])
        return Thing(head)

    def _titles_of(self, head: str) -> Titles:
        known = self._by_head.get(head)
        if known is None or not np.array_equal(known.members, self._kinds.members(head)):
            known = self._by_head[head] = Titles(self._kinds, head)
        return known

    def _respelt(self, word: str, titles: str) -> str:
        """One of the stems of some titles, if `word` is a slip for one."""
        if len(word) < _SHORTEST_SLIP or f" {word} " in titles:
            return word
        if (root := word.removesuffix("abl")) != word:
            return root  # "foldable" for "folding"
        near = (x for x, rest in self.typos.near(word).items() if x[0] == word[0] and not rest)
        return min((x for x in near if f" {x} " in titles), default=word)

    def items(self, thing: Thing) -> list[int]:
        """The items that are such a thing, by their titles or by a category of that name."""
        if thing not in self._items:
            self._items[thing] = self._by_title(thing) + self._by_category(thing)
        return self._items[thing]

    def _by_title(self, thing: Thing) -> list[int]:
        titles = self._titles_of(thing.head)
        if thing.modifiers:
            return titles.having(" ".join(thing.modifiers))
        # A "sofa-bed" is first of all a sofa.
        firsts = {*filter(self.members.__contains__, {first for _, first in titles.hybrids})}
        hybrids = {node for node, first in titles.hybrids if first in firsts}
        return (hybrids and [node for node in titles.nodes if node not in hybrids]) or titles.nodes

    def _by_category(self, thing: Thing) -> list[int]:
        """A shop files tables and cushions under "Chairs" too. Most tables are elsewhere, and cushions cost little."""
        if (category := self.members.category("".join([*thing.modifiers, thing.head]))) is None:
            return []
        kinds, nodes = self._kinds, self._holders(category)
        own, head = kinds.of_items[nodes], kinds.numbers[thing.head]
        prices = np.where(kinds.usual[own] > 0, kinds.usual[own], kinds.prices[nodes])
        is_here = (np.bincount(own)[own] >= _MOSTLY * kinds.counts[own]) & (own != head)
        is_few = np.minimum(kinds.counts[own], kinds.counts[head]) < _MANY
        return nodes[is_here & is_few & ~(prices < ACCESSORY_PRICE * kinds.usual_price(thing.head))].tolist()

    def is_all(self, category: int, things: Sequence[Thing]) -> bool:
        """Whether no item of a category is a mere accessory of some things."""
        least = ACCESSORY_PRICE * min(self._kinds.usual_price(thing.head) for thing in things)
        return not (self._kinds.usual[self._kinds.of_items[self._holders(category)]] < least).any()

    def _holders(self, entity: int) -> np.ndarray:
        nodes = self._catalogue.graph.neighbours(entity)
        return nodes[self._catalogue.is_item(nodes)]
