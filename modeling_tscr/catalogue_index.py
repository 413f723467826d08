"""What the matcher knows of each item: its terms, a passage about it, and its standing among the others."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping

import numpy as np

from .catalogue import Catalogue, Item
from .catalogue_columns import ColumnType, is_price_name
from .catalogue_measures import numbers_of
from .catalogue_roles import KINDS, POPULARITY, RATING, named
from .catalogue_rows import FEATURE
from .catalogue_sparse import Cells, incidence, rarity_weighted, summed
from .catalogue_things import Things
from .catalogue_variants import without_size
from .parsing_terms import KIND, Terms

# How much a term says of an item, by where the item has it, and if the item lacks that thing.
_IN_TITLE, _IN_KINDS, _IN_DESCRIPTION, _IN_NAMES, _LACKED = 1.0, 0.8, 0.7, 0.4, -0.5
# A relation with no more values than this sorts items into kinds, and does not name people or series.
_MOST_KINDS = 100
_MOST_FACTS_IN_PASSAGE = 8
_SENTENCE = re.compile(r"(?<=[.!?。])\s+")
# What it adds to an item's score to have just the kinds, the names or the terms of a liked one.
_SAME_KINDS, _SAME_NAMES, _SAME_TERMS = 2.5, 2.5, 10.0
_COMMON_TERM = 0.1
# A rating counts as if it came with this many more average votes.
_AVERAGE_VOTES = 10


def item_terms(catalogue: Catalogue, terms: Terms) -> list[dict[str, float]]:
    """Each item's terms, with how much each says of it."""
    facts = catalogue.entity_facts
    is_kind = _is_kind(catalogue, facts)
    kinds, names = _fact_names(catalogue, facts[is_kind]), _fact_names(catalogue, facts[~is_kind])
    columns = catalogue.columns_of(ColumnType.CODE)
    units = {name: x.unit for name, x in catalogue.columns.items() if x.unit.isalpha() and not is_price_name(name)}
    found = []
    for node, (item, description) in enumerate(zip(catalogue, _own_descriptions(catalogue), strict=True)):
        codes = [str(item.fields.get(name, "")) for name in columns]
        sizes = [f"{item.fields[name]}{unit}" for name, unit in units.items() if name in item.fields]
        parts = (
            (terms.of(" ".join(names[node])), _IN_NAMES),
            (terms.of(description, is_literal=catalogue.is_shop), _IN_DESCRIPTION),
            (terms.of(" ".join([*kinds[node], *sizes])), _IN_KINDS),
            (terms.of(" ".join([item.title, *item.aliases, *codes])), _IN_TITLE),
        )
        found.append({term: weight if has else _LACKED for some, weight in parts for term, has in some.items()})
    for own, more in zip(found, Things(catalogue, terms).weights(), strict=False):
        own |= {KIND + kind: weight for kind, weight in more.items()}
    return found


def postings(catalogue: Catalogue, of_items: list[dict[str, float]], index: Mapping[str, int]) -> tuple[Cells, Cells]:
    """Two `(items, nodes + terms)` matrices, in which `index` gives each term's column.

    The first says how well an item matches a term, an entity or itself. The product of two rows of the second is the
    likeness of two items.
    """
    count, pairs = (
        len(catalogue),
        [(node, index[term], x) for node, own in enumerate(of_items) for term, x in own.items()],
    )
    terms = Cells(*(np.array([pair[n] for pair in pairs], kind) for n, kind in enumerate((np.int64, np.int64, float))))
    facts = catalogue.entity_facts
    matches = summed(terms, incidence(facts[:, ::2]), incidence(np.arange(count).repeat(2).reshape(-1, 2)))

    facts = facts[~np.isin(facts[:, 1], _relations(catalogue, catalogue.columns_of(ColumnType.YEAR)))]
    is_kind = _is_kind(catalogue, facts)
    groups = (
        (incidence(facts[is_kind, ::2]), _SAME_KINDS),
        (incidence(facts[~is_kind, ::2]), _SAME_NAMES),
        (terms.where((terms.values > 0) & (terms.column_sizes() <= max(3, _COMMON_TERM * count))), _SAME_TERMS),
    )
    profiles = summed(*(rarity_weighted(cells, count).times(weight**0.5) for cells, weight in groups))
    return matches, profiles.where(profiles.column_sizes() > 1)


