"""The phrases that name items and entities, and how clearly each must be set off to count as a name."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum

from .catalogue import Catalogue, Graph
from .words import CLAUSE_BREAK, UNSPACED, phrase_of, split_qualifier

_SUBTITLE = re.compile(r"[:：]| [-–—] ")
_JOINER = re.compile(r"(?<=\w)['’.-](?=\w)")


class Emphasis(IntEnum):
    """How clearly a phrase is set off from the text around it."""

    NONE = 0
    CAPITALS = 1
    QUOTES = 2


@dataclass(frozen=True)
class Lexicon:
    """What the linker knows beyond the catalogue: facts about a language, and totals from a corpus.

    Attributes:
        articles: Words that people drop from the start of a title.
        everyday: Folded words so common that a name made only of them needs capitals.
        synonyms: Other ways to say entities, such as "rom-com" for romance and comedy.
        emphasis: What a title's phrase needs, where a corpus shows that the default is wrong.
        popularity: How often each item id is mentioned, which settles a shared title.
    """

    articles: Sequence[str] = ()
    everyday: Sequence[str] = ()
    synonyms: Mapping[str, Sequence[str]] = field(default_factory=dict)
    emphasis: Mapping[str, int] = field(default_factory=dict)
    popularity: Mapping[str, int] = field(default_factory=dict)


@dataclass(slots=True)
class Name:
    """All that one phrase can mean.

    Attributes:
        items: The items it may name, likeliest first. One is chosen.
        entities: The other entities it names. All are meant.
        shortened: It is no item's whole title.
        punctuated: A name behind it has a comma or stop of its own, so it may be typed across one.
    """

    phrase: str
    items: tuple[int, ...] = ()
    entities: tuple[int, ...] = ()
    item_needs: Emphasis = Emphasis.NONE
    entity_needs: Emphasis = Emphasis.NONE
    shortened: bool = False
    punctuated: bool = False


def collect_names(catalogue: Catalogue, graph: Graph, lexicon: Lexicon) -> dict[str, Name]:
    """Every phrase that the linker looks for."""
    everyday = frozenset(lexicon.everyday)
    names = _entity_names(graph, lexicon, everyday)
    # "Scary Movie" is an everyday phrase too, once "scary" is known as a genre.
    everyday |= {phrase for phrase, name in names.items() if " " not in phrase and not name.entity_needs}

    candidates: dict[str, list[tuple[bool, int, int]]] = defaultdict(list)
    for node, item in enumerate(catalogue):
        for title in (item.title, *item.aliases):
            for spelling, shortened in _title_spellings(title, lexicon.articles):
                for name in _enter(names, spelling):
                    candidates[name.phrase].append((shortened, -lexicon.popularity.get(item.id, 0), node))

    for phrase, found in candidates.items():
        name, words = names[phrase], phrase.split()
        found.sort()
        name.items = tuple(dict.fromkeys(node for _, _, node in found))
        name.shortened = found[0][0]
        if phrase in lexicon.emphasis:
            name.item_needs = Emphasis(lexicon.emphasis[phrase])
        elif name.entities:
            name.item_needs = Emphasis.QUOTES
        elif (
            _is_everyday(words, everyday)
            or (name.shortened and len(words) == 1)
            or (len(words) == 2 and UNSPACED.match(phrase))
        ):
            name.item_needs = Emphasis.CAPITALS
    return names


def _entity_names(graph: Graph, lexicon: Lexicon, everyday: frozenset[str]) -> dict[str, Name]:
    """Names of the entities next to an item. A shared name goes to the entity with the most items."""
    facts = graph.item_facts()
    links = Counter(zip(facts[:, ::2].max(axis=1).tolist(), facts[:, 1].tolist(), strict=True))
    spellings = {
        node: split_qualifier(graph.entities[node - graph.num_items])[0] for node, _ in links if node >= graph.num_items
    }
    # Where most values of a relation are full names, a one-word value (Common, Sting) is a proper name as well.
    long_minus_short: Counter[int] = Counter()
    for (node, relation), count in links.items():
        if node in spellings:
            long_minus_short[relation] += count if " " in spellings[node] else -count

    names: dict[str, Name] = {}
    for (node, relation), _ in links.most_common():
        for name in _enter(names, spellings.pop(node, "")):
            if not name.entities:
                words = name.phrase.split()
                name.entities = (node,)
                if _is_everyday(words, everyday) or (len(words) == 1 and long_minus_short[relation] > 0):
                    name.entity_needs = Emphasis.CAPITALS

    for synonym, meanings in lexicon.synonyms.items():
        meant = [names.get(phrase_of(meaning)) for meaning in meanings]
        if entities := tuple(node for meaning in meant if meaning for node in meaning.entities):
            for name in _enter(names, synonym):
                name.entities, name.entity_needs = entities, Emphasis.NONE
    return names


def _title_spellings(title: str, articles: Sequence[str]) -> Iterator[tuple[str, bool]]:
    """A title without its year, then without its subtitle or article, each with whether it is shortened."""
    whole = split_qualifier(title)[0]
    for spelling in dict.fromkeys([whole, _SUBTITLE.split(whole, maxsplit=1)[0]]):
        yield spelling, spelling != whole
        first, _, rest = spelling.partition(" ")
        if first.casefold() in articles:
            yield rest, True


def _enter(names: dict[str, Name], spelling: str) -> Iterator[Name]:
    """The entries for a spelling, as written and run together ("Spider-Man" and "Spiderman")."""
    for variant in dict.fromkeys([spelling, _JOINER.sub("", spelling)]):
        if phrase := phrase_of(variant):
            name = names.setdefault(phrase, Name(phrase))
            name.punctuated |= bool(CLAUSE_BREAK.search(variant))
            yield name


def _is_everyday(words: list[str], everyday: frozenset[str]) -> bool:
    if len(words) == 1 and len(words[0]) <= 2:
        return True
    return len(words) <= 4 and all(word in everyday or (word.isdigit() and len(word) <= 2) for word in words)
