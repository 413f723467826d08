"""What kind of thing each item of a shop is, by its title, so that a sofa's cover is not taken for a sofa."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from functools import cached_property
from statistics import median
from typing import NamedTuple

import numpy as np

from .catalogue import Catalogue, Item
from .catalogue_columns import ColumnType, is_price_name
from .catalogue_measures import numbers_of
from .catalogue_roles import FORMER_PRICE, KINDS, MAKER_OF_WORKS, named
from .parsing_terms import Terms
from .parsing_typos import Typos
from .parsing_word_cache import WordCache
from .parsing_words import phrase_of

_LEAST_OF_KIND = 2
_ACCESSORY_PRICE = 0.4
_TITLES_FOR_NAME = 5
# Where hardly any table is called a dining table, the others may be dining tables too.
_LEAST_SHARE_OF_KIND = 0.01
_MOSTLY = 0.8
# Two kinds that each have so many items are different things, even in one category.
_MANY = 20
_HYPHENATED = re.compile(r"\b[^\W\d]{3,}+-[^\W\d]{3,}+")
_SHORTEST_SLIP = 4


class Thing(NamedTuple):
    """A kind of thing, as stems: "coffee table" has the head "table" and one modifier."""

    head: str
    modifiers: tuple[str, ...] = ()


class Things:
    """The kinds of thing in a catalogue that has prices. Only there do titles say what the items are."""

    def __init__(self, catalogue: Catalogue, terms: Terms) -> None:
        self._catalogue, self._terms = catalogue, terms
        columns = list(filter(is_price_name, catalogue.columns_of(ColumnType.NUMBER)))
        columns.sort(key=lambda name: (bool(FORMER_PRICE.fullmatch(name)), len(name)))
        self._kinds = [terms.kind_of(item.title) for item in catalogue] if columns else []
        self._prices = numbers_of(catalogue, columns[0])[0] if columns else np.zeros(0)
        prices: dict[tuple[str, ...], list[float]] = defaultdict(list)
        for (kind, others), price in zip(self._kinds, self._prices.tolist(), strict=True):
            for key in [(kind,), *((kind, other) for other in others)] if kind and price > 0 else ():
                prices[key].append(price)
        self._usual = {key: median(x) for key, x in prices.items() if len(key) > 1 or len(x) >= _LEAST_OF_KIND}
        self._kinds = [
            self._corrected(*each) for each in zip(catalogue, self._kinds, self._prices.tolist(), strict=False)
        ]
        self._titles: dict[str, dict[int, str]] = {}
        self._narrowings, self._items = WordCache(self._narrowed), dict[Thing, list[int]]()
        self._typos: dict[str, Typos] = {}

    def _corrected(self, item: Item, kinds: tuple[str, list[str]], price: float) -> tuple[str, list[str]]:
        """A "Cover three-seat sofa" ends as a sofa's title does, but it costs what a cover does."""
        least = _ACCESSORY_PRICE * self._usual.get(kinds[:1], 0)
        if not price < least:
            return kinds
        stems = self._stems(item.title).split()
        earlier = stems[: max(0, stems.index(kinds[0]) - 1)] if kinds[0] in stems else []
        cheaper = next((stem for stem in earlier if self._usual.get((stem,), least) < least), None)
        return (cheaper, [kinds[0]]) if cheaper else kinds

    def weights(self) -> list[dict[str, float]]:
        """For each item, the kinds that it is, with a positive weight, and those that it only goes with.

        A "bed frame" costs what a bed does, and so is one. A "sofa cover" costs far less than a sofa, and so is not.
        """
        usual = self._usual
        return [
            {
                x: -1.0 if usual.get((kind, x), 0) < _ACCESSORY_PRICE * usual[x,] else 0.5
                for x in others
                if (x,) in usual
            }
            | ({kind: 1.0} if (kind,) in usual else {})
            for kind, others in self._kinds
        ]

    @cached_property
    def members(self) -> Mapping[str, Sequence[int]]:
        """The items of each kind that can be asked for. The title of a book or a film names no kind."""
        if named(MAKER_OF_WORKS, self._catalogue.columns):
            return {}
        found, others = defaultdict(list), Counter(other for _, some in self._kinds for other in some)
        # A brand or a colour at the end of a title is no kind of thing.
        values = {
            self._stems(name).strip() for name in self._catalogue.graph.entities if self._kinds
        } - self._categories.keys()
        for node, ((own, _), weights) in enumerate(zip(self._kinds, self.weights(), strict=True)):
            # The only belt of a shop is a belt, unless "belt" is what other titles say of other things.
            for kind in {own, *weights} - {""}:
                if kind in values:
                    continue
                is_purpose = kind != own and f" {kind} {own} " not in self._stems(self._catalogue[node].title)
                if weights.get(kind, not others[kind]) > 0 and not is_purpose:
                    found[kind].append(node)
        return dict(found)

    def of(self, phrase: str) -> Thing:
        """The thing that a phrase names."""
        head, stems = self._terms.kind_of(phrase)[0], self._stems(phrase).split()
        return Thing(head, tuple(stems[: stems.index(head)]) if head in stems else ())

    def hyphenated(self) -> dict[str, Thing]:
        """The things that titles write with a hyphen, by the stem that they have without one."""
        titles = (self._catalogue[node].title for nodes in self.members.values() for node in nodes)
        pairs = {
            tuple(self._stems(found).split())
            for title in titles
            if "-" in title
            for found in _HYPHENATED.findall(title)
        }
        things = (Thing(pair[1], pair[:1]) for pair in pairs if len(pair) == 2 and pair[1] in self.members)
        return {thing.modifiers[0] + thing.head: thing for thing in things}

    def name(self, thing: Thing) -> str:
        """A thing in the words of the titles, and not in stems."""
        nodes = (self.items(thing) or self.members[thing.head])[:_TITLES_FOR_NAME]
        words = (word for node in nodes for word in phrase_of(self._catalogue[node].title).split())
        spelt = {self._terms.stem(word): word for word in sorted(words, key=len, reverse=True)}
        return " ".join(spelt.get(stem, stem) for stem in (*thing.modifiers, thing.head))

    def narrowed(self, head: str, words: str) -> Thing:
        """A thing with those of the words before it that titles put beside it too, as they do in "coffee table"."""
        return self._narrowings[f"{head} {words}"] if words else Thing(head)

    def _narrowed(self, phrase: str) -> Thing:
        head, words = phrase.split(" ", 1)
        titles = self._titles_of(head).values()
        modifiers = tuple(self._respelt(stem, head) for stem in self._stems(words).split())
        least = max(min(_LEAST_OF_KIND, len(titles) / 5), _LEAST_SHARE_OF_KIND * len(titles))
        for start in range(len(modifiers)):
            phrase = " ".join(modifiers[start:])
            if sum(f" {phrase} {head} " in title or f" {head} {phrase} " in title for title in titles) >= least:
                return Thing(head, modifiers[start:])
        return Thing(head)

    def items(self, thing: Thing) -> list[int]:
        """The items that are such a thing, by their titles or by a category of that name."""
        if thing not in self._items:
            self._items[thing] = self._found(thing)
        return self._items[thing]

    def _found(self, thing: Thing) -> list[int]:
        phrase = f" {' '.join(thing.modifiers)} " if thing.modifiers else " "
        found = [node for node, title in self._titles_of(thing.head).items() if phrase in title]
        # A "sofa-bed" is first of all a sofa.
        found = [node for node in found if thing.modifiers or not self._is_hybrid(node, thing.head)] or found
        if (category := self._categories.get("".join([*thing.modifiers, thing.head]))) is None:
            return found
        # A shop files tables and cushions under "Chairs" too. Most tables are elsewhere, and cushions cost little.
        least, listed = _ACCESSORY_PRICE * self._usual.get((thing.head,), 0), self._catalogue.graph.neighbours(category)
        nodes = listed[self._catalogue.is_item(listed)].tolist()
        counts = Counter(self._kinds[node][0] for node in nodes)
        return found + [
            node
            for node in nodes
            if counts[kind := self._kinds[node][0]] >= _MOSTLY * self._counts[kind]
            and kind != thing.head
            and min(self._counts[kind], self._counts[thing.head]) < _MANY
            and not self._usual.get((kind,), self._prices[node]) < least
        ]

    def is_all(self, category: int, things: Sequence[Thing]) -> bool:
        """Whether no item of a category is a mere accessory of some things."""
        least = _ACCESSORY_PRICE * min(self._usual.get((thing.head,), 0) for thing in things)
        nodes = self._catalogue.graph.neighbours(category)
        kinds = {self._kinds[node][:1] for node in nodes[self._catalogue.is_item(nodes)].tolist()}
        return all(self._usual.get(kind, least) >= least for kind in kinds)

    def _is_hybrid(self, node: int, head: str) -> bool:
        pairs = (self._stems(found).split() for found in _HYPHENATED.findall(self._catalogue[node].title))
        return any(pair[-1] == head and pair[0] in self.members for pair in pairs)

    @cached_property
    def _counts(self) -> Counter[str]:
        return Counter(kind for kind, _ in self._kinds)

    def _respelt(self, word: str, head: str) -> str:
        """A word of the titles of some kind of thing, if `word` is a slip for one."""
        titles = self._titles_of(head).values()
        if len(word) < _SHORTEST_SLIP or any(f" {word} " in title for title in titles):
            return word
        if (root := word.removesuffix("abl")) != word:
            return root  # "foldable" for "folding"
        if head not in self._typos:
            self._typos[head] = Typos(stem for title in titles for stem in title.split())
        return min(
            (x for x, rest in self._typos[head].near(word).items() if x[0] == word[0] and not rest), default=word
        )

    @cached_property
    def _categories(self) -> dict[str, int]:
        catalogue, facts = self._catalogue, self._catalogue.facts
        relations = [number for number, name in enumerate(catalogue.graph.relations) if KINDS.search(name)]
        nodes = np.unique(facts[np.isin(facts[:, 1], relations), 2]).tolist()
        return {self._stems(catalogue.names[node]).replace(" ", ""): node for node in nodes}

    def _titles_of(self, head: str) -> dict[int, str]:
        if head not in self._titles:
            self._titles[head] = {node: self._stems(self._catalogue[node].title) for node in self.members[head]}
        return self._titles[head]

    def _stems(self, text: str) -> str:
        return f" {' '.join(map(self._terms.stem, phrase_of(text).split()))} "
