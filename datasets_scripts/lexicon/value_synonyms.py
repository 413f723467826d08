"""Other ways to say the values of a catalogue's own columns, such as "downtown" for the area "centre"."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

from modeling_tscr import Catalogue
from modeling_tscr.catalogue_facets import Facets
from modeling_tscr.catalogue_things import Things
from modeling_tscr.parsing_terms import Terms
from modeling_tscr.parsing_words import UNSPACED, phrase_of

_MOST_KINDS = 100
# A last word that so many values of a column share says nothing, as in "Outdoor furniture" and "Bar furniture".
_LEAST_SHARING = 3
_MOST_LETTERS_OF_CODE = 2


def value_synonyms(
    catalogue: Catalogue,
    words: Mapping[str, Any],
    alike: Sequence[Sequence[str]],
    terms: Terms,
    everyday: Collection[str],
) -> dict[str, list[str]]:
    """For each further phrase, the value that it stands for. A phrase that is itself a value keeps its own meaning.

    Args:
        words: The merged files of `words`.
        alike: More groups of synonyms, which apply to the short forms of values.
    """
    if not catalogue.columns:
        return {}
    facets, by_column = Facets(catalogue, words["limits"]), defaultdict(list)
    for node in range(len(catalogue), catalogue.graph.num_nodes):
        if (column := facets.column_of(node)) and (phrase := phrase_of(catalogue.names[node])):
            by_column[column].append(phrase)
    known = {phrase for phrases in by_column.values() for phrase in phrases}
    kinds = {column: phrases for column, phrases in by_column.items() if len(phrases) <= _MOST_KINDS}
    values = {phrase: phrase for phrases in kinds.values() for phrase in phrases}
    # "Tent accessories" are no tents, and "in" is no word for "in-ear".
    taken = {
        *map(terms.stem, (*known, *terms.function, *words["limits"]["words"]["preposition"])),
        *Things(catalogue, terms, facets.price_column).members,
    }
    short = {x: to for phrases in kinds.values() for x, to in _short_forms(phrases) if terms.stem(x) not in taken}

    found = dict(short)
    for column, phrases in kinds.items():
        roles = facets.namings[column].roles
        names = [phrase_of(column), *(name for role in roles for name in facets.roles.get(role, {}).get("names", ()))]
        found |= _codes(phrases, names, words["abbreviations"])
        found |= {
            f"{x} {word}": x for x in phrases if x in words["evaluative"] for word in facets.namings[column].words
        }
        # With a column for it, "party" is a kind of game in any letter case, and "part time" a kind of job.
        plain = {*phrases}.intersection(everyday).difference(words["evaluative"], terms.function)
        found |= {phrase: phrase for phrase in sorted(plain) if "kind" in roles}
        found |= {
            phrase: phrase for phrase in phrases if " " in phrase and {*phrase.split()} <= {*everyday} - terms.function
        }
    # Each group of `alike` starts with the name of a genre, and "family" is no word for children's things.
    for groups, meanings in ((words["values"], short | values), ([group[1:] for group in alike], short)):
        for group in groups:
            if meaning := next(filter(None, (meanings.get(phrase_of(word)) for word in group)), None):
                found |= {word: phrase_of(word) if phrase_of(word) in known else meaning for word in group}
    return {word: [word if word in known else meaning] for word, meaning in found.items()}


def _short_forms(phrases: Sequence[str]) -> Iterator[tuple[str, str]]:
    endings = Counter(phrase.split()[-1] for phrase in phrases if " " in phrase)
    for phrase in phrases:
        rest, _, ending = phrase.rpartition(" ")
        if endings[ending] >= _LEAST_SHARING and (" " in rest if UNSPACED.match(phrase) else rest):
            yield rest.removesuffix(" s"), phrase


def _codes(phrases: Sequence[str], names: Sequence[str], abbreviations: Mapping[str, list[str]]) -> dict[str, str]:
    """A value such as "R" or "M" links in lower case only beside the name of its column, or when it is spelt out."""
    found: dict[str, str] = {}
    for phrase in phrases:
        if len(code := phrase.split()[0]) <= _MOST_LETTERS_OF_CODE and code.isascii() and code.isalpha():
            beside = (text for name in names for text in (f"{name} {phrase}", f"{phrase} {name}"))
            found |= dict.fromkeys([*(x for x in beside if x[:2] != "a "), *abbreviations.get(phrase, ())], phrase)
    return found
