"""Finds the attributes that people type as plain words ("sandals", "dark"), where a name would need its capital."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from datasets_scripts.privacy import LEAST_FOR_WORDS
from modeling_tscr import Graph
from modeling_tscr.catalogue_names import NameResolver, Rarity
from modeling_tscr.parsing_words import phrase_of

from .title_use import LabelledText

# A relation with no more values than this sorts items into kinds, and does not name people.
_MOST_KINDS = 100
_LEAST_DEVIATIONS = 3.0
_NUMBERS = (
    ("ies", ("y", "ie")),
    ("(?:(?<=ss)|(?<=sh)|(?<=ch)|(?<=x))es", ("", "e")),
    ("(?:(?<=ss)|(?<=sh)|(?<=ch)|(?<=x))", ("es",)),
    ("s", ("",)),
    ("(?<![aeiou])y", ("ies",)),
    ("", ("s",)),
)

Synonyms = Mapping[str, Sequence[str]]


def with_plain_attributes(names: NameResolver, known: Synonyms, dialogues: Sequence[LabelledText]) -> Synonyms:
    """Add to the `known` synonyms, which link in any letter case, each such phrase and each kind's other number."""
    catalogue, graph = names.catalogue, names.catalogue.graph
    values = np.unique(catalogue.facts[~catalogue.is_item(catalogue.facts[:, 2]), 1:], axis=0)
    kinds = set(values[np.bincount(values[:, 0])[values[:, 0]] <= _MOST_KINDS, 1].tolist())
    synonyms, doubtful = {}, {}
    for phrase, name in names.items():
        if name.entities and not name.surname:
            entity = name.entities[0]
            is_kind, everyday = entity in kinds, name.proper and name.rarity <= Rarity.EVERYDAY
            if name.proper and not everyday and (is_kind or catalogue.names[entity].islower()):
                synonyms[phrase] = [phrase]
            elif name.proper and name.rarity <= Rarity.ORDINARY:
                doubtful[phrase] = entity
            if is_kind and not everyday and (phrase not in known or catalogue.columns):
                others = (other for other in _other_numbers(phrase) if other not in names)
                synonyms |= {x: [phrase] for x in others if max(map(names.rarity, x.split())) > Rarity.EVERYDAY}
    return {**synonyms, **{phrase: [phrase] for phrase in _heeded(doubtful, graph, dialogues)}, **known}


def _other_numbers(phrase: str) -> list[str]:
    """What the singular of an English plural may be, or the plural of a singular.

    >>> [_other_numbers(phrase) for phrase in ("rain coat", "dress", "batteries", "1980s")]
    [['rain coats'], ['dresses'], ['battery', 'batterie'], []]
    """
    for ending, others in _NUMBERS:
        if found := re.fullmatch(f"([a-z ]*[a-z]{{2}}){ending}", phrase):
            return [found[1] + other for other in others]
    return []


def _heeded(phrases: dict[str, int], graph: Graph, dialogues: Sequence[LabelledText]) -> list[str]:
    """The phrases whose dialogues have an item of their entity far more often than other dialogues do."""
    if not phrases:
        return []
    by_entity, by_first_word = set(phrases.values()), defaultdict(list)
    for phrase in phrases:
        by_first_word[phrase.split()[0]].append(phrase)
    having: Counter[int] = Counter()
    uses: Counter[str] = Counter()
    hits: Counter[str] = Counter()
    for _, said, items in dialogues:
        entities = by_entity.intersection(node for item in items for node in graph.neighbours(item).tolist())
        text = f" {phrase_of(said)} "
        used = [x for word in by_first_word.keys() & text.split() for x in by_first_word[word] if f" {x} " in text]
        having.update(entities)
        uses.update(used)
        hits.update(phrase for phrase in used if phrases[phrase] in entities)

    def is_heeded(phrase: str) -> bool:
        chance = having[phrases[phrase]] / len(dialogues)
        beyond = hits[phrase] - uses[phrase] * chance
        clear = beyond > _LEAST_DEVIATIONS * (uses[phrase] * chance * (1 - chance)) ** 0.5
        return clear and hits[phrase] >= max(LEAST_FOR_WORDS, uses[phrase] / 2)

    return sorted(filter(is_heeded, hits))
