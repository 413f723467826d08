"""The name resolver: it says which item or entity a name stands for, however the name is spelt."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

from .catalogue import Catalogue
from .catalogue_spellings import Form, Speller, written_and_joined
from .catalogue_variants import products
from .parsing_lexicon import Lexicon
from .parsing_words import CLAUSE_BREAK, UNSPACED, name_key, phrase_of, split_qualifier

# A surname alone means a person who has this many items, and twice as many as all others who have that word in a name.
_LEAST_ITEMS_FOR_SURNAME = 3
_SHORTEST_SURNAME = 4
# A title wins its phrase from a person or firm with no more links than this: "John Carter" is the film.
_MOST_ITEMS_BEHIND_TITLE = 10


class Rarity(IntEnum):
    """What a phrase's rarest word is."""

    PRONOUN = 0
    EVERYDAY = 1
    ORDINARY = 2
    RARE = 3
    UNSPACED = 4


@dataclass(slots=True)
class Name:
    """All that one phrase can mean.

    Attributes:
        length: Its words, apart from a leading article.
        items: The items it may name, likeliest first. One is chosen.
        form: How it spells the first of them. It spells the first `equals` of them that way.
        entities: The other entities it names. All are meant.
        proper: It names them only with a capital.
        surname: It is only the last word of their name.
        punctuated: A name behind it has a comma or stop of its own, so it may be typed across one.
    """

    phrase: str
    rarity: Rarity
    length: int
    items: tuple[int, ...] = ()
    form: Form = Form.WHOLE
    equals: int = 0
    entities: tuple[int, ...] = ()
    proper: bool = False
    surname: bool = False
    punctuated: bool = False


