"""The phrases that name entities: their own names, synonyms, and people's surnames."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from copy import copy
from enum import IntEnum
from typing import NamedTuple, Self

from .catalogue import Catalogue
from .catalogue_lookups import Groups, Layered
from .catalogue_revision import Revision
from .catalogue_spellings import written_and_joined
from .parsing_lexicon import Lexicon
from .parsing_words import CLAUSE_BREAK, UNSPACED, phrase_of, split_qualifier

# A surname alone means a person who has this many items, and twice as many as all others who have that word in a name.
_LEAST_ITEMS_FOR_SURNAME = 3
_SHORTEST_SURNAME = 4


class Rarity(IntEnum):
    """What a phrase's rarest word is."""

    PRONOUN = 0
    EVERYDAY = 1
    ORDINARY = 2
    RARE = 3
    UNSPACED = 4


class Meaning(NamedTuple):
    """The entities of a phrase, by their places. `items` counts those of a person, and the rest is as in `Name`."""

    places: tuple[int, ...]
    proper: bool
    punctuated: bool
    items: int = 0


def rarity_of(word: str, rarities: Mapping[str, Rarity]) -> Rarity:
    if UNSPACED.match(word):
        return Rarity.UNSPACED
    return rarities.get(word, Rarity.EVERYDAY if len(word) <= 2 else Rarity.RARE)


def spelling_of(catalogue: Catalogue, place: int) -> str:
    return split_qualifier(catalogue.graph.entities[place])[0]


