"""The name resolver: it says which item or entity a name stands for, however the name is spelt."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any, NamedTuple, Self

from .catalogue import Catalogue
from .catalogue_entity_names import EntityNames, Rarity, rarity_of, spelling_of
from .catalogue_lookups import Groups
from .catalogue_revision import Revision
from .catalogue_spellings import Form, Speller, written_and_joined
from .catalogue_variants import Products
from .parsing_lexicon import Lexicon
from .parsing_words import CLAUSE_BREAK, name_key, phrase_of

# A title wins its phrase from a person or firm with no more links than this: "John Carter" is the film.
_MOST_ITEMS_BEHIND_TITLE = 10

# How a phrase spells an item's title, minus the item's popularity, its node, and whether the title is punctuated.
_Title = tuple[Form, int, int, bool]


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


class NameResolver(Mapping[str, Name]):
    """Every phrase that names something in a catalogue, with what it can mean.

    The linker looks for these phrases in running text. `entity` and `titles` look up a whole name, such as a cell. A
    `Name` is put together when it is first asked for, since an added item moves every entity's node.

    Attributes:
        rarities: The words that are not rare.
        years: Each item's year, or None.
        gone, come: The phrases that the last change has taken and brought.
    """

    def __init__(self, catalogue: Catalogue, lexicon: Lexicon) -> None:
        self._lexicon, self._speller = lexicon, Speller(lexicon)
        self._entities, self._titles = EntityNames(lexicon), Groups[str, _Title]()
        self.gone, self.come = list[str](), list[str]()
        self.catalogue, self.years = catalogue, catalogue.years
        self._rename(Revision.whole(catalogue))

    def changed(self, revision: Revision) -> Self:
        new = copy(self)
        new.catalogue, new.years = revision.new, revision.new.years
        if "products" in vars(new):
            new.products = new.products.changed(revision)
        if revision.reworded:
            touched = dict.fromkeys(chain(new._rename(revision), new._entities.touched))
            new.gone = [phrase for phrase in touched if phrase in self and phrase not in new]
            new.come = [phrase for phrase in touched if phrase not in self and phrase in new]
            if "by_key" in vars(new):
                new.by_key = revision.entities_by(_keys, new.by_key)
        return new

    def __getitem__(self, phrase: str) -> Name:
        if (name := self._names.get(phrase)) is None:
            name = self._names[phrase] = self._resolve(phrase)
        return name

    def __contains__(self, phrase: Any) -> bool:
        return phrase in self._titles or bool(self._entities.meaning(phrase) or self._entities.person(phrase))

    def __iter__(self) -> Iterator[str]:
        return iter(dict.fromkeys(chain(self._entities, self._titles)))

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def entity(self, name: str) -> int | None:
        """The entity with this name, else with the same letters or words, else the one that a synonym stands for.

        Where several entities fit, it is the one with the most neighbours.
        """
        graph = self.catalogue.graph
        if name in graph.places:
            return graph.num_items + graph.places[name]
        for key in _keys(name):
            if nodes := [graph.num_items + place for place in self.by_key.get(key, ())]:
                return max(reversed(nodes), key=lambda node: len(graph.neighbours(node)))
        found = self.get(phrase_of(name))
        return found.entities[0] if found and len(found.entities) == 1 and not found.surname else None

    def titles(self, title: str) -> Iterator[Name]:
        """The phrases that spell this whole title."""
        phrases = (phrase for phrase, form in self._speller.spellings(title) if form == Form.WHOLE)
        return filter(None, map(self.get, phrases))

    def variants(self, items: Iterable[int]) -> list[int]:
        """Some items, and all others that are the same product as one of them."""
        return [variant for item in items for variant in self.products.get(item, (item,))]

    def rarity(self, word: str) -> Rarity:
        return rarity_of(word, self.rarities)

    @cached_property
    def products(self) -> Products:
        return Products.of(self.catalogue)

    @cached_property
    def by_key(self) -> Groups[str, int]:
        """The places of the entities, by their letters and by their words."""
        return Revision.whole(self.catalogue).entities_by(_keys, Groups())

    @property
    def duplicates(self) -> Duplicates:
        return Duplicates(self, self._entities)

    def _rename(self, revision: Revision) -> Iterator[str]:
        """Follow a revision, and give the phrases of the titles that it touches."""
        gone, come = self._spellings(revision.old, revision.replaced), self._spellings(revision.new, revision.reworded)
        self._entities, self._titles = self._entities.changed(revision), self._titles.changed(gone, come)
        self.rarities, self._names = self._entities.rarities, dict[str, Name]()
        return (phrase for phrase, _ in chain(gone, come))

    def _spellings(self, catalogue: Catalogue, nodes: Sequence[int]) -> list[tuple[str, _Title]]:
        found: list[tuple[str, _Title]] = []
        for node in nodes:
            item, own = catalogue[node], dict[tuple[str, Form], bool]()
            for title in (item.title, *item.aliases):
                is_punctuated = bool(CLAUSE_BREAK.search(title))
                for key in self._speller.spellings(title):
                    # A word that is typed for another is often typed short, with a stop: "Dr. Strange".
                    own[key] = own.get(key) or is_punctuated or key[1] == Form.RESPELT
            rank = -self._lexicon.popularity.get(item.id, 0)
            found += [(phrase, (form, rank, node, is_punctuated)) for (phrase, form), is_punctuated in own.items()]
        return found

    def _resolve(self, phrase: str) -> Name:
        entities, graph = self._entities, self.catalogue.graph
        meaning, titles = entities.meaning(phrase), self._titles.get(phrase, ())
        person = None if meaning or titles else entities.person(phrase)
        if not (meaning or titles or person):
            raise KeyError(phrase)
        name = Name(phrase, *entities.shape(phrase, entities.plain_rarities if meaning else self.rarities))
        if person:
            name.entities, name.surname = self[person].entities, " " not in phrase
        if meaning:
            name.entities = tuple(graph.num_items + place for place in meaning.places)
            name.proper, name.punctuated = meaning.proper, meaning.punctuated
        if titles:
            forms, _, nodes, punctuated = zip(*titles, strict=True)
            name.items, name.form, name.equals = tuple(dict.fromkeys(nodes)), forms[0], forms.count(forms[0])
            name.punctuated |= any(punctuated)
            if name.entities and name.form == Form.WHOLE and phrase not in self._lexicon.synonyms:
                obscure = len(graph.neighbours(name.entities[0])) <= _MOST_ITEMS_BEHIND_TITLE
                name.entities = () if obscure and (name.proper or name.length > 1) else name.entities
        return name


def _keys(name: str) -> list[str]:
    """A name's letters, behind a mark that no words have, and its words."""
    return [f"={name_key(name)}", phrase_of(name)]


class Duplicates(NamedTuple):
    """For an entity, all whose names link to it, such as "Comedy" and "comedies" for "comedy"."""

    names: NameResolver
    entities: EntityNames

    def get(self, entity: int, default: Sequence[int] = ()) -> Sequence[int]:
        catalogue, first = self.names.catalogue, len(self.names.catalogue)
        own = written_and_joined(spelling_of(catalogue, entity - first)) if entity >= first else []
        synonyms = (phrase for phrase, meaning in self.entities.synonyms.items() if entity - first in meaning.places)
        return [
            first + place
            for phrase in dict.fromkeys([*own, *synonyms])
            for place in self.entities.spelt.get(phrase, ())
            if entity in self.names[phrase].entities and phrase_of(spelling_of(catalogue, place)) == phrase
        ] or default