class NameResolver(dict[str, Name]):
    """Every phrase that names something in a catalogue, with what it can mean.

    The linker looks for these phrases in running text. `entity` and `titles` look up a whole name, such as a cell.

    Attributes:
        rarities: The words that are not rare.
        years: Each item's year, or None.
    """

    def __init__(self, catalogue: Catalogue, lexicon: Lexicon) -> None:
        self.catalogue, self.years = catalogue, catalogue.years
        self._articles, self._speller = frozenset(lexicon.articles), Speller(lexicon)
        self.rarities = dict.fromkeys(lexicon.ordinary, Rarity.ORDINARY)
        self.rarities |= dict.fromkeys(lexicon.everyday, Rarity.EVERYDAY)
        self.rarities |= dict.fromkeys(lexicon.pronouns, Rarity.PRONOUN)
        people = self._add_entities()
        self._add_synonyms(lexicon)
        # "Scary Movie" is an everyday phrase too, once "scary" is known as a genre.
        for phrase, name in self.items():
            if name.length == 1 and not name.proper:
                self.rarities[phrase] = min(name.rarity, Rarity.EVERYDAY)
        self._add_titles(lexicon)
        self._add_surnames(people)

    def entity(self, name: str) -> int | None:
        """The entity with this name, else with the same letters or words, else the one that a synonym stands for."""
        exact, by_letters, by_words = self._entities
        node = exact.get(name) or by_letters.get(name_key(name)) or by_words.get(phrase_of(name))
        if not node and (found := self.get(phrase_of(name))) and len(found.entities) == 1 and not found.surname:
            return found.entities[0]
        return node

    def titles(self, title: str) -> Iterator[Name]:
        """The phrases that spell this whole title."""
        phrases = (phrase for phrase, form in self._speller.spellings(title) if form == Form.WHOLE)
        return filter(None, map(self.get, phrases))

    def variants(self, items: Iterable[int]) -> list[int]:
        """Some items, and all others that are the same product as one of them."""
        return [variant for item in items for variant in self.products.get(item, (item,))]

    @cached_property
    def products(self) -> dict[int, list[int]]:
        """For each item that has variants, all the items of its product."""
        return {item: nodes for nodes in products(self.catalogue) for item in nodes}

    @cached_property
    def duplicates(self) -> dict[int, list[int]]:
        """For an entity, all whose names link to it, such as "Comedy" and "comedies" for "comedy"."""
        found, catalogue = defaultdict(list), self.catalogue
        for node in set(catalogue.facts[:, ::2].max(axis=1).tolist()):
            if not catalogue.is_item(node) and (name := self.get(phrase_of(split_qualifier(catalogue.names[node])[0]))):
                for entity in name.entities:
                    found[entity].append(node)
        return found

    @cached_property
    def _entities(self) -> list[dict[str, int]]:
        """Where several entities share a key, the one with the most neighbours has it."""
        graph, names = self.catalogue.graph, self.catalogue.names
        nodes = sorted(range(graph.num_items, graph.num_nodes), key=lambda node: len(graph.neighbours(node)))
        return [{key: node for node in nodes if (key := fold(names[node]))} for fold in (str, name_key, phrase_of)]

    def rarity(self, word: str) -> Rarity:
        if UNSPACED.match(word):
            return Rarity.UNSPACED
        return self.rarities.get(word, Rarity.EVERYDAY if len(word) <= 2 else Rarity.RARE)

    def _enter(self, phrase: str, spelling: str) -> Name:
        name = self.get(phrase)
        if name is None:
            words = phrase.split()
            words = words[len(words) > 1 and words[0] in self._articles :]
            name = self[phrase] = Name(phrase, max(map(self.rarity, words)), len(words))
        name.punctuated |= bool(CLAUSE_BREAK.search(spelling))
        return name

    def _add_entities(self) -> dict[str, int]:
        """Name the entities next to an item. A shared name goes to the entity with the most items.

        Returns:
            The phrases that look like people's names, with their numbers of items.
        """
        catalogue, facts = self.catalogue, self.catalogue.facts
        links = Counter(zip(facts[:, ::2].max(axis=1).tolist(), facts[:, 1].tolist(), strict=True))
        links = Counter({key: count for key, count in links.items() if not catalogue.is_item(key[0])})
        spellings = {node: split_qualifier(catalogue.names[node])[0] for node, _ in links}
        # Where most values of a relation are full names, a one-word value (Common, Sting) is a proper name as well.
        long_minus_short: Counter[int] = Counter()
        for (node, relation), count in links.items():
            long_minus_short[relation] += count if " " in spellings[node] else -count

        people = {}
        for (node, relation), count in links.most_common():
            spelling = spellings.pop(node, "")
            for phrase in written_and_joined(spelling):
                name, named = self._enter(phrase, spelling), long_minus_short[relation] > 0
                if not name.entities:
                    name.entities = (node,)
                    name.proper = (named and " " not in phrase) or (name.rarity <= Rarity.EVERYDAY and name.length <= 4)
                    if named and " " in phrase and spelling.rpartition(" ")[2][:1].isupper():
                        people[phrase] = count
        return people

    def _add_synonyms(self, lexicon: Lexicon) -> None:
        for synonym, meanings in lexicon.synonyms.items():
            meant = [self.get(phrase_of(meaning)) for meaning in meanings]
            if entities := tuple(node for meaning in meant if meaning for node in meaning.entities):
                for phrase in written_and_joined(synonym):
                    name = self._enter(phrase, synonym)
                    name.entities, name.proper = entities, False

    def _add_titles(self, lexicon: Lexicon) -> None:
        candidates: dict[str, set[tuple[Form, int, int]]] = defaultdict(set)
        for node, item in enumerate(self.catalogue):
            for title in (item.title, *item.aliases):
                for phrase, form in self._speller.spellings(title):
                    # A word that is typed for another is often typed short, with a stop: "Dr. Strange".
                    self._enter(phrase, title).punctuated |= form == Form.RESPELT
                    candidates[phrase].add((form, -lexicon.popularity.get(item.id, 0), node))
        for phrase, found in candidates.items():
            name, ranked = self[phrase], sorted(found)
            name.items, name.form = tuple(dict.fromkeys(node for _, _, node in ranked)), ranked[0][0]
            name.equals = sum(form == name.form for form, _, _ in ranked)
            if name.entities and name.form == Form.WHOLE and phrase not in lexicon.synonyms:
                obscure = len(self.catalogue.graph.neighbours(name.entities[0])) <= _MOST_ITEMS_BEHIND_TITLE
                name.entities = () if obscure and (name.proper or name.length > 1) else name.entities

    def _add_surnames(self, people: dict[str, int]) -> None:
        bearers: Counter[str] = Counter()
        for phrase, count in people.items():
            for word in set(phrase.split()):
                bearers[word] += count
        for phrase, count in people.items():
            surname = phrase.rpartition(" ")[2]
            known = count >= _LEAST_ITEMS_FOR_SURNAME and count >= 2 * (bearers[surname] - count)
            distinct = len(surname) >= _SHORTEST_SURNAME and self.rarity(surname) == Rarity.RARE
            if known and distinct and surname not in self:
                name = self._enter(surname, "")
                name.entities, name.surname = self[phrase].entities, True
            # "De Niro" and "del Toro" are surnames too.
            _, *rest = phrase.split()
            if known and len(rest) == 2 and len(rest[0]) in (2, 3) and (both := " ".join(rest)) not in self:
                self._enter(both, "").entities = self[phrase].entities
