"""What the matcher knows of each item: its terms, a passage about it, and its standing among the others."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from .catalogue import Catalogue, Item, years_of
from .catalogue_columns import ColumnType, is_price_name
from .catalogue_features import fact_names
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
_SAMPLE = 100
# Whole numbers up to this are ranked by counting them, which is quicker than a sort.
_MOST_UNSORTED = 200_000


def item_terms(catalogue: Catalogue, nodes: Sequence[int], terms: Terms, things: Things) -> list[dict[str, float]]:
    """The terms of each of some items, with how much each says of it."""
    facts = catalogue.facts_of(nodes)
    is_kind = _is_kind(catalogue, facts)
    kinds, names = fact_names(catalogue, facts[is_kind]), fact_names(catalogue, facts[~is_kind])
    columns = catalogue.columns_of(ColumnType.CODE)
    units = {name: x.unit for name, x in catalogue.columns.items() if x.unit.isalpha() and not is_price_name(name)}
    found = []
    for node, description in zip(nodes, _own_descriptions(catalogue, nodes), strict=True):
        item = catalogue[node]
        codes = [str(item.fields.get(name, "")) for name in columns]
        sizes = [f"{item.fields[name]}{unit}" for name, unit in units.items() if name in item.fields]
        parts = (
            (terms.of(" ".join(names[node])), _IN_NAMES),
            (terms.of(description, is_literal=catalogue.is_shop), _IN_DESCRIPTION),
            (terms.of(" ".join([*kinds[node], *sizes])), _IN_KINDS),
            (terms.of(" ".join([item.title, *item.aliases, *codes])), _IN_TITLE),
        )
        found.append({term: weight if has else _LACKED for some, weight in parts for term, has in some.items()})
    for own, more in zip(found, things.weights(nodes), strict=True):
        own |= {KIND + kind: weight for kind, weight in more.items()}
    return found


def postings(
    catalogue: Catalogue, of_items: Mapping[int, dict[str, float]], index: Mapping[str, int], held: np.ndarray
) -> tuple[Cells, Cells]:
    """Some items' rows of two `(items, nodes + terms)` matrices, in which `index` gives each term's column.

    The first says how well an item matches a term, an entity or itself. The product of two rows of the second is the
    likeness of two items.

    Args:
        held: How many of the other items match each node and term.
    """
    count, nodes = len(catalogue), list(of_items)
    pairs = [(node, index[term], x) for node, own in of_items.items() for term, x in own.items()]
    terms = Cells(*(np.array([pair[n] for pair in pairs], kind) for n, kind in enumerate((np.int64, np.int64, float))))
    facts = catalogue.facts_of(nodes)
    matches = summed(terms, incidence(facts[:, ::2]), incidence(np.repeat(nodes, 2)))

    def sizes(cells: Cells) -> np.ndarray:
        return cells.column_sizes() + held[cells.columns]

    facts = facts[~np.isin(facts[:, 1], _relations(catalogue, catalogue.columns_of(ColumnType.YEAR)))]
    is_kind = _is_kind(catalogue, facts)
    groups = (
        (incidence(facts[is_kind, ::2]), _SAME_KINDS),
        (incidence(facts[~is_kind, ::2]), _SAME_NAMES),
        (terms.where((terms.values > 0) & (sizes(terms) <= max(3, _COMMON_TERM * count))), _SAME_TERMS),
    )
    profiles = summed(*(rarity_weighted(x, count, sizes(x)).times(weight**0.5) for x, weight in groups))
    return matches, profiles.where(sizes(profiles) > 1)


def passages(catalogue: Catalogue, nodes: Sequence[int]) -> list[str]:
    """What a sentence encoder reads of each of some items: its title, the kinds that it is of, and its description."""
    facts = catalogue.facts_of(nodes)
    telling = _is_kind(catalogue, facts) & ~np.isin(facts[:, 1], _relations(catalogue, [FEATURE]))
    telling &= catalogue.links.holders(facts[:, 2] - len(catalogue)) < 0.9 * len(catalogue)
    names, found = fact_names(catalogue, facts[telling]), []
    for node, description in zip(nodes, _own_descriptions(catalogue, nodes), strict=True):
        kinds = [name for name in names[node] if len(name) > 3 and not name[0].isdigit()][:_MOST_FACTS_IN_PASSAGE]
        found.append(". ".join(filter(None, [_telling_title(catalogue[node]), ", ".join(kinds), description])))
    return found


def _telling_title(item: Item) -> str:
    """A title without its size, and without the name of a series if the description follows that."""
    return without_size(item.description if item.description and item.title.endswith(item.description) else item.title)


def standings(catalogue: Catalogue, earlier: Catalogue | None = None) -> dict[int, np.ndarray]:
    """`(items,)` ranks from 0 to 1 by 0 rating, 1 popularity and 2 year. An item with no value has the middle one.

    Those that are the same in an `earlier` catalogue are left out.
    """
    columns = _ranked_by(catalogue)
    before = (
        [[*map(id, arrays)] for arrays in _ranked_by(earlier)] if earlier and len(earlier) == len(catalogue) else []
    )
    is_new = [not before or [*map(id, arrays)] != before[place] for place, arrays in enumerate(columns)]
    ratings, counts, years = ([np.atleast_2d(array)[0] for array in arrays] for arrays in columns)
    is_new[0] |= is_new[1] and bool(ratings)
    if counts and is_new[0]:
        trust = 1 - _AVERAGE_VOTES / (_AVERAGE_VOTES + np.fmax(counts[0], 0))
        ratings = [trust * (rating - np.nanmean(rating)) for rating in ratings if not np.isnan(rating).all()]
    return {
        place: np.mean([*map(_ranks, group)], axis=0) if group else np.full(len(catalogue), 0.5)
        for place, group in enumerate((ratings, counts, years))
        if is_new[place]
    }


def _ranked_by(catalogue: Catalogue) -> list[list[np.ndarray]]:
    numbers = dict.fromkeys(catalogue.columns_of(ColumnType.NUMBER))
    counts = named(POPULARITY, numbers)
    ratings = [column for column in named(RATING, numbers) if column not in counts]
    return [*([numbers_of(catalogue, x) for x in names] for names in (ratings, counts)), [catalogue.per_item(years_of)]]


def _ranks(values: np.ndarray) -> np.ndarray:
    ranks, is_known = np.full(len(values), 0.5), ~np.isnan(values)
    places = (known := values[is_known]).clip(0, _MOST_UNSORTED).astype(np.int64)
    if np.array_equal(places, known):
        counts = np.bincount(places)
    else:
        _, places, counts = np.unique(known, return_inverse=True, return_counts=True)
    ranks[is_known] = ((2 * counts.cumsum() - counts) / max(1, 2 * len(places)))[places]
    return ranks


def _relations(catalogue: Catalogue, names: list[str]) -> list[int]:
    return [number for number, name in enumerate(catalogue.graph.relations) if name in names]


def _is_kind(catalogue: Catalogue, facts: np.ndarray) -> np.ndarray:
    """For each fact, whether its relation has few values that many items share, or is called a category."""
    values, sizes = catalogue.links.values, catalogue.links.sizes
    is_kind = [
        values[number] <= min(_MOST_KINDS, max(10, sizes[number] / 2)) or bool(KINDS.search(name))
        for number, name in enumerate(catalogue.graph.relations)
    ]
    return np.array(is_kind, bool)[facts[:, 1]]


def _own_descriptions(catalogue: Catalogue, nodes: Sequence[int]) -> list[str]:
    """Some items' descriptions without what is in the title, and without sentences that a third of the products have.

    A sample stands for the other items.
    """
    sample = sorted({*range(0, len(catalogue), max(1, len(catalogue) // _SAMPLE))}.difference(nodes))
    sentences = {node: _SENTENCE.split(catalogue[node].description) for node in (*nodes, *sample)}
    own, others = (
        Counter(x for _, x in {(catalogue[node].title, x) for node in some for x in sentences[node]})
        for some in (nodes, sample)
    )
    scale, most = (len(catalogue) - len(nodes)) / max(1, len(sample)), max(3, len(catalogue) / 3)
    return [
        " ".join(x for x in sentences[node] if own[x] + scale * others[x] <= most and x not in catalogue[node].title)
        for node in nodes
    ]