def passages(catalogue: Catalogue) -> list[str]:
    """What a sentence encoder reads of each item: its title, the kinds that it is of, and its description."""
    facts = catalogue.entity_facts
    sizes = np.bincount(facts[:, 2])[facts[:, 2]]
    is_word = np.array([len(name) > 3 and not name[0].isdigit() for name in catalogue.names])
    telling = _is_kind(catalogue, facts) & is_word[facts[:, 2]] & (sizes < 0.9 * len(catalogue))
    names = _fact_names(catalogue, facts[telling & ~np.isin(facts[:, 1], _relations(catalogue, [FEATURE]))])
    return [
        ". ".join(filter(None, [_telling_title(item), ", ".join(names[node][:_MOST_FACTS_IN_PASSAGE]), description]))
        for node, (item, description) in enumerate(zip(catalogue, _own_descriptions(catalogue), strict=True))
    ]


def _telling_title(item: Item) -> str:
    """A title without its size, and without the name of a series if the description follows that."""
    return without_size(item.description if item.description and item.title.endswith(item.description) else item.title)


def standings(catalogue: Catalogue) -> np.ndarray:
    """`(items, 3)` ranks from 0 to 1, by rating, popularity and year. An item with no value has the middle one."""
    numbers = dict.fromkeys(catalogue.columns_of(ColumnType.NUMBER))
    counts = [numbers_of(catalogue, column)[0] for column in named(POPULARITY, numbers)]
    ratings = [
        numbers_of(catalogue, column)[0] for column in named(RATING, numbers) if not POPULARITY.fullmatch(column)
    ]
    if counts:
        trust = 1 - _AVERAGE_VOTES / (_AVERAGE_VOTES + np.nan_to_num(counts[0]).clip(0))
        ratings = [trust * (rating - np.nanmean(rating)) for rating in ratings if not np.isnan(rating).all()]
    groups = (ratings, counts, [np.array(catalogue.years, float)])
    return np.stack([np.mean([*map(_ranks, x)], axis=0) if x else np.full(len(catalogue), 0.5) for x in groups], axis=1)


def _ranks(values: np.ndarray) -> np.ndarray:
    known = np.sort(values[~np.isnan(values)])
    ranks = (np.searchsorted(known, values) + np.searchsorted(known, values, side="right")) / max(1, 2 * len(known))
    return np.where(np.isnan(values), 0.5, ranks)


def _relations(catalogue: Catalogue, names: list[str]) -> list[int]:
    return [number for number, name in enumerate(catalogue.graph.relations) if name in names]


def _is_kind(catalogue: Catalogue, facts: np.ndarray) -> np.ndarray:
    """For each fact, whether its relation has few values that many items share, or is called a category."""
    relations = catalogue.graph.relations
    values = np.bincount(np.unique(facts[:, 1:], axis=0)[:, 0], minlength=len(relations))
    is_few = values <= np.minimum(_MOST_KINDS, np.maximum(10, np.bincount(facts[:, 1], minlength=len(relations)) / 2))
    return (is_few | np.array([bool(KINDS.search(name)) for name in relations], bool))[facts[:, 1]]


def _fact_names(catalogue: Catalogue, facts: np.ndarray) -> dict[int, list[str]]:
    names = defaultdict(list)
    for item, _, other in facts.tolist():
        names[item].append(catalogue.names[other])
    return names


def _own_descriptions(catalogue: Catalogue) -> list[str]:
    """The descriptions without what is in the title, and without sentences that a third of the products have."""
    sentences = [_SENTENCE.split(item.description) for item in catalogue]
    counts = Counter(
        x for _, x in {(item.title, x) for item, own in zip(catalogue, sentences, strict=True) for x in own}
    )
    most = max(3, len(catalogue) / 3)
    return [
        " ".join(sentence for sentence in own if counts[sentence] <= most and sentence not in item.title)
        for item, own in zip(catalogue, sentences, strict=True)
    ]
