"""What the catalogue says about each item, as sparse matrices and as text."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from enum import IntEnum
from itertools import pairwise

import numpy as np

from .catalogue import Catalogue, Item
from .catalogue_lookups import Groups
from .catalogue_revision import Revision
from .catalogue_sparse import Cells, distinct, incidence, rarity_weighted, row_products, strongest, summed, unit_rows
from .parsing_words import UNSPACED, phrase_of, split_qualifier

_FACTS_IN_TEXT = 10
# A word or entity gets an embedding when this many items share it.
_LEAST_ITEMS_PER_WORD = 4
_LEAST_ITEMS_PER_ENTITY = 3
_GRAPH_WEIGHT = 2.0
_SIMILAR = 32
_HUB = 100
# Brings a chance or a cosine to about the size of a log lift.
SCALE = 3.0


class Evidence(IntEnum):
    """The kinds of evidence. Evidence is a stored number that ties something in a chat to an item."""

    LIFT = 0  # how much likelier the item is in a dialogue that has the node
    CHANCE = 1  # how likely it is there
    GRAPH = 2  # an edge between them, or neighbours that they share
    TITLE = 3  # words that their titles share
    WORD = 4  # the node is a word, which the item's title or description has


def catalogue_words(catalogue: Catalogue) -> list[str]:
    """The words that several titles or descriptions share."""
    texts = [*map(title_words, catalogue), *map(description_words, catalogue)]
    counts = Counter(word for text in texts for word in text)
    return [word for word, count in counts.items() if count >= _LEAST_ITEMS_PER_WORD]


def shared_entities(catalogue: Catalogue) -> np.ndarray:
    """The entity nodes that get an embedding."""
    nodes = np.arange(len(catalogue), catalogue.graph.num_nodes)
    return nodes[catalogue.graph.item_degrees(nodes) >= _LEAST_ITEMS_PER_ENTITY]


def item_features(
    catalogue: Catalogue,
    words: Mapping[str, int],
    entities: np.ndarray,
    nodes: Sequence[int] | None = None,
    held: np.ndarray | None = None,
) -> Cells:
    """The `(items, words + entities)` weights that make item vectors, for some `nodes` or for all.

    Args:
        held: How many of the other items have each word.
    """
    nodes = range(len(catalogue)) if nodes is None else nodes
    links = incidence(catalogue.graph.pairs(nodes))
    links = links.where(np.isin(links.columns, entities))
    titles, told = (_bags(catalogue, nodes, x, words) for x in (title_words, description_words))
    return summed(
        unit_rows(titles),
        rarity_weighted(told, len(catalogue), told.column_sizes() + (0 if held is None else held[told.columns])),
        unit_rows(links._replace(columns=len(words) + np.searchsorted(entities, links.columns))).times(_GRAPH_WEIGHT),
    )


def catalogue_evidence(catalogue: Catalogue) -> dict[Evidence, Cells]:
    """`(nodes, items)`: an entity's own items, and each item's nearest by shared neighbours and by title words."""
    return evidence_of(catalogue, range(len(catalogue)), Revision.whole(catalogue).items_by(title_words, Groups()))


def evidence_of(catalogue: Catalogue, nodes: Sequence[int], by_word: Groups[str, int]) -> dict[Evidence, Cells]:
    """The part of `catalogue_evidence` that leads from their neighbours to some items, and from those to others.

    Args:
        by_word: The items whose titles have each word.
    """
    graph, own, count = catalogue.graph, np.asarray(nodes, np.int64), len(catalogue)
    links = incidence(graph.pairs(own))
    sizes = graph.item_degrees(links.columns)
    # An edge counts 1 for an entity with a single item, and slowly less for a busier one.
    named = links.times(SCALE / np.log2(7 + sizes)).transposed()
    near = graph.pairs(distinct(links.columns[sizes <= _HUB]))[:, 1]
    links = incidence(graph.pairs(distinct(np.r_[own, near[near < count]])))

    titles = {node: title_words(catalogue[node]) for node in nodes}
    words = {word for title in titles.values() for word in title if word[0] != "("}
    others = {node for word in words if len(by_word[word]) <= _HUB for node in by_word[word]} - titles.keys()
    titles |= {node: title_words(catalogue[node]) for node in others}
    index = {x: n for n, x in enumerate(sorted({x for title in titles.values() for x in title if x[0] != "("}))}
    bags = incidence((node, index[word]) for node, title in titles.items() for word in title if word in index)
    in_titles = np.array([len(by_word[word]) for word in index], np.int64)[bags.columns]
    return {
        Evidence.GRAPH: summed(named, _similar(own, links, graph.item_degrees(links.columns), count).times(SCALE)),
        Evidence.TITLE: _similar(own, bags, in_titles, count),
    }


def word_matches(
    catalogue: Catalogue, words: Mapping[str, int], first_row: int, nodes: Sequence[int] | None = None
) -> Cells:
    """`(words, items)`, from `first_row` on: 1 for a word of the title or the description, and 2 for both."""
    nodes = range(len(catalogue)) if nodes is None else nodes
    matches = summed(*(_bags(catalogue, nodes, x, words) for x in (title_words, description_words))).transposed()
    return matches._replace(rows=first_row + matches.rows)


def _similar(nodes: np.ndarray, features: Cells, sizes: np.ndarray, count: int) -> Cells:
    """`(items, items)`: cosine through the features that few items share. Common ones would pair all with all."""
    return strongest(row_products(rarity_weighted(features, count, sizes).where(sizes <= _HUB), nodes), _SIMILAR)


def title_words(item: Item) -> list[str]:
    """The distinct words of a title, with its year or other qualifier as one more."""
    title, qualifier = split_qualifier(item.title)
    return [*dict.fromkeys(_words(title)), *([f"({qualifier})"] if qualifier else [])]


def description_words(item: Item) -> list[str]:
    return list(dict.fromkeys(_words(item.description)))


def _words(text: str) -> list[str]:
    """Without spaces, two characters are nearer to a word than one is, so such pairs count too, as they do in a chat.

    >>> _words("3D 恐龙")
    ['3d', '恐', '龙', '恐 龙']
    """
    words = phrase_of(text).split()
    pairs = [] if text.isascii() else [pair for pair in pairwise(words) if all(map(UNSPACED.match, pair))]
    return [*words, *map(" ".join, pairs)]


def _bags(
    catalogue: Catalogue, nodes: Sequence[int], words: Callable[[Item], list[str]], index: Mapping[str, int]
) -> Cells:
    """`(items, words)`: 1 where one of some items has a word of `index`."""
    return incidence((node, index[word]) for node in nodes for word in words(catalogue[node]) if word in index)


def item_texts(catalogue: Catalogue, nodes: Sequence[int]) -> list[str]:
    """A passage about each of some items for a sentence encoder: title, best-known facts, description."""
    facts, links = catalogue.facts_of(nodes), catalogue.links
    # The commonest relations say the most, and within one the commonest values are the best known.
    per_relation = np.array([links.sizes[number] for number in range(len(catalogue.graph.relations))], np.int64)
    order = np.lexsort((-links.holders(facts[:, 2] - len(catalogue)), -per_relation[facts[:, 1]]))
    names = fact_names(catalogue, facts[order])
    return [
        f"{item.title}. {item.description[:300]} {', '.join(list(dict.fromkeys(names[node]))[:_FACTS_IN_TEXT])}"
        for node in nodes
        for item in [catalogue[node]]
    ]


def fact_names(catalogue: Catalogue, facts: np.ndarray) -> dict[int, list[str]]:
    """The names of the entities that some facts give each item."""
    names, entities, first = defaultdict(list), catalogue.graph.entities, len(catalogue)
    for item, _, entity in facts.tolist():
        names[item].append(entities[entity - first])
    return names