class EntityNames:
    """Names the entities next to an item. It starts with none. A shared name goes to the entity with the most items.

    Attributes:
        spelt: The entities that have each phrase as their own name.
        synonyms: What each synonym means here, if anything.
        plain_rarities: The words that are not rare in the language.
        rarities: The same, but "scary" is an everyday word once it is known as a genre.
        touched: The phrases that the last change may have brought or taken.
    """

    def __init__(self, lexicon: Lexicon) -> None:
        self._articles = frozenset(lexicon.articles)
        self.plain_rarities = dict.fromkeys(lexicon.ordinary, Rarity.ORDINARY)
        self.plain_rarities |= dict.fromkeys(lexicon.everyday, Rarity.EVERYDAY)
        self.plain_rarities |= dict.fromkeys(lexicon.pronouns, Rarity.PRONOUN)
        self._lists = [(x, written_and_joined(x), [*map(phrase_of, some)]) for x, some in lexicon.synonyms.items()]
        self._meant = {phrase for _, _, meanings in self._lists for phrase in meanings}
        self.rarities, self.synonyms, self.touched = self.plain_rarities, dict[str, Meaning](), list[str]()
        self.spelt, self._own = Groups[str, int](), Layered[str, Meaning]()
        self._people, self._bearers = Groups[str, str](), Layered[str, str]()
        # Where most values of a relation are full names, a one-word value (Common, Sting) is a proper name as well.
        self._long_minus_short: Counter[int] = Counter()

    def changed(self, revision: Revision) -> Self:
        new = copy(self)
        phrases = new._respell(revision)
        meanings = {phrase: new._own_meaning(revision.new, phrase) for phrase in phrases}
        meanings = {phrase: meaning for phrase, meaning in meanings.items() if meaning != self._own.get(phrase)}
        new._own, new.touched = self._own.updated(meanings), list(meanings)
        if not self._meant.isdisjoint(meanings):
            new._find_synonyms()
            new.touched += [*self.synonyms, *new.synonyms]
        new.rarities = self.rarities.copy()
        for word in (phrase for phrase in new.touched if " " not in phrase):
            new.rarities.pop(word, None)
            if (meaning := new.meaning(word)) and not meaning.proper:
                new.rarities[word] = min(rarity_of(word, self.plain_rarities), Rarity.EVERYDAY)
            elif word in self.plain_rarities:
                new.rarities[word] = self.plain_rarities[word]
        new._find_surnames(self._own, meanings)
        return new

    def __iter__(self) -> Iterator[str]:
        """Every phrase, perhaps more than once."""
        yield from (*self._own, *self.synonyms)
        yield from (phrase for person in self._bearers.values() for phrase in self._surnames(person))

    def meaning(self, phrase: str) -> Meaning | None:
        return self.synonyms.get(phrase) or self._own.get(phrase)

    def person(self, phrase: str) -> str | None:
        """The full name of the person whom a surname means."""
        person = self._bearers.get(phrase.rpartition(" ")[2])
        return person if person and phrase in self._surnames(person) else None

    def shape(self, phrase: str, rarities: Mapping[str, Rarity]) -> tuple[Rarity, int]:
        """The rarest of a phrase's words and their number, apart from a leading article."""
        words = phrase.split()
        words = words[len(words) > 1 and words[0] in self._articles :]
        return max(rarity_of(word, rarities) for word in words), len(words)

    def _respell(self, revision: Revision) -> Iterable[str]:
        """Enter the entities that have gained their first link, take out those that have none, and give their names."""
        old, new, before = revision.old.links.of, revision.new.links.of, self._long_minus_short
        self._long_minus_short, phrases = before.copy(), dict[int, list[str]]()
        for place in revision.relinked:
            spelling = spelling_of(revision.new, place)
            phrases[place] = written_and_joined(spelling)
            for sign, links in ((-1, old), (1, new)):
                for relation, _, edges in links.get(place, ()):
                    self._long_minus_short[relation] += sign * edges * (1 if " " in spelling else -1)
        gone, come = ([(x, n) for n, some in phrases.items() if n in side for x in some] for side in (old, new))
        self.spelt = self.spelt.changed(gone, come)
        touched = dict.fromkeys(phrase for some in phrases.values() for phrase in some)
        if any((count > 0) != (self._long_minus_short[relation] > 0) for relation, count in before.items()):
            touched |= dict.fromkeys(self.spelt)
        return touched

    def _own_meaning(self, catalogue: Catalogue, phrase: str) -> Meaning | None:
        if not (places := self.spelt.get(phrase)):
            return None
        links = [(x.edges, place, x.relation) for place in places for x in catalogue.links.of[place]]
        count = max(links)[0]
        best = [(place, relation) for edges, place, relation in links if edges == count]
        if len({(place, self._long_minus_short[relation] > 0) for place, relation in best}) > 1:
            best.sort(key=lambda link: _first_edge(catalogue, *link))
        place, is_named = best[0][0], self._long_minus_short[best[0][1]] > 0
        rarity, length = self.shape(phrase, self.plain_rarities)
        is_proper = (is_named and " " not in phrase) or (rarity <= Rarity.EVERYDAY and length <= 4)
        is_punctuated = any(CLAUSE_BREAK.search(spelling_of(catalogue, each)) for each in places)
        is_person = is_named and " " in phrase and spelling_of(catalogue, place).rpartition(" ")[2][:1].isupper()
        return Meaning((place,), is_proper, is_punctuated, count * is_person)

    def _find_synonyms(self) -> None:
        self.synonyms = {}
        for synonym, phrases, meanings in self._lists:
            places = tuple(place for meant in map(self.meaning, meanings) if meant for place in meant.places)
            for phrase in phrases if places else ():
                is_punctuated = CLAUSE_BREAK.search(synonym) or ((old := self.meaning(phrase)) and old.punctuated)
                self.synonyms[phrase] = Meaning(places, False, bool(is_punctuated))

    def _find_surnames(self, old: Layered[str, Meaning], changed: Iterable[str]) -> None:
        gone, come = (
            [(word, x) for x in changed if x in side and side[x].items for word in dict.fromkeys(x.split())]
            for side in (old, self._own)
        )
        self._people, bearers = self._people.changed(gone, come), dict[str, str | None]()
        for word in dict.fromkeys(word for word, _ in (*gone, *come)):
            counts = {person: self._own[person].items for person in self._people.get(word, ())}
            best = max(counts, key=counts.__getitem__, default="")
            least = max(_LEAST_ITEMS_FOR_SURNAME, 2 * (sum(counts.values()) - counts.get(best, 0)))
            bearers[word] = best if best.endswith(f" {word}") and counts[best] >= least else None
            self.touched += [
                x for each in (self._bearers.get(word), bearers[word]) if each for x in self._surnames(each)
            ]
        self._bearers = self._bearers.updated(bearers)

    def _surnames(self, person: str) -> Iterator[str]:
        _, *rest = person.split()
        if len(rest[-1]) >= _SHORTEST_SURNAME and rarity_of(rest[-1], self.plain_rarities) == Rarity.RARE:
            yield rest[-1]
        # "De Niro" and "del Toro" are surnames too.
        if len(rest) == 2 and len(rest[0]) in (2, 3):
            yield " ".join(rest)


def _first_edge(catalogue: Catalogue, place: int, relation: int) -> list[int]:
    """The first edge of a relation between an entity and an item, which settles a tie."""
    node = len(catalogue) + place
    near = catalogue.graph.neighbours(node)
    edges = catalogue.graph.edges_from([*near[catalogue.is_item(near)], node])
    is_own = (edges[:, 2] == node) | ((edges[:, 0] == node) & catalogue.is_item(edges[:, 2]))
    return edges[is_own & (edges[:, 1] == relation)][0].tolist()
